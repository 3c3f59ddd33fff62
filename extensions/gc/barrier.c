#include "extensions/gc/barrier.h"

#include "extensions/gc/heap.h"
#include "part1_c/core/os_process.h"
#include "part1_c/core/os_writes.h"

/* Less than this is rescanned in about the time of the system calls. */
#define WORTH_GUARDING ((size_t)2 << 20)

enum {
  MOST_STRIKES = 6,
  BRIDGED_PAGES = 128, /* guarding this many again is cheaper than another call */
};

static struct os_writes writes;
static size_t watched; /* bytes from the base of the heap */
static bool any_guards, refused;

static void forget_guards(void) {
  if (any_guards) bitmap_fill(heap.guarded, 0, heap.pages.top, false);
  any_guards = false;
}

void barrier_reset(void) {
  forget_guards();
  os_writes_close(&writes);
  watched = 0;
}

/* A fault costs more than a rescan, so a page that keeps being written rests unguarded, for twice
 * as many collections each time. */
static void note_written(void *count, uintptr_t start, uintptr_t end) {
  size_t page = pages_number(&heap.pages, (void *)start);
  size_t last = min_size(pages_number(&heap.pages, (void *)end), heap.pages.top);
  for (; (page = bitmap_find(heap.guarded, page, last, true)) < last; page++) {
    bitmap_clear(heap.guarded, page);
    ++*(size_t *)count;
    struct page *entry = &heap.page[page];
    if (!entry->span) continue;
    entry->rest = (uint8_t)((1 << entry->strikes) - 1);
    if (entry->strikes < MOST_STRIKES) entry->strikes++;
  }
}

size_t barrier_find_writes(void) {
  size_t count = 0;
  if (!any_guards) return 0;
  size_t first = bitmap_find(heap.guarded, 0, heap.pages.top, true);
  size_t end = bitmap_find_back(heap.guarded, first, heap.pages.top, true);
  if (!os_writes_intact(&writes) ||
      !os_writes_each(&writes, heap_address(first), (end - first) << PAGE_SHIFT, note_written,
                      &count)) {
    barrier_reset();
  }
  return count;
}

static bool watch_heap(void) {
  if (refused || os_page_size() != PAGE_BYTES) return false;
  if (!os_writes_intact(&writes)) {
    barrier_reset();
    refused = !os_writes_open(&writes);
  }
  if (!refused && watched < heap.pages.size) {
    refused = !os_writes_watch(&writes, heap.pages.base + watched, heap.pages.size - watched);
    watched = heap.pages.size;
  }
  if (refused) barrier_reset();
  return !refused;
}

static void set_guards(size_t first, size_t end, bool guarded) {
  if (first == end) return;
  bool done = os_writes_guard(&writes, heap_address(first), (end - first) << PAGE_SHIFT, guarded);
  bitmap_fill(heap.guarded, first, end, guarded && done);
  any_guards |= guarded;
}

static bool should_guard(size_t page) {
  struct page *entry = &heap.page[page];
  /* A mark procedure may look outside its object, so it runs in every collection. */
  if (entry->scan != SCAN_ALL) return false;
  /* A cursor will soon fill this span's free slots. */
  if (heap.span[entry->span].queued && bitmap_test(heap.young, page)) return false;
  if (!entry->rest) return true;
  entry->rest--;
  return false;
}

/* One call for a run of freed pages saves a fault for each. */
static void unguard_freed_pages(size_t top) {
  for (size_t word = 0; word * 64 < top;) {
    uint64_t freed = heap.guarded[word] & ~heap.old[word];
    if (!freed) {
      word++;
      continue;
    }
    size_t first = word * 64 + (size_t)__builtin_ctzll(freed);
    size_t end = bitmap_find(heap.old, first, top, true);
    set_guards(first, bitmap_find_back(heap.guarded, first, end, true), false);
  }
}

void barrier_renew(void) {
  if (heap.live_scanned < WORTH_GUARDING || !watch_heap()) return;
  size_t top = heap.pages.top, first = 0, end = 0;
  unguard_freed_pages(top);
  /* Pinning a page counts as a write, but the writes that follow it would pass a new guard. */
  if (os_may_have_pinned_pages()) return;
  for (size_t word = 0; word * 64 < top; word++) {
    for (uint64_t bare = heap.old[word] & ~heap.guarded[word]; bare; bare &= bare - 1) {
      size_t page = word * 64 + (size_t)__builtin_ctzll(bare);
      if (!should_guard(page)) continue;
      if (!end || page - end > BRIDGED_PAGES ||
          bitmap_find(heap.guarded, end, page, false) < page) {
        set_guards(first, end, true);
        first = page;
      }
      end = page + 1;
    }
  }
  set_guards(first, end, true);
}

void barrier_lift(void) {
  if (any_guards && os_writes_intact(&writes)) {
    os_writes_guard(&writes, heap.pages.base, watched, false);
  }
  forget_guards();
}
