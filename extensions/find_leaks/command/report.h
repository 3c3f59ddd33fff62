/* Sorts lost blocks into leaks: blocks that one stack allocated and that were lost in one way. */
#ifndef HEAPKIT_FIND_LEAKS_REPORT_H
#define HEAPKIT_FIND_LEAKS_REPORT_H

#include <stdio.h>

#include "extensions/find_leaks/command/lost.h"
#include "part1_c/heap_graph/cycles.h"

enum leak_kind {
  LEAK_DIRECT,         /* nothing points to the block */
  LEAK_CYCLE,          /* it is on a cycle, which nothing else points to */
  LEAK_INDIRECT,       /* only lost blocks point to it */
  LEAK_INDIRECT_CYCLE, /* it is on a cycle, which other lost blocks point to */
  LEAK_KINDS,
};

struct amount {
  size_t bytes, blocks;
};

struct leak {
  size_t number; /* from 1, largest first */
  enum leak_kind kind;
  struct amount amount;
  struct amount held; /* lost indirectly through it; each such block counts for one holder */
  const struct lost_stack *stack;
  bool recursive; /* also stands for stacks that differ only in their recursion */
};

struct report {
  const char *unchecked; /* why the program cannot be called clean, or NULL */
  size_t unchecked_children;
  int program_status;
  struct amount leaked, suppressed, reachable, by_kind[LEAK_KINDS];
  size_t cycle_count;

  struct leak **leaks;
  size_t leak_count;

  struct lost lost;
  struct heap_groups groups;
  struct leak **leak_of; /* by block; NULL if it is suppressed */
};

/* Fills in the leaks and their totals from `lost`. */
void report_sort_leaks(struct report *report);

/* Such as "lost directly". */
const char *report_kind_text(enum leak_kind kind);

void report_print(const struct report *report, FILE *out);

/* A text_writer, whose subject is a report. */
bool report_write_json(const void *report, FILE *out);

/* DOT, or NULL for lack of memory. */
char *report_draw(const struct report *report);

#endif
