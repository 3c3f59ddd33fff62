/* Destroys and frees the garbage that trace.c finds, and decides when to look for it. */
#define _GNU_SOURCE 1
#include "extensions/refcount/collect.h"

#include "extensions/refcount/trace.h"
#include "part1_c/core/slab.h"

enum { POLL_BYTES = 128 << 10, MIN_GROWTH = 512 << 10, PREFETCH_BYTES = 2048 };
enum { STEADY_OBJECTS = 32, STEADY_SIZE = 4096, STEADY_POLLS = 32 };

static bool automatic = true;
static size_t heap_limit = MIN_GROWTH;

/* The limit follows a heap that shrinks. A program that builds and drops large structures without
 * cycles would then collect on every climb, so each such wasted collection doubles the least
 * growth. */
static size_t least_growth = MIN_GROWTH;
static bool limit_fell;

/* The list is in order of address, so what lies ahead in memory lies ahead in the list. */
static struct header *next_garbage(struct header *header) {
  __builtin_prefetch((char *)header + PREFETCH_BYTES);
  return header->next;
}

static void release_unless_garbage(void *reference) {
  if (reference && header_of(reference)->colour != GARBAGE) hk_release(reference);
}

static void release_soon(void *reference, void *delay) {
  release_unless_garbage(delay_pass(delay, reference));
}

/* Ends the trace. Nothing can reach the garbage, so only its references out need the gate closed.
 */
static void free_garbage(struct header *garbage) {
  struct delay delay = {0};
  for (struct header *header = garbage; header; header = next_garbage(header)) {
    if (header->weak) weak_clear(header);
    header->type->visit(object_of(header), release_soon, &delay);
  }
  for (void *reference; (reference = delay_take(&delay));) release_unless_garbage(reference);
  trace_end();
  for (struct header *header = garbage, *next; header; header = next) {
    next = next_garbage(header);
    header->count = 0; /* so that a stray release is noticed */
    object_dispose(header);
  }
}

/* Destructors may do anything, so the gate is open for them. An extra reference to each object
 * keeps them all whole, even if one breaks the cycle. */
static void run_destructors(struct header *garbage) {
  for (struct header *header = garbage; header; header = next_garbage(header)) {
    if (header->weak) weak_clear(header);
    header->colour = CONDEMNED;
    __atomic_store_n(&header->count, header->count + 1, __ATOMIC_RELAXED);
  }
  trace_end();
  for (struct header *header = garbage; header; header = next_garbage(header)) {
    if (!header->needs_destroy) continue;
    header->needs_destroy = false;
    header->type->destroy(object_of(header));
  }
  trace_begin();
}

static void count_if_garbage(void *reference, void *total) {
  if (reference && header_of(reference)->colour == GARBAGE) ++*(size_t *)total;
}

/* True if the garbage's references to itself still account for all of its counts. */
static bool is_still_garbage(struct header *garbage) {
  size_t counted = 0, inner = 0;
  for (struct header *header = garbage; header; header = next_garbage(header)) {
    header->colour = GARBAGE;
    counted += __atomic_load_n(&header->count, __ATOMIC_SEQ_CST) - 1;
  }
  for (struct header *header = garbage; header; header = next_garbage(header)) {
    header->type->visit(object_of(header), count_if_garbage, &inner);
  }
  return counted == inner;
}

/* A destructor has resurrected something. Puts it all back, and finds what is garbage now. That
 * needs no more destructors, so they cannot keep a collection going for ever. */
static struct header *trace_again(struct header *former_garbage) {
  for (struct header *header = former_garbage, *next; header; header = next) {
    next = next_garbage(header);
    trace_reset(header);
    hk_release(object_of(header));
  }
  trace_end();
  object_drain();
  trace_begin();
  return trace_find_garbage(TRACE_DESTROYED_ONLY).garbage;
}

/* A collection takes time in proportion to the heap, so the heap may double before the next one. A
 * sparse heap takes longer to walk than its live bytes suggest. */
