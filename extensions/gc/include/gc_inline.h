/* For runtimes that keep free lists of their own. */
#ifndef GC_INLINE_H
#define GC_INLINE_H

#include "gc.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GC_GRANULE_BYTES 16
#define GC_I_PTRFREE 0
#define GC_I_NORMAL 1

/* Stores a chain of objects, linked by GC_NEXT. `size` is a multiple of the granule, and gets no
 * padding. The links of a pointer-free kind keep nothing alive. */
GC_API void GC_generic_malloc_many(size_t size, int kind, void **result);

GC_API void *GC_malloc_kind(size_t size, int kind);
GC_API void *GC_malloc_kind_global(size_t size, int kind);

#ifdef __cplusplus
}
#endif

#endif
