/* The steps of hw4's collector, and its counters. A program may define any of these names itself.
 */
#ifndef HEAPKIT_HW4_INSPECT_H
#define HEAPKIT_HW4_INSPECT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The header of the chunk in use that holds `address`, or NULL. The header is the size_t before the
 * block, and holds the size that was asked for. */
void *is_pointer(void *address);

/* Marks every chunk that the aligned words from `start` up to `end` lead to. */
void walk_region_and_mark(void *start, void *end);

/* Frees the unmarked chunks, and unmarks the rest. */
void sweep(void);

/* In bytes; always whole pages. */
size_t heap_size(void);

/* The free regions, the one at the end of the heap included. */
int free_chunks(void);

int inuse_chunks(void);

#ifdef __cplusplus
}
#endif

#endif
