/* A collected heap, as workload.c sees it. Each subject of the benchmark defines these. */
#ifndef HEAPKIT_TOOLS_GROWTH_WORKLOAD_H
#define HEAPKIT_TOOLS_GROWTH_WORKLOAD_H

#include <stddef.h>

/* The blocks will total at most `bytes`. */
bool subject_open(size_t bytes);
void *subject_allocate(size_t size);
void subject_free(void *block);
void subject_collect(void);

#endif
