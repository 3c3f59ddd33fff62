#ifndef HEAPKIT_CORE_OS_POPULATE_H
#define HEAPKIT_CORE_OS_POPULATE_H

#include "os.h"

/* Faults whole pages in with one call, and leaves their contents alone. Before Linux 5.14 it does
 * nothing. */
static inline void os_populate(void *start, size_t size) {
  enum { POPULATE_WRITE = 23 }; /* glibc has named it only since 2.35 */
  madvise(start, size, POPULATE_WRITE);
}

#endif
