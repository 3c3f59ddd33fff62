/* The lost blocks of all checked processes, read from their findings into one graph. */
#ifndef HEAPKIT_FIND_LEAKS_LOST_H
#define HEAPKIT_FIND_LEAKS_LOST_H

#include "extensions/find_leaks/command/symbols.h"
#include "extensions/find_leaks/findings.h"

struct lost_stack {
  const uint32_t *recorded; /* as in findings.h */
  struct lost_process *process;
  bool in_child;
};

struct lost_block {
  uint64_t size;
  uint32_t stack;
};

/* All zero is empty. `first_edge` and `targets` are as in heap_graph/cycles.h. */
struct lost {
  struct lost_block *blocks;
  struct lost_stack *stacks;
  size_t *first_edge;
  uint32_t *targets;
  size_t block_count, stack_count, edge_count;
};

/* Adds the blocks of one findings file, and returns its header. */
struct findings_header lost_add(struct lost *lost, const char *path, bool in_child);

enum { MAX_PLACES = 4 * MAX_DEPTH };

/* Names a stack's frames, up to and including main. Returns their number. */
size_t lost_stack_places(const struct lost_stack *stack, const struct place *places[MAX_PLACES]);

#endif
