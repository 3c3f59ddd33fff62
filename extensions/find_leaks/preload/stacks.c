#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/stacks.h"

#include <unwind.h>

#include "extensions/find_leaks/preload/routes.h"
#include "extensions/find_leaks/preload/thread.h"

/* Stacks lie end to end, each behind a word that holds its number, which is that word's index. */
static struct {
  struct table by_hash; /* 64 bits tell stacks apart: a million collide once in 30 million runs */
  uint32_t *words;
  size_t count, capacity;
  size_t first_own;
  unsigned depth;
  uint64_t salt; /* part of every route's key */
} stacks = {.count = 1, .first_own = 1, .depth = DEFAULT_DEPTH};

enum {
  HEADER_WORDS = 1 + sizeof(struct stack) / sizeof(uint32_t),
  HASH_SEED = 1,
  /* Most threads allocate too little to be worth a cache, so they start with plain walks. A thread
   * goes back to them when its stacks stop repeating, as they do in a recursion that branches. */
  PLAIN_WALKS = 1024,
  MOST_MISSES = 48,
};

void stacks_init(unsigned depth) {
  stacks.depth = (unsigned)max_size(min_size(depth, MAX_DEPTH), 1);
}

static NOINLINE uint32_t add_stack(uint64_t hash, const uint32_t *numbers, size_t depth) {
  int saved_errno = errno;
  uint64_t number = STACK_UNKNOWN;
  table_lock();
  size_t end = stacks.count + HEADER_WORDS + depth;
  if (!table_find(&stacks.by_hash, hash, &number) && end <= UINT32_MAX &&
      os_grow_array(&stacks.words, &stacks.capacity, end, sizeof *stacks.words)) {
    number = stacks.words[stacks.count] = (uint32_t)stacks.count;
    struct stack *stack = (struct stack *)&stacks.words[number + 1];
    stack->depth = (uint32_t)depth;
    memcpy(stack->frames, numbers, depth * sizeof *numbers);
    stacks.count = end;
    table_add(&stacks.by_hash, hash, number);
  }
  table_unlock();
  errno = saved_errno;
  return (uint32_t)number;
}

static ALWAYS_INLINE uint32_t number_stack(uint64_t hash, const uint32_t *numbers, size_t depth) {
  uint64_t number;
  hash = __builtin_bswap64(hash) | (uint64_t)1 << 63; /* the top bits are the best mixed */
  return likely(table_find(&stacks.by_hash, hash, &number)) ? (uint32_t)number
                                                            : add_stack(hash, numbers, depth);
}

struct slow_walk {
  uintptr_t first; /* the frames inside this one are ours */
  uint32_t *numbers;
  size_t depth;
  uint64_t hash;
};

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame, void *context) {
  struct slow_walk *walk = context;
  int interrupted = 0;
  uintptr_t pc = _Unwind_GetIPInfo(frame, &interrupted);
  if (!pc) return _URC_END_OF_STACK;
  if (!walk->depth && pc != walk->first) return _URC_NO_REASON;
  uint32_t number = walk->numbers[walk->depth++] = frames_find(pc + (interrupted != 0)).number;
  walk->hash = routes_mix(walk->hash, number);
  return walk->depth < stacks.depth ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static NOINLINE uint32_t record_slowly(uintptr_t pc) {
  uint32_t numbers[stacks.depth];
  struct slow_walk walk = {pc, numbers, 0, HASH_SEED};
  _Unwind_Backtrace(take_frame, &walk);
  return number_stack(walk.hash, numbers, walk.depth);
}

/* A step depends on a return address, and perhaps on a frame pointer. */
static size_t route_stride(void) {
  return route_bytes(2 * (size_t)stacks.depth);
}

/* With a `route`, also records the words that the result depends on. */
static ALWAYS_INLINE uint32_t walk(const uintptr_t *base, struct route *route) {
  struct os_frame registers = os_frame_of_record(base);
  const size_t limit = stacks.depth;
  const uintptr_t *fp_source = base;
  uint32_t numbers[limit];
  uint64_t hash = HASH_SEED;
  size_t depth = 0;
  bool fits = true;
  for (;;) {
    struct frame frame = frames_find(registers.pc);
    numbers[depth++] = frame.number;
    hash = routes_mix(hash, frame.number);
    if (depth == limit) break;
    if (unlikely(frame.rule.kind != OS_FRAME_FROM_SP)) {
      if (frame.rule.kind == OS_FRAME_COMPLEX) return record_slowly(os_frame_of_record(base).pc);
      if (frame.rule.kind == OS_FRAME_FROM_FP && route) fits &= route_add(route, base, fp_source);
    }
    if (!os_frame_step(&registers, frame.rule)) break;
    const uintptr_t *top = (const uintptr_t *)registers.sp;
    fp_source = frame.rule.saved_fp ? top - frame.rule.saved_fp : fp_source;
    if (route) fits &= route_add(route, base, top - 1);
  }
  uint32_t number = number_stack(hash, numbers, depth);
  if (route && fits && number != STACK_UNKNOWN) {
    route->result = number;
    route->base = base;
  }
  return number;
}

static NOINLINE uint32_t walk_without_routes(const uintptr_t *base) {
  if (++this_thread.plain_walks == PLAIN_WALKS && !this_thread.routes) {
    this_thread.routes = thread_allocate(ROUTES_COUNT * route_stride(), true);
  }
  return walk(base, NULL);
}

static NOINLINE __attribute__((nonnull)) uint32_t walk_new_route(const uintptr_t *base,
                                                                 struct route *route) {
  if (++this_thread.misses == MOST_MISSES) this_thread.plain_walks = this_thread.misses = 0;
  return walk(base, route);
}

uint32_t stacks_record(const uintptr_t *frame_record) {
  char *routes = this_thread.routes;
  if (unlikely(!routes || this_thread.plain_walks < PLAIN_WALKS))
    return walk_without_routes(frame_record);
  uint64_t salt = __atomic_load_n(&stacks.salt, __ATOMIC_RELAXED);
  uint64_t key = routes_mix((uintptr_t)frame_record + salt, os_frame_of_record(frame_record).pc);
  struct route *route;
  if (unlikely(!routes_find(routes, route_stride(), key, frame_record, &route))) {
    return walk_new_route(frame_record, route);
  }
  this_thread.misses = 0;
  return route->result;
}

void stacks_forget_routes(void) {
  __atomic_add_fetch(&stacks.salt, 0x9E3779B97F4A7C15, __ATOMIC_RELAXED);
}

void stacks_disown(void) {
  stacks.by_hash = (struct table){0};
  stacks.first_own = stacks.count;
  stacks_forget_routes();
}

bool stacks_any_own(void) {
  return stacks.count > stacks.first_own;
}

void stacks_visit_memory(void (*visit)(uintptr_t start, uintptr_t end)) {
  visit((uintptr_t)stacks.words, (uintptr_t)stacks.words + stacks.count * sizeof *stacks.words);
}

struct stack *stacks_get(uint32_t number) {
  static struct stack unknown;
  if (!number || number + (size_t)HEADER_WORDS > stacks.count || stacks.words[number] != number) {
    return &unknown;
  }
  return (struct stack *)&stacks.words[number + 1];
}

bool stacks_is_programs(uint32_t number) {
  const struct stack *stack = stacks_get(number);
  if (!stack->depth || stack->frames[0] >= frames.count) return stacks.first_own == 1;
  uint32_t module = frames.list[stack->frames[0]].module;
  return number >= stacks.first_own && !(module && module == frames.loader_module);
}
