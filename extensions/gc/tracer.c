#include "extensions/gc/tracer.h"

struct marker lead_marker;

enum { STEP_BATCHES = 8, STEP_DESCRIPTORS = 256, DISPLACEMENT_LIMIT = PAGE_BYTES };

static bool is_minor;
static bool any_displacement;
static uint64_t displacements[DISPLACEMENT_LIMIT / 64] = {1};
static uint64_t tags; /* the displacements within the first granule, repeated to fill a word */

void tracer_init(bool interior_pointers) {
  any_displacement = interior_pointers;
}

/* With this much, marking makes progress even when no more memory can be had. */
bool tracer_reserve(void) {
  return mark_stack_reserve(&lead_marker.ranges, 4 * MARK_ROOM) &&
         mark_stack_reserve(&lead_marker.described, 4 * MARK_ROOM);
}

void GC_register_displacement(size_t offset) {
  if (offset >= DISPLACEMENT_LIMIT) os_die("heapkit gc", "a displacement must be below 4096");
  __atomic_fetch_or(&displacements[offset / 64], bitmap_bit(offset), __ATOMIC_RELAXED);
}

void tracer_prepare(bool minor) {
  is_minor = minor;
  any_displacement |= GC_all_interior_pointers; /* it may be turned on late, but never off */
  tags = any_displacement ? UINT64_MAX : (uint16_t)displacements[0] * 0x0001000100010001u;
}

/* A local copy of what `claim` reads, which the compiler can keep in registers. The flags are
 * constants in each specialised loop. */
struct view {
  char *base;
  const struct page *pages;
  uint64_t *white;
  const uint64_t *young;
  uint64_t tags;
  struct marker *marker;
  bool by_page, shared, from_root;
};

static ALWAYS_INLINE struct view view_for(struct marker *marker, bool minor, bool shared) {
  return (struct view){heap.pages.base, heap.page, heap.white, heap.young, tags,
                       marker,          minor,     shared,     false};
}

/* heap_slot_at, cut down to the fewest instructions. */
struct place {
  const struct page *page;
  uint64_t quotient; /* of the offset in the span by the slot size, with 32 bits of fraction */
  uint64_t *white;
};

static ALWAYS_INLINE struct place place_of(const struct view *view, size_t offset) {
  const struct page *page = &view->pages[offset >> PAGE_SHIFT];
  uint64_t quotient = (uint32_t)(offset - (page->span << PAGE_SHIFT)) * (uint64_t)page->reciprocal;
  size_t word = (size_t)page->span * (SLOTS_PER_PAGE / 64) + (quotient >> 32) / 64;
  return (struct place){page, quotient, &view->white[word]};
}

/* A free slot is never white, so stale pointers end here too. */
static ALWAYS_INLINE bool may_be_white(void *context, uintptr_t offset) {
  const struct view *view = context;
  if (view->by_page) return bitmap_test(view->young, offset >> PAGE_SHIFT);
  struct place place = place_of(view, offset);
  return __atomic_load_n(place.white, __ATOMIC_RELAXED) >> (place.quotient >> 32) % 64 & 1;
}

static ALWAYS_INLINE void clear_white(uint64_t *white, uint64_t bits, size_t index, bool shared) {
  if (shared) {
    /* Two markers may both get here. Each then scans the object, which does no harm. */
    __atomic_fetch_and(white, ~bitmap_bit(index), __ATOMIC_RELAXED);
  } else {
    *white = bits & ~bitmap_bit(index);
  }
}

/* For a white object that is large, is described, or is pointed into. */
static NOINLINE bool claim_unusual(struct marker *marker, size_t offset, bool from_root,
                                   struct mark_range *children) {
  struct slot slot = heap_slot_at(heap.page, heap.pages.base, offset);
  size_t displacement = (size_t)(heap.pages.base + offset - slot.start);
  if (!any_displacement && !from_root &&
      !(displacement < DISPLACEMENT_LIMIT && bitmap_test(displacements, displacement))) {
    return false;
  }
  uint64_t *white = &heap.white[slot.bit / 64];
  clear_white(white, __atomic_load_n(white, __ATOMIC_RELAXED), slot.bit, marker->shared);
  *children = (struct mark_range){slot.start, slot.start + heap_slot_size(slot.page->span)};
  if (slot.page->scan == SCAN_DESCRIBED)
    mark_push(&marker->described, children->start, children->end);
  return slot.page->scan == SCAN_ALL;
}

