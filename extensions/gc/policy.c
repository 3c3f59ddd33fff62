#include "extensions/gc/policy.h"

#include "part1_c/core/os.h"

#define MB ((size_t)1 << 20)
#define SPARE_BYTES (3 * MB / 2) /* even a tiny heap should not collect all the time */
#define LEAST_NURSERY (4 * MB)

enum {
  LEAST_FULL_NS = 40 * 1000, /* a minor collection cannot beat a full one as short as this */
  LONGEST_PENALTY = 32,
  FULL_EVERY = 64, /* times its own length, so that old garbage is finalized and returned too */
};

struct policy policy_start(void) {
  return (struct policy){
      .heap_limit = SPARE_BYTES, .most_allocation = SIZE_MAX, .nursery = 2 * LEAST_NURSERY};
}

/* Free space is in proportion to the work of a collection, which makes the work for each allocated
 * byte constant. The weights give about the footprint of Boehm's collector. */
static void size_heap(struct policy *policy, const struct cycle *cycle) {
  size_t live = cycle->live_scanned + cycle->live_leaf;
  size_t work = 5 * cycle->live_scanned / 2 + 3 * cycle->live_leaf / 4;
  /* Garbage that waits for finalizers must not make room for more of its kind. */
  double lasting = 1 - (double)cycle->revived / (double)(live + 1);
  size_t earned = (work + cycle->roots) / cycle->divisor + cycle->live_rounding;
  size_t spare = (size_t)(lasting * (double)earned) + SPARE_BYTES;

  size_t wanted = max_size(live - cycle->revived + spare, cycle->least_heap);
  /* Shrink only when it is clearly no passing dip. */
  policy->oversized = wanted < policy->heap_limit / 4 ? policy->oversized + 1 : 0;
  if (wanted > policy->heap_limit || policy->oversized >= 2) policy->heap_limit = wanted;
  policy->least_allocation = spare / 2;
}

static size_t room_after(const struct policy *policy, size_t live) {
  return policy->heap_limit - min_size(live, policy->heap_limit);
}

static void after_full(struct policy *policy, const struct cycle *cycle, size_t survived) {
  size_heap(policy, cycle);
  policy->full_ns = policy->cost_ns = policy->total_ns = cycle->cost_ns;
  policy->minors = 0;
  policy->allocated = 0;
  /* While most new objects survive, a minor collection would only put the full one off. */
  bool growing = survived > cycle->allocated / 2 && cycle->newest_survived;
  policy->minor = !policy->waiting && !growing && cycle->cost_ns > LEAST_FULL_NS;
  if (policy->waiting) policy->waiting--;
}

/* Promoted garbage eats the room, so each minor collection buys less than the last. The cheapest
 * schedule goes on until one costs more for each byte than the average since the full one. */
static bool another_minor_pays(const struct policy *policy, const struct cycle *cycle, size_t room,
                               size_t survived) {
  if (room < 2 * survived) return false;
  double next = (double)min_size(room, policy->nursery);
  double after_next = (double)min_size(room - survived, policy->nursery);
  return (double)cycle->cost_ns / after_next <
         (double)policy->cost_ns / ((double)policy->allocated + next);
}

static void after_minor(struct policy *policy, const struct cycle *cycle, size_t survived) {
  size_t room = room_after(policy, policy->live);
  policy->minors++;
  policy->cost_ns += cycle->cost_ns;
  policy->total_ns += cycle->total_ns;
  policy->allocated += cycle->allocated;
  policy->least_allocation = min_size(policy->least_allocation, room / 2);

  /* A small nursery stays in the cache, and a large one needs fewer collections. */
  if (cycle->cost_ns > cycle->total_ns / 16) {
    policy->nursery = min_size(4 * policy->nursery, max_size(policy->heap_limit, LEAST_NURSERY));
  } else if (cycle->cost_ns < cycle->total_ns / 64) {
    policy->nursery = max_size(min_size(policy->nursery, room) / 2, LEAST_NURSERY);
  }

  bool pays = another_minor_pays(policy, cycle, room, survived);
  if (!pays && policy->minors == 1) {
    /* One that took longer than the full one is no near miss. */
    if (cycle->cost_ns > policy->full_ns) policy->penalty = 2 * policy->penalty + 3;
    policy->waiting = (unsigned)min_size(policy->penalty, LONGEST_PENALTY);
    policy->penalty = (unsigned)min_size(2 * policy->penalty + 1, LONGEST_PENALTY);
  } else if (pays && policy->minors == 2) {
    policy->penalty /= 2;
  }
  policy->minor = pays && policy->total_ns < FULL_EVERY * policy->full_ns;
}

void policy_update(struct policy *policy, const struct cycle *cycle) {
  size_t live = cycle->live_scanned + cycle->live_leaf;
  size_t survived = live - min_size(live, policy->live);
  policy->live = live;
  (cycle->full ? after_full : after_minor)(policy, cycle, survived);
  policy->most_allocation = policy->minor ? policy->nursery : SIZE_MAX;
}

/* Otherwise each huge object would be faulted in, and its predecessor given back to the kernel. */
void policy_make_room(struct policy *policy, size_t request) {
  if (request < SPARE_BYTES / 2) return;
  policy->heap_limit = max_size(policy->heap_limit, policy->live + request + SPARE_BYTES);
}
