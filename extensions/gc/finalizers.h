/* Finalizers: client code that runs once an object is unreachable. */
#ifndef HEAPKIT_GC_FINALIZERS_H
#define HEAPKIT_GC_FINALIZERS_H

#include <stddef.h>

/* With the world stopped: each finalizer's client data, and the objects that wait for theirs. */
void finalizers_push_roots(bool full);

/* After marking: queues the finalizers of dead objects, and revives all that they may use. Returns
 * the bytes revived. */
size_t finalizers_queue_dead(bool full);

/* Runs the queued finalizers, or tells the client to, and gives a warning that has had to wait. The
 * heap is not locked. */
void finalizers_notify(void);

bool finalizers_ever_ran(void);

#endif
