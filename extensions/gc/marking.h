/* The marking phase: from the roots to every object that they lead to. The world is stopped. */
#ifndef HEAPKIT_GC_MARKING_H
#define HEAPKIT_GC_MARKING_H

#include <stddef.h>

/* Returns the size of the roots in bytes. */
size_t marking_run(bool full);

/* Marks all that the lead marker's stacks lead to. */
void marking_complete(void);

#endif
