/* Which thread works on which heap. Nothing here takes a lock.
 *
 * A heap outlives its thread, because its blocks do. The next new thread takes it over whole. Until
 * then, any thread that is about to grow the segment adopts its free ranges first. */
#ifndef HEAPKIT_MY_MALLOC_OWNERS_H
#define HEAPKIT_MY_MALLOC_OWNERS_H

#include "heap.h"

enum { MAX_HEAPS = 1 << 16 };

/* Heap 0 serves every call but ts_malloc_nolock, and is never adopted. */
static struct heap shared_heap;

static struct heap *thread_heaps[MAX_HEAPS]; /* by number, from 1, without gaps */
static FAST_THREAD_LOCAL struct heap *own_heap;
static pthread_key_t thread_end_key;
static bool has_thread_end_key;
static bool orphans_have_space; /* may be true in vain, but is not false for long in error */

/* NULL past the last. */
static inline struct heap *owners_heap(uint32_t number) {
  if (!number) return &shared_heap;
  return number < MAX_HEAPS ? __atomic_load_n(&thread_heaps[number], __ATOMIC_ACQUIRE) : NULL;
}

static inline bool owners_is_claimed(const struct heap *heap) {
  return heap == &shared_heap || __atomic_load_n(&heap->claimed, __ATOMIC_SEQ_CST);
}

static inline bool owners_claim(struct heap *heap) {
  return !owners_is_claimed(heap) && !__atomic_exchange_n(&heap->claimed, true, __ATOMIC_SEQ_CST);
}

static inline void owners_announce_space(void) {
  __atomic_store_n(&orphans_have_space, true, __ATOMIC_SEQ_CST);
}

/* This lets go and then looks in the inbox; owners_post fills the inbox and then looks for an
 * owner. So one of the two sees the other. */
static void owners_release(struct heap *heap) {
  bool has_space = extent_fit_count(&heap->free) || heap->held_count;
  __atomic_store_n(&heap->claimed, false, __ATOMIC_SEQ_CST);
  if (has_space || heap_has_mail(heap)) owners_announce_space();
}

static NOINLINE void owners_post(struct block *block) {
  struct heap *heap = owners_heap(block->owner);
  heap_post(heap, block);
  if (!owners_is_claimed(heap)) owners_announce_space();
}

static void owners_thread_ends(void *heap) {
  own_heap = NULL;
  owners_release(heap);
}

static void owners_make_key(void) {
  has_thread_end_key = pthread_key_create(&thread_end_key, owners_thread_ends) == 0;
}

/* Claims the first heap that has no thread, or else a new one. */
static struct heap *owners_find_heap(void) {
  for (uint32_t number = 1; number < MAX_HEAPS; number++) {
    struct heap *heap = owners_heap(number), *none = NULL;
    if (heap) {
      if (owners_claim(heap)) return heap;
      continue;
    }
    heap = os_map(sizeof *heap);
    if (!heap) return NULL;
    heap->number = number;
    heap->claimed = true;
    if (__atomic_compare_exchange_n(&thread_heaps[number], &none, heap, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED)) {
      return heap;
    }
    os_unmap(heap, sizeof *heap);
  }
  return NULL;
}

/* Gives the calling thread its `own_heap`. */
static NOINLINE bool owners_join(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, owners_make_key);
  struct heap *heap = has_thread_end_key ? owners_find_heap() : NULL;
  if (!heap) return false;
  own_heap = heap;
  if (pthread_setspecific(thread_end_key, heap) != 0) owners_thread_ends(heap);
  return own_heap != NULL;
}

/* Moves the free ranges of ended threads to `heap`. Returns whether there were any. */
static bool owners_adopt(struct heap *heap) {
  if (heap == &shared_heap || !__atomic_load_n(&orphans_have_space, __ATOMIC_RELAXED)) return false;
  __atomic_store_n(&orphans_have_space, false, __ATOMIC_SEQ_CST);
  bool adopted = false;
  struct heap *orphan;
  for (uint32_t number = 1; (orphan = owners_heap(number)); number++) {
    if (!owners_claim(orphan)) continue;
    adopted |= heap_absorb(heap, orphan);
    owners_release(orphan);
  }
  return adopted;
}

#endif
