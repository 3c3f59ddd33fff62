/* The paths of slab.h that run without a call or a lock, and the data that they read.
 *
 * Each thread has a bin for each size class: a stack of pointers to free blocks. The pointers are
 * kept apart from the blocks, so taking one never waits for a block's memory. */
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
  uint64_t reciprocal; /* 2^64 / the block size, rounded up */
  uint32_t first;      /* the low half of the address of the span's first block */
  uint16_t size_class;
  uint16_t granules; /* the block size */
};

/* Bin i holds the pointers from floor[i] up to top[i], and has room up to limit[i]. */
struct slab_bins {
  void **top[SLAB_CLASSES];
  void **floor[SLAB_CLASSES];
  void **limit[SLAB_CLASSES];
};

struct slab_index {
  uintptr_t secret;
  struct pages pages; /* table 0 is of struct slab_page */
};

#pragma GCC visibility push(hidden)
extern struct slab_index slab_index;
/* size_class_of as a table, which is quicker and also takes a size of 0. */
extern const uint8_t slab_class_of_granules[SLAB_CLASS_MAX / SIZE_CLASS_GRANULE + 1];
/* Never NULL: a thread without a cache has bins that are both empty and full. */
extern FAST_THREAD_LOCAL struct slab_bins *slab_bins;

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
  return (struct slab_page *)slab_index.pages.tables[0].entries + slab_page_number(address);
}

/* Whether a block of a size class starts here. The product is the fractional part of offset / size,
 * which is next to nothing only if the size divides the offset. */
static ALWAYS_INLINE bool slab_starts_block(const struct slab_page *page, const void *address) {
  uint32_t offset = (uint32_t)(uintptr_t)address - page->first;
  return offset * page->reciprocal < page->reciprocal;
}

static ALWAYS_INLINE bool slab_pop(size_t size_class, void **block) {
  struct slab_bins *bins = slab_bins;
  void **top = bins->top[size_class];
  if (unlikely(top == bins->floor[size_class])) return false;
  *block = top[-1];
  bins->top[size_class] = top - 1;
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
  size_t size_class = page->size_class;
  struct slab_bins *bins = slab_bins;
  void **top = bins->top[size_class];
  if (unlikely(top == bins->limit[size_class])) return false;
  uintptr_t stamp = slab_stamp(block);
  if (unlikely(*slab_stamp_place(block) == stamp)) return false;
  *slab_stamp_place(block) = stamp;
  *top = block;
  __atomic_signal_fence(__ATOMIC_SEQ_CST); /* the bin is whole wherever the thread is stopped */
  bins->top[size_class] = top + 1;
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
