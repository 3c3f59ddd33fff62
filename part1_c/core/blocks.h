/* A first-fit heap with nothing in it but its blocks. extent.h knows the free ranges, and
 * blocks_map.h finds the block around an address. blocks_collect.h adds the collector.
 *
 * Places are counted in units from the start of the heap. They are small numbers, so neither this
 * state nor the frames that work on it hold anything that looks like a pointer to a block. */
#ifndef HEAPKIT_CORE_BLOCKS_H
#define HEAPKIT_CORE_BLOCKS_H

#include "blocks_map.h"
#include "extent.h"
#include "mark.h"
#include "os_slot.h"

/* How far into its slot a heap lies. With round addresses, a small int beside a zero, or written
 * over half of a stale pointer, would point into the first block. */
#define BLOCKS_SLOT_OFFSET ((size_t)0x1b93a00000 % (OS_SLOT_SIZE / 8))
#define BLOCKS_MAX_BYTES (OS_SLOT_SIZE / 2)

enum { BLOCKS_DISCARD_BYTES = 32 << 20 }; /* from here up, the kernel does the zeroing */

/* Each block and each free range begins with an edge, and a free edge follows the last unit. */
struct blocks {
  uintptr_t negated_base; /* the base itself would be a root */
  unsigned shift;         /* a unit is 1 << shift bytes */
  size_t size;
  size_t count;  /* of blocks in use */
  size_t marked; /* of those */
  size_t tail;   /* the free range at the end starts here; `free` holds the others */
  size_t fresh;  /* no unit from here on was ever handed out, so all are zero */
  size_t mapped; /* bytes, from the start of the base's page */
  char *slot;
  struct blocks_map map;
  struct extent_set free;
  struct mark_stack pending, pending_long;
};

struct block {
  size_t start, end;
};

static ALWAYS_INLINE char *blocks_address(const struct blocks *heap, size_t unit) {
  return (char *)((unit << heap->shift) - heap->negated_base);
}

/* Not below the heap's size, if the address is outside it. */
static ALWAYS_INLINE size_t blocks_unit(const struct blocks *heap, uintptr_t address) {
  return (address + heap->negated_base) >> heap->shift;
}

static inline char *blocks_first_page(const struct blocks *heap) {
  return (char *)align_down(-heap->negated_base, os_page_size());
}

/* Releases everything, and leaves the heap all zero. */
static inline void blocks_close(struct blocks *heap) {
  if (heap->mapped) os_unmap(blocks_first_page(heap), heap->mapped);
  os_unmap(heap->slot, 1);
  blocks_map_destroy(&heap->map);
  extent_destroy(&heap->free);
  mark_stack_destroy(&heap->pending);
  mark_stack_destroy(&heap->pending_long);
  memset(heap, 0, sizeof *heap);
}

/* The dynamic linker binds a function at its first call, and saves every register deep in the stack
 * to do so. This makes the first calls that allocating and freeing need, before there is a block.
 */
static inline void blocks_bind_library_calls(void) {
  char scratch = 0;
  /* Volatile, or the compiler would drop the calls, or turn them into fortified ones. */
  char *volatile place = &scratch;
  volatile size_t none = 0;
  memset(place, 0, none);
  memcpy(place, place, none);
  memmove(place, place, none);
  volatile int saved_errno = errno;
  os_prefer_huge_pages(NULL, 0, false);
  char *page = (char *)os_map(1), *moved = page ? (char *)os_remap(page, 1, 1) : NULL;
  os_unmap(moved ? moved : page, 1);
  errno = saved_errno;
}

/* Gives an all-zero heap its place, with no units yet. Its base is `stagger` bytes past a page
 * boundary; heaps with different staggers take different addresses. */
static inline bool blocks_open(struct blocks *heap, unsigned shift, size_t stagger) {
  blocks_bind_library_calls();
  heap->shift = shift;
  heap->slot = os_claim_slot(1);
  heap->negated_base = -((uintptr_t)heap->slot + BLOCKS_SLOT_OFFSET + stagger % (OS_SLOT_SIZE / 4));
  /* With room for a batch on top of another, marking gets on even if it can have no more memory. */
  if (heap->slot && blocks_map_reserve(&heap->map, 1) && extent_reserve(&heap->free, 1) &&
      mark_stack_reserve(&heap->pending, 2 * MARK_ROOM) &&
      mark_stack_reserve(&heap->pending_long, 1)) {
    blocks_map_set(&heap->map, 0, BLOCKS_FREE);
    return true;
  }
  blocks_close(heap);
  return false;
}

