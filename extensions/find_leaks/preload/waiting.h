/* Finds the dead parts of a waiting thread's stack. Its last frames lie where functions that have
 * returned left their pointers, and do not overwrite them all. In general nobody can tell such a
 * word from a live one. But the C library's plain waits own no memory, so all that matters in their
 * frames is the caller's registers. */
#ifndef HEAPKIT_FIND_LEAKS_WAITING_H
#define HEAPKIT_FIND_LEAKS_WAITING_H

#include "part1_c/core/os_unwind.h"

void waiting_init(void);

/* Visits nothing unless the thread whose innermost frame this is is in such a wait. */
void waiting_each_dead_range(struct os_frame frame, void (*visit)(uintptr_t start, uintptr_t end));

#endif
