/* One thread's bins: what happens when one is empty or full, and how large each may be. */
#ifndef HEAPKIT_CORE_SLAB_CACHE_H
#define HEAPKIT_CORE_SLAB_CACHE_H

#include "arena.h"
#include "slab_shard.h"

enum { SLAB_FEW_SLOTS = 16 };

struct slab_bin_history {
  int8_t streak;       /* overflows in a row, or minus the refills in a row */
  bool busy;           /* either has happened since the last sweep */
  uint16_t swept_fill; /* the number of blocks at that sweep */
};

/* All zero is an empty cache. */
struct slab_cache {
  struct slab_bin bins[SLAB_CLASSES];
  struct slab_bin_history history[SLAB_CLASSES];
  size_t capacity_bytes;
  size_t swept_growth;
  unsigned events; /* refills and overflows since the last sweep */
  unsigned age;    /* the same since the cache was empty, counted only while it is young */
  unsigned shard;
  bool locked; /* around the calls below, against slab_lock */
  struct slab_cache *next, *next_spare;
  /* Every bin starts in `few`. Those that outgrow it move to the arena. */
  struct arena arena;
  uint16_t room[SLAB_CLASSES];
  void *few[SLAB_CLASSES][SLAB_FEW_SLOTS];
};

/* Takes a block when the bin is empty. NULL if memory has run out. */
void *slab_cache_refill(struct slab_cache *cache, unsigned bin);

/* Frees a stamped block when the bin is full. */
void slab_cache_overflow(struct slab_cache *cache, unsigned bin, void *block);

/* The size of all the blocks in the bins. */
size_t slab_cache_bytes(const struct slab_cache *cache);

void slab_cache_empty(struct slab_cache *cache);

#endif
