/* When hk_new collects. */
#ifndef HEAPKIT_REFCOUNT_COLLECT_H
#define HEAPKIT_REFCOUNT_COLLECT_H

#include <stddef.h>

#pragma GCC visibility push(hidden)
/* Collects if the heap has outgrown its limit, and says when this thread is to ask again. */
void collect_if_due(size_t next_size);

/* After a failed allocation. True if another try is worth it. */
bool collect_for_room(void);
#pragma GCC visibility pop

#endif
