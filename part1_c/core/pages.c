#define _GNU_SOURCE 1
#include "pages.h"

#include "bitmap.h"
#include "os_slot.h"

/* A slot holds the tables, each with room to grow, and then the pages. */
#define TABLE_ROOM (OS_SLOT_SIZE / 64)
#define TABLES_ROOM (OS_SLOT_SIZE / 4)
#define JITTER_ROOM (OS_SLOT_SIZE / 4)
#define CAPACITY (OS_SLOT_SIZE - TABLES_ROOM - JITTER_ROOM)
#define TABLE_STEP ((size_t)64 << 10)

bool pages_init(struct pages *pages, unsigned shift, const size_t *entry_sizes,
                size_t table_count) {
  char *slot = os_claim_slot(TABLE_STEP);
  if (!slot) return false;
  /* Slots are few, so the start takes its randomness from the kernel's placement of our code. */
  size_t jitter = (uintptr_t)pages_init / 4096 * OS_HUGE_PAGE_SIZE % JITTER_ROOM;
  *pages = (struct pages){
      .base = slot + TABLES_ROOM + jitter, .shift = shift, .table_count = table_count};
  /* The table after the front end's is `touched`. */
  for (size_t i = 0; i <= table_count; i++) {
    pages->tables[i].entries = slot + i * TABLE_ROOM;
    pages->tables[i].entry_size = i < table_count ? entry_sizes[i] : 0;
  }
  pages->tables[0].mapped = TABLE_STEP;
  pages->touched = pages->tables[table_count].entries;
  return true;
}

void pages_destroy(struct pages *pages) {
  for (size_t i = 0; i <= pages->table_count; i++) {
    os_unmap(pages->tables[i].entries, pages->tables[i].mapped);
  }
  os_unmap(pages->base, pages->size);
  extent_destroy(&pages->free);
  *pages = (struct pages){0};
}

static bool cover_with_tables(struct pages *pages, size_t count) {
  for (size_t i = 0; i <= pages->table_count; i++) {
    struct pages_table *table = &pages->tables[i];
    size_t bytes = i < pages->table_count ? count * table->entry_size : bitmap_words(count) * 8;
    bytes = align_up(bytes, TABLE_STEP);
    if (bytes <= table->mapped) continue;
    if (!os_map_at((char *)table->entries + table->mapped, bytes - table->mapped)) return false;
    table->mapped = bytes;
  }
  /* At worst every other page is free, so with this much room no pages_give can fail. */
  return extent_reserve(&pages->free, count / 2 + 1);
}

/* Adds the bytes from `start` to `end` of the range to the free pages. */
static bool map_more(struct pages *pages, size_t start, size_t end) {
  if (end > CAPACITY || !os_map_at(pages->base + start, end - start)) return false;
  if (!cover_with_tables(pages, end >> pages->shift)) {
    os_unmap(pages->base + start, end - start);
    return false;
  }
  /* Until the front end knows that huge pages will be filled; see pages_huge.h. */
  os_prefer_huge_pages(pages->base + start, end - start, false);
  extent_give(&pages->free, start >> pages->shift, (end - start) >> pages->shift);
  __atomic_store_n(&pages->size, end, __ATOMIC_RELEASE);
  return true;
}

static size_t free_pages_at_end(const struct pages *pages) {
  struct extent last;
  bool any = extent_last(&pages->free, &last);
  return any && last.start + last.length == pages->size >> pages->shift ? last.length : 0;
}

/* Makes the range end in at least `count` free pages. */
static bool grow(struct pages *pages, size_t count) {
  if (count > CAPACITY >> pages->shift) return false;
  size_t size = pages->size;
  size_t missing = align_up((count - free_pages_at_end(pages)) << pages->shift, OS_HUGE_PAGE_SIZE);
  size_t ample = align_up(size / 16, OS_HUGE_PAGE_SIZE);
  if (ample > missing && map_more(pages, size, size + ample)) return true;
  errno = 0;
  if (map_more(pages, size, size + missing)) return true;
  /* Someone asked the kernel for an address in our slot. Leave a gap that is never handed out. */
  size_t whole = align_up(count << pages->shift, OS_HUGE_PAGE_SIZE);
  for (size_t gap = OS_HUGE_PAGE_SIZE; errno == EEXIST && gap < CAPACITY; gap *= 2) {
    if (map_more(pages, size + gap, size + gap + whole)) return true;
  }
  return false;
}

