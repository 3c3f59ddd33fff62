/* Finds the pointers that one thread holds. Private to the world module. */
#ifndef HEAPKIT_CORE_WORLD_ROOTS_H
#define HEAPKIT_CORE_WORLD_ROOTS_H

#include "world.h"

/* Fills in the calling thread's position. */
void world_roots_locate(struct world_position *position, const void *stack_pointer);

void world_roots_of_thread(uintptr_t thread, const struct world_position *position,
                           struct roots_visit to);

/* A thread that has not started holds only its argument, and an ended one its result. */
void world_roots_of_idle_thread(uintptr_t thread, struct roots_visit to);

#endif
