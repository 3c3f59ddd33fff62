/* A heap's range of addresses, handed out in runs of pages, lowest first.
 *
 * The range is contiguous, so one subtraction and one comparison tell whether an address is ours,
 * and its page number indexes flat side tables. Their entries belong to the front end, and start
 * as zero. The range and the tables grow together and never move. The front end does the locking;
 * pages_contain and the tables can be read without it. */
#ifndef HEAPKIT_CORE_PAGES_H
#define HEAPKIT_CORE_PAGES_H

#include "extent.h"
#include "os.h"

enum { PAGES_MAX_TABLES = 12 };

struct pages_table {
  void *entries;
  size_t entry_size; /* bytes for each page */
  size_t mapped;
};

struct pages {
  char *base;
  size_t size;    /* bytes from `base` that the tables cover */
  unsigned shift; /* a page is 2^shift bytes */
  struct pages_table tables[PAGES_MAX_TABLES + 1];
  size_t table_count;

  size_t taken; /* pages handed out */
  size_t idle;  /* free pages that still hold memory */

  struct extent_set free; /* in page numbers */
  uint64_t *touched;      /* pages handed out since they were last discarded; all others are zero */
  size_t top;             /* no page from here up was ever handed out */
};

/* `shift` is 12 to 21. Table i gets `entry_sizes[i]` bytes a page: at most 1/64 of the page. */
bool pages_init(struct pages *pages, unsigned shift, const size_t *entry_sizes, size_t table_count);
void pages_destroy(struct pages *pages);

/* The lowest `count` free pages in a row, or NULL. */
void *pages_take(struct pages *pages, size_t count, bool *zeroed);

/* Takes the `count` pages at `start` if all are free, which lets a run grow in place. */
bool pages_take_at(struct pages *pages, void *start, size_t count, bool *zeroed);

/* Takes back any part of what was handed out. Cannot fail. */
void pages_give(struct pages *pages, void *start, size_t count);

/* Gives idle pages' memory back to the kernel, highest first, until `keep` are left. */
void pages_trim(struct pages *pages, size_t keep);

/* Unmaps the free end of the range, for when address space or commit charge has run out. */
void pages_shrink(struct pages *pages);

bool pages_check(const struct pages *pages);

static inline bool pages_contain(const struct pages *pages, const void *address) {
  return (uintptr_t)address - (uintptr_t)pages->base <
         __atomic_load_n(&pages->size, __ATOMIC_RELAXED);
}

static inline size_t pages_number(const struct pages *pages, const void *address) {
  return (size_t)((const char *)address - pages->base) >> pages->shift;
}

static inline char *pages_address(const struct pages *pages, size_t number) {
  return pages->base + (number << pages->shift);
}

#endif
