/* Builds a string with stdio. open_memstream will not do: when memory runs out, glibc's drops text
 * and reports no error. */
#ifndef HEAPKIT_HEAP_GRAPH_TEXT_H
#define HEAPKIT_HEAP_GRAPH_TEXT_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef bool text_writer(const void *subject, FILE *out);

/* All that `writer` writes, which the caller frees. NULL if it or memory failed. */
char *text_capture(text_writer *writer, const void *subject);

#ifdef __cplusplus
}
#endif

#endif
