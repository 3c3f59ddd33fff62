/* One thread's bins: what happens when one is empty or full, and how large each may be. */
#ifndef HEAPKIT_CORE_SLAB_CACHE_H
#define HEAPKIT_CORE_SLAB_CACHE_H

#include "slab_shard.h"

enum {
  SLAB_FEW_SLOTS = 16,   /* most bins never need more, and so share a few pages */
  SLAB_MANY_SLOTS = 512, /* the others move out */
  SLAB_STAGGER = 8,      /* keeps those from competing for one set of the processor's cache */
};

struct slab_bin_history {
  int8_t streak;       /* overflows in a row, or minus the refills in a row */
  bool busy;           /* either has happened since the last sweep */
  uint16_t swept_fill; /* the number of blocks at that sweep */
};

/* All zero is an empty cache. */
struct slab_cache {
  struct slab_bins bins;
  struct slab_bin_history history[SLAB_CLASSES];
  size_t capacity_bytes;
  size_t swept_growth;
  unsigned shard;
  bool locked; /* around the calls below, against slab_lock */
  struct slab_cache *next, *next_spare;
  void *few[SLAB_CLASSES][SLAB_FEW_SLOTS];
  void *many[SLAB_CLASSES][SLAB_MANY_SLOTS + SLAB_STAGGER];
};

/* Takes a block when the bin is empty. NULL if memory has run out. */
void *slab_cache_refill(struct slab_cache *cache, unsigned bin);

/* Frees a stamped block when the bin is full. */
void slab_cache_overflow(struct slab_cache *cache, unsigned bin, void *block);

void slab_cache_empty(struct slab_cache *cache);

#endif
