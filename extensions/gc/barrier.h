/* Finds the old objects that may point to young ones. Those are the extra roots of a minor
 * collection. Without help from the kernel that is all of them, read in address order, which is
 * still much faster than tracing. A guarded page that was not written can be skipped. */
#ifndef HEAPKIT_GC_BARRIER_H
#define HEAPKIT_GC_BARRIER_H

#include <stddef.h>

/* Before marking: takes the guard off each page that was written, and returns their number. */
size_t barrier_find_writes(void);

/* After sweeping, and before `young` is reset: guards what is likely to stay unwritten. */
void barrier_renew(void);

/* Takes every guard off, for while collections are full ones. */
void barrier_lift(void);

/* Forgets every guard and starts afresh, as the child of a fork must. */
void barrier_reset(void);

#endif
