#define _GNU_SOURCE 1
#include "part1_c/detect_garbage/command/steps.h"

#include <unistd.h>

#include "part1_c/detect_garbage/command/fail.h"

static void add(struct steps *steps, char *dot) {
  require_memory(dot);
  if (steps->count == MAX_STEPS) {
    errx(EXIT_FAILURE,
         "this run is too large to draw step by step: it has more than %d steps. --draw shows "
         "only its end",
         MAX_STEPS);
  }
  steps->dots[steps->count++] = dot;
}

void steps_add_statement(struct steps *steps, const ProgramState *state, long line,
                         const struct statement *statement) {
  require_drawable(state);
  char *title;
  require_memory(asprintf(&title, "Line %ld:  %s %s %s", line, statement->left,
                          OPERATORS[statement->operation], statement->right) >= 0);
  add(steps, stateToDot(state, title, NULL));
  free(title);
}

/* Marks everything, then plays the marks back in the order in which the tracer set them. */
void steps_add_marking(struct steps *steps, ProgramState *state) {
  HeapChunk *in_order[HEAP_DRAWING_MAX_NODES + 1] = {NULL};
  require_drawable(state);
  require_memory(markReachable(state));
  for (int i = 0; i < state->num_heap_chunks; i++) {
    if (state->heap[i]->marked) in_order[state->heap[i]->mark_order] = state->heap[i];
  }
  clearMarks(state);
  for (HeapChunk **chunk = in_order; *chunk; chunk++) {
    char title[sizeof "Marking reaches chunk 2147483647"];
    snprintf(title, sizeof title, "Marking reaches chunk %d", (*chunk)->number);
    (*chunk)->marked = 1;
    add(steps, stateToDot(state, title, *chunk));
  }
  add(steps, garbageToDot(state, "After marking"));
}

void steps_add_sweep(struct steps *steps, const ProgramState *state) {
  add(steps, stateToDot(state, "After the sweep", NULL));
}

void steps_save(struct steps *steps, const char *folder, const char *format) {
  for (int i = 0; i < MAX_STEPS; i++) {
    char *path;
    require_memory(asprintf(&path, "%s/step-%03d.%s", folder, i + 1, format) >= 0);
    if (i < steps->count) {
      save_or_fail(steps->dots[i], path);
      free(steps->dots[i]);
    } else {
      unlink(path); /* what a longer run left would pass for this run's ending */
    }
    free(path);
  }
}
