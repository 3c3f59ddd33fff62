/* Looking at the whole heap. A block of a size class is in use unless its span has it, or it is
 * stamped. */
#define _GNU_SOURCE 1
#include "bitmap.h"
#include "slab_each.h"

static const struct pages *const pages = &slab_index.pages;

void slab_settle(void) {
  /* Blocks come into a bin untouched, so those that were never handed out have no stamp yet. */
  for (const struct slab_cache *cache = slab_caches; cache; cache = cache->next) {
    for (unsigned bin = 0; bin < SLAB_CLASSES; bin++) {
      for (void **slot = cache->bins[bin].floor; slot != cache->bins[bin].top; slot++) {
        *slab_stamp_place(*slot) = slab_stamp(*slot);
      }
    }
  }
  for (size_t page = 0; page < pages->top; page += slab_run_length(page)) {
    for (size_t i = 0; i < slab_run_at(page)->large_pages; i++) {
      slab_run_at(page + i)->large_first = (uint32_t)page;
    }
  }
}

static void *block_in_use(const struct slab_span *span, size_t index, size_t bytes) {
  if (index >= span->capacity || bitmap_test(span->free_bits, index)) return NULL;
  char *block = slab_span_start(span) + index * bytes;
  return *slab_stamp_place(block) == slab_stamp(block) ? NULL : block;
}

struct giant_search {
  uintptr_t address;
  void *start;
  size_t *size;
};

static void match_giant(void *start, size_t size, void *context) {
  struct giant_search *search = context;
  if (search->address - (uintptr_t)start >= size) return;
  search->start = start;
  *search->size = size;
}

void *slab_block_of(const void *address, size_t *size) {
  if (pages_contain(pages, address)) {
    size_t number = slab_page_number(address);
    const struct slab_run *run = slab_run_at(number);
    if (run->span) {
      const struct slab_page *page = slab_page_of(address);
      *size = (size_t)page->granules * SIZE_CLASS_GRANULE;
      size_t index =
          slab_block_index((uint32_t)(uintptr_t)address - page->first, slab_page_reciprocal(page));
      return block_in_use(run->span, index, *size);
    }
    size_t count = slab_run_at(run->large_first)->large_pages;
    *size = count << SLAB_PAGE_SHIFT;
    if (number - run->large_first < count) return pages_address(pages, run->large_first);
  }
  struct giant_search search = {(uintptr_t)address, NULL, size};
  slab_giant_walk(match_giant, &search);
  return search.start;
}

void slab_walk(slab_visitor *visit, void *context) {
  slab_each_block(visit, context);
}

void slab_each_mapping(slab_visitor *visit, void *context) {
  if (pages->base) {
    char *tables = pages->tables[0].entries;
    visit(tables, (size_t)(pages->base - tables) + pages->size, context);
  }
  for (struct slab_cache *cache = slab_caches; cache; cache = cache->next) {
    visit(cache, sizeof *cache, context);
    for (struct arena_chunk *chunk = cache->arena.chunks; chunk; chunk = chunk->older) {
      visit(chunk, chunk->size, context);
    }
  }
  slab_giant_walk(visit, context);
  slab_giant_own_mapping(visit, context);
}

static void add_size(void *start, size_t size, void *total) {
  (void)start;
  *(size_t *)total += size;
}

struct slab_usage slab_measure(void) {
  size_t giants = 0, holes = 0;
  slab_lock();
  slab_giant_walk(add_size, &giants);
  for (unsigned i = 0; i < SLAB_SHARDS; i++) holes += slab_shards[i].free_bytes;
  size_t taken = giants + (pages->taken << SLAB_PAGE_SHIFT);
  struct slab_usage usage = {taken - holes, taken + (pages->idle << SLAB_PAGE_SHIFT)};
  slab_unlock();
  return usage;
}

static bool check_bin(const struct slab_bin *bin, unsigned size_class) {
  if (bin->top < bin->floor || bin->top > bin->limit) return false;
  if (bin->top > bin->floor && bin->top[-1] != bin->newest) return false;
  for (void **slot = bin->floor; slot != bin->top; slot++) {
    const struct slab_span *span = slab_run_at(slab_page_number(*slot))->span;
    if (!span || span->size_class != size_class || !slab_starts_block(slab_page_of(*slot), *slot)) {
      return false;
    }
    size_t index = (size_t)((char *)*slot - slab_span_start(span)) / size_class_bytes(size_class);
    if (bitmap_test(span->free_bits, index)) return false;
  }
  return true;
}

bool slab_check(void) {
  size_t taken = 0;
  for (size_t page = 0; page < pages->top; page += slab_run_length(page)) {
    const struct slab_run *run = slab_run_at(page);
    if (run->span && (run->span->first_page != page || run->large_pages)) return false;
    if (run->span || run->large_pages) taken += slab_run_length(page);
  }
  for (const struct slab_cache *cache = slab_caches; cache; cache = cache->next) {
    for (unsigned bin = 0; bin < SLAB_CLASSES; bin++) {
      if (!check_bin(&cache->bins[bin], bin)) return false;
    }
  }
  return taken == pages->taken && (!pages->base || pages_check(pages)) && slab_shard_check();
}
