/* The runs of pages that all threads share, under one lock. A run is either a span, which is cut
 * into blocks of one size class, or a single large block. */
#ifndef HEAPKIT_CORE_SLAB_HEAP_H
#define HEAPKIT_CORE_SLAB_HEAP_H

#include "slab.h"
#include "slab_mutex.h"

enum {
  SLAB_SPAN_MAX_BLOCKS = SLAB_PAGE_SIZE / SIZE_CLASS_GRANULE,
  SLAB_SMALL_BLOCK = 4096, /* blocks up to this size leave no page of the kernel's untouched */
};

struct slab_span {
  struct slab_span *next, *previous;
  uint32_t first_page;
  uint16_t pages, capacity, free_count;
  uint8_t size_class, shard;
  uint64_t free_bits[]; /* one for each block that is neither in use nor in a cache */
};

/* The second table: what the slow paths know about a page. */
struct slab_run {
  struct slab_span *span; /* on every page of a span */
  uint32_t large_pages;   /* on the first page of a large block */
  uint32_t large_first;   /* on all its pages, as of the last slab_settle */
};

extern pthread_mutex_t slab_heap_mutex;

static inline struct slab_run *slab_run_at(size_t page_number) {
  return (struct slab_run *)slab_index.pages.tables[1].entries + page_number;
}

/* In pages, for the first page of a run. A free page counts as a run of one. */
static inline size_t slab_run_length(size_t page_number) {
  const struct slab_run *run = slab_run_at(page_number);
  return run->span ? run->span->pages : max_size(run->large_pages, 1);
}

static inline char *slab_span_start(const struct slab_span *span) {
  return slab_index.pages.base + ((size_t)span->first_page << SLAB_PAGE_SHIFT);
}

static inline size_t slab_pages_for(size_t size) {
  return (size + SLAB_PAGE_SIZE - 1) >> SLAB_PAGE_SHIFT;
}

/* offset / the block size */
static inline size_t slab_block_index(size_t offset, uint64_t reciprocal) {
  return (size_t)((unsigned __int128)offset * reciprocal >> 64);
}

/* A span with its place and size filled in, or NULL. */
struct slab_span *slab_heap_take_span(size_t pages, size_t capacity, bool small_blocks);
void slab_heap_give_span(struct slab_span *span);

void *slab_heap_take_large(size_t size, size_t alignment, bool *zeroed);

/* False if no large block starts there. */
bool slab_heap_give_large(void *block);

/* Grows or shrinks a large block where it is, if there is room. */
bool slab_heap_resize_large(void *block, size_t size);

/* Like slab_heap_give_large, but first copies `size` bytes to the zeroed `target`, handing each
 * piece's memory to the kernel as it goes, so that the two copies are never resident together. */
void slab_heap_move_large(void *block, void *target, size_t size);

/* Gives back all idle memory, and the unused end of the address range. True if any was idle. */
bool slab_heap_trim(void);

/* How many bytes the heap has ever had to take from the kernel. */
size_t slab_heap_growth(void);

/* Whether the program seems to leave much of its larger blocks untouched. */
bool slab_heap_is_sparse(void);

#endif
