/* Allocation patterns. Each writes to its blocks and reads them back, as a program would, and
 * returns a checksum that is the same under every allocator. */
#ifndef HEAPKIT_MALLOC_BENCHMARK_PATTERNS_H
#define HEAPKIT_MALLOC_BENCHMARK_PATTERNS_H

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "tools/stopwatch.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

struct pattern {
  const char *name;
  const char *description;
  uint64_t (*run)(size_t scale);
};

/* Both end with an empty entry. */
extern const struct pattern one_thread_patterns[], threaded_patterns[];

static inline void *checked(void *block) {
  if (!block) errx(1, "out of memory");
  return block;
}

/* A block that holds its size in its first word, and has had its last byte written. */
static inline size_t *new_block(size_t size) {
  size_t *block = (size_t *)checked(malloc(size));
  ((char *)block)[size - 1] = 1;
  *block = size;
  keep_alive(block);
  return block;
}

static inline size_t drop_block(size_t *block) {
  size_t size = block ? *block : 0;
  free(block);
  return size;
}

static inline size_t size_between(uint64_t *seed, uint32_t least, uint32_t most) {
  return least + random_below(seed, most - least + 1);
}

/* As many sizes in each doubling as in the next, from 2^`least` to 2^`most`. */
static inline size_t size_of_any_order(uint64_t *seed, uint32_t least, uint32_t most) {
  uint32_t base = 1u << (least + random_below(seed, most - least));
  return base + random_below(seed, base);
}

static inline size_t **new_slots(size_t count) {
  return (size_t **)checked(calloc(count, sizeof(size_t *)));
}

static inline uint64_t drop_slots(size_t **slots, size_t count) {
  uint64_t sum = 0;
  for (size_t i = 0; i < count; i++) sum += drop_block(slots[i]);
  free(slots);
  return sum;
}

/* Replaces the blocks in random slots by new ones of 8 to `most` bytes. */
static inline uint64_t churn(size_t **slots, uint32_t count, uint32_t most, size_t steps,
                             uint64_t seed) {
  uint64_t sum = 0;
  while (steps--) {
    size_t **slot = &slots[random_below(&seed, count)];
    sum += drop_block(*slot);
    *slot = new_block(size_between(&seed, 8, most));
  }
  return sum;
}

static inline uint64_t churn_alone(uint32_t count, uint32_t most, size_t steps, uint64_t seed) {
  size_t **slots = new_slots(count);
  uint64_t sum = churn(slots, count, most, steps, seed);
  return sum + drop_slots(slots, count);
}

#endif
