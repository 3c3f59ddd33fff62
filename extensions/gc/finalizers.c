#include "extensions/gc/finalizers.h"

#include "extensions/gc/address_table.h"
#include "extensions/gc/budget.h"
#include "extensions/gc/marking.h"
#include "extensions/gc/report.h"
#include "extensions/gc/settings.h"
#include "extensions/gc/sweep.h"
#include "extensions/gc/tracer.h"

enum order {
  ORDERED,     /* what the object points to is finalized in a later collection */
  IGNORE_SELF, /* the same, but pointers into the object itself make no cycle */
  UNORDERED,
  LAST, /* ordered, and not while any other finalizer can reach the object */
};

struct finalizer {
  void *object;
  void *data;
  GC_finalization_proc run;
  enum order order;
};

static struct address_table table = {.entry_size = sizeof(struct finalizer)};

/* It has room for the whole table too, so that a collection never needs memory for it. */
static struct {
  struct finalizer *entries;
  size_t count, capacity;
  size_t candidates_end; /* from `count` up to here: white objects that may yet be held back */
} queue;

enum { PREFETCH_LEAD = 8, LONGEST_FINALIZER = 64 /* collections */ };
static FAST_THREAD_LOCAL struct running {
  char *frame;
  GC_word since;
} running;

static bool any_data, any_ran;
static GC_word notified_in;

static bool mark_data(void *entry) {
  marker_mark_root(&lead_marker, (uintptr_t)((struct finalizer *)entry)->data);
  return true;
}

void finalizers_push_roots(bool full) {
  if (any_data) address_table_filter(&table, full, mark_data);
  for (size_t i = 0; i < queue.count; i++) {
    marker_mark_roots(&lead_marker, &queue.entries[i].object, &queue.entries[i].data + 1);
  }
}

static bool keep_unless_white(void *entry) {
  struct finalizer *finalizer = entry;
  struct slot object;
  if (!heap_find(finalizer->object, &object)) return false; /* the client freed it */
  if (!bitmap_test(heap.white, object.bit)) return true;
  queue.entries[queue.candidates_end++] = *finalizer;
  return false;
}

static void hold_back_successors(const struct finalizer *finalizer) {
  struct slot object;
  if (finalizer->order == UNORDERED || !heap_find(finalizer->object, &object)) return;
  if (object.page->scan == SCAN_NONE || !bitmap_test(heap.white, object.bit)) return;
  /* Being unwhite for the moment, the object ignores its own pointers to itself. */
  bool hide = finalizer->order == IGNORE_SELF;
  if (hide) bitmap_clear(heap.white, object.bit);
  marker_mark_children(&lead_marker, object);
  if (hide) bitmap_set(heap.white, object.bit);
  if (marker_has_work(&lead_marker)) marking_complete();
  if (bitmap_test(heap.white, object.bit)) return;
  report_warning_later("GC Warning: Finalization cycle involving %p\n", (GC_word)finalizer->object);
}

/* Queues the candidates that are still white, and marks them and all that they may use. */
static void queue_and_revive(bool last) {
  size_t first = queue.count, end = first;
  for (size_t i = first; i < queue.candidates_end; i++) {
    struct finalizer candidate = queue.entries[i];
    if ((candidate.order == LAST) != last || !heap_is_white(candidate.object)) continue;
    if (settings.await_finalize) settings.await_finalize(candidate.object);
    queue.entries[i] = queue.entries[end];
    queue.entries[end++] = candidate;
  }
  for (size_t i = first; i < end; i++) {
    marker_mark_root(&lead_marker, (uintptr_t)queue.entries[i].object);
  }
  __atomic_store_n(&queue.count, end, __ATOMIC_RELAXED);
  marking_complete();
}

size_t finalizers_queue_dead(bool full) {
  size_t revived = 0;
  queue.candidates_end = queue.count;
  address_table_filter(&table, full, keep_unless_white);
  if (queue.candidates_end > queue.count) {
    size_t dead = sweep_white_bytes(full);
    for (size_t i = queue.count; i < queue.candidates_end; i++) {
      if (i + PREFETCH_LEAD < queue.candidates_end) {
        __builtin_prefetch(queue.entries[i + PREFETCH_LEAD].object);
      }
      hold_back_successors(&queue.entries[i]);
    }
    marking_complete();
    queue_and_revive(false);
    queue_and_revive(true);
    revived = dead - sweep_white_bytes(full);
  }
  /* The table held these a moment ago, so it has the room. */
  for (size_t i = queue.count; i < queue.candidates_end; i++) {
    struct finalizer *entry = address_table_insert(&table, (uintptr_t)queue.entries[i].object);
    *entry = queue.entries[i];
  }
  address_table_age(&table);
  return revived;
}

