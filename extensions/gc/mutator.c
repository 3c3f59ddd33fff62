#include "extensions/gc/mutator.h"

#include <pthread.h>

#include "extensions/gc/finalizers.h"
#include "extensions/gc/startup.h"

struct mutator mutator_none;
FAST_THREAD_LOCAL struct mutator *mutator_self = &mutator_none;

static struct mutator *everyone, *idle;
static pthread_key_t exit_key;

/* Chains of freed objects, stacked through the second word of their first object. */
static void **spare_chains[KIND_LIMIT][CLASS_COUNT];
static uint32_t kinds_with_spares;

static void retire(struct mutator *mutator) {
  mutator->next_idle = idle;
  idle = mutator;
}

static void on_thread_exit(void *mutator) {
  mutator_self = &mutator_none;
  heap_lock();
  retire(mutator);
  heap_unlock();
}

void mutators_init(void) {
  pthread_key_create(&exit_key, on_thread_exit);
}

struct mutator *mutator_attach(void) {
  GC_init();
  heap_lock();
  struct mutator *self = idle;
  if (self) {
    idle = self->next_idle;
  } else if (startup_map_heap() && (self = os_map_apart(&mutator_self, sizeof *self))) {
    self->next = everyone;
    __atomic_store_n(&everyone, self, __ATOMIC_RELEASE);
  }
  heap_unlock();
  if (!self) return NULL;
  pthread_setspecific(exit_key, self);
  return mutator_self = self;
}

static void *take_with_lock(struct mutator *self, unsigned kind, unsigned size_class) {
  struct cursor *cursor = &self->cursors[kind][size_class];
  void *object = NULL;
  for (bool supplied = true; supplied && !object;) {
    heap_lock();
    self->kinds_used |= 1u << kind;
    void **chain = spare_chains[kind][size_class];
    if (chain) {
      spare_chains[kind][size_class] = chain[1];
      cursor->freed = chain;
      cursor->freed_count = CHAIN_LENGTH;
      cursor->slot_size = size_class_bytes(size_class);
    } else {
      supplied = cursor_find_span(cursor, kind, size_class);
    }
    heap_unlock();
    /* Another thread's collection may have taken the supply back already. */
    object = mutator_take(self, cursor, kind);
  }
  finalizers_notify();
  return object;
}

void *mutator_refill(struct mutator *self, unsigned kind, unsigned size_class) {
  struct cursor *cursor = &self->cursors[kind][size_class];
  if (unlikely(cursor->ready)) return cursor_take(cursor); /* the thread has just inherited it */
  void *object = mutator_take(self, cursor, kind);
  return likely(object) ? object : take_with_lock(self, kind, size_class);
}

void mutator_pass_on_freed(struct cursor *cursor, unsigned kind, unsigned size_class) {
  heap_lock();
  void **chain = cursor->freed;
  if (chain) {
    chain[1] = spare_chains[kind][size_class];
    spare_chains[kind][size_class] = chain;
    kinds_with_spares |= 1u << kind;
    cursor->freed = NULL;
    cursor->freed_count = 0;
  }
  heap_unlock();
}

struct mutator_totals mutators_totals(void) {
  struct mutator_totals totals = {0, 0};
  struct mutator *mutator = __atomic_load_n(&everyone, __ATOMIC_ACQUIRE);
  for (; mutator; mutator = mutator->next) {
    totals.allocated += __atomic_load_n(&mutator->allocated, __ATOMIC_RELAXED);
    totals.freed += __atomic_load_n(&mutator->freed, __ATOMIC_RELAXED);
  }
  return totals;
}

static void each_cursor(void (*visit)(struct cursor *, bool), bool argument) {
  for (struct mutator *mutator = everyone; mutator; mutator = mutator->next) {
    for (uint32_t rows = mutator->kinds_used; rows; rows &= rows - 1) {
      struct cursor *row = mutator->cursors[__builtin_ctz(rows)];
      for (unsigned i = 0; i < CLASS_COUNT; i++) {
        if (row[i].slot_size) visit(&row[i], argument);
      }
    }
  }
}

/* An object that was freed twice is no longer found, which ends the loop that it made. */
static void release_chain(void **chain) {
  for (struct slot slot; heap_find(chain, &slot); chain = *chain) {
    bitmap_clear(heap.used, slot.bit);
    bitmap_clear(heap.white, slot.bit);
    heap_flag_span(heap.young, slot.page->span, true);
  }
}

static void release_cursor(struct cursor *cursor, bool unused) {
  (void)unused;
  release_chain(cursor->freed);
  cursor->freed = NULL;
  cursor->freed_count = cursor->next_slot = cursor->end_slot = 0;
  if (cursor->appetite) cursor->appetite--;
}

void mutators_release(void) {
  each_cursor(release_cursor, false);
  for (; kinds_with_spares; kinds_with_spares &= kinds_with_spares - 1) {
    void ***row = spare_chains[__builtin_ctz(kinds_with_spares)];
    for (unsigned i = 0; i < CLASS_COUNT; i++) {
      for (; row[i]; row[i] = row[i][1]) release_chain(row[i]);
    }
  }
}

static void whiten_cursor(struct cursor *cursor, bool white) {
  cursor_whiten_ready(cursor, white);
}

void mutators_whiten_ready(bool white) {
  each_cursor(whiten_cursor, white);
}

void mutators_forget_others(void) {
  idle = NULL;
  for (struct mutator *mutator = everyone; mutator; mutator = mutator->next) {
    if (mutator == mutator_self) continue;
    /* The fork may have caught them half-way through a change. What they held becomes garbage. */
    for (; mutator->kinds_used; mutator->kinds_used &= mutator->kinds_used - 1) {
      memset(mutator->cursors[__builtin_ctz(mutator->kinds_used)], 0, sizeof *mutator->cursors);
    }
    retire(mutator);
  }
}
