/* The calls that ask about an address, or about an object's mark. */
#include "extensions/gc/heap.h"
#include "extensions/gc/report.h"

void *GC_base(void *address) {
  struct slot slot;
  void *base = heap_find(address, &slot) ? slot.start : NULL;
  __asm__ volatile("" : "+r"(base) : "g"(address)); /* one of the two is visible at every moment */
  return base;
}

int GC_is_heap_ptr(const void *address) {
  return pages_contain(&heap.pages, address) && heap.page[pages_number(&heap.pages, address)].span;
}

size_t GC_size(const void *object) {
  struct slot slot;
  size_t size = heap_find(object, &slot) ? heap_slot_size(slot.page->span) : 0;
  GC_reachable_here(object);
  return size;
}

int GC_get_kind_and_size(const void *object, size_t *size) {
  if (size) *size = GC_size(object);
  int kind = heap.page[pages_number(&heap.pages, object)].kind;
  GC_reachable_here(object);
  return kind;
}

int GC_is_marked(const void *object) {
  return GC_base((void *)object) && !heap_is_white(object);
}

void GC_set_mark_bit(const void *object) {
  struct slot slot;
  if (!heap_find(object, &slot)) return;
  __atomic_fetch_and(&heap.white[slot.bit / 64], ~bitmap_bit(slot.bit), __ATOMIC_RELAXED);
  /* It may be old before its span's first sweep. */
  if (slot.page->scan != SCAN_NONE) heap_flag_span(heap.old, slot.page->span, true);
}

void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc visit, void *context) {
  size_t end = heap.pages.top * SLOTS_PER_PAGE;
  for (size_t bit = 0; (bit = bitmap_find(heap.used, bit, end, true)) < end; bit++) {
    if (bitmap_test(heap.white, bit)) continue;
    size_t span = heap.page[bit / SLOTS_PER_PAGE].span, size = heap_slot_size(span);
    visit(heap_address(span) + (bit - span * SLOTS_PER_PAGE) * size, size, context);
  }
}

void *GC_same_obj(void *address, void *other) {
  if (GC_base(address) != GC_base(other)) report_fatal("GC_same_obj: the objects differ");
  return address;
}

void *GC_is_visible(void *address) {
  struct slot slot;
  if (heap_find(address, &slot) && slot.page->scan == SCAN_NONE) {
    report_fatal("GC_is_visible: the address is in a pointer-free object");
  }
  return address;
}

void *GC_is_valid_displacement(void *address) {
  if (GC_is_heap_ptr(address) && !GC_base(address)) {
    report_fatal("GC_is_valid_displacement: the address is in no object");
  }
  return address;
}
