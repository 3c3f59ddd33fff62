/* One heap: free regions of the segment, and the blocks cut from them. One thread at a time works
 * on a heap; others only post blocks to its inbox. */
#ifndef HEAPKIT_MY_MALLOC_HEAP_H
#define HEAPKIT_MY_MALLOC_HEAP_H

#include "../core/extent_fit.h"
#include "block.h"

enum { HEAP_MAX_HELD = 32 };

/* All zero is empty. */
struct heap {
  /* What other threads write, on a cache line of its own. */
  struct block *inbox;
  size_t posted_bytes; /* ever */
  bool claimed;        /* by a thread; see owners.h */

  uint32_t number __attribute__((aligned(CACHE_LINE)));
  size_t bytes_out;  /* handed out, less what heap_free took back */
  size_t blocks_out; /* each may yet become one more range of `free` */

  /* Freed blocks wait here, and join `free` before the next search. That keeps a free so short that
   * the processor overlaps the cache misses of several. And a block that the next request is sure
   * to pick need never join. */
  size_t held_count;
  struct extent held[HEAP_MAX_HELD];

  struct extent_fit free;
};

static inline void heap_count_bytes(struct heap *heap, size_t change) {
  __atomic_store_n(&heap->bytes_out, heap->bytes_out + change, __ATOMIC_RELAXED);
}

/* Any thread may ask. */
static inline size_t heap_bytes_in_use(const struct heap *heap) {
  size_t posted = __atomic_load_n(&heap->posted_bytes, __ATOMIC_ACQUIRE);
  return __atomic_load_n(&heap->bytes_out, __ATOMIC_RELAXED) - posted;
}

/* Makes room for `more` blocks or ranges now, so that freeing never needs memory. */
static inline bool heap_reserve(struct heap *heap, enum extent_policy policy, size_t more) {
  return extent_fit_reserve(&heap->free, policy,
                            extent_fit_count(&heap->free) + heap->blocks_out + more);
}

static NOINLINE void heap_give(struct heap *heap, uintptr_t start, size_t length) {
  extent_fit_give(&heap->free, start, length);
}

static inline bool heap_has_mail(const struct heap *heap) {
  return __atomic_load_n(&heap->inbox, __ATOMIC_SEQ_CST) != NULL;
}

/* Frees a block from a thread that may not work on its heap. */
static inline void heap_post(struct heap *heap, struct block *block) {
  __atomic_fetch_add(&heap->posted_bytes, block->length, __ATOMIC_RELEASE);
  block->next = __atomic_load_n(&heap->inbox, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(&heap->inbox, &block->next, block, true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED)) {
  }
}

static NOINLINE void heap_empty_inbox(struct heap *heap) {
  struct block *block = __atomic_exchange_n(&heap->inbox, NULL, __ATOMIC_ACQUIRE);
  for (; block; block = block->next) {
    __builtin_prefetch(block->next);
    heap->blocks_out--;
    heap_give(heap, (uintptr_t)block, block->length);
  }
}

/* Merges every freed block into `free`. */
static NOINLINE void heap_settle(struct heap *heap) {
  const struct extent *held = heap->held, *last = held + heap->held_count;
  while (held < last) {
    /* Neighbours that were freed one after the other go in as one. */
    uintptr_t start = held->start, end = start + held->length;
    for (held++; held < last && (held->start == end || held->start + held->length == start);
         held++) {
      start = min_size(start, held->start);
      end = max_size(end, held->start + held->length);
    }
    heap_give(heap, start, end - start);
  }
  heap->blocks_out -= heap->held_count;
  heap->held_count = 0;
  if (unlikely(heap_has_mail(heap))) heap_empty_inbox(heap);
}

static inline void heap_free(struct heap *heap, const struct block *block) {
  heap->held[heap->held_count++] = block_range(block);
  heap_count_bytes(heap, -block->length);
  if (unlikely(heap->held_count == HEAP_MAX_HELD || heap_has_mail(heap))) heap_settle(heap);
}

static inline void *heap_hand_out(struct heap *heap, struct extent range) {
  heap_count_bytes(heap, range.length);
  return block_open(range, heap->number);
}

/* The block that was just freed, if a search would end there; else NULL. */
static ALWAYS_INLINE void *heap_reuse_held(struct heap *heap, enum extent_policy policy,
                                           size_t length) {
  if (heap->held_count != 1 || heap->held->length != length || heap_has_mail(heap) ||
      !extent_fit_would_return(&heap->free, policy, heap->held->start, length)) {
    return NULL;
  }
  heap->held_count = 0;
  return heap_hand_out(heap, *heap->held);
}

/* A block from the free ranges, or NULL. The heap is settled, and has room for one more block. */
static ALWAYS_INLINE void *heap_cut(struct heap *heap, enum extent_policy policy, size_t length) {
  struct extent range = extent_fit_take(&heap->free, policy, length, BLOCK_MIN);
  if (!range.length) return NULL;
  heap->blocks_out++;
  /* The next header is soon written or read. If it is pages away, the fetch costs what it saves. */
  if (length < EXTENT_LONG) __builtin_prefetch((void *)(range.start + range.length), 1);
  return heap_hand_out(heap, range);
}

/* Adds what a block of `length` is missing. The heap has room for one more range. */
static bool heap_grow(struct heap *heap, size_t length) {
  struct extent added;
  if (!segment_grow(length, &heap->free, &added)) return false;
  if (added.length) heap_give(heap, added.start, added.length);
  return true;
}

/* Moves all free ranges of `from` to `heap`, if that can make room for them. Both use best fit.
 * Returns whether any moved. */
static bool heap_absorb(struct heap *heap, struct heap *from) {
  heap_settle(from);
  size_t count = extent_fit_count(&from->free);
  if (!count || !heap_reserve(heap, EXTENT_BEST_FIT, count)) return false;
  while (count--) {
    struct extent range = extent_fit_take(&from->free, EXTENT_BEST_FIT, ALIGNMENT, SIZE_MAX);
    heap_give(heap, range.start, range.length);
  }
  return true;
}

#endif
