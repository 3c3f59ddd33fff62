/* Stops every thread of the process, and finds the pointers that each one holds. Threads need not
 * register, and may block every signal that the C library lets them block. */
#ifndef HEAPKIT_CORE_WORLD_H
#define HEAPKIT_CORE_WORLD_H

#include "roots.h"

/* Call once, before the rest. It may call malloc. */
void world_init(void);

/* Runs `body` while all other threads stand still and no library can be loaded or unloaded. Returns
 * false, without having run it, if some thread cannot be stopped. One caller at a time. `body` must
 * not call malloc or stdio, whose locks a stopped thread may hold. */
bool world_run_stopped(void (*body)(void *context), void *context);

/* Within `body`: the stack, registers, thread-locals and pthread keys of every thread. */
void world_each_root(roots_visitor *visit, void *context);

#endif
