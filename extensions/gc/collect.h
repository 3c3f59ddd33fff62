/* One collection, from stopping the world to planning the next. */
#ifndef HEAPKIT_GC_COLLECT_H
#define HEAPKIT_GC_COLLECT_H

#include <stddef.h>
#include <stdint.h>

struct history {
  size_t allocated, freed; /* totals at the last collection */
  size_t reclaimed_last, reclaimed_before;
  uint64_t full_ns;
};

extern struct history history __attribute__((visibility("hidden")));

/* The heap is locked. Returns false if some thread could not be stopped. */
bool collect(bool full);

#endif
