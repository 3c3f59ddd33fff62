#include "extensions/gc/marking.h"

#include "extensions/gc/crew.h"
#include "extensions/gc/finalizers.h"
#include "extensions/gc/mutator.h"

#include "extensions/gc/root_set.h"
#include "extensions/gc/sweep.h"
#include "extensions/gc/tracer.h"

static size_t page_words(void) {
  return bitmap_words(heap.pages.top);
}

/* A stack that cannot grow drops work. All dropped work belongs to a root or a marked object, so
 * searching those again finds it, and each pass marks more. */
static void recover_from_overflow(void) {
  while (crew_overflowed()) {
    root_set_push(ROOTS_AT_ONCE);
    for (size_t page = 0; page < heap.pages.top; page++) {
      bitmap_fill(heap.rescan, page, page + 1, heap.page[page].scan != SCAN_NONE);
      marker_rescan(&lead_marker, page, page + 1);
      while (marker_has_work(&lead_marker)) marker_step(&lead_marker);
    }
  }
}

void marking_complete(void) {
  while (marker_has_work(&lead_marker)) crew_mark(false);
  recover_from_overflow();
}

size_t marking_run(bool full) {
  tracer_prepare(!full);
  if (full) sweep_whiten_all();
  mutators_whiten_ready(false);
  for (size_t i = 0; i < page_words(); i++) {
    heap.rescan[i] = heap.old[i] & (full ? heap.pinned[i] : ~heap.guarded[i]);
  }
  size_t root_bytes = root_set_push(ROOTS_LATER);
  finalizers_push_roots(full);
  crew_mark(true);
  marking_complete();
  return root_bytes;
}
