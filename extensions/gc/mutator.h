/* What a thread allocates from. A thread gets a mutator at its first allocation, and leaves it to
 * the next new thread when it ends. */
#ifndef HEAPKIT_GC_MUTATOR_H
#define HEAPKIT_GC_MUTATOR_H

#include "extensions/gc/cursor.h"

struct mutator {
  struct mutator *next, *next_idle;
  size_t allocated, freed; /* bytes, ever */
  uint32_t kinds_used;     /* a bit for each row of cursors that is not all zero */

  struct cursor cursors[KIND_LIMIT][CLASS_COUNT];
};

/* Starts as `mutator_none`, whose cursors are empty, so the fast path need not test for NULL. */
extern FAST_THREAD_LOCAL struct mutator *mutator_self __attribute__((visibility("hidden")));
extern struct mutator mutator_none __attribute__((visibility("hidden")));

void mutators_init(void);

/* Also starts the collector, if need be. NULL if there is no memory. */
struct mutator *mutator_attach(void);

static inline struct mutator *mutator_get(void) {
  return likely(mutator_self != &mutator_none) ? mutator_self : mutator_attach();
}

/* The slow path of a small allocation. NULL if there is no memory. */
void *mutator_refill(struct mutator *self, unsigned kind, unsigned size_class);

void mutator_free(struct mutator *self, struct slot slot);

struct mutator_totals {
  size_t allocated, freed;
};
struct mutator_totals mutators_totals(void);

/* The rest need the heap locked. */

/* Before marking: takes back every cursor's span and freed objects. */
void mutators_release(void);

/* Ready slots must be unwhite while marking and sweeping, and white afterwards. */
void mutators_whiten_ready(bool white);

/* In the child of a fork, where the other threads are gone. */
void mutators_forget_others(void);

#endif
