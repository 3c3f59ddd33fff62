/* The command ends at its first failure. */
#ifndef HEAPKIT_DETECT_GARBAGE_FAIL_H
#define HEAPKIT_DETECT_GARBAGE_FAIL_H

#include <err.h>
#include <stdlib.h>

#include "part1_c/detect_garbage/detect_garbage.h"
#include "part1_c/heap_graph/drawing.h"
#include "part1_c/heap_graph/picture.h"

static inline void require_memory(bool obtained) {
  if (!obtained) errx(EXIT_FAILURE, "out of memory");
}

static inline void require_drawable(const ProgramState *state) {
  if (fitsInDrawing(state)) return;
  errx(EXIT_FAILURE,
       "this heap is too large to draw (chunks: %d, variables: %d). A drawing holds at most %d "
       "chunks, %d arrows between them and %d variables; --format json and --format dot have no "
       "limit",
       state->num_heap_chunks, state->num_vars_on_stack, HEAP_DRAWING_MAX_NODES,
       HEAP_DRAWING_MAX_ARROWS, HEAP_DRAWING_MAX_ROOTS);
}

static inline void save_or_fail(const char *dot, const char *path) {
  struct picture_error error;
  if (!picture_save(dot, path, &error)) errx(EXIT_FAILURE, "%s", error.message);
}

#endif
