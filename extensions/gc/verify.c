#include "extensions/gc/verify.h"

#include "extensions/gc/barrier.h"
#include "extensions/gc/crew.h"
#include "extensions/gc/marking.h"
#include "extensions/gc/report.h"
#include "extensions/gc/tracer.h"

static uint64_t *checksums;
static size_t checksum_capacity;

static uint64_t checksum_of(size_t page) {
  uint64_t sum = 0;
  for (const char *at = heap_address(page); at < heap_address(page + 1); at += sizeof sum) {
    sum = (sum << 7 | sum >> 57) + load_word(at);
  }
  return sum;
}

static size_t next_guarded(size_t page) {
  return bitmap_find(heap.guarded, page, heap.pages.top, true);
}

static void check_guarded_pages(void) {
  for (size_t page = 0; (page = next_guarded(page)) < heap.pages.top; page++) {
    if (checksums[page] == checksum_of(page)) continue;
    barrier_find_writes(); /* a blocking thread's system call may have written just now */
    if (bitmap_test(heap.guarded, page)) report_fatal("a write to an old page went unreported");
  }
}

void verify_minor_marking(void) {
  check_guarded_pages();
  /* An unwritten page may hold a dangling pointer to where a new object now is. That is no
   * reference, but a full marking would follow it, so the minor one has to as well. */
  for (size_t i = 0; i < bitmap_words(heap.pages.top); i++) {
    heap.rescan[i] = heap.old[i] & heap.guarded[i];
  }
  crew_mark(true);
  marking_complete();

  size_t words = heap.pages.top * SLOTS_PER_PAGE / 64, size = words * sizeof *heap.white;
  uint64_t *minor_white = os_map(size);
  if (!minor_white) report_fatal("no memory to verify a minor collection");
  memcpy(minor_white, heap.white, size);
  marking_run(true);
  for (size_t i = 0; i < words; i++) {
    if (minor_white[i] & ~heap.white[i]) report_fatal("a minor collection missed a live object");
  }
  memcpy(heap.white, minor_white, size);
  os_unmap(minor_white, size);
  tracer_prepare(true);
}

void verify_heap(void) {
  if (!heap_check()) report_fatal("the heap's tables disagree");
  if (!os_grow_array(&checksums, &checksum_capacity, heap.pages.top, sizeof *checksums)) {
    report_fatal("no memory to verify the heap");
  }
  for (size_t page = 0; (page = next_guarded(page)) < heap.pages.top; page++) {
    checksums[page] = checksum_of(page);
  }
}