static void *hand_out(struct pages *pages, size_t first, size_t count, bool *zeroed) {
  size_t touched = bitmap_count(pages->touched, first, first + count);
  bitmap_fill(pages->touched, first, first + count, true);
  pages->idle -= touched;
  pages->taken += count;
  pages->top = max_size(pages->top, first + count);
  *zeroed = touched <= count / 16;
  /* A caller that wants zeroes would otherwise write to all the untouched pages as well. */
  if (*zeroed && touched) os_discard(pages_address(pages, first), count << pages->shift);
  return pages_address(pages, first);
}

void *pages_take(struct pages *pages, size_t count, bool *zeroed) {
  uintptr_t first;
  while (!extent_take_lowest(&pages->free, count, &first)) {
    int saved_errno = errno;
    bool grown = grow(pages, count);
    errno = saved_errno;
    if (!grown) return NULL;
  }
  return hand_out(pages, first, count, zeroed);
}

bool pages_take_at(struct pages *pages, void *start, size_t count, bool *zeroed) {
  size_t first = pages_number(pages, start), mapped = pages->size >> pages->shift;
  if (count > mapped - first && first + free_pages_at_end(pages) == mapped) grow(pages, count);
  if (!extent_take_at(&pages->free, first, count)) return false;
  hand_out(pages, first, count, zeroed);
  return true;
}

void pages_give(struct pages *pages, void *start, size_t count) {
  extent_give(&pages->free, pages_number(pages, start), count);
  pages->taken -= count;
  pages->idle += count;
}

void pages_trim(struct pages *pages, size_t keep) {
  struct extent run;
  for (size_t at = 0; pages->idle > keep && extent_find_from(&pages->free, at, &run);) {
    at = run.start + run.length;
    size_t first = run.start;
    while (keep && (first = bitmap_find(pages->touched, first, at, true)) < at) {
      size_t kept = min_size(keep, bitmap_find(pages->touched, first, at, false) - first);
      first += kept;
      keep -= kept;
    }
    size_t discarded = bitmap_count(pages->touched, first, at);
    if (!discarded) continue;
    os_discard(pages_address(pages, first), (at - first) << pages->shift);
    bitmap_fill(pages->touched, first, at, false);
    pages->idle -= discarded;
  }
}

void pages_shrink(struct pages *pages) {
  size_t mapped = pages->size >> pages->shift;
  size_t size = align_up((mapped - free_pages_at_end(pages)) << pages->shift, OS_HUGE_PAGE_SIZE);
  size_t first = size >> pages->shift;
  if (first == mapped || !extent_take_at(&pages->free, first, mapped - first)) return;
  pages->idle -= bitmap_count(pages->touched, first, mapped);
  bitmap_fill(pages->touched, first, mapped, false);
  pages->top = min_size(pages->top, first);
  os_unmap(pages->base + size, pages->size - size);
  __atomic_store_n(&pages->size, size, __ATOMIC_RELEASE);
}

bool pages_check(const struct pages *pages) {
  size_t mapped = pages->size >> pages->shift, idle = 0;
  struct extent run = {0, 0};
  while (extent_find_from(&pages->free, run.start + run.length, &run)) {
    if (run.start + run.length > mapped) return false;
    idle += bitmap_count(pages->touched, run.start, run.start + run.length);
  }
  return extent_check(&pages->free) && idle == pages->idle &&
         bitmap_count(pages->touched, 0, mapped) == pages->taken + idle &&
         bitmap_count(pages->touched, 0, pages->top) == pages->taken + idle;
}
