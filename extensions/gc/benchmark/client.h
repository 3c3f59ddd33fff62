/* What the benchmark's programs share. Each is an ordinary client of gc.h: it does a fixed amount
 * of work and returns a checksum, which must not depend on the collector. */
#ifndef HEAPKIT_EXTENSIONS_GC_BENCHMARK_CLIENT_H
#define HEAPKIT_EXTENSIONS_GC_BENCHMARK_CLIENT_H

#define GC_THREADS 1
#include <gc.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "tools/stopwatch.h"

struct program {
  const char *name;
  uint64_t (*run)(long steps);
  long steps; /* at scale 1 */
};

/* Defines a program. The linker gathers the section into the table that client.c searches. */
#define PROGRAM(name, function, steps)                                                \
  static const struct program function##_entry = {name, function, steps};             \
  __attribute__((used, retain,                                                        \
                 section("programs"))) static const struct program *function##_link = \
      &function##_entry

/* Leaves the pauses so far out of the report, for a program that measures a steady state. */
void pauses_forget(void);

static inline uint64_t checksum_add(uint64_t sum, uint64_t value) {
  return (sum ^ value) * 1099511628211u + 1;
}

#endif