/* Makes the units between two edges free. */
static inline void blocks_release(struct blocks *heap, size_t start, size_t end) {
  const struct blocks_map *map = &heap->map;
  if (end < heap->size && blocks_map_get(map, end) == BLOCKS_FREE) {
    blocks_map_set(map, end, BLOCKS_NO_EDGE);
  }
  size_t below = start ? blocks_map_floor(map, start - 1) : 0;
  bool joins = start && blocks_map_get(map, below) == BLOCKS_FREE;
  blocks_map_set(map, start, joins ? BLOCKS_NO_EDGE : BLOCKS_FREE);
  if (end != heap->tail) {
    extent_give(&heap->free, start, end - start);
    return;
  }
  heap->tail = joins ? below : start;
  extent_take_at(&heap->free, heap->tail, start - heap->tail);
}

static inline bool blocks_map_until(struct blocks *heap, size_t bytes) {
  if (bytes <= heap->mapped) return true;
  if (!os_map_at(blocks_first_page(heap) + heap->mapped, bytes - heap->mapped)) return false;
  heap->mapped = bytes;
  return true;
}

/* A heap that keeps growing is mapped ahead of need, if the system allows: it then makes few system
 * calls, and has room for its next huge page. */
static inline bool blocks_map_memory(struct blocks *heap, size_t units) {
  size_t needed = (size_t)(blocks_address(heap, units) - blocks_first_page(heap));
  size_t ahead = align_up(needed, OS_HUGE_PAGE_SIZE) + 2 * OS_HUGE_PAGE_SIZE;
  return (heap->size && blocks_map_until(heap, ahead)) ||
         blocks_map_until(heap, align_up(needed, os_page_size()));
}

/* Adds free units at the end; `more` is not 0. */
static inline bool blocks_grow(struct blocks *heap, size_t more) {
  size_t old_size = heap->size;
  if (more > (BLOCKS_MAX_BYTES >> heap->shift) - old_size) return false;
  if (!blocks_map_memory(heap, old_size + more)) return false;
  if (!blocks_map_reserve(&heap->map, old_size + more + 1)) return false;
  heap->size += more;
  blocks_map_set(&heap->map, heap->size, BLOCKS_FREE);
  if (heap->tail < old_size) blocks_map_set(&heap->map, old_size, BLOCKS_NO_EDGE);
  return true;
}

/* A huge page saves 511 faults, but wastes memory unless all of it is used. So we ask for the next
 * one only in a heap that is large already, and whose blocks are small. */
static NOINLINE __attribute__((unused)) void blocks_consider_huge_page(const struct blocks *heap,
                                                                       size_t used_bytes) {
  if (used_bytes < 2 * OS_HUGE_PAGE_SIZE || used_bytes / (heap->count + 1) > 2048) return;
  char *next = (char *)align_up((uintptr_t)blocks_address(heap, heap->fresh), OS_HUGE_PAGE_SIZE);
  if (next + OS_HUGE_PAGE_SIZE > blocks_first_page(heap) + heap->mapped) return;
  int saved_errno = errno;
  os_prefer_huge_pages(next, OS_HUGE_PAGE_SIZE, true);
  errno = saved_errno;
}

/* Ends a block with units just taken from the front of a free range. They are zeroed, or the
 * pointers of their last owner would keep garbage alive. */
static ALWAYS_INLINE void blocks_hand_out(struct blocks *heap, size_t start, size_t end) {
  if (blocks_map_get(&heap->map, end) == BLOCKS_NO_EDGE) {
    blocks_map_set(&heap->map, end, BLOCKS_FREE);
  }
  if (start < heap->fresh) {
    size_t bytes = (min_size(end, heap->fresh) - start) << heap->shift;
    if (likely(bytes < BLOCKS_DISCARD_BYTES)) {
      memset(blocks_address(heap, start), 0, bytes);
    } else {
      os_discard(blocks_address(heap, start), bytes);
    }
  }
  if (end <= heap->fresh) return;
  heap->fresh = end;
  size_t first = start << heap->shift, last = end << heap->shift;
  if (unlikely((first ^ last) >= OS_HUGE_PAGE_SIZE)) blocks_consider_huge_page(heap, last);
}

