/* First fit and best fit on sbrk.
 *
 * Every allocation is aligned to 16 bytes, or is NULL with errno set to ENOMEM. Freeing NULL does
 * nothing. Freeing a block twice, or a pointer that is not ours, aborts with a message. */
#ifndef HEAPKIT_MY_MALLOC_H
#define HEAPKIT_MY_MALLOC_H

#include <stddef.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* First fit: the lowest free region that is large enough. For one thread at a time. */
void *ff_malloc(size_t size);
void ff_free(void *ptr);

/* Best fit: the smallest, and of equals the lowest. It shares first fit's heap. */
void *bf_malloc(size_t size);
void bf_free(void *ptr);

/* Best fit on that same heap, under a lock. */
void *ts_malloc_lock(size_t size);
void ts_free_lock(void *ptr);

/* Best fit on a heap for each thread, with a lock only around sbrk. Any thread may free a block. */
void *ts_malloc_nolock(size_t size);
void ts_free_nolock(void *ptr);

/* The bytes of all blocks, and of the free ones; headers are included. */
unsigned long get_data_segment_size(void);
unsigned long get_data_segment_free_space_size(void);

#ifdef __cplusplus
}
#endif

#endif
