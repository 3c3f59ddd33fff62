/* Marks from the roots, and writes the blocks that were not reached in the form of findings.h. */
#ifndef HEAPKIT_FIND_LEAKS_CHECK_H
#define HEAPKIT_FIND_LEAKS_CHECK_H

#include "extensions/find_leaks/findings.h"
#include "extensions/find_leaks/preload/ending.h"

/* Needs table_lock, slab_lock and a stopped world, and leaves the heap unfit for further use. False
 * if the file could not be written. */
bool check_heap(int file, enum ending ending, const struct ending_thread *thread);

/* Writes findings with no blocks. */
bool check_skip(int file, enum ending ending);

#endif
