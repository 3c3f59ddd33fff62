/* Finds the cycles of a heap, in linear time and without recursion. Its memory comes from the
 * kernel, about 30 bytes a node, so it may run inside an allocator. */
#ifndef HEAPKIT_HEAP_GRAPH_CYCLES_H
#define HEAPKIT_HEAP_GRAPH_CYCLES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Node n refers to targets[first_edge[n]] up to, but not including, targets[first_edge[n + 1]].
 * An edge may be repeated, and may lead back to its own node. */
struct heap_graph {
  uint32_t node_count;      /* below UINT32_MAX */
  const size_t *first_edge; /* node_count + 1 entries */
  const uint32_t *targets;
};

/* A group is a largest set of nodes that all lead to each other (a strongly connected component).
 * Every node is in exactly one. An edge never leads to a group with a higher number, so a walk from
 * the last group to the first meets each group after all that refer to it.
 *
 * Group g is members[first_member[g]] up to, but not including, members[first_member[g + 1]]. */
struct heap_groups {
  uint32_t count;
  uint32_t *group_of; /* by node */
  uint32_t *first_member;
  uint32_t *members;
  bool *is_cycle; /* by group: it has several nodes, or one that refers to itself */
  size_t mapped_bytes;
};

/* False for lack of memory, and then there is nothing to destroy. */
bool heap_groups_find(const struct heap_graph *graph, struct heap_groups *groups);

/* Also accepts an all-zero struct. */
void heap_groups_destroy(struct heap_groups *groups);

/* Whether the arrays agree with each other, and the order of the groups with the edges. */
bool heap_groups_check(const struct heap_graph *graph, const struct heap_groups *groups);

#ifdef __cplusplus
}
#endif

#endif
