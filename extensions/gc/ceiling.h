/* The size that the heap must never pass: the client's maximum, or what its cgroup leaves. The heap
 * is locked throughout. */
#ifndef HEAPKIT_GC_CEILING_H
#define HEAPKIT_GC_CEILING_H

#include <stddef.h>

/* 0 for none. */
void ceiling_set_maximum(size_t bytes);

/* Call before the heap hands out `bytes`. */
void ceiling_note_request(size_t bytes);

size_t ceiling_bytes(void);

#endif
