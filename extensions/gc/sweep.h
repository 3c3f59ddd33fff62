/* Frees what is still white. It reads only the bitmaps, never an object. */
#ifndef HEAPKIT_GC_SWEEP_H
#define HEAPKIT_GC_SWEEP_H

#include <stddef.h>

/* Before a full collection: makes every collectable object white. */
void sweep_whiten_all(void);

/* What a sweep would free now. */
size_t sweep_white_bytes(bool full);

/* Returns empty spans to the free pages, and queues those with room for the cursors. */
void sweep(bool full);

#endif
