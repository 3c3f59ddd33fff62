/* A first-fit heap of a fixed size, with a conservative garbage collector. Calls must not overlap.
 */
#ifndef HEAPKIT_GC_LIB_H
#define HEAPKIT_GC_LIB_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a heap of exactly `heapsize` bytes. With `autofree`, a request that does not fit collects
 * and tries once more. `main_base` is not used: the library finds the end of the stack itself.
 * Returns false if the space cannot be had, or if there is a heap already. */
bool gc_init(long heapsize, void *main_base, bool autofree);

/* Releases the heap and every block in it. gc_init works again afterwards. */
void gc_shutdown(void);

/* The lowest `size` free bytes in a row, zeroed. NULL if there are none, and for size 0. Nothing is
 * rounded: blocks are 16-byte aligned for as long as every size is a multiple of 16. */
void *gc_malloc(unsigned long size);

/* Does nothing for NULL. Any other pointer that is not the start of a block in use ends the program
 * with a message and a failure status. */
void gc_free(void *pointer);

/* Frees each block that the stack, the registers, globals and thread-locals do not lead to. A
 * pointer to any byte of a block keeps it. Returns true if it freed one. */
bool collect_garbage(void);

/* Prints "Roots:", then the address of each block that the stack or the registers point into. */
void print_roots(void);

/* Prints the address, size and state of each block, used or free. */
void print_heap(void);

#ifdef __cplusplus
}
#endif

#endif
