/* Objects that have a span to themselves. */
#ifndef HEAPKIT_GC_LARGE_H
#define HEAPKIT_GC_LARGE_H

#include "extensions/gc/mutator.h"

/* The caller will overwrite the first `filled` bytes, so they need no zeroing. */
void *large_allocate(struct mutator *self, unsigned kind, size_t size, size_t filled);

/* Grows the object where it is, if the pages after it are free. */
bool large_extend(struct mutator *self, size_t span, size_t size);

void large_free(struct mutator *self, size_t span);

#endif
