/* Mark and sweep for the heap of blocks.h. Pass blocks_trace to a source of roots, then sweep. */
#ifndef HEAPKIT_CORE_BLOCKS_COLLECT_H
#define HEAPKIT_CORE_BLOCKS_COLLECT_H

#include "blocks.h"

enum {
  BLOCKS_LONG_BYTES = 48, /* longer ranges are sifted, not tried at every byte */
  BLOCKS_SLOT_BYTE = 5,   /* the byte of an address that names its slot */
  BLOCKS_SIFT_BATCH = 64, /* blocks that a sift finds before it follows them */
};

/* A pointer to any byte of a block marks it. */
static ALWAYS_INLINE bool blocks_mark(void *context, uintptr_t word, struct mark_range *children) {
  struct blocks *heap = (struct blocks *)context;
  size_t unit = blocks_unit(heap, word);
  if (unit >= heap->size) return false;
  size_t start = blocks_map_floor(&heap->map, unit);
  if (blocks_map_get(&heap->map, start) != BLOCKS_USED) return false;
  blocks_map_flip_mark(&heap->map, start);
  heap->marked++;
  children->start = blocks_address(heap, start);
  children->end = blocks_address(heap, blocks_map_next(&heap->map, unit));
  return true;
}

/* For a heap of single bytes. It leaves long blocks to blocks_sift. */
static ALWAYS_INLINE bool blocks_mark_short(void *context, uintptr_t word,
                                            struct mark_range *children) {
  if (!blocks_mark(context, word, children)) return false;
  if (children->end - children->start <= BLOCKS_LONG_BYTES) return true;
  mark_push(&((struct blocks *)context)->pending_long, children->start, children->end);
  return false;
}

static ALWAYS_INLINE bool blocks_claim(void *context, uintptr_t offset,
                                       struct mark_range *children) {
  const struct blocks *heap = (const struct blocks *)context;
  uintptr_t word = offset - heap->negated_base;
  if (heap->shift) return blocks_mark(context, word, children);
  return blocks_mark_short(context, word, children);
}

static ALWAYS_INLINE void blocks_drain(struct blocks *heap, size_t stride) {
  struct mark_hooks hooks = {-heap->negated_base, heap->size << heap->shift, NULL, blocks_claim};
  mark_some(&heap->pending, stride, hooks, heap, SIZE_MAX);
}

static inline void blocks_drain_short(struct blocks *heap) {
  blocks_drain(heap, MARK_UNALIGNED);
}

/* Searches a range for pointers at any offset. Every address in the heap has the same slot byte,
 * and one word of arithmetic looks for it in eight places. */
static inline void blocks_sift(struct blocks *heap, const char *at, const char *end) {
  const uint64_t ones = UINT64_MAX / 255;
  const uint64_t slot_bytes = ones * ((uintptr_t)heap->slot >> 8 * BLOCKS_SLOT_BYTE & 255);
  for (; end - at >= 15; at += 8) {
    uint64_t difference = load_word(at + BLOCKS_SLOT_BYTE) ^ slot_bytes;
    for (uint64_t hits = (difference - ones) & ~difference & ones << 7; hits; hits &= hits - 1) {
      struct mark_range found;
      if (!blocks_mark_short(heap, load_word(at + __builtin_ctzll(hits) / 8), &found)) continue;
      mark_push(&heap->pending, found.start, found.end);
      if (heap->pending.count >= BLOCKS_SIFT_BATCH) blocks_drain_short(heap);
    }
  }
  mark_push(&heap->pending, at, end);
  blocks_drain_short(heap);
}

/* Where blocks can start at any byte, so can pointers. */
static inline void blocks_search(struct blocks *heap, const char *start, const char *end) {
  if (heap->shift) {
    mark_push(&heap->pending, start, end);
    blocks_drain(heap, MARK_ALIGNED);
    return;
  }
  blocks_sift(heap, start, end);
  while (heap->pending_long.count) {
    struct mark_range range = heap->pending_long.ranges[--heap->pending_long.count];
    blocks_sift(heap, range.start, range.end);
  }
}

