/* A random graph in the collected heap, and its shadow: the same graph as plain numbers, in memory
 * that the collector does not scan. Any difference between the two aborts the program. */
#ifndef HEAPKIT_EXTENSIONS_GC_TESTS_GRAPHS_GRAPH_H
#define HEAPKIT_EXTENSIONS_GC_TESTS_GRAPHS_GRAPH_H

#include "extensions/gc/tests/graphs/object.h"

enum { GRAPH_ROOTS = 512 };

/* What a thread brings to a graph. One thread at a time may use a graph. */
struct mutator {
  uint64_t seed;
  int pipe[2];
};

struct graph_totals {
  long objects;
  long watched;     /* objects with a weak link, and perhaps a finalizer */
  long unreclaimed; /* watched objects that are unreachable, and not yet reclaimed */
};

/* `roots` is GRAPH_ROOTS zeroed edges in memory that the collector scans. */
struct graph *graph_new(struct edge *roots);

/* Makes one random change. */
void graph_mutate(struct graph *graph, struct mutator *mutator);

/* Checks every reachable object against the shadow. */
struct graph_totals graph_audit(struct graph *graph);

void graph_drop_all(struct graph *graph);

#endif