/* The tail is the longest range and the one most often cut. In the set, each cut would have to
 * correct every level of the tree. */
static inline bool blocks_cut_tail(struct blocks *heap, size_t length) {
  if (length > heap->size - heap->tail) return false;
  heap->tail += length;
  return true;
}

static inline size_t blocks_free_ranges(const struct blocks *heap) {
  return heap->free.count + (heap->tail < heap->size);
}

/* Takes the lowest `length` units that are free in a row; `length` is not 0. */
static inline bool blocks_allocate(struct blocks *heap, size_t length, struct block *block) {
  uintptr_t start = heap->tail;
  /* Blocks keep free ranges apart, so there is at most one more of those. */
  if (!extent_reserve(&heap->free, heap->count + 2)) return false;
  if (!extent_take_lowest(&heap->free, length, &start) && !blocks_cut_tail(heap, length)) {
    return false;
  }
  blocks_map_set(&heap->map, start, BLOCKS_USED);
  blocks_hand_out(heap, start, start + length);
  heap->count++;
  block->start = start;
  block->end = start + length;
  return true;
}

static inline void blocks_free(struct blocks *heap, struct block block) {
  heap->count--;
  heap->marked -= blocks_map_get(&heap->map, block.start) == BLOCKS_MARKED;
  blocks_release(heap, block.start, block.end);
}

/* Moves a block's end. Fails if the units in between are not free. */
static inline bool blocks_resize(struct blocks *heap, struct block block, size_t end) {
  if (end < block.end) blocks_release(heap, end, block.end);
  if (end <= block.end) return true;
  bool taken = block.end == heap->tail ? blocks_cut_tail(heap, end - block.end)
                                       : extent_take_at(&heap->free, block.end, end - block.end);
  if (!taken) return false;
  blocks_map_set(&heap->map, block.end, BLOCKS_NO_EDGE);
  blocks_hand_out(heap, block.end, end);
  return true;
}

/* Frees the units of an unmarked block that lie before `start`. */
static inline void blocks_drop_front(struct blocks *heap, struct block block, size_t start) {
  if (start == block.start) return;
  blocks_map_set(&heap->map, start, BLOCKS_USED);
  blocks_release(heap, block.start, start);
}

/* The block in use that holds `address`. */
static ALWAYS_INLINE bool blocks_find(const struct blocks *heap, uintptr_t address,
                                      struct block *block) {
  size_t unit = blocks_unit(heap, address);
  if (unit >= heap->size) return false;
  block->start = blocks_map_floor(&heap->map, unit);
  block->end = blocks_map_next(&heap->map, unit);
  return blocks_map_get(&heap->map, block->start) != BLOCKS_FREE;
}

/* Where the block in use that holds `address` ends, or NULL. */
static inline const void *blocks_end_of(const struct blocks *heap, const void *address) {
  struct block block;
  return blocks_find(heap, (uintptr_t)address, &block) ? blocks_address(heap, block.end) : NULL;
}

/* Steps to the next block or free range, and says which it is; BLOCKS_NO_EDGE, which is false,
 * after the last. Start with an all-zero `block`. */
static ALWAYS_INLINE enum blocks_edge blocks_step(const struct blocks *heap, struct block *block) {
  if (block->end == heap->size) return BLOCKS_NO_EDGE;
  block->start = block->end;
  block->end = blocks_map_next(&heap->map, block->start);
  return blocks_map_get(&heap->map, block->start);
}

/* The map and the free ranges must tell the same story. */
static inline bool blocks_check(const struct blocks *heap) {
  if (!blocks_map_check(&heap->map, heap->size + 1) || !extent_check(&heap->free)) return false;
  if (blocks_map_get(&heap->map, heap->size) != BLOCKS_FREE) return false;
  size_t used = 0, marked = 0, ranges = 0;
  struct block block = {0, 0};
  for (enum blocks_edge edge; (edge = blocks_step(heap, &block));) {
    struct extent range;
    if (edge != BLOCKS_FREE) {
      used++;
      marked += edge == BLOCKS_MARKED;
    } else if (block.end == heap->size
                   ? block.start == heap->tail
                   : extent_find_from(&heap->free, block.start, &range) &&
                         range.start == block.start && range.length == block.end - block.start) {
      ranges++;
    } else {
      return false;
    }
  }
  return used == heap->count && marked == heap->marked && ranges == blocks_free_ranges(heap);
}

#endif
