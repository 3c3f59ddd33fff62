/* The roots: what the core finds, and what the client adds or leaves out. */
#ifndef HEAPKIT_GC_ROOT_SET_H
#define HEAPKIT_GC_ROOT_SET_H

#include <stddef.h>

/* Static data is best left on the mark stack, where markers can share it. Reading it at once needs
 * no room there. */
enum root_timing { ROOTS_LATER, ROOTS_AT_ONCE };

void root_set_init(void);

/* Gives every root to the lead marker, and returns their size in bytes. The world is stopped. */
size_t root_set_push(enum root_timing timing);

#endif
