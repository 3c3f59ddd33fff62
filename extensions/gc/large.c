#include "extensions/gc/large.h"

#include "extensions/gc/budget.h"
#include "extensions/gc/finalizers.h"
#include "part1_c/core/os_slot.h"

static size_t pages_for(size_t size) {
  return align_up(size, PAGE_BYTES) >> PAGE_SHIFT;
}

/* Unlocks the heap and zeroes, in the order that is safe. Stale words mislead a mark procedure, but
 * a conservative scan bears them, and then other threads need not wait. */
static void finish(struct mutator *self, size_t span, size_t pages, char *dirty, char *end) {
  unsigned kind = heap.page[span].kind;
  self->allocated += pages << PAGE_SHIFT;
  budget_spend(span, pages << PAGE_SHIFT);
  bool described = kinds[kind].scan == SCAN_DESCRIBED;
  if (!described) heap_unlock();
  if (kinds[kind].zeroed) memset(dirty, 0, (size_t)(end - dirty));
  if (described) heap_unlock();
  finalizers_notify();
}

void *large_allocate(struct mutator *self, unsigned kind, size_t size, size_t filled) {
  if (size >= OS_SLOT_SIZE) return NULL;
  struct budget_request request = {.pages = pages_for(size)};
  size_t span = 0;
  bool zeroed = false;
  heap_lock();
  while (!span) {
    enum budget_answer answer = budget_ask(&request);
    if (answer == BUDGET_REFUSED) break;
    if (answer == BUDGET_COLLECTED) continue;
    span = heap_new_large(kind, request.pages, &zeroed);
    request.failed = !span;
  }
  if (!span) {
    heap_unlock();
    finalizers_notify();
    return NULL;
  }
  char *object = heap_address(span), *end = heap_address(span + request.pages);
  __asm__ volatile("" : "+r"(object)); /* a collection must see the address, not the page number */
  if (kinds[kind].scan == SCAN_DESCRIBED) filled = 0;
  finish(self, span, request.pages, zeroed ? end : object + filled, end);
  return object;
}

bool large_extend(struct mutator *self, size_t span, size_t size) {
  if (size >= OS_SLOT_SIZE) return false;
  size_t end = span + heap.span[span].pages;
  struct budget_request request = {.pages = span + pages_for(size) - end};
  bool zeroed;
  heap_lock();
  enum budget_answer answer;
  while ((answer = budget_ask(&request)) == BUDGET_COLLECTED) continue;
  if (answer == BUDGET_REFUSED || !heap_extend_large(span, request.pages, &zeroed)) {
    heap_unlock();
    return false;
  }
  char *new_end = heap_address(end + request.pages);
  finish(self, span, request.pages, zeroed ? new_end : heap_address(end), new_end);
  return true;
}

void large_free(struct mutator *self, size_t span) {
  heap_lock();
  size_t size = heap_slot_size(span);
  self->freed += size;
  budget_refund(size);
  bitmap_clear(heap.used, span * SLOTS_PER_PAGE);
  bitmap_clear(heap.white, span * SLOTS_PER_PAGE);
  heap_set_live(span, 0);
  heap_free_pages(span, heap.span[span].pages);
  heap_unlock();
}
