#include "extensions/gc/cursor.h"

#include "extensions/gc/budget.h"

enum {
  WINDOW_BYTES = 8192, /* zeroed at once, so it should stay in the first-level cache */
  MOST_APPETITE = 3,
};

static void zero_ready(char *window, uint64_t ready, size_t size) {
  if ((ready & (ready + 1)) == 0) {
    memset(window, 0, (size_t)__builtin_popcountll(ready) * size);
    return;
  }
  for (; ready; ready &= ready - 1) zero_object(window + __builtin_ctzll(ready) * size, size);
}

size_t cursor_advance(struct cursor *cursor, const struct kind *kind) {
  size_t size = cursor->slot_size, first_bit = (size_t)cursor->span * SLOTS_PER_PAGE;
  while (cursor->next_slot < cursor->end_slot) {
    size_t slot = cursor->next_slot, word = (first_bit + slot) / 64, shift = slot % 64;
    size_t count = min_size(64 - shift, cursor->end_slot - slot);
    if (count * size > WINDOW_BYTES) {
      count = size_class_divide(WINDOW_BYTES, heap.page[cursor->span].reciprocal);
    }
    cursor->next_slot += (uint32_t)count;
    uint64_t used = heap.used[word], ready = ~used >> shift & bitmap_low_bits(count);
    if (!ready) continue;

    cursor->window = heap_address(cursor->span) + slot * size;
    if (kind->zeroed && !cursor->fresh) zero_ready(cursor->window, ready, size);
    /* Only the span's owner writes its bits, but others may read them. */
    __atomic_store_n(&heap.used[word], used | ready << shift, __ATOMIC_RELAXED);
    if (!kind->pinned) {
      __atomic_store_n(&heap.white[word], heap.white[word] | ready << shift, __ATOMIC_RELAXED);
    }
    cursor->ready = ready;
    return (size_t)__builtin_popcountll(ready) * size;
  }
  return 0;
}

static size_t dequeue_span(unsigned kind, unsigned size_class) {
  size_t span = heap.queues[kind][size_class];
  if (!span) return 0;
  heap.queues[kind][size_class] = heap.span[span].next;
  heap.span[span].queued = false;
  heap_flag_span(heap.young, span, true);
  return span;
}

static size_t new_span_pages(const struct cursor *cursor, unsigned size_class) {
  uint32_t least = (uint32_t)heap_least_span_pages(size_class), wanted = 1u << cursor->appetite;
  /* Fill the lowest hole, however short, before the heap's footprint grows. */
  struct extent hole;
  if (extent_find_from(&heap.pages.free, 0, &hole) && hole.length >= least) {
    wanted = (uint32_t)min_size(wanted, hole.length);
  }
  return max_size(least, wanted - wanted % least);
}

bool cursor_find_span(struct cursor *cursor, unsigned kind, unsigned size_class) {
  struct budget_request request = {0};
  size_t span = 0;
  while (!span) {
    request.pages = heap.queues[kind][size_class] ? 0 : new_span_pages(cursor, size_class);
    enum budget_answer answer = budget_ask(&request);
    if (answer == BUDGET_REFUSED) return false;
    if (answer == BUDGET_COLLECTED) continue;
    cursor->fresh = false;
    span = request.pages ? heap_new_span(kind, size_class, request.pages, &cursor->fresh)
                         : dequeue_span(kind, size_class);
    request.failed = !span;
  }
  if (request.pages && cursor->appetite < MOST_APPETITE) cursor->appetite++;
  cursor->slot_size = heap.page[span].slot_size;
  cursor->span = (uint32_t)span;
  cursor->next_slot = 0;
  cursor->end_slot = heap.span[span].slots;
  budget_spend(span, (size_t)(heap.span[span].slots - heap.span[span].live) * cursor->slot_size);
  return true;
}

void cursor_whiten_ready(const struct cursor *cursor, bool white) {
  if (!cursor->ready) return;
  struct slot first =
      heap_slot_at(heap.page, heap.pages.base, (size_t)(cursor->window - heap.pages.base));
  if (kinds[first.page->kind].pinned) return;
  uint64_t *word = &heap.white[first.bit / 64], bits = cursor->ready << first.bit % 64;
  *word = white ? *word | bits : *word & ~bits;
  heap_flag_span(heap.young, first.page->span, true);
}
