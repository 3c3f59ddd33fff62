/* Gives each thread a cache when it first needs one, and takes it back when the thread ends. */
#ifndef HEAPKIT_CORE_SLAB_THREAD_H
#define HEAPKIT_CORE_SLAB_THREAD_H

#include "slab_cache.h"

/* Every cache ever made, for the holder of every lock. */
extern struct slab_cache *slab_caches;

/* Those of slab_cache.h, for the calling thread, whether or not it can have a cache. */
void *slab_thread_refill(unsigned size_class);
void slab_thread_overflow(unsigned size_class, void *block);

/* Empties this thread's cache, and those that no thread has. */
void slab_thread_empty(void);

#endif
