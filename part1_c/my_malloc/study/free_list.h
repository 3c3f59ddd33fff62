/* The study's baseline: the usual solution, a list of free blocks in address order. It follows the
 * same rules as my_malloc, so only its time differs. For one thread. */
#ifndef HEAPKIT_MY_MALLOC_STUDY_FREE_LIST_H
#define HEAPKIT_MY_MALLOC_STUDY_FREE_LIST_H

#include <stddef.h>

void *list_first_fit(size_t size);
void *list_best_fit(size_t size);
void list_free(void *payload);
unsigned long list_segment_size(void);
unsigned long list_free_size(void);

#endif
