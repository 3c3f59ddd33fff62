/* The calls themselves are in gc_typed.h. */
#ifndef HEAPKIT_GC_TYPED_H
#define HEAPKIT_GC_TYPED_H

void typed_init(void);

#endif
