/* A garbage collector under plain malloc. Link hw4.c, call init_gc, and allocate as usual. */
#ifndef HEAPKIT_HW4_H
#define HEAPKIT_HW4_H

#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Blocks made from here on can be collected. Earlier ones are permanent, and not counted. */
void init_gc(void);

/* Frees each block that globals, thread-locals, the stack and the registers do not lead to. While a
 * second thread exists it frees nothing, and says so once on stderr. */
void gc(void);

#ifdef __cplusplus
}
#endif

#endif
