#ifndef HEAPKIT_GC_STARTUP_H
#define HEAPKIT_GC_STARTUP_H

/* Maps the heap, unless that is done. While it fails, every allocation fails as out of memory, and
 * tries again. The heap is locked. */
bool startup_map_heap(void);

#endif
