#include "extensions/gc/collect.h"

#include <pthread.h>

#include "extensions/gc/barrier.h"
#include "extensions/gc/budget.h"
#include "extensions/gc/crew.h"
#include "extensions/gc/finalizers.h"
#include "extensions/gc/links.h"
#include "extensions/gc/marking.h"
#include "extensions/gc/mutator.h"
#include "extensions/gc/report.h"
#include "extensions/gc/settings.h"
#include "extensions/gc/sweep.h"
#include "extensions/gc/verify.h"
#include "part1_c/core/world.h"

struct history history;

enum { WRITE_FAULT_NS = 1000, WIPED_STACK_BYTES = 4096 };

static uint64_t last_end_ns;

struct collection {
  struct cycle cycle;
  uint64_t start_ns;
  bool done;
};

static void announce(GC_EventType event) {
  if (settings.on_collection_event) settings.on_collection_event(event);
}

static void plan_next(struct collection *collection) {
  struct cycle *cycle = &collection->cycle;
  struct mutator_totals totals = mutators_totals();
  size_t before = budget.policy.live + totals.allocated - history.allocated;
  size_t after = heap.live_scanned + heap.live_leaf + totals.freed - history.freed;
  history.reclaimed_before += history.reclaimed_last;
  history.reclaimed_last = before - min_size(before, after);
  history.allocated = totals.allocated;
  history.freed = totals.freed;

  uint64_t now = os_nanoseconds();
  cycle->live_scanned = heap.live_scanned;
  cycle->live_leaf = heap.live_leaf;
  cycle->live_rounding = heap.live_rounding;
  cycle->cost_ns += now - collection->start_ns;
  cycle->total_ns = now - last_end_ns;
  budget_renew(cycle);
}

static void collect_stopped(void *context) {
  struct collection *collection = context;
  bool full = collection->cycle.full;
  announce(GC_EVENT_POST_STOP_WORLD);
  announce(GC_EVENT_MARK_START);
  collection->cycle.cost_ns = barrier_find_writes() * WRITE_FAULT_NS;
  mutators_release();
  collection->cycle.roots = marking_run(full);
  if (settings.verify && !full) verify_minor_marking();
  announce(GC_EVENT_MARK_END);

  announce(GC_EVENT_RECLAIM_START);
  links_clear_dead(LINK_SHORT, full);
  collection->cycle.revived = finalizers_queue_dead(full);
  links_clear_dead(LINK_LONG, full);
  links_drop_dead_holders(full);
  sweep(full);
  GC_gc_no++;
  plan_next(collection);

  budget.policy.minor ? barrier_renew() : barrier_lift();
  bitmap_fill(heap.young, 0, heap.pages.top, false);
  mutators_whiten_ready(true);
  if (settings.verify) verify_heap();
  announce(GC_EVENT_RECLAIM_END);
  announce(GC_EVENT_PRE_START_WORLD);
}

/* Marking leaves objects' addresses in dead frames, which a later frame might not overwrite. */
static NOINLINE void wipe_dead_frames(void) {
  char frames[WIPED_STACK_BYTES];
  explicit_bzero(frames, sizeof frames);
}

static void collect_from(void *context, const void *stack_pointer) {
  struct collection *collection = context;
  bool full = collection->cycle.full;
  int saved_errno = errno, cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  announce(GC_EVENT_START);
  if (settings.start_callback) settings.start_callback();
  crew_prepare(full);
  collection->start_ns = os_nanoseconds();

  announce(GC_EVENT_PRE_STOP_WORLD);
  collection->done = world_run_stopped_from(stack_pointer, collect_stopped, collection);
  announce(GC_EVENT_POST_START_WORLD);

  last_end_ns = os_nanoseconds();
  if (collection->done) {
    uint64_t pause_ns = last_end_ns - collection->start_ns;
    if (full) history.full_ns += pause_ns;
    crew_finish(full, heap.live_scanned + collection->cycle.roots);
    budget_trim();
    report_collection(full, pause_ns);
  } else {
    budget_postpone();
    report_warning_later("GC Warning: a thread could not be stopped, so nothing was collected\n",
                         0);
  }
  announce(GC_EVENT_END);
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved_errno;
}

bool collect(bool full) {
  /* Static, since a frame's unwritten padding could hold a stale pointer. */
  static struct collection collection;
  collection = (struct collection){.cycle.full = full};
  roots_with_registers_saved(collect_from, &collection);
  wipe_dead_frames();
  return collection.done;
}

static int collect_on_request(bool full) {
  if (!mutator_get()) return false;
  heap_lock();
  bool done = !GC_dont_gc && collect(full);
  if (done && settings.unmap_on_request) pages_trim(&heap.pages, 0);
  heap_unlock();
  finalizers_notify();
  return done;
}

void GC_gcollect(void) {
  collect_on_request(true);
}

void GC_gcollect_and_unmap(void) {
  collect_on_request(true);
  heap_lock();
  pages_trim(&heap.pages, 0);
  heap_unlock();
}

/* A collection cannot be abandoned half-way, so `stop` is asked only before it. */
int GC_try_to_collect(GC_stop_func stop) {
  return !stop() && collect_on_request(true);
}

int GC_collect_a_little(void) {
  heap_lock();
  bool due = heap.pages.taken && budget_nearly_spent(), full = !budget.policy.minor;
  heap_unlock();
  if (due) collect_on_request(full);
  return false;
}
