#include "extensions/gc/sweep.h"

#include "extensions/gc/heap.h"

enum { WORDS_PER_PAGE = SLOTS_PER_PAGE / 64 };

void sweep_whiten_all(void) {
  size_t top = heap.pages.top;
  for (size_t page = 0; page < top;) {
    size_t end = bitmap_find(heap.pinned, page, top, true);
    for (size_t word = page * WORDS_PER_PAGE; word < end * WORDS_PER_PAGE; word++) {
      /* Most words under a large object are zero, and should stay unwritten. */
      if (heap.used[word]) heap.white[word] = heap.used[word];
    }
    page = bitmap_find(heap.pinned, end, top, false);
  }
}

/* The highest span below `end` that the collection covers, or 0. */
static size_t span_below(size_t end, bool full) {
  if (!full) end = bitmap_find_back(heap.young, 0, end, true);
  while (end && !heap.page[end - 1].span) end--;
  return end ? heap.page[end - 1].span : 0;
}

size_t sweep_white_bytes(bool full) {
  size_t bytes = 0;
  for (size_t span = heap.pages.top; (span = span_below(span, full));) {
    size_t first = span * SLOTS_PER_PAGE;
    bytes += bitmap_count(heap.white, first, first + heap.span[span].slots) * heap_slot_size(span);
  }
  return bytes;
}

static size_t free_white_slots(size_t span) {
  uint64_t *used = &heap.used[span * WORDS_PER_PAGE], *white = &heap.white[span * WORDS_PER_PAGE];
  size_t live = 0, words = bitmap_words(heap.span[span].slots);
  for (size_t i = 0; i < words; i++) {
    used[i] &= ~white[i];
    white[i] = 0;
    live += (size_t)__builtin_popcountll(used[i]);
  }
  return live;
}

static void enqueue(size_t span) {
  uint32_t *queue = &heap.queues[heap.page[span].kind][heap.page[span].size_class];
  heap.span[span].next = *queue;
  heap.span[span].queued = true;
  *queue = (uint32_t)span;
}

/* Returns true if the span's pages can be freed. */
static bool sweep_span(size_t span, bool full) {
  struct span *record = &heap.span[span];
  size_t live = free_white_slots(span);
  heap_set_live(span, live);
  if (full) record->queued = false;
  if (record->queued) return false;
  if (!live) return true;
  /* Allocating in a span makes a minor collection rescan its old objects, so it must offer more. */
  bool rescanned = !full && heap.page[span].scan != SCAN_NONE;
  if (record->slots - live > record->slots / (rescanned ? 8u : 32u)) enqueue(span);
  return false;
}

/* From the top down, so that the queues offer the lowest spans first. */
void sweep(bool full) {
  if (full) memset(heap.queues, 0, sizeof heap.queues);
  size_t empty = 0, empty_end = 0; /* neighbours are freed together */
  for (size_t span = heap.pages.top; (span = span_below(span, full));) {
    if (!sweep_span(span, full)) continue;
    if (span + heap.span[span].pages != empty) {
      if (empty) heap_free_pages(empty, empty_end - empty);
      empty_end = span + heap.span[span].pages;
    }
    empty = span;
  }
  if (empty) heap_free_pages(empty, empty_end - empty);
}
