/* The data segment: what sbrk has given us. The C library moves the break too, so our bytes may
 * have its bytes between them. */
#ifndef HEAPKIT_MY_MALLOC_SEGMENT_H
#define HEAPKIT_MY_MALLOC_SEGMENT_H

#include <pthread.h>

#include "../core/extent.h"

enum { ALIGNMENT = 16, CACHE_LINE = 64 };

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

/* Moves the break by what a block of `length` is missing: `last`, the caller's highest free range,
 * counts towards it if it ends at the break. Should the C library move the break just before we
 * do, `*added` is not what was missing, and the caller has to ask again. */
static bool segment_grow(size_t length, struct extent last, struct extent *added) {
  pthread_mutex_lock(&segment.lock);
  uintptr_t expected = (uintptr_t)os_grow_break(0);
  if (last.start + last.length == expected) length -= last.length;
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
