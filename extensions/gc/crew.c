/* Each marker works on its own stack. One that runs dry says so, and a busy one then moves the
 * oldest half of its stack to a shared pool. Marking ends when nobody is busy and the pool is
 * empty. Nobody waits for a helper that has not arrived. */
#include "extensions/gc/crew.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "extensions/gc/settings.h"
#include "extensions/gc/tracer.h"
#include "part1_c/core/os_process.h"
#include "part1_c/core/world.h"

enum {
  MOST_HELPERS = 15,
  DEFAULT_MOST_MARKERS = 8,
  POOL_SIZE = 256,
  RESCAN_PAGES = 32,               /* taken at a time */
  LONG_MARK_NS = 300 * 1000,       /* worth the cost of waking a helper */
  HUGE_MARK_NS = 20 * 1000 * 1000, /* too long to try alone, just to compare */
  COMPARE_EVERY = 24,
  SOLO_STEPS = 8, /* before sharing, which makes every mark dearer */
  KEPT_STACK_RANGES = 1 << 14,
};

/* An idle helper ends, so that it never keeps a process alive whose own threads have ended. */
#define IDLE_NS ((uint64_t)1000 * 1000 * 1000)
#define START_NS (IDLE_NS / 4)

static struct helper {
  struct marker marker;
  bool running;
  uint32_t exempt; /* from stops of the world */
} helpers[MOST_HELPERS];

static struct {
  bool locked;
  bool open;
  unsigned busy, hungry;
  size_t count;
  struct mark_range ranges[POOL_SIZE];
} pool __attribute__((aligned(64)));

static size_t rescan_next __attribute__((aligned(64))), rescan_end;
static uint32_t round_number __attribute__((aligned(64)));

static unsigned size;
static bool wanted;
static uint64_t marking_ns, stalled_ns, last_marking_ns[2];
static unsigned penalty, waiting; /* collections without helpers, after they did not pay */
static double solo_ns_per_byte;
static unsigned fulls_since_solo;

#define PEEK(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define POKE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

static void spin(unsigned *turns) {
  ++*turns % 256 ? os_relax() : (void)sched_yield();
}

static void lock_pool(void) {
  for (unsigned turns = 0; __atomic_test_and_set(&pool.locked, __ATOMIC_ACQUIRE);) spin(&turns);
}

static void unlock_pool(void) {
  __atomic_clear(&pool.locked, __ATOMIC_RELEASE);
}

/* The oldest ranges lead to the most work. */
static void share(struct mark_stack *stack) {
  lock_pool();
  size_t count = pool.count ? 0 : min_size(stack->count / 2, POOL_SIZE), kept = 0;
  for (size_t i = 0; i < count; i++) {
    struct mark_range range = pool.ranges[i] = stack->ranges[i];
    if (range.end - range.start < 4 * PAGE_BYTES) continue;
    pool.ranges[i].start = range.start + align_down((size_t)(range.end - range.start) / 2, 64);
    stack->ranges[kept++] = (struct mark_range){range.start, pool.ranges[i].start};
  }
  /* Sliding a long stack down would cost more than its order is worth. */
  size_t rest = stack->count - count, moved = rest > 4 * POOL_SIZE ? count - kept : rest;
  memmove(&stack->ranges[kept], &stack->ranges[stack->count - moved], moved * sizeof *pool.ranges);
  stack->count = kept + rest;
  if (count) POKE(pool.count, count);
  unlock_pool();
}

static bool rescan_is_left(void) {
  return PEEK(rescan_next) < PEEK(rescan_end);
}

/* If so, no other marker can get work until this one shares some. */
static bool works_alone(void) {
  if (PEEK(pool.busy) > 1) return false;
  lock_pool();
  bool alone = pool.busy == 1 && !pool.count && !rescan_is_left();
  unlock_pool();
  return alone;
}

