/* What marking means: which chunks are garbage, which of those lie on cycles, and what reference
 * counting would have made of them. */
#define _GNU_SOURCE 1
#include "part1_c/detect_garbage/simulator.h"
#include "part1_c/heap_graph/cycles.h"

static bool is_garbage(const HeapChunk *chunk) {
  return chunk && !chunk->marked;
}

/* Groups the heap's slots by the references that lead from garbage to garbage. */
static bool group_garbage(const ProgramState *state, struct heap_groups *groups) {
  size_t chunk_count = (size_t)state->num_heap_chunks, most_edges = 0, edges = 0;
  for (size_t i = 0; i < chunk_count; i++) {
    if (is_garbage(state->heap[i])) most_edges += (size_t)state->heap[i]->num_references;
  }
  size_t *first_edge = malloc((chunk_count + 1) * sizeof(size_t) + most_edges * sizeof(uint32_t));
  if (!first_edge) return false;
  uint32_t *targets = (uint32_t *)(first_edge + chunk_count + 1);
  first_edge[0] = 0;
  for (size_t i = 0; i < chunk_count; i++) {
    const HeapChunk *chunk = state->heap[i];
    for (int j = 0; is_garbage(chunk) && j < chunk->num_references; j++) {
      if (is_garbage(chunk->references[j])) targets[edges++] = (uint32_t)chunk->references[j]->slot;
    }
    first_edge[i + 1] = edges;
  }
  bool found =
      heap_groups_find(&(struct heap_graph){(uint32_t)chunk_count, first_edge, targets}, groups);
  free(first_edge);
  return found;
}

/* A count never falls to 0 on a cycle, nor in anything that a leaked chunk refers to. Walking the
 * members backwards meets each chunk after all that can pass a leak on to it. */
static void find_leaks(ProgramState *state, const struct heap_groups *groups) {
  for (int i = 0; i < state->num_heap_chunks; i++) {
    HeapChunk *chunk = state->heap[i];
    chunk->cycle = 0;
    chunk->leaked =
        is_garbage(chunk) && (groups->is_cycle[groups->group_of[i]] || chunk->held_by_swept_leak);
  }
  for (int i = state->num_heap_chunks; i-- > 0;) {
    const HeapChunk *chunk = state->heap[groups->members[i]];
    for (int j = 0; chunk->leaked && j < chunk->num_references; j++) {
      if (is_garbage(chunk->references[j])) chunk->references[j]->leaked = true;
    }
  }
}

/* Numbers the cycles in order of their lowest chunk, and returns how many there are. */
static int number_cycles(ProgramState *state, const struct heap_groups *groups) {
  int cycles = 0;
  for (int i = 0; i < state->num_heap_chunks; i++) {
    uint32_t group = groups->group_of[i];
    if (!groups->is_cycle[group] || state->heap[i]->cycle) continue;
    cycles++;
    for (uint32_t m = groups->first_member[group]; m < groups->first_member[group + 1]; m++) {
      state->heap[groups->members[m]]->cycle = cycles;
    }
  }
  return cycles;
}

/* While a list has no array, this only counts. */
static void enlist(ChunkList *list, const HeapChunk *chunk) {
  if (list->numbers) list->numbers[list->count] = chunk->number;
  list->count++;
}

static void enlist_chunks(const ProgramState *state, Findings *findings) {
  for (int i = 0; i < state->num_heap_chunks; i++) {
    const HeapChunk *chunk = state->heap[i];
    enlist(chunk->marked ? &findings->reachable : &findings->garbage, chunk);
    if (chunk->marked) continue;
    enlist(chunk->leaked ? &findings->counting_leaks : &findings->counting_frees, chunk);
    if (chunk->cycle) enlist(&findings->cycles[chunk->cycle - 1], chunk);
  }
}

/* Gives a counted list its share of `space`, and returns the rest. */
static int *place_list(ChunkList *list, int *space) {
  int *rest = space + list->count;
  *list = (ChunkList){0, space};
  return rest;
}

/* The findings are one block: the struct, the cycles, then every list's numbers. */
static Findings *list_findings(const ProgramState *state, int num_cycles) {
  size_t most_numbers = 3 * (size_t)state->num_heap_chunks; /* garbage, its fate, its cycle */
  Findings *findings = calloc(
      1, sizeof(Findings) + (size_t)num_cycles * sizeof(ChunkList) + most_numbers * sizeof(int));
  if (!findings) return NULL;
  findings->num_cycles = num_cycles;
  findings->cycles = (ChunkList *)(findings + 1);
  enlist_chunks(state, findings);

  int *space = (int *)(findings->cycles + num_cycles);
  space = place_list(&findings->reachable, space);
  space = place_list(&findings->garbage, space);
  space = place_list(&findings->counting_frees, space);
  space = place_list(&findings->counting_leaks, space);
  for (int i = 0; i < num_cycles; i++) space = place_list(&findings->cycles[i], space);
  enlist_chunks(state, findings);
  return findings;
}

Findings *findGarbage(ProgramState *state) {
  struct heap_groups groups;
  if (!markReachable(state) || !group_garbage(state, &groups)) return NULL;
  find_leaks(state, &groups);
  int num_cycles = number_cycles(state, &groups);
  heap_groups_destroy(&groups);
  return list_findings(state, num_cycles);
}

void destroyFindings(Findings *findings) {
  free(findings);
}
