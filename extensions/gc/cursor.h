/* A thread's supply of objects of one kind and size.
 *
 * A cursor owns a span, and walks it in windows of up to 64 slots. Opening a window sets the used
 * bits of its free slots and zeroes them; an allocation then takes the lowest bit of a mask. That
 * costs the same in a full span as in an empty one, and there is no free list to build. */
#ifndef HEAPKIT_GC_CURSOR_H
#define HEAPKIT_GC_CURSOR_H

#include "extensions/gc/heap.h"

struct cursor {
  /* A thread can be stopped while it uses these three, so a collection leaves them alone. */
  uint64_t ready; /* slots of the window that are not yet handed out */
  char *window;
  size_t slot_size;

  void *freed; /* objects from GC_free, chained through their first word */
  uint32_t freed_count;
  uint32_t span, next_slot, end_slot;
  uint8_t appetite; /* the next new span has 2^appetite pages, so rare sizes hold little */
  bool fresh;       /* the span is still zero */
} __attribute__((aligned(64)));

static ALWAYS_INLINE void *cursor_take(struct cursor *cursor) {
  uint64_t ready = cursor->ready;
  void *object = cursor->window + (unsigned)__builtin_ctzll(ready) * cursor->slot_size;
  /* A collection must find the object either in the mask or in a register. */
  __asm__ volatile("" : "+r"(object), "+r"(ready));
  cursor->ready = ready & (ready - 1);
  return object;
}

static inline void zero_object(void *object, size_t size) {
  if (size > 8 * SIZE_CLASS_GRANULE) {
    memset(object, 0, size);
    return;
  }
  for (char *at = object; at < (char *)object + size; at += SIZE_CLASS_GRANULE) {
    memset(at, 0, SIZE_CLASS_GRANULE);
    __asm__("" : "+r"(at)); /* or the compiler turns the loop back into a call */
  }
}

/* Opens the span's next window that has a free slot. Returns the bytes gained, or 0 at the end. */
size_t cursor_advance(struct cursor *cursor, const struct kind *kind);

/* Gives the cursor another span, which may start a collection. The heap is locked. */
bool cursor_find_span(struct cursor *cursor, unsigned kind, unsigned size_class);

/* With the world stopped: makes the ready slots white or unwhite. */
void cursor_whiten_ready(const struct cursor *cursor, bool white);

#endif