static size_t growth_allowed(size_t live, struct slab_usage usage) {
  return max_size(max_size(live, usage.held / 16),
                  __atomic_load_n(&least_growth, __ATOMIC_RELAXED));
}

/* With the gate closed. */
static void learn_from(struct trace_result found) {
  bool fell = __atomic_exchange_n(&limit_fell, false, __ATOMIC_RELAXED);
  if (found.garbage_bytes > found.surviving_bytes / 8) {
    __atomic_store_n(&least_growth, MIN_GROWTH, __ATOMIC_RELAXED);
  } else if (fell && found.surviving_bytes > least_growth / 2) {
    __atomic_store_n(&least_growth, 2 * least_growth, __ATOMIC_RELAXED);
  }
}

static void set_limit(size_t bytes) {
  __atomic_store_n(&heap_limit, bytes, __ATOMIC_RELAXED);
}

static size_t collect(bool only_if_due) {
  if (object_self.collecting) return 0;
  size_t freed_before = gate_self.freed;
  gate_close();
  struct slab_usage usage = slab_measure();
  if (only_if_due && usage.used < __atomic_load_n(&heap_limit, __ATOMIC_RELAXED)) {
    gate_open(); /* another thread was quicker */
    return 0;
  }
  object_self.collecting = true;
  object_self.freed_bytes = 0;
  trace_settle_heap();
  struct trace_result found = trace_find_garbage(TRACE_ALL);
  learn_from(found);
  set_limit(usage.used + growth_allowed(found.surviving_bytes, usage));
  if (found.needs_destroy) {
    run_destructors(found.garbage);
    if (!is_still_garbage(found.garbage)) found.garbage = trace_again(found.garbage);
  }
  free_garbage(found.garbage);

  /* Untraced objects that hung from the garbage go now. The limit comes from our own figures:
   * measuring again would take what other threads have made meanwhile for live. */
  object_drain();
  size_t live = found.surviving_bytes - min_size(found.surviving_bytes, object_self.freed_bytes);
  size_t used = usage.used - min_size(usage.used, found.garbage_bytes + object_self.freed_bytes);
  set_limit(used + growth_allowed(live, usage));
  object_self.collecting = false;
  return gate_self.freed - freed_before;
}

size_t hk_collect(void) {
  return collect(false);
}

bool hk_collect_automatically(bool enabled) {
  return __atomic_exchange_n(&automatic, enabled, __ATOMIC_RELAXED);
}

static bool may_collect(void) {
  return __atomic_load_n(&automatic, __ATOMIC_RELAXED) && !gate_self.depth;
}

/* Measuring takes the slab's locks. A thread that frees all that it makes seldom needs to. */
static bool is_worth_measuring(size_t next_size) {
  if (!gate_self.listed) return true; /* it keeps no tally of its own */
  size_t kept = gate_self.made - gate_self.freed;
  bool steady = (ptrdiff_t)(kept - object_self.kept_at_poll) < STEADY_OBJECTS;
  if (steady && next_size < STEADY_SIZE && ++object_self.polls_skipped < STEADY_POLLS) return false;
  object_self.kept_at_poll = kept;
  object_self.polls_skipped = 0;
  return true;
}

void collect_if_due(size_t next_size) {
  /* Inside hk_lock the question stays open, for the first allocation outside. */
  object_self.until_poll = gate_self.depth ? -1 : POLL_BYTES;
  if (!may_collect() || !is_worth_measuring(next_size)) return;
  struct slab_usage usage = slab_measure();
  size_t limit = __atomic_load_n(&heap_limit, __ATOMIC_RELAXED);
  size_t fitting_limit = usage.used + growth_allowed(usage.used, usage);
  if (usage.used >= limit) {
    collect(true);
  } else if (fitting_limit < limit - limit / 4) {
    set_limit(fitting_limit);
    __atomic_store_n(&limit_fell, true, __ATOMIC_RELAXED);
  }
}

bool collect_for_room(void) {
  return may_collect() && collect(false) > 0;
}
