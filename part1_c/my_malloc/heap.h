/* One heap: free regions of the segment, and the blocks cut from them. One thread at a time works
 * on a heap; others only post blocks to its inbox. */
#ifndef HEAPKIT_MY_MALLOC_HEAP_H
#define HEAPKIT_MY_MALLOC_HEAP_H

#include "../core/extent_fit.h"
#include "block.h"

/* All zero is empty. */
struct heap {
  /* What other threads write, on a cache line of its own. */
  struct block *inbox;
  size_t posted_bytes; /* ever */
  bool claimed;        /* by a thread; see owners.h */

  uint32_t number __attribute__((aligned(CACHE_LINE)));
  size_t bytes_out; /* handed out, less what heap_free took back */
  size_t blocks_out; /* each may yet become one more range of `free` */

  /* The block freed last. It joins `free` at the next call, unless that call is sure to pick it:
   * then a free and an allocation have cost no search. */
  struct extent held;
  /* The block cut last and its policy, for as long as `free` has not changed again. */
  uintptr_t last_cut;
  enum extent_policy last_policy;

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
  return extent_fit_reserve(&heap->free, policy, heap->free.set.count + heap->blocks_out + more);
}

static NOINLINE void heap_give(struct heap *heap, struct extent range) {
  heap->last_cut = 0;
  extent_fit_give(&heap->free, range);
}

static inline void heap_take_back(struct heap *heap, struct extent range) {
  heap->blocks_out--;
  heap_give(heap, range);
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
    heap_take_back(heap, block_range(block));
  }
}

/* Merges every freed block into `free`. */
static inline void heap_settle(struct heap *heap) {
  if (heap->held.length) heap_take_back(heap, heap->held);
  heap->held.length = 0;
  if (unlikely(heap_has_mail(heap))) heap_empty_inbox(heap);
}

static inline void heap_free(struct heap *heap, const struct block *block) {
  heap_settle(heap);
  heap->held = block_range(block);
  heap_count_bytes(heap, -block->length);
}

/* Whether a search would end at the held block. It would if the block has just the right length,
 * and either lies below all free ranges without touching one, or is what this very search found
 * among these very ranges. */
static inline bool heap_would_pick_held(const struct heap *heap, enum extent_policy policy,
                                        size_t length) {
  return heap->held.length == length && !heap_has_mail(heap) &&
         (heap->held.start + length < extent_lowest_start(&heap->free.set) ||
          (heap->held.start == heap->last_cut && policy == heap->last_policy));
}

static inline void *heap_hand_out(struct heap *heap, struct extent range) {
  heap_count_bytes(heap, range.length);
  return block_open(range, heap->number);
}

static inline void *heap_reuse_held(struct heap *heap) {
  struct extent range = heap->held;
  heap->held.length = 0;
  return heap_hand_out(heap, range);
}

/* A block from the free ranges, or NULL. The heap is settled, and has room for one more block. */
static ALWAYS_INLINE void *heap_cut(struct heap *heap, enum extent_policy policy, size_t length) {
  struct extent range = extent_fit_take(&heap->free, policy, length, BLOCK_MIN);
  if (!range.length) return NULL;
  heap->blocks_out++;
  /* A block that swallowed a sliver is longer than its search asked for. */
  heap->last_cut = range.length == length ? range.start : 0;
  heap->last_policy = policy;
  return heap_hand_out(heap, range);
}

/* Adds what a block of `length` is missing. The heap has room for one more range. */
static bool heap_grow(struct heap *heap, size_t length) {
  struct extent last = {0, 0}, added;
  extent_last(&heap->free.set, &last);
  if (!segment_grow(length, last, &added)) return false;
  heap_give(heap, added);
  return true;
}

/* Moves all free ranges of `from` to a heap that uses best fit, if that can make room for them. */
static void heap_absorb(struct heap *heap, struct heap *from) {
  heap_settle(from);
  if (!heap_reserve(heap, EXTENT_BEST_FIT, from->free.set.count + 1)) return;
  while (from->free.set.count) {
    heap_give(heap, extent_fit_take(&from->free, EXTENT_FIRST_FIT, 1, SIZE_MAX));
  }
  from->last_cut = 0;
}

#endif
