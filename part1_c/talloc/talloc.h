/* Tracked allocation: a malloc whose blocks are all freed by one call. For one thread at a time. */
#ifndef HEAPKIT_TALLOC_H
#define HEAPKIT_TALLOC_H

#include <stdlib.h>

#include "value.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A block aligned for any type, or NULL with errno set to ENOMEM. Never pass it to free. */
void *talloc(size_t size);

/* Frees all that talloc gave. talloc works again afterwards. */
void tfree(void);

/* tfree, then exit. */
__attribute__((noreturn)) void texit(int status);

/* The bytes asked for since the last tfree, plus the overhead of tracking them. Stops at INT_MAX.
 */
int tallocMemoryCount(void);

#ifdef __cplusplus
}
#endif

#endif
