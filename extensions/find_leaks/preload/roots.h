/* The roots are all of the program's memory outside the heap, so that a pointer counts wherever it
 * is kept: in a global, a thread-local or a mapping of the program's own. Left out is what is known
 * to be dead: each stack below its stack pointer, and the stacks of threads that have ended. */
#ifndef HEAPKIT_FIND_LEAKS_ROOTS_H
#define HEAPKIT_FIND_LEAKS_ROOTS_H

#include "extensions/find_leaks/preload/ending.h"
#include "part1_c/core/roots.h"

void program_roots_init(void);

/* The world must be stopped. Makes protected memory readable, and the heap writable. False for lack
 * of memory or of /proc. */
bool program_roots_find(const struct ending_thread *ending);

void program_roots_each(roots_visitor *visit, void *context);

/* The parts of a large block that the program has touched. */
void program_roots_each_touched(const void *start, const void *end, struct roots_visit to);

#endif
