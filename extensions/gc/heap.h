/* The collected heap: spans of pages, each cut into equal slots, and two bits for every slot.
 *
 * `used` says that a slot holds an object. `white` says that the object is not known to be alive:
 * marking clears it, and sweeping frees what still has it. A survivor stays unwhite, and so counts
 * as old, until a full collection makes everything white again. */
#ifndef HEAPKIT_GC_HEAP_H
#define HEAPKIT_GC_HEAP_H

#include "extensions/gc/kinds.h"
#include "part1_c/core/bitmap.h"
#include "part1_c/core/pages.h"
#include "part1_c/core/size_class.h"

enum {
  PAGE_SHIFT = 12,
  PAGE_BYTES = 1 << PAGE_SHIFT,
  SLOTS_PER_PAGE = PAGE_BYTES / SIZE_CLASS_GRANULE, /* at most */
  SMALL_SHIFT = 13,
  SMALL_LIMIT = 1 << SMALL_SHIFT, /* a larger object has a span to itself */
  CLASS_COUNT = SIZE_CLASS_COUNT(SMALL_SHIFT),
};

/* All that the marker needs, repeated for each page of a span. A free page's entry is zero, which
 * leads to slot 0 of page 0; that page is never used. */
struct page {
  uint32_t span;       /* the number of the span's first page */
  uint32_t reciprocal; /* of slot_size; 0 for a large object, whose every byte is in slot 0 */
  uint16_t slot_size;  /* 0 for a large object */
  uint8_t scan;        /* enum scan */
  uint8_t kind;
  uint8_t size_class;
  uint8_t strikes, rest; /* see barrier.c */
};

struct span {
  uint32_t pages;
  uint32_t next; /* in a queue of spans with free slots */
  uint16_t slots;
  uint16_t live; /* slots in use at the last sweep */
  bool queued;
};

struct heap {
  struct pages pages;
  struct page *page;
  struct span *span;      /* by first page */
  uint64_t *used, *white; /* a span's bits start at SLOTS_PER_PAGE times its first page */

  /* One bit for each page. */
  uint64_t *young;   /* may hold white objects */
  uint64_t *old;     /* may hold unwhite objects with pointers */
  uint64_t *pinned;  /* uncollectable objects, which are never white */
  uint64_t *guarded; /* the kernel will report a write */
  uint64_t *rescan;  /* its unwhite objects are roots in this collection */

  uint32_t queues[KIND_LIMIT][CLASS_COUNT];
  size_t live_scanned, live_leaf; /* bytes at the last sweep, with and without pointers */
  size_t live_rounding;           /* bytes that they would gain under Boehm's coarser sizes */
  size_t padding; /* added to each request, so that a pointer one past the end is inside */
};

extern struct heap heap __attribute__((visibility("hidden")));

/* One lock covers the heap and every other table of the collector. */
void heap_lock(void);
void heap_unlock(void);

/* May be called again after a failure. */
bool heap_init(void);

/* The shortest span that wastes little of its end. */
size_t heap_least_span_pages(unsigned size_class);

/* These return a span's first page, or 0. */
size_t heap_new_span(unsigned kind, unsigned size_class, size_t pages, bool *zeroed);
size_t heap_new_large(unsigned kind, size_t pages, bool *zeroed);

bool heap_extend_large(size_t span, size_t more_pages, bool *zeroed);

/* Frees whole spans that lie side by side, and whose bits are all clear. */
void heap_free_pages(size_t first, size_t count);

/* Records how many of a span's slots hold objects that have survived a collection. */
void heap_set_live(size_t span, size_t live);

bool heap_check(void);

static inline char *heap_address(size_t page) {
  return heap.pages.base + (page << PAGE_SHIFT);
}

/* Bytes in use, and free ones that may still be resident. */
static inline size_t heap_footprint(void) {
  return (heap.pages.taken + heap.pages.idle) << PAGE_SHIFT;
}

static inline size_t heap_slot_size(size_t span) {
  size_t size = heap.page[span].slot_size;
  return size ? size : (size_t)heap.span[span].pages << PAGE_SHIFT;
}

static inline void heap_flag_span(uint64_t *flags, size_t span, bool value) {
  bitmap_fill(flags, span, span + heap.span[span].pages, value);
}

struct slot {
  const struct page *page;
  size_t bit; /* in `used` and `white` */
  char *start;
};

/* `offset` is from the base of the heap, and within it. */
static inline struct slot heap_slot_at(const struct page *pages, char *base, size_t offset) {
  const struct page *page = &pages[offset >> PAGE_SHIFT];
  size_t span = (size_t)page->span << PAGE_SHIFT;
  size_t index = size_class_divide(offset - span, page->reciprocal);
  return (struct slot){page, span / SIZE_CLASS_GRANULE + index,
                       base + span + index * page->slot_size};
}

/* Finds the object that holds an address. The bits of other objects may be changing meanwhile.
 * A slot keeps nothing alive: the compiler may hold it as a span and an index. A caller without the
 * lock must keep the address reachable until it has finished with the slot. */
static inline bool heap_find(const void *address, struct slot *slot) {
  if (!pages_contain(&heap.pages, address)) return false;
  *slot = heap_slot_at(heap.page, heap.pages.base, (size_t)((char *)address - heap.pages.base));
  return __atomic_load_n(&heap.used[slot->bit / 64], __ATOMIC_RELAXED) & bitmap_bit(slot->bit);
}

static inline bool heap_is_white(const void *address) {
  struct slot slot;
  return heap_find(address, &slot) &&
         __atomic_load_n(&heap.white[slot.bit / 64], __ATOMIC_RELAXED) & bitmap_bit(slot.bit);
}

#endif
