/* Decides how large the heap may grow and which kind of collection comes next, from what the past
 * ones cost. Pure: it reads no clock and touches no heap. */
#ifndef HEAPKIT_GC_POLICY_H
#define HEAPKIT_GC_POLICY_H

#include <stddef.h>
#include <stdint.h>

/* One cycle: a stretch of allocation, and the collection that ended it. Sizes are bytes. */
struct cycle {
  bool full;
  size_t allocated;
  bool newest_survived; /* most of what was allocated last */
  size_t live_scanned, live_leaf, roots;
  size_t revived;       /* the part of those that lives only for finalizers */
  size_t live_rounding; /* that Boehm's collector would lose, and we can spend on free space */
  size_t divisor;       /* GC_free_space_divisor */
  size_t least_heap;    /* what the client asked for */
  uint64_t cost_ns;     /* the pause, and the write faults before it */
  uint64_t total_ns;
};

struct policy {
  /* The plan. Collect after `most_allocation`, or when the heap would outgrow `heap_limit` after
   * `least_allocation`. */
  bool minor;
  size_t heap_limit, least_allocation, most_allocation;

  size_t nursery;
  size_t live;
  unsigned oversized; /* full collections in a row that found the heap far too large */

  /* Since the start of the last full collection. */
  unsigned minors;
  uint64_t full_ns, cost_ns, total_ns;
  size_t allocated;

  /* Minor collections that did not pay are tried again after `penalty` full ones. */
  unsigned penalty, waiting;
};

struct policy policy_start(void);
void policy_update(struct policy *policy, const struct cycle *cycle);

/* A request of this size has just caused a full collection. */
void policy_make_room(struct policy *policy, size_t request);

#endif
