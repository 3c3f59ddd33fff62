/* Tarjan's algorithm, with the call stack held in an array. */
#define _GNU_SOURCE 1
#include "part1_c/heap_graph/cycles.h"

#include "part1_c/core/os.h"

#define NO_GROUP UINT32_MAX

/* A node on the path of the depth-first search. */
struct frame {
  size_t next_edge;
  uint32_t node;
  uint32_t earliest; /* the lowest arrival that it leads to, among nodes still without a group */
};

struct search {
  const struct heap_graph *graph;
  struct heap_groups *groups;
  struct frame *path;
  uint32_t *arrival; /* by node: its place in the order of visits, from 1; 0 before its visit */
  uint32_t *waiting; /* visited nodes that have no group yet, in order of arrival */
  uint32_t depth, arrivals, waiting_count;
};

static void enter(struct search *search, uint32_t node) {
  search->arrival[node] = ++search->arrivals;
  search->groups->group_of[node] = NO_GROUP;
  search->waiting[search->waiting_count++] = node;
  search->path[search->depth++] =
      (struct frame){search->graph->first_edge[node], node, search->arrivals};
}

static bool refers_to_itself(const struct heap_graph *graph, uint32_t node) {
  for (size_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++) {
    if (graph->targets[edge] == node) return true;
  }
  return false;
}

/* `head` leads to nothing earlier, so it forms a group with all that have waited since it came. */
static void close_group(struct search *search, uint32_t head) {
  struct heap_groups *groups = search->groups;
  uint32_t group = groups->count++, start = groups->first_member[group], end = start, node;
  do {
    node = search->waiting[--search->waiting_count];
    groups->group_of[node] = group;
    groups->members[end++] = node;
  } while (node != head);
  groups->first_member[group + 1] = end;
  groups->is_cycle[group] = end - start > 1 || refers_to_itself(search->graph, head);
}

static void leads_to(struct frame *frame, uint32_t arrival) {
  if (arrival < frame->earliest) frame->earliest = arrival;
}

static void search_from(struct search *search, uint32_t start) {
  const struct heap_graph *graph = search->graph;
  enter(search, start);
  while (search->depth) {
    struct frame *frame = &search->path[search->depth - 1];
    if (frame->next_edge < graph->first_edge[frame->node + 1]) {
      uint32_t target = graph->targets[frame->next_edge++];
      if (!search->arrival[target]) {
        enter(search, target);
      } else if (search->groups->group_of[target] == NO_GROUP) {
        leads_to(frame, search->arrival[target]);
      }
      continue;
    }
    search->depth--;
    if (frame->earliest == search->arrival[frame->node]) {
      close_group(search, frame->node);
    } else {
      leads_to(frame - 1, frame->earliest);
    }
  }
}

bool heap_groups_find(const struct heap_graph *graph, struct heap_groups *groups) {
  size_t slots = (size_t)graph->node_count + 1;
  size_t result_bytes = slots * (3 * sizeof(uint32_t) + sizeof(bool));
  size_t scratch_bytes = slots * (sizeof(struct frame) + 2 * sizeof(uint32_t));
  *groups = (struct heap_groups){0};
  uint32_t *result = os_map(result_bytes);
  struct frame *scratch = result ? os_map(scratch_bytes) : NULL;
  if (!scratch) {
    os_unmap(result, result_bytes);
    return false;
  }
  *groups = (struct heap_groups){.group_of = result,
                                 .first_member = result + slots,
                                 .members = result + 2 * slots,
                                 .is_cycle = (bool *)(result + 3 * slots),
                                 .mapped_bytes = result_bytes};
  struct search search = {.graph = graph, .groups = groups, .path = scratch};
  search.arrival = (uint32_t *)(scratch + slots);
  search.waiting = search.arrival + slots;
  for (uint32_t node = 0; node < graph->node_count; node++) {
    if (!search.arrival[node]) search_from(&search, node);
  }
  os_unmap(scratch, scratch_bytes);
  return true;
}

void heap_groups_destroy(struct heap_groups *groups) {
  os_unmap(groups->group_of, groups->mapped_bytes);
  *groups = (struct heap_groups){0};
}

bool heap_groups_check(const struct heap_graph *graph, const struct heap_groups *groups) {
  for (uint32_t group = 0; group < groups->count; group++) {
    bool has_inner_edge = false;
    for (uint32_t i = groups->first_member[group]; i < groups->first_member[group + 1]; i++) {
      uint32_t node = groups->members[i];
      if (groups->group_of[node] != group) return false;
      for (size_t edge = graph->first_edge[node]; edge < graph->first_edge[node + 1]; edge++) {
        uint32_t target_group = groups->group_of[graph->targets[edge]];
        if (target_group > group) return false;
        has_inner_edge |= target_group == group;
      }
    }
    if (has_inner_edge != groups->is_cycle[group]) return false;
  }
  return groups->first_member[groups->count] == graph->node_count;
}
