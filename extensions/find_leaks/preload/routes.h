/* A thread's cache of the stacks that it has lately walked.
 *
 * A walk is slow because each step needs the one before it. A route lists the words of the stack
 * that a walk depended on. If they all hold the same values again, so does its result; and those
 * comparisons do not wait for each other.
 *
 * A route is found by the caller's address and stack pointer. Where it differs from the stack, the
 * word that is there instead leads to the next route to try. */
#ifndef HEAPKIT_FIND_LEAKS_ROUTES_H
#define HEAPKIT_FIND_LEAKS_ROUTES_H

#include "part1_c/core/os.h"

enum { ROUTES_SHIFT = 10, ROUTES_COUNT = 1 << ROUTES_SHIFT, ROUTES_TRIES = 6 };

struct route {
  uint64_t key;
  const uintptr_t *base; /* NULL while the route is not valid */
  uint32_t result, count;
  uint64_t checks[]; /* a word's value, then 16 bits for its distance from `base` */
};

static ALWAYS_INLINE uint64_t routes_mix(uint64_t key, uint64_t word) {
  return ((key << 27 | key >> 37) ^ word) * 0x9E3779B97F4A7C15;
}

static inline size_t route_bytes(size_t most_checks) {
  return sizeof(struct route) + most_checks * sizeof(uint64_t);
}

/* `routes` is ROUTES_COUNT routes of `stride` bytes, zero at first. Returns true with the route
 * that holds, or false with an emptied one to record a walk in.
 *
 * Words are compared in the walk's order, so each is read only if a walk would read it too. */
static ALWAYS_INLINE bool routes_find(char *routes, size_t stride, uint64_t key,
                                      const uintptr_t *base, struct route **found) {
  for (int tries = ROUTES_TRIES;;) {
    struct route *route = *found = (struct route *)(routes + (key >> (64 - ROUTES_SHIFT)) * stride);
    if (unlikely(route->key != key || route->base != base || !tries--)) {
      *route = (struct route){.key = key};
      return false;
    }
    const uint64_t *check = route->checks, *end = check + route->count;
    while (check != end && load_word(base + (uint16_t)*check) == *check >> 16) check++;
    if (likely(check == end)) return true;
    key = routes_mix(key + (uint16_t)*check, load_word(base + (uint16_t)*check));
  }
}

/* False if the word does not fit in a check, and the route must stay invalid. */
static ALWAYS_INLINE bool route_add(struct route *route, const uintptr_t *base,
                                    const uintptr_t *word) {
  uintptr_t distance = (uintptr_t)(word - base), value = load_word(word);
  route->checks[route->count++] = value << 16 | (uint16_t)distance;
  return !(distance >> 16 | value >> 48);
}

#endif
