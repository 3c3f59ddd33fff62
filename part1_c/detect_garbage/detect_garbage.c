/* The simulated heap, and its mark and sweep. */
#define _GNU_SOURCE 1
#include "part1_c/detect_garbage/detect_garbage.h"

#include "part1_c/core/mark.h"
#include "part1_c/detect_garbage/simulator.h"

ProgramState *createProgramState(void) {
  return calloc(1, sizeof(ProgramState));
}

static void free_chunk(HeapChunk *chunk) {
  free(chunk->references);
  free(chunk->reference_index);
  free(chunk);
}

void destroyProgramState(ProgramState *state) {
  if (!state) return;
  for (int i = 0; i < state->num_heap_chunks; i++) free_chunk(state->heap[i]);
  for (int i = 0; i < state->num_vars_on_stack; i++) free(state->stack[i].name);
  free(state->heap);
  free(state->stack);
  free(state->name_index);
  free(state);
}

HeapChunk *HeapMalloc(ProgramState *state) {
  if (state->num_allocations == INT_MAX ||
      !make_room(&state->heap, &state->heap_capacity, state->num_heap_chunks,
                 sizeof *state->heap)) {
    errno = ENOMEM;
    return NULL;
  }
  HeapChunk *chunk = malloc(sizeof *chunk);
  if (!chunk) return NULL;
  *chunk = (HeapChunk){
      .number = state->num_allocations++, .slot = state->num_heap_chunks++, .state = state};
  state->heap[chunk->slot] = chunk;
  return chunk;
}

static int compare_with_chunk(const void *number, const void *slot) {
  int wanted = *(const int *)number, found = (*(HeapChunk *const *)slot)->number;
  return (wanted > found) - (wanted < found);
}

HeapChunk *findChunk(const ProgramState *state, int number) {
  if (!state->num_heap_chunks) return NULL;
  HeapChunk **slot = bsearch(&number, state->heap, (size_t)state->num_heap_chunks,
                             sizeof *state->heap, compare_with_chunk);
  return slot ? *slot : NULL;
}

void clearMarks(ProgramState *state) {
  for (int i = 0; i < state->num_heap_chunks; i++) state->heap[i]->marked = 0;
}

/* The tracer's hook. Every word that it meets here is a HeapChunk pointer or NULL. */
static bool mark_chunk(void *marked_count, uintptr_t word, struct mark_range *children) {
  HeapChunk *chunk = (HeapChunk *)word;
  if (!chunk || chunk->marked) return false;
  chunk->marked = 1;
  chunk->mark_order = (*(int *)marked_count)++;
  if (!chunk->num_references) return false;
  children->start = (const char *)chunk->references;
  children->end = (const char *)(chunk->references + chunk->num_references);
  return true;
}

bool markReachable(ProgramState *state) {
  struct mark_stack pending = {0};
  int marked_count = 0;
  clearMarks(state);
  for (int i = 0; i < state->num_vars_on_stack && !pending.overflowed; i++) {
    HeapChunk **root = &state->stack[i].reference;
    mark_push(&pending, root, root + 1);
    mark_drain(&pending, MARK_ALIGNED, mark_chunk, &marked_count);
  }
  bool complete = !pending.overflowed;
  mark_stack_destroy(&pending);
  return complete;
}

/* Under reference counting a leaked chunk would stay, and hold its targets for ever. They must
 * remember that, for the day when they become garbage themselves. */
static void record_holds_of_leaks(ProgramState *state) {
  for (int i = 0; i < state->num_heap_chunks; i++) {
    const HeapChunk *chunk = state->heap[i];
    for (int j = 0; chunk->leaked && j < chunk->num_references; j++) {
      if (chunk->references[j]) chunk->references[j]->held_by_swept_leak = true;
    }
  }
}

static void sweep(ProgramState *state) {
  int kept = 0;
  for (int i = 0; i < state->num_heap_chunks; i++) {
    HeapChunk *chunk = state->heap[i];
    if (chunk->marked) {
      chunk->slot = kept;
      state->heap[kept++] = chunk;
    } else {
      free_chunk(chunk);
    }
  }
  state->num_heap_chunks = kept;
}

Findings *collectGarbage(ProgramState *state) {
  Findings *findings = findGarbage(state);
  if (!findings) return NULL;
  record_holds_of_leaks(state);
  sweep(state);
  return findings;
}

void MarkAndSweep(ProgramState *state) {
  Findings *findings = collectGarbage(state);
  if (!findings) fail_in("MarkAndSweep", "out of memory");
  printChunks(findings, stdout);
  destroyFindings(findings);
}

static bool null_or_in_heap(const ProgramState *state, const HeapChunk *chunk) {
  return !chunk || (chunk->slot < state->num_heap_chunks && state->heap[chunk->slot] == chunk);
}

bool checkProgramState(const ProgramState *state) {
  for (int i = 0; i < state->num_vars_on_stack; i++) {
    const Var *variable = &state->stack[i];
    if (findVariable(state, variable->name) != variable) return false;
    if (!null_or_in_heap(state, variable->reference)) return false;
  }
  for (int i = 0; i < state->num_heap_chunks; i++) {
    const HeapChunk *chunk = state->heap[i];
    if (chunk->slot != i || findChunk(state, chunk->number) != chunk) return false;
    if (chunk->num_references > chunk->reference_capacity) return false;
    for (int j = 0; j < chunk->num_references; j++) {
      if (!null_or_in_heap(state, chunk->references[j])) return false;
    }
  }
  return true;
}
