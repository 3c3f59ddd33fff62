/* Destroys and frees the garbage that trace.c finds, and decides when to look for it. */
#define _GNU_SOURCE 1
#include "extensions/refcount/collect.h"

#include "extensions/refcount/trace.h"
#include "part1_c/core/slab.h"

enum { POLL_BYTES = 128 << 10, MIN_GROWTH = 512 << 10 };

static bool automatic = true;
static size_t heap_limit = MIN_GROWTH;

static void release_unless_garbage(void *reference, void *unused) {
  (void)unused;
  if (reference && header_of(reference)->colour != GARBAGE) hk_release(reference);
}

/* Ends the trace. Nothing can reach the garbage, so only its references out need the gate closed. */
static void free_garbage(struct header *garbage) {
  for (struct header *header = garbage; header; header = header->next) {
    if (header->weak) weak_clear(header);
    header->type->visit(object_of(header), release_unless_garbage, NULL);
  }
  trace_end();
  for (struct header *header = garbage, *next; header; header = next) {
    next = header->next;
    header->count = 0; /* so that a stray release is noticed */
    object_dispose(header);
  }
}

/* Destructors may do anything, so the gate is open for them. An extra reference to each object keeps
 * them all whole, even if one breaks the cycle. */
static void run_destructors(struct header *garbage) {
  for (struct header *header = garbage; header; header = header->next) {
    if (header->weak) weak_clear(header);
    header->colour = CONDEMNED;
    __atomic_store_n(&header->count, header->count + 1, __ATOMIC_RELAXED);
  }
  trace_end();
  for (struct header *header = garbage; header; header = header->next) {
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
  for (struct header *header = garbage; header; header = header->next) {
    header->colour = GARBAGE;
    counted += __atomic_load_n(&header->count, __ATOMIC_SEQ_CST) - 1;
  }
  for (struct header *header = garbage; header; header = header->next) {
    header->type->visit(object_of(header), count_if_garbage, &inner);
  }
  return counted == inner;
}

/* A destructor has resurrected something. Puts it all back, and finds what is garbage now. That
 * needs no more destructors, so they cannot keep a collection going for ever. */
static struct header *trace_again(struct header *former_garbage) {
  for (struct header *header = former_garbage, *next; header; header = next) {
    next = header->next;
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
  return max_size(max_size(live, MIN_GROWTH), usage.held / 16);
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
  trace_settle_heap();
  struct trace_result found = trace_find_garbage(TRACE_ALL);
  set_limit(usage.used + growth_allowed(found.surviving_bytes, usage));
  if (found.needs_destroy) {
    run_destructors(found.garbage);
    if (!is_still_garbage(found.garbage)) found.garbage = trace_again(found.garbage);
  }
  free_garbage(found.garbage);

  /* Untraced objects that hung from the garbage go now. The limit comes from our own figures:
   * measuring again would take what other threads have made meanwhile for live. */
  object_self.freed_bytes = 0;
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

void collect_if_due(void) {
  /* Inside hk_lock the question stays open, for the first allocation outside. */
  object_self.until_poll = gate_self.depth ? 0 : POLL_BYTES;
  if (!may_collect()) return;
  struct slab_usage usage = slab_measure();
  size_t limit = __atomic_load_n(&heap_limit, __ATOMIC_RELAXED);
  if (usage.used >= limit) {
    collect(true);
  } else { /* the limit follows a heap that shrinks */
    set_limit(min_size(limit, usage.used + growth_allowed(usage.used, usage)));
  }
}

bool collect_for_room(void) {
  return may_collect() && collect(false) > 0;
}
