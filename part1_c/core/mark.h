/* The tracer. It keeps a stack of ranges that still have to be searched for pointers, and leaves
 * the meaning of a word to its caller's hooks. They are constants at each call, so the compiler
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

/* Returns false only if the hook would do nothing with `word`. It is fastest without a branch. */
typedef bool mark_filter(void *context, uintptr_t word);

struct mark_hooks {
  mark_filter *plausible; /* sees every word, so it should be cheap */
  mark_filter *unmarked;  /* sees the plausible ones */
  mark_hook *claim;       /* sees the rest */
};

enum {
  MARK_ALIGNED = sizeof(void *), /* strides: pointers lie at every word of a range, */
  MARK_UNALIGNED = 1,            /* or at every byte */
  MARK_CHUNK_WORDS = 128,        /* longer ranges are searched piece by piece */
  MARK_BATCH_WORDS = 160, /* gathered before any is followed, so that their cache misses overlap */
  MARK_ROOM = MARK_BATCH_WORDS + MARK_CHUNK_WORDS + 1, /* what one batch can add to the stack */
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

/* Takes the top range, or its first chunk. */
static ALWAYS_INLINE struct mark_range mark_pop(struct mark_range **top, size_t stride) {
  const size_t chunk = MARK_CHUNK_WORDS * stride;
  struct mark_range range;
  range.start = (*top)[-1].start;
  range.end = (*top)[-1].end;
  if (likely((size_t)(range.end - range.start) < chunk + sizeof(void *))) {
    --*top;
  } else {
    (*top)[-1].start += chunk;
    range.end = range.start + chunk + sizeof(void *) - stride;
  }
  return range;
}

/* Whether a word is a pointer, and whether its object is marked, are close to coin tosses. So each
 * question gets a loop of its own, which packs the words that pass without branching on them. */
static ALWAYS_INLINE struct mark_range *mark_batch(struct mark_range *bottom,
                                                   struct mark_range *top, size_t stride,
                                                   struct mark_hooks hooks, void *context) {
  uintptr_t words[MARK_ROOM], *end = words;
  for (int ranges = 0; ranges < MARK_BATCH_WORDS; ranges++) {
    if (top == bottom || end >= words + MARK_BATCH_WORDS) break;
    if (top - bottom > 8) __builtin_prefetch(top[-9].start);
    struct mark_range range = mark_pop(&top, stride);
    const char *at = range.start;
    for (; at + stride + sizeof(void *) <= range.end; at += 2 * stride) {
      end += hooks.plausible(context, *end = load_word(at));
      end += hooks.plausible(context, *end = load_word(at + stride));
    }
    if (unlikely(at + sizeof(void *) <= range.end))
      end += hooks.plausible(context, *end = load_word(at));
  }

  uintptr_t *kept = words;
  for (const uintptr_t *word = words; word < end; word++) {
    *kept = *word;
    kept += hooks.unmarked(context, *word);
  }

  for (const uintptr_t *word = words; word < kept; word++) {
    if (!hooks.claim(context, *word, top)) continue;
    /* Even a small object often lies across two cache lines. */
    __builtin_prefetch(top->start);
    __builtin_prefetch((const void *)((uintptr_t)top->end - 1));
    top++;
  }
  return top;
}

/* Along a list there is nothing to overlap, and what counts is the shortest path between nodes. */
static ALWAYS_INLINE struct mark_range *mark_chain(struct mark_range *bottom,
                                                   struct mark_range *top, size_t stride,
                                                   struct mark_hooks hooks, void *context) {
  for (int links = 0; links < MARK_BATCH_WORDS && top == bottom + 1; links++) {
    struct mark_range range = mark_pop(&top, stride);
    for (const char *at = range.start; at + sizeof(void *) <= range.end; at += stride) {
      uintptr_t word = load_word(at);
      if (hooks.plausible(context, word) && hooks.claim(context, word, top)) top++;
    }
  }
  return top;
}

/* Does up to `batches` batches of work, and leaves the rest on the stack. */
static ALWAYS_INLINE void mark_some(struct mark_stack *stack, size_t stride,
                                    struct mark_hooks hooks, void *context, size_t batches) {
  for (; batches && stack->count; batches--) {
    if (unlikely(!mark_stack_reserve(stack, MARK_ROOM))) {
      stack->overflowed = true;
      stack->count--;
      continue;
    }
    struct mark_range *bottom = stack->ranges, *top = bottom + stack->count;
    top = stack->count == 1 ? mark_chain(bottom, top, stride, hooks, context)
                            : mark_batch(bottom, top, stride, hooks, context);
    stack->count = (size_t)(top - bottom);
  }
}

static ALWAYS_INLINE bool mark_any_word(void *context, uintptr_t word) {
  (void)context, (void)word;
  return true;
}

/* Marks everything that the ranges on the stack lead to. */
static ALWAYS_INLINE void mark_drain(struct mark_stack *stack, size_t stride, mark_hook *hook,
                                     void *context) {
  struct mark_hooks hooks = {mark_any_word, mark_any_word, hook};
  mark_some(stack, stride, hooks, context, SIZE_MAX);
}

#endif
