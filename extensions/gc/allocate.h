/* The entry to allocation, for the rest of the collector. */
#ifndef HEAPKIT_GC_ALLOCATE_H
#define HEAPKIT_GC_ALLOCATE_H

void allocate_init(bool interior_pointers);

#endif
