/* What a thread allocates from. A thread gets a mutator at its first allocation, and leaves it to
 * the next new thread when it ends. */
#ifndef HEAPKIT_GC_MUTATOR_H
#define HEAPKIT_GC_MUTATOR_H

#include "extensions/gc/cursor.h"
#include "part1_c/core/world.h"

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

/* An object from what the cursor holds beyond its window, or NULL. */
static inline void *mutator_take(struct mutator *self, struct cursor *cursor, unsigned kind) {
  void *object = NULL;
  size_t gained = 0;
  world_defer_stop();
  if (cursor->freed) {
    object = cursor->freed;
    cursor->freed = *(void **)object;
    cursor->freed_count--;
    gained = cursor->slot_size;
    if (kinds[kind].zeroed) zero_object(object, gained);
  } else if ((gained = cursor_advance(cursor, &kinds[kind]))) {
    object = cursor_take(cursor);
  }
  __atomic_store_n(&self->allocated, self->allocated + gained, __ATOMIC_RELAXED);
  world_allow_stop();
  return object;
}

/* The whole slow path of a small allocation. NULL if there is no memory. */
void *mutator_refill(struct mutator *self, unsigned kind, unsigned size_class);

/* A thread that frees more than it allocates passes its surplus on, in chains of this length. */
enum { CHAIN_LENGTH = 256 };
void mutator_pass_on_freed(struct cursor *cursor, unsigned kind, unsigned size_class);

static inline void mutator_free(struct mutator *self, struct slot slot) {
  const struct page *page = slot.page;
  struct cursor *cursor = &self->cursors[page->kind][page->size_class];
  if (unlikely(cursor->freed_count == CHAIN_LENGTH)) {
    mutator_pass_on_freed(cursor, page->kind, page->size_class);
  }
  world_defer_stop();
  self->kinds_used |= 1u << page->kind;
  *(void **)slot.start = cursor->freed;
  cursor->freed = slot.start;
  cursor->freed_count++;
  cursor->slot_size = page->slot_size;
  __atomic_store_n(&self->freed, self->freed + page->slot_size, __ATOMIC_RELAXED);
  world_allow_stop();
}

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