static ALWAYS_INLINE bool claim(void *context, uintptr_t offset, struct mark_range *children) {
  const struct view *view = context;
  struct place place = place_of(view, offset);
  size_t index = place.quotient >> 32, size = place.page->slot_size, scan = place.page->scan;
  uint64_t bits = __atomic_load_n(place.white, __ATOMIC_RELAXED);
  if (unlikely(!(bits >> index % 64 & 1))) return false;

  /* The fraction shows whether the pointer is in the first granule. As the start is not computed
   * from it, the processor follows the pointer while it is still checking it. */
  bool near_start = (uint32_t)place.quotient / SIZE_CLASS_GRANULE < place.page->reciprocal;
  if (unlikely(!near_start) || unlikely(scan == SCAN_DESCRIBED) ||
      unlikely(!(view->tags >> offset % 64 & 1))) {
    return claim_unusual(view->marker, offset, view->from_root, children);
  }
  clear_white(place.white, bits, index, view->shared);
  children->start = view->base + align_down(offset, SIZE_CLASS_GRANULE);
  children->end = children->start + size;
  return scan == SCAN_ALL;
}

static ALWAYS_INLINE void mark_word(struct view *view, uintptr_t word) {
  struct mark_range children;
  uintptr_t offset = word - (uintptr_t)view->base;
  if (offset < heap.pages.size && claim(view, offset, &children)) {
    mark_push(&view->marker->ranges, children.start, children.end);
  }
}

void marker_mark_roots(void *context, const void *start, const void *end) {
  struct marker *marker = context;
  struct view view = view_for(marker, false, marker->shared);
  view.from_root = true;
  for (const uintptr_t *at = start; at + 1 <= (const uintptr_t *)end; at++) {
    mark_word(&view, load_word(at));
  }
}

void marker_mark_root(struct marker *marker, uintptr_t word) {
  marker_mark_roots(marker, &word, &word + 1);
}

/* A mark procedure's "stack pointer" is the marker. */
struct GC_ms_entry *GC_mark_and_push(void *object, struct GC_ms_entry *stack,
                                     struct GC_ms_entry *limit, void **source) {
  (void)limit, (void)source;
  struct view view = view_for(&lead_marker, false, lead_marker.shared);
  mark_word(&view, (uintptr_t)object);
  return stack;
}

void marker_apply_descriptor(struct marker *marker, GC_word descriptor, const char *start,
                             const char *end) {
  while ((descriptor & GC_DS_TAGS) == GC_DS_PER_OBJECT) {
    GC_signed_word offset = (GC_signed_word)(descriptor - GC_DS_PER_OBJECT);
    /* A negative offset is into the type that the object's first word points to. */
    const char *holder = offset >= 0 ? start : (const char *)load_word(start);
    if (!holder) return;
    descriptor = load_word(holder + (offset >= 0 ? offset : -offset - GC_INDIR_PER_OBJ_BIAS));
  }
  size_t size = (size_t)(end - start);
  if ((descriptor & GC_DS_TAGS) == GC_DS_LENGTH) {
    if (descriptor) mark_push(&marker->ranges, start, start + min_size(descriptor, size));
  } else if ((descriptor & GC_DS_TAGS) == GC_DS_BITMAP) {
    struct view view = view_for(marker, false, marker->shared);
    for (GC_word bits = descriptor - GC_DS_BITMAP; bits; bits &= bits - 1) {
      size_t offset = (63 - (size_t)__builtin_ctzll(bits)) * sizeof(void *);
      if (offset < size) mark_word(&view, load_word(start + offset));
    }
  } else if (marker->is_helper) {
    /* The client's procedures need not be ready to run on two threads. */
    mark_push(&marker->procedures, start, end);
  } else {
    GC_word procedure = descriptor >> GC_DS_TAG_BITS;
    struct GC_ms_entry *stack = (struct GC_ms_entry *)marker;
    mark_procedures[procedure % GC_MAX_MARK_PROCS]((GC_word *)start, stack, stack + 4096,
                                                   procedure / GC_MAX_MARK_PROCS);
  }
}

