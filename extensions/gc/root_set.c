#include "extensions/gc/root_set.h"

#include "extensions/gc/address_table.h"
#include "extensions/gc/report.h"
#include "extensions/gc/settings.h"
#include "extensions/gc/tracer.h"
#include "part1_c/core/world.h"

struct added_range {
  uintptr_t start, end;
};

static struct address_table added = {.entry_size = sizeof(struct added_range)};
static struct extent_set excluded;
static bool program_data_cleared;

struct root_search {
  enum root_timing timing;
  size_t bytes, objects;
};

/* A stack that the client allocated from us ends with its object. */
static const void *end_of_object(const void *address) {
  struct slot slot;
  return heap_find(address, &slot) ? slot.start + heap_slot_size(slot.page->span) : NULL;
}

void root_set_init(void) {
  world_set_stack_finder(end_of_object);
}

static void push_thread_roots(void *context, const void *start, const void *end) {
  ((struct root_search *)context)->bytes += (size_t)((const char *)end - (const char *)start);
  marker_mark_roots(&lead_marker, start, end);
}

static void push_data(void *context, const void *start, const void *end) {
  struct root_search *search = context;
  for (uintptr_t at = (uintptr_t)start; at < (uintptr_t)end;) {
    struct extent gap;
    if (!extent_find_from(&excluded, at, &gap)) gap = (struct extent){(uintptr_t)end, 0};
    uintptr_t stop = min_size(max_size(gap.start, at), (uintptr_t)end);
    search->bytes += stop - at;
    if (search->timing == ROOTS_LATER) {
      mark_push(&lead_marker.ranges, (void *)at, (void *)stop);
    } else {
      marker_mark_roots(&lead_marker, (void *)at, (void *)stop);
    }
    at = gap.start + gap.length;
  }
}

struct segment_search {
  struct root_search *search;
  const char *name;
};

static void push_segment(void *context, const void *start, const void *end) {
  struct segment_search *segment = context;
  if ((const void *)&added >= start && (const void *)&added < end) return; /* our own state */
  size_t size = (size_t)((const char *)end - (const char *)start);
  GC_has_static_roots_func wanted = settings.has_static_roots;
  if (!wanted || wanted(segment->name, (void *)start, size)) push_data(segment->search, start, end);
}

static int push_object_data(struct dl_phdr_info *object, size_t size, void *context) {
  (void)size;
  struct segment_search segment = {context, object->dlpi_name};
  bool is_program = segment.search->objects++ == 0;
  if (GC_no_dls && (!is_program || program_data_cleared)) return 1;
  roots_each_segment_of(object, (struct roots_visit){push_segment, &segment});
  return 0;
}

size_t root_set_push(enum root_timing timing) {
  struct root_search search = {timing, 0, 0};
  /* First, because it may set marks to keep objects from being searched. */
  if (GC_push_other_roots) GC_push_other_roots();
  dl_iterate_phdr(push_object_data, &search);
  struct added_range *range;
  for (size_t at = 0; (range = address_table_next(&added, &at));) {
    push_data(&search, (void *)range->start, (void *)range->end);
  }
  world_each_root(push_thread_roots, &search);
  return search.bytes;
}

void GC_add_roots(void *low, void *high) {
  uintptr_t start = align_up((uintptr_t)low, sizeof(void *));
  uintptr_t end = align_down((uintptr_t)high, sizeof(void *));
  if (start >= end || !start) return;
  heap_lock();
  struct added_range *range = address_table_insert(&added, start);
  if (!range) report_fatal("no memory to record a root");
  range->end = max_size(range->end, end);
  heap_unlock();
}

static bool remove_if_within(struct added_range *range, uintptr_t start, uintptr_t end) {
  bool within = range && range->start >= start && range->end <= end;
  if (within) address_table_remove(&added, range);
  return within;
}

void GC_remove_roots(void *low, void *high) {
  uintptr_t start = align_up((uintptr_t)low, sizeof(void *)), end = (uintptr_t)high;
  if (start >= end) return;
  heap_lock();
  /* Try each possible start or each entry, whichever are fewer. */
  if ((end - start) / sizeof(void *) < added.count) {
    for (uintptr_t at = start; at < end; at += sizeof(void *)) {
      remove_if_within(address_table_find(&added, at), start, end);
    }
  } else {
    struct added_range *range;
    for (size_t at = 0; (range = address_table_next(&added, &at));) {
      at -= remove_if_within(range, start, end);
    }
  }
  heap_unlock();
}

void GC_clear_roots(void) {
  heap_lock();
  address_table_destroy(&added);
  program_data_cleared = true;
  heap_unlock();
}

void GC_exclude_static_roots(void *low, void *high) {
  uintptr_t at = align_up((uintptr_t)low, sizeof(void *));
  uintptr_t end = align_down((uintptr_t)high, sizeof(void *));
  heap_lock();
  while (at < end) {
    struct extent known;
    if (!extent_find_from(&excluded, at, &known)) known = (struct extent){end, 0};
    if (!extent_reserve(&excluded, excluded.count + 1)) report_fatal("no memory to exclude a root");
    if (known.start > at) extent_give(&excluded, at, min_size(known.start, end) - at);
    at = known.start + known.length;
  }
  heap_unlock();
}

void GC_clear_exclusion_table(void) {
  heap_lock();
  extent_clear(&excluded);
  heap_unlock();
}

void GC_push_all_eager(void *low, void *high) {
  roots_visit_range((struct roots_visit){marker_mark_roots, &lead_marker}, (uintptr_t)low,
                    (uintptr_t)high);
}

void GC_push_all(void *low, void *high) {
  GC_push_all_eager(low, high);
}

void GC_push_conditional(void *low, void *high, int all) {
  (void)all;
  GC_push_all_eager(low, high);
}
