/* What every benchmark written in C needs: a clock, repeatable random numbers, and a way to keep
 * the compiler from deleting the work. */
#ifndef HEAPKIT_TOOLS_STOPWATCH_H
#define HEAPKIT_TOOLS_STOPWATCH_H

#include <stdint.h>
#include <time.h>

static inline double stopwatch_read(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double stopwatch_seconds(void) {
  return stopwatch_read(CLOCK_MONOTONIC);
}

/* The compiler must assume that the memory behind `pointer` is read and written here. */
static inline void keep_alive(const void *pointer) {
  __asm__ volatile("" : : "r"(pointer) : "memory");
}

/* The upper half of a linear congruential generator: far cheaper than the calls being timed. */
static inline uint32_t random_next(uint64_t *state) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(*state >> 32);
}

static inline uint32_t random_below(uint64_t *state, uint32_t limit) {
  return (uint32_t)((uint64_t)random_next(state) * limit >> 32);
}

#endif
