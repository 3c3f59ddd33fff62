/* The tracer. It keeps a stack of ranges that still have to be searched for pointers, and leaves
 * the meaning of a word to its caller's hook. The hook is a constant at each call, so the compiler
 * builds a loop of its own for each collector. */
#ifndef HEAPKIT_CORE_MARK_H
#define HEAPKIT_CORE_MARK_H

#include "os.h"

struct mark_range {
  const char *start, *end;
};

struct mark_stack {
  struct mark_range *ranges;
  size_t count, capacity;
  /* A range was dropped for lack of memory, so the marks are incomplete. The collector must not
   * sweep until it has cleared this and traced again from the roots and every marked object. */
  bool overflowed;
};

/* If `word` points at an unmarked object, marks it. Returns true if it also has children, which are
 * then the words of `*children`. */
typedef bool mark_hook(void *context, uintptr_t word, struct mark_range *children);

enum {
  MARK_ALIGNED = sizeof(void *), /* strides: pointers lie at every word of a range, */
  MARK_UNALIGNED = 1,            /* or at every byte */
  MARK_CHUNK_WORDS = 128,        /* longer ranges are searched piece by piece */
  MARK_RING_SIZE = 16,           /* ranges between a prefetch and its use */
};

static inline bool mark_stack_reserve(struct mark_stack *stack, size_t more) {
  return os_grow_array(&stack->ranges, &stack->capacity, stack->count + more,
                       sizeof *stack->ranges);
}

static inline void mark_stack_destroy(struct mark_stack *stack) {
  os_unmap(stack->ranges, stack->capacity * sizeof *stack->ranges);
  memset(stack, 0, sizeof *stack);
}

static inline bool mark_stack_check(const struct mark_stack *stack) {
  for (size_t i = 0; i < stack->count; i++) {
    if (stack->ranges[i].start > stack->ranges[i].end) return false;
  }
  return stack->count <= stack->capacity;
}

/* An all-zero mark_stack is empty. With MARK_ALIGNED, `start` must be aligned. */
static inline void mark_push(struct mark_stack *stack, const void *start, const void *end) {
  if (unlikely(stack->count == stack->capacity) && !mark_stack_reserve(stack, 1)) {
    stack->overflowed = true;
    return;
  }
  stack->ranges[stack->count].start = (const char *)start;
  stack->ranges[stack->count++].end = (const char *)end;
}

/* Searches up to `budget` ranges, and leaves the rest on the stack.
 *
 * A range waits in a first-in, first-out ring between leaving the stack and being searched, which
 * gives its prefetch time to arrive. */
static ALWAYS_INLINE void mark_some(struct mark_stack *stack, size_t stride, mark_hook *hook,
                                    void *context, size_t budget) {
  const size_t chunk = MARK_CHUNK_WORDS * stride, room = MARK_CHUNK_WORDS + MARK_RING_SIZE + 2;
  struct mark_range ring[MARK_RING_SIZE];
  size_t head = 0, tail = 0;
  if (!stack->count) return;
  struct mark_range *top = stack->ranges + stack->count;

  for (; budget; budget--) {
    while (tail - head < MARK_RING_SIZE && top != stack->ranges) {
      __builtin_prefetch((--top)->start);
      ring[tail++ % MARK_RING_SIZE] = *top;
    }
    if (head == tail) break;
    struct mark_range range = ring[head++ % MARK_RING_SIZE];

    if (unlikely((size_t)(stack->ranges + stack->capacity - top) < room)) {
      stack->count = (size_t)(top - stack->ranges);
      bool grown = mark_stack_reserve(stack, room);
      top = stack->ranges + stack->count;
      stack->overflowed |= !grown;
      if (!grown) continue;
    }
    if (unlikely((size_t)(range.end - range.start) >= chunk + sizeof(void *))) {
      top->start = range.start + chunk;
      top++->end = range.end;
      range.end = range.start + chunk + sizeof(void *) - stride;
    }
    for (const char *at = range.start; at + sizeof(void *) <= range.end; at += stride) {
      if (hook(context, load_word(at), top)) top++;
    }
  }

  stack->count = (size_t)(top - stack->ranges);
  while (tail != head) {
    struct mark_range range = ring[--tail % MARK_RING_SIZE];
    mark_push(stack, range.start, range.end);
  }
}

/* Marks everything that the ranges on the stack lead to. */
static ALWAYS_INLINE void mark_drain(struct mark_stack *stack, size_t stride, mark_hook *hook,
                                     void *context) {
  mark_some(stack, stride, hook, context, SIZE_MAX);
}

#endif