/* Returns false when the marker has nothing left. */
static bool advance(struct marker *marker) {
  while (!marker_has_work(marker)) {
    if (!rescan_is_left()) return false;
    size_t first = PEEK(rescan_next), end = rescan_end;
    size_t found = bitmap_find(heap.rescan, first, end, true);
    size_t last = min_size(found + RESCAN_PAGES, end);
    if (__atomic_compare_exchange_n(&rescan_next, &first, last, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
      marker_rescan(marker, found, last);
    }
  }
  /* Along a list that nobody can help with, atomic marks would double the time. */
  bool shared = marker->shared;
  marker->shared = shared && !(marker->ranges.count == 1 && works_alone());
  marker_step(marker);
  marker->shared = shared;
  if (shared && PEEK(pool.hungry) && !PEEK(pool.count) && marker->ranges.count > 1) {
    share(&marker->ranges);
  }
  return true;
}

/* Waits for work and becomes busy, or returns false once marking is over. */
static bool find_work(struct marker *marker) {
  bool found = false;
  __atomic_add_fetch(&pool.hungry, 1, __ATOMIC_RELAXED);
  for (unsigned turns = 0; !found && PEEK(pool.open); spin(&turns)) {
    if (!PEEK(pool.count) && PEEK(pool.busy) && !rescan_is_left()) continue;
    lock_pool();
    found = pool.open && (pool.count || rescan_is_left());
    if (found) {
      size_t takers = PEEK(pool.hungry); /* read once: the lock does not cover it */
      size_t kept = pool.count - (pool.count + takers - 1) / takers;
      for (size_t i = kept; i < pool.count; i++) {
        mark_push(&marker->ranges, pool.ranges[i].start, pool.ranges[i].end);
      }
      POKE(pool.count, kept);
      POKE(pool.busy, pool.busy + 1);
    } else if (!pool.busy) {
      POKE(pool.open, false);
    }
    unlock_pool();
  }
  __atomic_sub_fetch(&pool.hungry, 1, __ATOMIC_RELAXED);
  return found;
}

static void work_until_dry(struct marker *marker) {
  while (advance(marker)) continue;
  lock_pool();
  POKE(pool.busy, pool.busy - 1);
  unlock_pool();
}

static void *help(void *argument) {
  struct helper *self = argument;
  world_exempt_self();
  POKE(self->exempt, true);
  os_wake_all(&self->exempt);
  for (uint64_t last_round = os_nanoseconds(); os_nanoseconds() - last_round < IDLE_NS;) {
    uint32_t round = PEEK(round_number);
    while (find_work(&self->marker)) work_until_dry(&self->marker);
    os_wait(&round_number, round, IDLE_NS);
    if (PEEK(round_number) != round) last_round = os_nanoseconds();
  }
  POKE(self->running, false);
  return NULL;
}

static void start_helper(struct helper *helper) {
  helper->marker.is_helper = helper->marker.shared = helper->running = true;
  helper->exempt = false;
  pthread_attr_t attributes;
  sigset_t all;
  sigfillset(&all);
  pthread_attr_init(&attributes);
  pthread_attr_setsigmask_np(&attributes, &all);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, (size_t)256 << 10);
  pthread_t thread;
  if (pthread_create(&thread, &attributes, help, helper) == 0) {
    /* Or the collection that wants it would stop it, like any thread of the client's. */
    os_wait(&helper->exempt, false, START_NS);
  } else {
    helper->running = false;
  }
  pthread_attr_destroy(&attributes);
}

void crew_set_size(unsigned markers) {
  size = (unsigned)min_size(markers, MOST_HELPERS + 1);
}

unsigned crew_size(void) {
  if (!size) size = (unsigned)min_size(os_processor_count(), DEFAULT_MOST_MARKERS);
  return size;
}

void crew_prepare(bool full) {
  marking_ns = stalled_ns = 0;
  /* Until a collection of this kind has been timed, a minor one goes by the full ones. */
  uint64_t expected = last_marking_ns[full] ? last_marking_ns[full] : last_marking_ns[true];
  bool pays = !waiting && expected > LONG_MARK_NS;
  wanted = (pays || settings.verify) && crew_size() > 1; /* checking should cover the helpers */
  if (waiting) waiting--;
  for (unsigned i = 0; wanted && i < size - 1; i++) {
    if (!PEEK(helpers[i].running)) start_helper(&helpers[i]);
  }
}