bool finalizers_ever_ran(void) {
  return __atomic_load_n(&any_ran, __ATOMIC_RELAXED);
}

int GC_should_invoke_finalizers(void) {
  return __atomic_load_n(&queue.count, __ATOMIC_RELAXED) != 0;
}

int GC_invoke_finalizers(void) {
  int count = 0;
  while (GC_should_invoke_finalizers()) {
    struct finalizer next = {0};
    heap_lock();
    if (queue.count) {
      next = queue.entries[queue.count - 1];
      __atomic_store_n(&any_ran, true, __ATOMIC_RELAXED);
      __atomic_store_n(&queue.count, queue.count - 1, __ATOMIC_RELAXED);
    }
    heap_unlock();
    if (!next.run) break;
    struct running outer = running;
    running = (struct running){__builtin_frame_address(0), GC_gc_no};
    next.run(next.object, next.data);
    running = outer;
    explicit_bzero(&next, sizeof next); /* a stale copy would keep the object */
    count++;
  }
  return count;
}

void finalizers_notify(void) {
  report_waiting_warning();
  if (likely(!GC_should_invoke_finalizers())) return;
  if (GC_finalize_on_demand) {
    GC_word collection = __atomic_load_n(&GC_gc_no, __ATOMIC_RELAXED);
    bool is_news = __atomic_exchange_n(&notified_in, collection, __ATOMIC_RELAXED) != collection;
    if (is_news && GC_finalizer_notifier) GC_finalizer_notifier();
    return;
  }
  /* A finalizer that allocates must not start the next one. One that left by longjmp is over once
   * we are above its frame, or after so long that it cannot be running still. */
  if ((char *)__builtin_frame_address(0) < running.frame &&
      GC_gc_no - running.since < LONGEST_FINALIZER)
    return;
  GC_invoke_finalizers();
}

static bool queue_any(void *entry) {
  queue.entries[queue.count++] = *(struct finalizer *)entry;
  return false;
}

void GC_finalize_all(void) {
  do {
    heap_lock();
    address_table_filter(&table, true, queue_any);
    heap_unlock();
  } while (GC_invoke_finalizers());
}

static bool record(struct finalizer wanted) {
  if (!os_grow_array(&queue.entries, &queue.capacity, queue.count + table.count + 1,
                     sizeof wanted)) {
    return false;
  }
  struct finalizer *entry = address_table_insert(&table, (uintptr_t)wanted.object);
  if (!entry) return false;
  *entry = wanted;
  address_table_note_recent(&table, (uintptr_t)wanted.object);
  any_data |= wanted.data != NULL;
  return true;
}

static void set_finalizer(struct finalizer wanted, GC_finalization_proc *old_run, void **old_data) {
  struct finalizer old = {0};
  struct slot slot;
  bool recorded = true;
  heap_lock();
  struct finalizer *entry = address_table_find(&table, (uintptr_t)wanted.object);
  if (entry) old = *entry;
  if (wanted.run && heap_find(wanted.object, &slot)) {
    recorded = record(wanted);
    if (!entry) budget_spend_outside(2 * sizeof wanted);
  } else if (entry) {
    address_table_remove(&table, entry);
  }
  heap_unlock();
  if (!recorded) {
    report_out_of_memory(sizeof wanted);
    return;
  }
  if (old_run) *old_run = old.run;
  if (old_data) *old_data = old.data;
}

void GC_register_finalizer(void *object, GC_finalization_proc run, void *data,
                           GC_finalization_proc *old_run, void **old_data) {
  set_finalizer((struct finalizer){object, data, run, ORDERED}, old_run, old_data);
}

void GC_register_finalizer_ignore_self(void *object, GC_finalization_proc run, void *data,
                                       GC_finalization_proc *old_run, void **old_data) {
  set_finalizer((struct finalizer){object, data, run, IGNORE_SELF}, old_run, old_data);
}

void GC_register_finalizer_no_order(void *object, GC_finalization_proc run, void *data,
                                    GC_finalization_proc *old_run, void **old_data) {
  set_finalizer((struct finalizer){object, data, run, UNORDERED}, old_run, old_data);
}

void GC_register_finalizer_unreachable(void *object, GC_finalization_proc run, void *data,
                                       GC_finalization_proc *old_run, void **old_data) {
  set_finalizer((struct finalizer){object, data, run, LAST}, old_run, old_data);
}
