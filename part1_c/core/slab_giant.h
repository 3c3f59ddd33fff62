/* Blocks so large that each has a mapping of its own, which the kernel can move without copying.
 * The list of them is under the heap's lock. */
#ifndef HEAPKIT_CORE_SLAB_GIANT_H
#define HEAPKIT_CORE_SLAB_GIANT_H

#include "slab.h"

void *slab_giant_take(size_t size, size_t alignment);

/* False if no giant block starts there. */
bool slab_giant_give(void *block);

/* 0 if no giant block starts there. */
size_t slab_giant_size(const void *block);

void *slab_giant_resize(void *block, size_t size);

/* These two are for the holder of the lock. */
void slab_giant_walk(slab_visitor *visit, void *context);
void slab_giant_own_mapping(slab_visitor *visit, void *context);

#endif
