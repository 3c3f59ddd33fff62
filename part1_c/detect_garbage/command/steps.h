/* The drawings of --steps. They wait in memory until the run has ended well, so that a mistake in
 * the scenario leaves the folder as it was. */
#ifndef HEAPKIT_DETECT_GARBAGE_STEPS_H
#define HEAPKIT_DETECT_GARBAGE_STEPS_H

#include "part1_c/detect_garbage/command/scenario.h"

enum { MAX_STEPS = 200 };

struct steps {
  int count;
  char *dots[MAX_STEPS];
};

/* The heap after a statement. */
void steps_add_statement(struct steps *steps, const ProgramState *state, long line,
                         const struct statement *statement);

/* One step for each chunk that marking reaches, and one for the verdicts. */
void steps_add_marking(struct steps *steps, ProgramState *state);

void steps_add_sweep(struct steps *steps, const ProgramState *state);

/* Writes FOLDER/step-001.FORMAT and so on, and frees the drawings. */
void steps_save(struct steps *steps, const char *folder, const char *format);

#endif