static void read_descriptor(struct marker *marker, struct mark_range object) {
  const struct kind *kind = &kinds[heap.page[pages_number(&heap.pages, object.start)].kind];
  GC_word size = kind->add_size ? (GC_word)(object.end - object.start) : 0;
  marker_apply_descriptor(marker, kind->descriptor + size, object.start, object.end);
}

static ALWAYS_INLINE void search_ranges(struct marker *marker, bool minor, bool shared) {
  struct view view = view_for(marker, minor, shared);
  struct mark_hooks hooks = {(uintptr_t)view.base, heap.pages.size, may_be_white, claim};
  mark_some(&marker->ranges, MARK_ALIGNED, hooks, &view, STEP_BATCHES);
}

void marker_step(struct marker *marker) {
  if (is_minor) {
    marker->shared ? search_ranges(marker, true, true) : search_ranges(marker, true, false);
  } else {
    marker->shared ? search_ranges(marker, false, true) : search_ranges(marker, false, false);
  }
  for (size_t i = 0; i < STEP_DESCRIPTORS && marker->described.count; i++) {
    read_descriptor(marker, marker->described.ranges[--marker->described.count]);
  }
}

void marker_mark_children(struct marker *marker, struct slot object) {
  struct mark_range range = {object.start, object.start + heap_slot_size(object.page->span)};
  if (object.page->scan == SCAN_DESCRIBED) read_descriptor(marker, range);
  if (object.page->scan != SCAN_ALL) return;
  struct view view = view_for(marker, false, marker->shared);
  for (const char *at = range.start; at < range.end; at += sizeof(void *)) {
    mark_word(&view, load_word(at));
  }
}

/* Queues the unwhite objects of a span, as far as they lie in its bytes from `from` to `to`. Free
 * and white slots are left out: their words would keep garbage alive. */
static void rescan_part(struct marker *marker, size_t span, size_t from, size_t to) {
  const struct page *page = &heap.page[span];
  size_t size = heap_slot_size(span), first_word = span * SLOTS_PER_PAGE / 64;
  size_t first = size_class_divide(from, page->reciprocal);
  size_t end = size_class_divide(to - 1, page->reciprocal) + 1;
  const char *start = heap_address(span);
  for (size_t word = first / 64; word * 64 < end; word++) {
    uint64_t white = __atomic_load_n(&heap.white[first_word + word], __ATOMIC_RELAXED);
    uint64_t slots = heap.used[first_word + word] & ~white & bitmap_mask(word, first, end);
    while (slots) {
      size_t low = (word * 64 + (size_t)__builtin_ctzll(slots)) * size;
      if (page->scan == SCAN_DESCRIBED) {
        if (low >= from) mark_push(&marker->described, start + low, start + low + size);
        slots &= slots - 1;
        continue;
      }
      uint64_t carried = slots + (slots & -slots); /* the carry runs through the lowest run */
      size_t high = (word * 64 + (carried ? (size_t)__builtin_ctzll(carried) : 64)) * size;
      mark_push(&marker->ranges, start + max_size(low, from), start + min_size(high, to));
      slots &= carried;
    }
  }
}

void marker_rescan(struct marker *marker, size_t first, size_t end) {
  while ((first = bitmap_find(heap.rescan, first, end, true)) < end) {
    size_t span = heap.page[first].span;
    size_t last = min_size(end, span + heap.span[span].pages);
    last = bitmap_find(heap.rescan, first, last, false);
    rescan_part(marker, span, (first - span) << PAGE_SHIFT, (last - span) << PAGE_SHIFT);
    first = last;
  }
}
