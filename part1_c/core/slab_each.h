/* slab_walk, inlined: with a constant visitor, the compiler builds a loop that makes no calls. */
#ifndef HEAPKIT_CORE_SLAB_EACH_H
#define HEAPKIT_CORE_SLAB_EACH_H

#include "bitmap.h"
#include "slab_giant.h"
#include "slab_thread.h"

enum { SLAB_EACH_PREFETCH = 2048 }; /* bytes ahead; the hardware's own stops at each page's end */

static ALWAYS_INLINE void slab_each_in_span(const struct slab_span *span, slab_visitor *visit,
                                            void *context) {
  size_t bytes = size_class_bytes(span->size_class), capacity = span->capacity;
  char *start = slab_span_start(span);
  for (size_t word = 0; word * 64 < capacity; word++) {
    uint64_t taken = ~span->free_bits[word] & bitmap_mask(word, 0, capacity);
    for (; taken; taken &= taken - 1) {
      char *block = start + (word * 64 + (size_t)__builtin_ctzll(taken)) * bytes;
      __builtin_prefetch(block + SLAB_EACH_PREFETCH);
      if (*slab_stamp_place(block) != slab_stamp(block)) visit(block, bytes, context);
    }
  }
}

static ALWAYS_INLINE void slab_each_block(slab_visitor *visit, void *context) {
  for (size_t page = 0; page < slab_index.pages.top;) {
    const struct slab_run *run = slab_run_at(page);
    if (run->span) {
      slab_each_in_span(run->span, visit, context);
    } else if (run->large_pages) {
      size_t bytes = (size_t)run->large_pages << SLAB_PAGE_SHIFT;
      visit(pages_address(&slab_index.pages, page), bytes, context);
    }
    page += slab_run_length(page);
  }
  slab_giant_walk(visit, context);
}

#endif
