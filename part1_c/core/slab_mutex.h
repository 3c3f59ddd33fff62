/* The allocator's locks. They are taken in this order: the list of caches, a cache, a shard, the
 * heap. */
#ifndef HEAPKIT_CORE_SLAB_MUTEX_H
#define HEAPKIT_CORE_SLAB_MUTEX_H

#include <pthread.h>
#include <sys/single_threaded.h>

#include "os_process.h"

/* Set between slab_lock and slab_unlock, so that a fork handler, say, can still allocate. */
extern FAST_THREAD_LOCAL bool slab_holds_every_lock;

/* This cannot change between a lock and its unlock, since the allocator starts no threads. */
static inline bool slab_needs_no_lock(void) {
  return __libc_single_threaded || slab_holds_every_lock;
}

static inline bool slab_mutex_try(pthread_mutex_t *mutex) {
  return slab_needs_no_lock() || pthread_mutex_trylock(mutex) == 0;
}

static inline void slab_mutex_lock(pthread_mutex_t *mutex) {
  if (slab_needs_no_lock()) return;
  /* These locks are held for far less time than it takes to fall asleep and be woken. */
  for (int tries = 0; tries < 100; tries++) {
    if (pthread_mutex_trylock(mutex) == 0) return;
    os_relax();
  }
  pthread_mutex_lock(mutex);
}

static inline void slab_mutex_unlock(pthread_mutex_t *mutex) {
  if (!slab_needs_no_lock()) pthread_mutex_unlock(mutex);
}

#endif
