/* The paths of slab.h that run without a call or a lock, and the data that they read.
 *
 * Each thread has a bin for each size class: a stack of pointers to free blocks. The pointers are
 * kept apart from the blocks, so taking one never waits for a block's memory.
 *
 * These paths are limited by latency, not by their length: a load from a bin has to wait until the
 * addresses of all earlier stores are known. So they keep the chains of loads that end in an
 * address short, and the checks, which end only in a branch, cost next to nothing. */
#ifndef HEAPKIT_CORE_SLAB_FAST_H
#define HEAPKIT_CORE_SLAB_FAST_H

#include "pages.h"
#include "size_class.h"

enum {
  SLAB_PAGE_SHIFT = 14,
  SLAB_PAGE_SIZE = 1 << SLAB_PAGE_SHIFT,
  SLAB_CLASS_SHIFT = 18,
  SLAB_CLASS_MAX = 1 << SLAB_CLASS_SHIFT, /* larger blocks have no class, and are not cached */
  SLAB_CLASSES = SIZE_CLASS_COUNT(SLAB_CLASS_SHIFT),
};

/* All that `free` needs to know about a page. Zero unless it holds blocks of a size class. */
struct slab_page {
  uint32_t first; /* the low half of the address of the span's first block */
  uint16_t class_plus_one;
  uint16_t granules; /* the block size */
};

/* Holds the pointers from `floor` up to `top`, and has room up to `limit`. */
struct slab_bin {
  void **top, **floor, **limit;
  /* A copy of top[-1], which is one load nearer. Next to `top`, gcc would merge the stores to the
   * two into a wide one, and the next load of either would stall. */
  void *newest;
};

struct slab_index {
  uintptr_t secret;
  uintptr_t table_origin; /* where table 0 would start if the heap started at address 0 */
  struct pages pages;     /* table 0 is of struct slab_page */
};

#pragma GCC visibility push(hidden)
extern struct slab_index slab_index;
/* size_class_of as a table, which is quicker and also takes a size of 0. */
extern const uint8_t slab_class_of_granules[SLAB_CLASS_MAX / SIZE_CLASS_GRANULE + 1];
/* By class_plus_one: 2^64 / the block size, rounded up. Entry 0 is 0. */
extern const uint64_t slab_reciprocals[SLAB_CLASSES + 1];
/* One for each class. Never NULL: a thread without a cache has bins that are both empty and full.
 */
extern FAST_THREAD_LOCAL struct slab_bin *slab_bins;

void *slab_allocate_slowly(size_t size);
void slab_free_slowly(void *block);
void *slab_resize_slowly(void *block, size_t size);
#pragma GCC visibility pop

/* A freed block carries a stamp in its second word, which is how a second free is caught. The stamp
 * depends on the address, so a copy of stale bytes does not pass for one. */
typedef uintptr_t __attribute__((may_alias)) slab_word;

static ALWAYS_INLINE slab_word *slab_stamp_place(const void *block) {
  return (slab_word *)block + 1;
}

static ALWAYS_INLINE uintptr_t slab_stamp(const void *block) {
  return slab_index.secret ^ (uintptr_t)block;
}

static ALWAYS_INLINE size_t slab_page_number(const void *address) {
  return ((uintptr_t)address - (uintptr_t)slab_index.pages.base) >> SLAB_PAGE_SHIFT;
}

static ALWAYS_INLINE struct slab_page *slab_page_of(const void *address) {
  return (struct slab_page *)slab_index.table_origin + ((uintptr_t)address >> SLAB_PAGE_SHIFT);
}

static ALWAYS_INLINE size_t slab_page_class(const struct slab_page *page) {
  return (size_t)page->class_plus_one - 1;
}

static ALWAYS_INLINE uint64_t slab_page_reciprocal(const struct slab_page *page) {
  return slab_reciprocals[page->class_plus_one];
}

/* Whether a block of a size class starts here. The product is the fractional part of offset / size,
 * which is next to nothing only if the size divides the offset. */
static ALWAYS_INLINE bool slab_starts_block(const struct slab_page *page, const void *address) {
  uint32_t offset = (uint32_t)(uintptr_t)address - page->first;
  return offset * slab_page_reciprocal(page) < slab_page_reciprocal(page);
}

static ALWAYS_INLINE bool slab_pop(size_t size_class, void **block) {
  struct slab_bin *bin = &slab_bins[size_class];
  void **top = bin->top;
  if (unlikely(top == bin->floor)) return false;
  *block = bin->newest;
  bin->newest = top[-2]; /* the word below any floor can be read */
  bin->top = top - 1;
  /* Stopped between these two stores, the block must not be in the bin without its stamp. */
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  *slab_stamp_place(*block) = 0;
  return true;
}

static ALWAYS_INLINE unsigned slab_class_of(size_t size) {
  return slab_class_of_granules[(size + SIZE_CLASS_GRANULE - 1) / SIZE_CLASS_GRANULE];
}

static ALWAYS_INLINE bool slab_try_allocate(size_t size, void **block) {
  return likely(size <= SLAB_CLASS_MAX) && slab_pop(slab_class_of(size), block);
}

static ALWAYS_INLINE bool slab_try_free(void *block) {
  if (unlikely(!pages_contain(&slab_index.pages, block))) return false;
  const struct slab_page *page = slab_page_of(block);
  if (unlikely(!slab_starts_block(page, block))) return false;
  struct slab_bin *bin = &slab_bins[slab_page_class(page)];
  void **top = bin->top;
  if (unlikely(top == bin->limit)) return false;
  uintptr_t stamp = slab_stamp(block);
  if (unlikely(*slab_stamp_place(block) == stamp)) return false;
  *slab_stamp_place(block) = stamp;
  *top = bin->newest = block;
  __atomic_signal_fence(__ATOMIC_SEQ_CST); /* the bin is whole wherever the thread is stopped */
  bin->top = top + 1;
  return true;
}

/* A block stays where it is while it is more than half used. */
static ALWAYS_INLINE bool slab_still_fits(const void *block, size_t size) {
  if (unlikely(!pages_contain(&slab_index.pages, block))) return false;
  const struct slab_page *page = slab_page_of(block);
  size_t usable = (size_t)page->granules * SIZE_CLASS_GRANULE;
  return size <= usable && usable - size < usable / 2 + SIZE_CLASS_GRANULE / 2 &&
         slab_starts_block(page, block) && *slab_stamp_place(block) != slab_stamp(block);
}

#endif
