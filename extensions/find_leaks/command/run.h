/* Runs the program with the checker loaded, and gathers what its processes found. */
#ifndef HEAPKIT_FIND_LEAKS_RUN_H
#define HEAPKIT_FIND_LEAKS_RUN_H

#include "extensions/find_leaks/command/report.h"
#include "extensions/find_leaks/settings.h"

struct run {
  int wait_status;
  bool searched; /* the program's heap was searched, if only at an _exit */
};

/* Takes the depth and `children` from `settings`. Exits if the program cannot be started. */
struct run run_program(char *const argv[], const char *library, struct settings *settings,
                       struct report *report);

#endif
