/* Mark and sweep over a simulated stack and heap.
 *
 * Read any field. Assign to a Var's `reference` or to an entry of `references` if you like, and
 * leave the rest to these functions. One thread uses a state at a time.
 *
 * A function that returns a pointer or a bool reports lack of memory with NULL or false, and the
 * state stays usable. updateStack, addReference and MarkAndSweep cannot report, so they print the
 * cause and exit; each has a twin that does not. */
#ifndef HEAPKIT_DETECT_GARBAGE_H
#define HEAPKIT_DETECT_GARBAGE_H

#include <stdbool.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct HeapChunk {
  int num_references;
  int marked;
  struct HeapChunk **references;

  int number;     /* from 0 in order of allocation; a sweep does not change it */
  int slot;       /* its place in the state's `heap` */
  int mark_order; /* if marked: how many chunks the last marking reached before it */

  /* Set by findGarbage. */
  int cycle;   /* the unreachable cycle that it lies on, from 1; or 0 */
  bool leaked; /* garbage that reference counting would never free */

  /* Private. */
  bool held_by_swept_leak;
  int reference_capacity;
  struct ReferenceIndex *reference_index;
  struct ProgramState *state;
} HeapChunk;

typedef struct {
  char *name;
  HeapChunk *reference; /* NULL: not a pointer */
} Var;

typedef struct ProgramState {
  Var *stack;
  int num_vars_on_stack;
  HeapChunk **heap; /* in order of allocation */
  int num_heap_chunks;

  int num_allocations; /* the number that the next chunk gets */

  /* Private. */
  int stack_capacity, heap_capacity;
  struct NameBucket *name_index;
} ProgramState;

/* Building a heap. A chunk belongs to the state that made it, and is invalid once swept. */

ProgramState *createProgramState(void);
void destroyProgramState(ProgramState *state);

/* A new chunk, recorded in state->heap. Nothing refers to it yet. */
HeapChunk *HeapMalloc(ProgramState *state);

/* Updates the variable, or appends it with a copy of `name`. `chunk` may be NULL. The twin sets
 * errno to ENOMEM, or to EINVAL for a NULL name or another state's chunk. */
void updateStack(ProgramState *state, const char *name, HeapChunk *chunk);
bool tryUpdateStack(ProgramState *state, const char *name, HeapChunk *chunk);

/* Appends a reference, even if there is one already. `target` may be NULL. The twin sets errno to
 * ENOMEM, or to EINVAL for a NULL source or chunks of two states. */
void addReference(HeapChunk *source, HeapChunk *target);
bool tryAddReference(HeapChunk *source, HeapChunk *target);

/* Removes one reference to `target`; the last reference takes its place. False if there is none. */
bool removeReference(HeapChunk *source, const HeapChunk *target);

/* NULL if there is none. The Var may move in the next updateStack. */
Var *findVariable(const ProgramState *state, const char *name);

/* NULL if it was swept, or never allocated. */
HeapChunk *findChunk(const ProgramState *state, int number);

/* Whether the arrays, numbers and references agree with each other. */
bool checkProgramState(const ProgramState *state);

/* Collecting. */

typedef struct {
  int count;
  int *numbers; /* ascending */
} ChunkList;

typedef struct {
  ChunkList reachable, garbage;
  /* The garbage, split by its fate in a program that has only ever counted references. */
  ChunkList counting_frees, counting_leaks;
  /* The unreachable cycles, by lowest chunk. Cycles that share a chunk count as one. */
  int num_cycles;
  ChunkList *cycles;
} Findings;

/* Clears the marks, marks from the stack, prints each chunk as reachable or garbage, and frees the
 * garbage. The survivors stay marked. */
void MarkAndSweep(ProgramState *state);

/* MarkAndSweep's twin, which prints nothing. On failure it frees nothing. */
Findings *collectGarbage(ProgramState *state);

/* Marks, and says what a collection would find, but frees nothing. */
Findings *findGarbage(ProgramState *state);

void destroyFindings(Findings *findings);

void clearMarks(ProgramState *state);

/* Clears the marks, then marks all that the stack leads to. */
bool markReachable(ProgramState *state);

/* The lines that MarkAndSweep prints. */
void printChunks(const Findings *findings, FILE *out);

/* What reference counting would have freed and leaked, and each unreachable cycle. */
void printSummary(const Findings *findings, FILE *out);

/* Drawing, as Graphviz's DOT. `title` and `highlighted` may be NULL. */

/* Runs findGarbage, and shows live chunks, garbage and cycles. */
char *garbageToDot(ProgramState *state, const char *title);
bool printGarbageDot(ProgramState *state, const char *title, FILE *out);

/* Shows the marks as they stand, and calls nothing garbage. */
char *stateToDot(const ProgramState *state, const char *title, const HeapChunk *highlighted);

void destroyDot(char *dot);

/* DOT can be had for any heap, but Graphviz should get only one that fits. */
bool fitsInDrawing(const ProgramState *state);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
