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

/* The hooks see only words that point into the heap, and see them as offsets from its base. */
struct mark_hooks {
  uintptr_t heap_base;
  size_t heap_size;
  mark_filter *unmarked; /* may be NULL */
  mark_hook *claim;
};

enum {
  MARK_ALIGNED = sizeof(void *), /* strides: pointers lie at every word of a range, */
  MARK_UNALIGNED = 1,            /* or at every byte */
  MARK_CHUNK_WORDS = 128,        /* longer ranges are searched piece by piece */
  MARK_BATCH_WORDS = 160, /* gathered before any is followed, so that their cache misses overlap */
  MARK_ROOM = MARK_BATCH_WORDS + MARK_CHUNK_WORDS + 1, /* what one batch can add to the stack */
  MARK_LINE = 64,        /* bytes of a long range that are tested at once */
  MARK_LINE_LEAD = 2048, /* and how far ahead they are prefetched */
  MARK_LEAD = 12,        /* ranges are prefetched this many turns before their own */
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
static ALWAYS_INLINE size_t mark_keep_if_in_heap(uintptr_t *words, size_t count, const char *at,
                                                 struct mark_hooks hooks) {
  uintptr_t offset = words[count] = load_word(at) - hooks.heap_base;
  return count + (offset < hooks.heap_size);
}

/* Whether any word of a line points into the heap. Most lines of a long range hold no pointer, and
 * vectors show that in a quarter of the time. */
static inline NO_SANITIZE bool mark_line_has_pointer(const char *line, struct mark_hooks hooks) {
  typedef uintptr_t __attribute__((vector_size(16), may_alias, aligned(1))) two_words;
  two_words found = {0, 0};
#pragma GCC unroll 4
  for (size_t i = 0; i < MARK_LINE / sizeof found; i++) {
    two_words offsets = ((const two_words *)line)[i] - hooks.heap_base;
    found |= ~offsets & (offsets - hooks.heap_size); /* the top bit says 0 <= offset < size */
  }
  return (intptr_t)(found[0] | found[1]) < 0 || hooks.heap_size > INTPTR_MAX;
}

/* Pops ranges until their pointers fill a batch. Returns how many there are. */
static ALWAYS_INLINE size_t mark_gather(struct mark_stack *stack, size_t stride,
                                        struct mark_hooks hooks, uintptr_t *words) {
  struct mark_range *top = stack->ranges + stack->count;
  struct mark_range *lead_end = stack->ranges + MARK_LEAD;
  struct mark_range *last = top - min_size(stack->count, MARK_BATCH_WORDS);
  size_t count = 0;
  do {
    if (likely(top > lead_end)) __builtin_prefetch(top[-1 - MARK_LEAD].start);
    const char *at = top[-1].start, *end = top[-1].end;
    /* Nearly every object is a few whole pairs of words. */
    const size_t pair = 2 * sizeof(void *), most_pairs = MARK_CHUNK_WORDS / 2;
    if (stride == MARK_ALIGNED &&
        likely(!((size_t)(end - at - pair) & ~(pair * (most_pairs - 1))))) {
      top--;
      do {
        count = mark_keep_if_in_heap(words, count, at, hooks);
        count = mark_keep_if_in_heap(words, count, at + stride, hooks);
      } while ((at += pair) != end);
      continue;
    }
    struct mark_range range = mark_pop(&top, stride);
    for (at = range.start; stride == MARK_ALIGNED && at + MARK_LINE <= range.end; at += MARK_LINE) {
      __builtin_prefetch((const void *)((uintptr_t)at + MARK_LINE_LEAD));
      if (!mark_line_has_pointer(at, hooks)) continue;
#pragma GCC unroll 8
      for (size_t i = 0; i < MARK_LINE; i += stride) {
        count = mark_keep_if_in_heap(words, count, at + i, hooks);
      }
    }
    for (; at + sizeof(void *) <= range.end; at += stride) {
      count = mark_keep_if_in_heap(words, count, at, hooks);
    }
    last++; /* a long range without pointers must not make the batch endless */
  } while (top > last && count < MARK_BATCH_WORDS);
  stack->count = (size_t)(top - stack->ranges);
  return count;
}

static ALWAYS_INLINE size_t mark_keep_unmarked(uintptr_t *words, size_t count,
                                               struct mark_hooks hooks, void *context) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) kept += hooks.unmarked(context, words[kept] = words[i]);
  return kept;
}

static ALWAYS_INLINE void mark_claim_all(struct mark_stack *stack, const uintptr_t *words,
                                         size_t count, struct mark_hooks hooks, void *context) {
  struct mark_range *top = stack->ranges + stack->count;
  for (size_t i = 0; i < count; i++) {
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a filter counts only 0 or 1 */
    if (!hooks.claim(context, words[i], top)) continue;
    /* Even a small object often lies across two cache lines. */
    __builtin_prefetch(top->start);
    __builtin_prefetch((const void *)((uintptr_t)top->end - 1));
    top++;
  }
  stack->count = (size_t)(top - stack->ranges);
}

/* Along a list there is nothing to overlap, and what counts is the shortest path between nodes. */
static ALWAYS_INLINE void mark_chain(struct mark_stack *stack, size_t stride,
                                     struct mark_hooks hooks, void *context) {
  struct mark_range *bottom = stack->ranges, *top = bottom + 1;
  for (int links = 0; links < MARK_BATCH_WORDS && top == bottom + 1; links++) {
    struct mark_range range = mark_pop(&top, stride);
    for (const char *at = range.start; at + sizeof(void *) <= range.end; at += stride) {
      uintptr_t offset = load_word(at) - hooks.heap_base;
      if (offset < hooks.heap_size && hooks.claim(context, offset, top)) top++;
    }
  }
  stack->count = (size_t)(top - bottom);
}

/* Does up to `batches` batches of work, and leaves the rest on the stack. */
static ALWAYS_INLINE void mark_some(struct mark_stack *stack, size_t stride,
                                    struct mark_hooks hooks, void *context, size_t batches) {
  uintptr_t words[MARK_ROOM];
  bool filtering = hooks.unmarked != NULL;
  for (; batches && stack->count; batches--) {
    if (unlikely(!mark_stack_reserve(stack, MARK_ROOM))) {
      stack->overflowed = true;
      stack->count--;
    } else if (stack->count == 1) {
      mark_chain(stack, stride, hooks, context);
    } else {
      size_t gathered = mark_gather(stack, stride, hooks, words), kept = gathered;
      if (filtering) kept = mark_keep_unmarked(words, gathered, hooks, context);
      /* In a tree every pointer leads somewhere new, and the filter is wasted. */
      filtering &= kept <= gathered - gathered / 8;
      mark_claim_all(stack, words, kept, hooks, context);
    }
  }
}

/* Marks everything that the ranges on the stack lead to. The hook sees every word as it is. */
static ALWAYS_INLINE void mark_drain(struct mark_stack *stack, size_t stride, mark_hook *hook,
                                     void *context) {
  struct mark_hooks hooks = {0, SIZE_MAX, NULL, hook};
  mark_some(stack, stride, hooks, context, SIZE_MAX);
}

#endif