static void mark_together(void) {
  lead_marker.shared = true;
  lock_pool();
  POKE(pool.busy, 1);
  POKE(pool.open, true);
  unlock_pool();
  __atomic_add_fetch(&round_number, 1, __ATOMIC_RELEASE);
  os_wake_all(&round_number);
  for (bool found = true; found;) {
    work_until_dry(&lead_marker);
    uint64_t dry = os_nanoseconds();
    found = find_work(&lead_marker);
    stalled_ns += os_nanoseconds() - dry;
  }
  lead_marker.shared = false;
  for (unsigned i = 0; i < MOST_HELPERS; i++) {
    struct marker *helper = &helpers[i].marker;
    while (helper->procedures.count) {
      struct mark_range object = helper->procedures.ranges[--helper->procedures.count];
      mark_push(&lead_marker.described, object.start, object.end);
    }
  }
}

static bool take_overflow(struct marker *marker) {
  bool any =
      marker->ranges.overflowed || marker->described.overflowed || marker->procedures.overflowed;
  marker->ranges.overflowed = marker->described.overflowed = marker->procedures.overflowed = false;
  return any;
}

void crew_mark(bool rescan) {
  uint64_t start = os_nanoseconds();
  POKE(rescan_next, 0);
  POKE(rescan_end, rescan ? heap.pages.top : 0);
  for (unsigned steps = 0; advance(&lead_marker); steps++) {
    /* A single list cannot be shared. */
    if (wanted && steps >= SOLO_STEPS && (lead_marker.ranges.count > 1 || rescan_is_left())) {
      mark_together();
      steps = 0;
    }
  }
  marking_ns += os_nanoseconds() - start;
}

bool crew_overflowed(void) {
  bool any = take_overflow(&lead_marker);
  for (unsigned i = 0; i < MOST_HELPERS; i++) any |= take_overflow(&helpers[i].marker);
  wanted &= !any; /* only the lead marker is sure to have a stack */
  return any;
}

static void trim_stack(struct mark_stack *stack) {
  if (stack->capacity <= KEPT_STACK_RANGES) return;
  os_discard(stack->ranges + KEPT_STACK_RANGES,
             (stack->capacity - KEPT_STACK_RANGES) * sizeof *stack->ranges);
}

/* Markers pass the cache lines of the bitmap back and forth. In a small heap, on processors that
 * share no cache, that costs more than the second marker gains. */
static bool beat_one_marker(size_t scanned_bytes) {
  double ns_per_byte = (double)marking_ns / (double)(scanned_bytes + 1);
  if (!wanted) {
    solo_ns_per_byte = ns_per_byte;
    fulls_since_solo = 0;
  }
  if (!wanted || marking_ns > HUGE_MARK_NS) return true;
  if (++fulls_since_solo % COMPARE_EVERY == 0) waiting = 1;
  return ns_per_byte < 0.85 * solo_ns_per_byte;
}

void crew_finish(bool full, size_t scanned_bytes) {
  last_marking_ns[full] = marking_ns * (wanted ? 2 : 1);
  bool beat = !full || beat_one_marker(scanned_bytes);
  /* A helper that loses its processor while it holds work makes everybody wait. */
  if (!beat || stalled_ns > marking_ns / 2) {
    waiting = penalty;
    penalty = (unsigned)min_size(2 * penalty + 1, 16);
  } else if (wanted) {
    penalty /= 2;
  }

  if (!full) return;
  trim_stack(&lead_marker.ranges);
  for (unsigned i = 0; i < MOST_HELPERS; i++) trim_stack(&helpers[i].marker.ranges);
}

void crew_forget_helpers(void) {
  for (unsigned i = 0; i < MOST_HELPERS; i++) helpers[i].running = false;
  pool.locked = false;
  pool.hungry = 0;
}
