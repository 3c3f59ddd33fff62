/* The core's tracer, specialised for our heap. Each marking thread has a marker. */
#ifndef HEAPKIT_GC_TRACER_H
#define HEAPKIT_GC_TRACER_H

#include "extensions/gc/heap.h"
#include "part1_c/core/mark.h"

struct marker {
  struct mark_stack ranges;
  struct mark_stack described;  /* marked objects whose descriptors are still to be read */
  struct mark_stack procedures; /* those that a helper leaves to the collecting thread */
  bool is_helper;
  bool shared; /* others are marking too, so a mark must be set atomically */
} __attribute__((aligned(64)));

/* The collecting thread's. */
extern struct marker lead_marker __attribute__((visibility("hidden")));

void tracer_init(bool interior_pointers);
bool tracer_reserve(void);

/* Before marking: a minor collection can reject a pointer by its page alone. */
void tracer_prepare(bool minor);

static inline bool marker_has_work(const struct marker *marker) {
  return marker->ranges.count || marker->described.count;
}

/* Does a few microseconds of the marker's work. */
void marker_step(struct marker *marker);

/* Marks the object that a root points anywhere into. */
void marker_mark_root(struct marker *marker, uintptr_t word);

/* A roots_visitor that calls marker_mark_root for each word. */
void marker_mark_roots(void *marker, const void *start, const void *end);

/* Marks what the object points to, whatever its own mark. */
void marker_mark_children(struct marker *marker, struct slot object);

/* Marks what a descriptor finds in the bytes from `start` to `end`. */
void marker_apply_descriptor(struct marker *marker, GC_word descriptor, const char *start,
                             const char *end);

/* Queues the unwhite objects in the `rescan` pages from `first` to `end`. */
void marker_rescan(struct marker *marker, size_t first, size_t end);

#endif
