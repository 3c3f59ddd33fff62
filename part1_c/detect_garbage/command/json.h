/* Gathers the findings of every collection, and prints them as one JSON object. */
#ifndef HEAPKIT_DETECT_GARBAGE_JSON_H
#define HEAPKIT_DETECT_GARBAGE_JSON_H

#include "part1_c/detect_garbage/detect_garbage.h"

struct numbers {
  int *items;
  size_t count, capacity;
};

/* All zero to begin with. */
struct json_report {
  struct numbers garbage, counting_frees, counting_leaks;
  struct numbers cycles, collections; /* lists of lists: each has its length in front */
};

void json_add_collection(struct json_report *report, const Findings *findings);

/* `state` has been swept. Frees the report. */
void json_print(struct json_report *report, const ProgramState *state, FILE *out);

#endif
