/* One mix of allocations, for the profiler to watch under each allocator.
 * Usage: workload ALLOCATOR SECONDS */
#include <err.h>
#include <gc.h>
#include <my_malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/stopwatch.h"

enum { RECORDS = 50000, LIST_CELLS = 100, REPLACEMENTS = 10 };

struct allocator {
  const char *name;
  void *(*allocate)(size_t size);
  void (*release)(void *block); /* NULL if a collector does it */
};

struct cell {
  struct cell *next;
  long value;
};

static void *records[RECORDS];
static uint64_t random_state = 1;

/* A list that dies young, as most objects do. */
__attribute__((noinline)) static void short_list(const struct allocator *allocator) {
  struct cell *list = NULL;
  for (int i = 0; i < LIST_CELLS; i++) {
    struct cell *cell = allocator->allocate(sizeof *cell);
    if (cell == NULL) errx(EXIT_FAILURE, "out of memory");
    *cell = (struct cell){list, i};
    list = cell;
  }
  while (list != NULL && allocator->release != NULL) {
    struct cell *next = list->next;
    allocator->release(list);
    list = next;
  }
}

/* Long-lived records of 16 to 527 bytes, replaced at random, which scatters the free space. */
__attribute__((noinline)) static void replace_records(const struct allocator *allocator) {
  for (int i = 0; i < REPLACEMENTS; i++) {
    void **record = &records[random_below(&random_state, RECORDS)];
    if (allocator->release != NULL) allocator->release(*record);
    *record = allocator->allocate(16 + random_below(&random_state, 512));
    if (*record == NULL) errx(EXIT_FAILURE, "out of memory");
    *(long *)*record = i;
  }
}

int main(int argc, char **argv) {
  /* The program is linked with Heapkit's malloc, ahead of the C library's. */
  static const struct allocator allocators[] = {
      {"malloc", malloc, free},
      {"gc", GC_malloc, NULL},
      {"first_fit", ff_malloc, ff_free},
      {"best_fit", bf_malloc, bf_free},
  };
  if (argc != 3) errx(EXIT_FAILURE, "usage: workload ALLOCATOR SECONDS");
  const struct allocator *allocator = NULL;
  for (size_t i = 0; i < sizeof allocators / sizeof *allocators; i++) {
    if (strcmp(argv[1], allocators[i].name) == 0) allocator = &allocators[i];
  }
  if (allocator == NULL) errx(EXIT_FAILURE, "no allocator is called %s", argv[1]);

  double start = stopwatch_seconds(), seconds = strtod(argv[2], NULL), blocks = 0;
  do {
    for (int round = 0; round < 1000; round++) {
      short_list(allocator);
      replace_records(allocator);
      blocks += LIST_CELLS + REPLACEMENTS;
    }
  } while (stopwatch_seconds() - start < seconds);
  keep_alive((void *)records);
  printf("%.1f\n", (stopwatch_seconds() - start) / blocks * 1e9);
}
