/* Trial deletion. Pretend to delete every reference that a traced object holds: an object with some
 * count left is held from outside, and so is all that it leads to. The rest is garbage.
 *
 * Everything here runs between trace_begin and trace_end. Other threads can still release then,
 * which at worst leaves some garbage for next time. */
#ifndef HEAPKIT_REFCOUNT_TRACE_H
#define HEAPKIT_REFCOUNT_TRACE_H

#include "extensions/refcount/object.h"

enum { TRACE_DELAY = 32 };

enum trace_mode {
  TRACE_ALL,
  TRACE_DESTROYED_ONLY, /* an object whose destructor has yet to run counts as held */
  TRACE_WEAK_AS_STRONG,
};

struct trace_result {
  struct header *garbage; /* linked by `next`, and coloured GARBAGE */
  bool needs_destroy;     /* some of it does */
  size_t garbage_bytes, surviving_bytes;
};

/* Holds each reference back for a few steps, while the header that it leads to is being fetched. */
struct delay {
  void *references[TRACE_DELAY];
  unsigned first, end;
};

/* Takes `reference` in. Gives the oldest one out if it is full, and otherwise NULL. */
static ALWAYS_INLINE void *delay_pass(struct delay *delay, void *reference) {
  if (!reference) return NULL;
  __builtin_prefetch(header_of(reference), 1);
  __builtin_prefetch(reference);
  void **slot = &delay->references[delay->end++ % TRACE_DELAY], *oldest = *slot;
  *slot = reference;
  if (delay->end - delay->first <= TRACE_DELAY) return NULL;
  delay->first++;
  return oldest;
}

/* The oldest reference, or NULL if it is empty. */
static ALWAYS_INLINE void *delay_take(struct delay *delay) {
  return delay->first == delay->end ? NULL : delay->references[delay->first++ % TRACE_DELAY];
}

#pragma GCC visibility push(hidden)
/* Beginning is gate_close, then trace_settle_heap, which makes the heap ready for slab_walk. */
void trace_begin(void);
void trace_settle_heap(void);
void trace_end(void);

/* Visits the references of a traced object. */
void trace_visit(struct header *header, enum trace_mode mode, hk_visitor *visitor, void *context);

/* Leaves every survivor as it is between collections. */
struct trace_result trace_find_garbage(enum trace_mode mode);
#pragma GCC visibility pop

/* Pretends to delete one reference, which may be NULL. */
static inline void trace_discount(void *reference) {
  if (reference && header_of(reference)->colour == UNREACHED) header_of(reference)->inner_count++;
}

/* Undoes a trace's work on one object. */
static inline void trace_reset(struct header *header) {
  header->colour = UNREACHED;
  header->inner_count = 0;
}

#endif
