/* Patterns for leaks that are not to be reported, in LeakSanitizer's format. */
#ifndef HEAPKIT_FIND_LEAKS_SUPPRESSIONS_H
#define HEAPKIT_FIND_LEAKS_SUPPRESSIONS_H

#include "extensions/find_leaks/command/symbols.h"

/* Adds a file's patterns, or dies naming the line that is wrong. */
void suppressions_read(const char *path);

/* Whether some pattern matches the function, the source file or the module. */
bool suppressions_match(const struct place *place);

#endif
