/* Runs marking to its end, with helper threads if it turns out long. */
#ifndef HEAPKIT_GC_CREW_H
#define HEAPKIT_GC_CREW_H

#include <stddef.h>

/* Markers in all, the collecting thread included. 0 means one for each processor. */
void crew_set_size(unsigned markers);
unsigned crew_size(void);

/* Starts the helpers if marking is expected to be long. Not while the world is stopped. */
void crew_prepare(bool full);

/* Marks from the lead marker's stacks and, if `rescan`, from the heap's `rescan` pages. */
void crew_mark(bool rescan);

/* Whether any work was dropped for lack of memory since this was last asked. */
bool crew_overflowed(void);

/* After a collection: learns how long marking took, and returns large stacks to the kernel. */
void crew_finish(bool full, size_t scanned_bytes);

/* In the child of a fork, where the helpers are gone. */
void crew_forget_helpers(void);

#endif
