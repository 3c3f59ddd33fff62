#include "extensions/gc/tracer.h"

struct marker lead_marker;

enum { STEP_BATCHES = 4, STEP_DESCRIPTORS = 256, DISPLACEMENT_LIMIT = PAGE_BYTES };

static bool is_minor;
static bool any_displacement;
static uint64_t displacements[DISPLACEMENT_LIMIT / 64];

void tracer_init(bool interior_pointers) {
  any_displacement = interior_pointers;
  /* With this much, marking makes progress even when no more memory can be had. */
  mark_stack_reserve(&lead_marker.ranges, 4 * MARK_ROOM);
  mark_stack_reserve(&lead_marker.described, 4 * MARK_ROOM);
}

void GC_register_displacement(size_t offset) {
  if (offset >= DISPLACEMENT_LIMIT) os_die("heapkit gc", "a displacement must be below 4096");
  __atomic_fetch_or(&displacements[offset / 64], bitmap_bit(offset), __ATOMIC_RELAXED);
}

void tracer_prepare(bool minor) {
  is_minor = minor;
  any_displacement |= GC_all_interior_pointers; /* it may be turned on late, but never off */
}

/* A local copy of what `claim` reads, which the compiler can keep in registers. The flags are
 * constants in each specialised loop. */
struct view {
  char *base;
  size_t size;
  const struct page *pages;
  uint64_t *white;
  const uint64_t *young;
  struct marker *marker;
  bool by_page, shared, any_displacement;
};

static ALWAYS_INLINE struct view view_for(struct marker *marker, bool minor, bool shared) {
  return (struct view){heap.pages.base, heap.pages.size, heap.page, heap.white,      heap.young,
                       marker,          minor,           shared,    any_displacement};
}

static ALWAYS_INLINE bool is_in_heap(void *context, uintptr_t word) {
  const struct view *view = context;
  return word - (uintptr_t)view->base < view->size;
}

/* A free slot is never white, so stale pointers end here too. */
static ALWAYS_INLINE bool may_be_white(void *context, uintptr_t word) {
  const struct view *view = context;
  size_t offset = word - (uintptr_t)view->base;
  if (view->by_page) return bitmap_test(view->young, offset >> PAGE_SHIFT);
  return bitmap_test(view->white, heap_slot_at(view->pages, view->base, offset).bit);
}

static NOINLINE bool unusual_children(struct marker *marker, const struct page *page,
                                      const char *start, struct mark_range *children) {
  *children = (struct mark_range){start, start + heap_slot_size(page->span)};
  if (page->scan == SCAN_DESCRIBED) mark_push(&marker->described, children->start, children->end);
  return page->scan == SCAN_ALL;
}

static ALWAYS_INLINE bool is_valid_displacement(const struct view *view, size_t displacement) {
  return view->any_displacement ||
         (displacement < DISPLACEMENT_LIMIT && bitmap_test(displacements, displacement));
}

/* `word` is in the heap. */
static ALWAYS_INLINE bool claim(void *context, uintptr_t word, struct mark_range *children) {
  const struct view *view = context;
  struct slot slot = heap_slot_at(view->pages, view->base, word - (uintptr_t)view->base);
  uint64_t *white = &view->white[slot.bit / 64], bit = bitmap_bit(slot.bit);
  uint64_t bits = __atomic_load_n(white, __ATOMIC_RELAXED);
  if (unlikely(!(bits & bit))) return false;

  /* Where the guess is right, the processor follows the pointer while it is still checking it. */
  const char *start = (const char *)word;
  __asm__("" : "+r"(start));
  if (unlikely(word != (uintptr_t)slot.start)) {
    if (!is_valid_displacement(view, word - (uintptr_t)slot.start)) return false;
    start = slot.start;
  }

  if (view->shared) {
    /* Two markers may both get here. Each then scans the object, which does no harm. */
    __atomic_fetch_and(white, ~bit, __ATOMIC_RELAXED);
  } else {
    *white = bits ^ bit;
  }

  if (slot.page->scan == SCAN_NONE) return false;
  if (unlikely(slot.page->scan != SCAN_ALL || !slot.page->slot_size)) {
    return unusual_children(view->marker, slot.page, start, children);
  }
  children->start = start;
  children->end = start + slot.page->slot_size;
  return true;
}

static ALWAYS_INLINE void mark_word(struct view *view, uintptr_t word) {
  struct mark_range children;
  if (is_in_heap(view, word) && claim(view, word, &children))
    mark_push(&view->marker->ranges, children.start, children.end);
}

void marker_mark_roots(void *context, const void *start, const void *end) {
  struct marker *marker = context;
  struct view view = view_for(marker, false, marker->shared);
  view.any_displacement = true;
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

static void read_descriptors(struct marker *marker) {
  for (size_t i = 0; i < STEP_DESCRIPTORS && marker->described.count; i++) {
    struct mark_range object = marker->described.ranges[--marker->described.count];
    const struct kind *kind = &kinds[heap.page[pages_number(&heap.pages, object.start)].kind];
    GC_word size = kind->add_size ? (GC_word)(object.end - object.start) : 0;
    marker_apply_descriptor(marker, kind->descriptor + size, object.start, object.end);
  }
}

static ALWAYS_INLINE void search_ranges(struct marker *marker, bool minor, bool shared) {
  struct view view = view_for(marker, minor, shared);
  struct mark_hooks hooks = {is_in_heap, may_be_white, claim};
  mark_some(&marker->ranges, MARK_ALIGNED, hooks, &view, STEP_BATCHES);
}

void marker_step(struct marker *marker) {
  if (is_minor) {
    marker->shared ? search_ranges(marker, true, true) : search_ranges(marker, true, false);
  } else {
    marker->shared ? search_ranges(marker, false, true) : search_ranges(marker, false, false);
  }
  read_descriptors(marker);
}

void marker_push_children(struct marker *marker, struct slot object) {
  if (object.page->scan == SCAN_NONE) return;
  mark_push(object.page->scan == SCAN_ALL ? &marker->ranges : &marker->described, object.start,
            object.start + heap_slot_size(object.page->span));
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
