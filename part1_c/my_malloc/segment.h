/* The data segment: what sbrk has given us. The C library moves the break too, so our bytes may
 * have its bytes between them. */
#ifndef HEAPKIT_MY_MALLOC_SEGMENT_H
#define HEAPKIT_MY_MALLOC_SEGMENT_H

#include <pthread.h>
#include <sched.h>

#include "../core/extent_fit.h"

enum { ALIGNMENT = EXTENT_GRANULE, CACHE_LINE = 64 };

/* Written under the lock, read without it. */
static struct {
  pthread_mutex_t lock;
  uintptr_t start, end;
  size_t size;
} segment = {PTHREAD_MUTEX_INITIALIZER, UINTPTR_MAX, 0, 0};

/* Whether `address` lies between our first byte and our last, which makes it safe to read. */
static inline bool segment_spans(uintptr_t address) {
  return address >= __atomic_load_n(&segment.start, __ATOMIC_RELAXED) &&
         address < __atomic_load_n(&segment.end, __ATOMIC_RELAXED);
}

static inline size_t segment_size(void) {
  return __atomic_load_n(&segment.size, __ATOMIC_RELAXED);
}

/* The lock is held for one short system call. Sleeping on it would cost the holder a second one, to
 * wake us, so we first step aside a few times. */
static inline void segment_lock(void) {
  for (int tries = 0; tries < 100; tries++) {
    if (pthread_mutex_trylock(&segment.lock) == 0) return;
    sched_yield();
  }
  pthread_mutex_lock(&segment.lock);
}

/* Moves the break by what a block of `length` is missing: a `free` range that ends at the
 * break counts towards it. Should the C library move the break just before we
 * do, `*added` is not what was missing, and the caller has to ask again. */
static bool segment_grow(size_t length, const struct extent_fit *free, struct extent *added) {
  segment_lock();
  uintptr_t expected = (uintptr_t)os_grow_break(0);
  length -= extent_fit_length_below(free, expected);
  length += align_up(expected, ALIGNMENT) - expected;

  uintptr_t start = (uintptr_t)os_grow_break(length);
  if (start) {
    uintptr_t end = align_down(start + length, ALIGNMENT);
    added->start = align_up(start, ALIGNMENT);
    added->length = end - added->start;
    if (!segment.size) __atomic_store_n(&segment.start, added->start, __ATOMIC_RELAXED);
    __atomic_store_n(&segment.end, end, __ATOMIC_RELAXED);
    __atomic_store_n(&segment.size, segment.size + added->length, __ATOMIC_RELAXED);
  }
  pthread_mutex_unlock(&segment.lock);
  return start != 0;
}

#endif
