/* Where caches get blocks and put them back, a batch at a time.
 *
 * A shard is a lock, and for each size class a queue of the spans that have free blocks. Threads
 * are spread over the shards, so they seldom share a lock or a cache line. A block goes back to its
 * own span, whoever frees it, and an empty span goes straight back to the heap: no memory waits for
 * a thread that is asleep or gone. Spans track free blocks in a bitmap, so blocks come out in order
 * of address however they went in, and neither direction touches them. */
#ifndef HEAPKIT_CORE_SLAB_SHARD_H
#define HEAPKIT_CORE_SLAB_SHARD_H

#include "slab_heap.h"

enum { SLAB_SHARDS = 32 };

struct __attribute__((aligned(128))) slab_shard {
  pthread_mutex_t mutex;
  size_t free_bytes;
  struct slab_span *queue[SLAB_CLASSES]; /* circular */
  uint32_t spans[SLAB_CLASSES];          /* full ones too */
  /* Other shards glance at these without the lock. */
  uint32_t queue_length[SLAB_CLASSES];
  uint32_t threads;
};

extern struct slab_shard slab_shards[SLAB_SHARDS];

/* Picks the least crowded shard for a new thread; `best` wins a tie. One caller at a time, as with
 * leaving. */
unsigned slab_shard_join(unsigned best);
void slab_shard_leave(unsigned shard);

/* Stores up to `wanted` blocks just below `end`, the first to use on top. Returns how many, which
 * is 0 only if memory has run out. */
size_t slab_shard_take(unsigned shard, unsigned size_class, void **end, size_t wanted);

/* Takes back blocks of one class, and overwrites the array. Returns the most free bytes that any of
 * their shards now has in spans which are partly in use. */
size_t slab_shard_give(void **blocks, size_t count);

/* Gives back the kernel's pages that lie wholly under free blocks. True if there were any. */
bool slab_shard_trim(void);

/* For the holder of every lock. */
bool slab_shard_check(void);

#endif