/* A roots_visitor: marks every block that a range leads to. It works without further memory too. */
static inline void blocks_trace(void *context, const void *start, const void *end) {
  struct blocks *heap = (struct blocks *)context;
  blocks_search(heap, (const char *)start, (const char *)end);
  while (unlikely(heap->pending.overflowed || heap->pending_long.overflowed)) {
    heap->pending.overflowed = heap->pending_long.overflowed = false;
    struct block block = {0, 0};
    for (enum blocks_edge edge; (edge = blocks_step(heap, &block));) {
      if (edge != BLOCKS_MARKED) continue;
      blocks_search(heap, blocks_address(heap, block.start), blocks_address(heap, block.end));
    }
    blocks_search(heap, (const char *)start, (const char *)end);
  }
}

static inline void blocks_unmark(struct blocks *heap) {
  struct block block = {0, 0};
  for (enum blocks_edge edge; (edge = blocks_step(heap, &block));) {
    if (edge == BLOCKS_MARKED) blocks_map_flip_mark(&heap->map, block.start);
  }
  heap->marked = 0;
}

struct blocks_sweeper {
  bool rebuilding;           /* the set of free ranges was emptied, and needs the old ones too */
  enum blocks_edge previous; /* as it was before the sweep */
  size_t run;                /* where the units that the set is owed begin, or SIZE_MAX */
};

/* Takes the edges in ascending order, and returns what each becomes. */
static ALWAYS_INLINE enum blocks_edge blocks_sweep_edge(struct blocks *heap,
                                                        struct blocks_sweeper *sweeper, size_t unit,
                                                        enum blocks_edge edge) {
  if (edge == BLOCKS_USED || (edge == BLOCKS_FREE && sweeper->rebuilding)) {
    if (sweeper->run == SIZE_MAX) sweeper->run = unit;
  } else if (sweeper->run != SIZE_MAX) {
    extent_give(&heap->free, sweeper->run, unit - sweeper->run);
    sweeper->run = SIZE_MAX;
  }
  bool after_survivor = sweeper->previous == BLOCKS_MARKED;
  sweeper->previous = edge;
  return edge == BLOCKS_MARKED ? BLOCKS_USED : after_survivor ? BLOCKS_FREE : BLOCKS_NO_EDGE;
}

/* Moves the last range of the set to the tail, if the two touch. */
static inline void blocks_extend_tail(struct blocks *heap) {
  struct extent last;
  if (!extent_last(&heap->free, &last) || last.start + last.length != heap->tail) return;
  extent_take_at(&heap->free, last.start, last.length);
  blocks_release(heap, last.start, heap->tail);
}

/* Frees the unmarked blocks, unmarks the rest, and returns how many it freed. It makes one pass
 * over the words of the map that hold an edge, and never touches a block. */
static inline size_t blocks_sweep(struct blocks *heap) {
  const struct blocks_map *map = &heap->map;
  size_t dead = heap->count - heap->marked;
  /* Merging many dead blocks into the free ranges would cost more than listing those afresh. */
  struct blocks_sweeper sweeper = {dead > heap->free.count / 2, BLOCKS_MARKED, SIZE_MAX};
  if (sweeper.rebuilding) extent_clear(&heap->free);
  blocks_map_set(map, heap->tail, BLOCKS_MARKED); /* a survivor, to end the last run */
  for (size_t index = 0;; index = blocks_map_next(map, index * 32 + 31) / 32) {
    uint64_t word = map->level[0][index], swept = 0;
    for (uint64_t edges = (word | word >> 1) & UINT64_MAX / 3; edges; edges &= edges - 1) {
      unsigned bit = (unsigned)__builtin_ctzll(edges);
      enum blocks_edge edge = (enum blocks_edge)(word >> bit & 3);
      swept |= (uint64_t)blocks_sweep_edge(heap, &sweeper, index * 32 + bit / 2, edge) << bit;
    }
    blocks_map_store(map, index, swept);
    if (index == heap->tail / 32) break;
  }
  blocks_map_set(map, heap->size, BLOCKS_FREE);
  blocks_map_set(map, heap->tail, BLOCKS_FREE);
  blocks_extend_tail(heap);
  heap->count = heap->marked;
  heap->marked = 0;
  return dead;
}

#endif
