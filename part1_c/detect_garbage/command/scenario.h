/* Reads a scenario, one statement at a time, and applies each to a state. */
#ifndef HEAPKIT_DETECT_GARBAGE_SCENARIO_H
#define HEAPKIT_DETECT_GARBAGE_SCENARIO_H

#include "part1_c/detect_garbage/detect_garbage.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { SCENARIO_MAX_STATEMENT = 1 << 20 }; /* bytes */

enum operation { ASSIGN, ADD_REFERENCE, DROP_REFERENCE, COLLECT };

/* How each operation is written. */
extern const char *const OPERATORS[COLLECT + 1];

struct statement {
  enum operation operation;
  const char *left, *right; /* valid until the next statement is read; COLLECT has neither */
};

struct scenario {
  FILE *in;
  FILE *complaints; /* gets "name:line: cause" for a mistake */
  const char *name;
  long line;
  bool failed;
  char text[SCENARIO_MAX_STATEMENT + 1];
};

/* False at the end, or after a mistake, which sets `failed`. */
bool scenario_next(struct scenario *scenario, struct statement *statement);

/* Applies any statement but COLLECT. False after a mistake. */
bool scenario_apply(struct scenario *scenario, const struct statement *statement,
                    ProgramState *state);

#ifdef __cplusplus
}
#endif

#endif
