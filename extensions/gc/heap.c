#include "extensions/gc/heap.h"

#include <pthread.h>

struct heap heap;

/* It is held for very short times, so spinning briefly beats sleeping. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

void heap_lock(void) {
  pthread_mutex_lock(&lock);
}

void heap_unlock(void) {
  pthread_mutex_unlock(&lock);
}

bool heap_init(void) {
  const size_t slot_bits = SLOTS_PER_PAGE / 8;
  const size_t sizes[] = {
      sizeof *heap.page, sizeof *heap.span, slot_bits, slot_bits, 1, 1, 1, 1, 1};
  if (!heap.pages.base && !pages_init(&heap.pages, PAGE_SHIFT, sizes, sizeof sizes / sizeof *sizes))
    return false;
  const struct pages_table *table = heap.pages.tables;
  heap.page = table[0].entries;
  heap.span = table[1].entries;
  uint64_t **bitmaps[] = {&heap.used,   &heap.white,   &heap.young, &heap.old,
                          &heap.pinned, &heap.guarded, &heap.rescan};
  for (size_t i = 0; i < sizeof bitmaps / sizeof *bitmaps; i++) *bitmaps[i] = table[2 + i].entries;
  bool zeroed;
  return pages_take(&heap.pages, 1, &zeroed) != NULL;
}

size_t heap_least_span_pages(unsigned size_class) {
  uint32_t size = (uint32_t)size_class_bytes(size_class), bytes = PAGE_BYTES;
  while (bytes % size > bytes / 16) bytes += PAGE_BYTES;
  return bytes >> PAGE_SHIFT;
}

static void describe_pages(size_t first, size_t count, struct page page) {
  for (size_t i = first; i < first + count; i++) heap.page[i] = page;
  bitmap_fill(heap.young, first, first + count, true);
  if (!kinds[page.kind].pinned) return;
  bitmap_fill(heap.pinned, first, first + count, true);
  bitmap_fill(heap.old, first, first + count, page.scan != SCAN_NONE);
}

static size_t new_span(struct page page, size_t pages, size_t slots, bool *zeroed) {
  char *start = pages_take(&heap.pages, pages, zeroed);
  if (!start) return 0;
  page.span = (uint32_t)pages_number(&heap.pages, start);
  page.scan = kinds[page.kind].scan;
  heap.span[page.span] = (struct span){.pages = (uint32_t)pages, .slots = (uint16_t)slots};
  describe_pages(page.span, pages, page);
  return page.span;
}

size_t heap_new_span(unsigned kind, unsigned size_class, size_t pages, bool *zeroed) {
  uint32_t size = (uint32_t)size_class_bytes(size_class);
  struct page page = {.reciprocal = size_class_reciprocal(size),
                      .slot_size = (uint16_t)size,
                      .kind = (uint8_t)kind,
                      .size_class = (uint8_t)size_class};
  return new_span(page, pages, (uint32_t)(pages << PAGE_SHIFT) / size, zeroed);
}

size_t heap_new_large(unsigned kind, size_t pages, bool *zeroed) {
  size_t span = new_span((struct page){.kind = (uint8_t)kind}, pages, 1, zeroed);
  if (!span) return 0;
  bitmap_set(heap.used, span * SLOTS_PER_PAGE);
  if (!kinds[kind].pinned) bitmap_set(heap.white, span * SLOTS_PER_PAGE);
  return span;
}

bool heap_extend_large(size_t span, size_t more_pages, bool *zeroed) {
  size_t end = span + heap.span[span].pages, live = heap.span[span].live;
  if (!pages_take_at(&heap.pages, heap_address(end), more_pages, zeroed)) return false;
  heap_set_live(span, 0);
  heap.span[span].pages += (uint32_t)more_pages;
  describe_pages(end, more_pages, heap.page[span]);
  heap_set_live(span, live);
  return true;
}

/* Boehm's collector gives an object of over a third of a page a half, a whole one, or two. */
static size_t rounding_to_pages(size_t size) {
  if (size < 3 * PAGE_BYTES / 8) return 0;
  return align_up(size, size > PAGE_BYTES / 2 ? PAGE_BYTES : PAGE_BYTES / 2) - size;
}

void heap_set_live(size_t span, size_t live) {
  if (live == heap.span[span].live) return;
  heap.live_rounding +=
      (live - heap.span[span].live) * rounding_to_pages(heap.page[span].slot_size);
  bool scanned = heap.page[span].scan != SCAN_NONE;
  size_t *total = scanned ? &heap.live_scanned : &heap.live_leaf;
  *total += (live - heap.span[span].live) * heap_slot_size(span);
  if (scanned && live && !heap.span[span].live) heap_flag_span(heap.old, span, true);
  heap.span[span].live = (uint16_t)live;
}

void heap_free_pages(size_t first, size_t count) {
  memset(&heap.page[first], 0, count * sizeof *heap.page);
  uint64_t *flags[] = {heap.young, heap.old, heap.pinned};
  for (size_t i = 0; i < 3; i++) bitmap_fill(flags[i], first, first + count, false);
  pages_give(&heap.pages, heap_address(first), count);
}

static bool check_span(size_t span, size_t *live_bytes) {
  const struct span *record = &heap.span[span];
  size_t first = span * SLOTS_PER_PAGE, end = first + (size_t)record->pages * SLOTS_PER_PAGE;
  size_t used = bitmap_count(heap.used, first, end), white = bitmap_count(heap.white, first, end);
  bool right = bitmap_find(heap.used, first + record->slots, end, true) == end;
  for (size_t word = first / 64; word < end / 64; word++) {
    right &= !(heap.white[word] & ~heap.used[word]);
  }
  for (size_t page = span; page < span + record->pages; page++) {
    right &= heap.page[page].span == span && (!white || bitmap_test(heap.young, page));
    right &= used == white || heap.page[page].scan == SCAN_NONE || bitmap_test(heap.old, page);
  }
  *live_bytes += record->live * heap_slot_size(span);
  return right;
}

bool heap_check(void) {
  size_t taken = 1, live_bytes = 0;
  for (size_t page = 1; page < heap.pages.top; page++) {
    if (heap.page[page].span != page) continue;
    if (!check_span(page, &live_bytes)) return false;
    taken += heap.span[page].pages;
  }
  return pages_check(&heap.pages) && taken == heap.pages.taken &&
         live_bytes == heap.live_scanned + heap.live_leaf;
}
