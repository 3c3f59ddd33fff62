/* Objects of which only some words are pointers. They cannot be passed to GC_realloc. */
#ifndef GC_TYPED_H
#define GC_TYPED_H

#include "gc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A bitmap has a bit for each word of a type, set where the word is a pointer. */
typedef GC_word *GC_bitmap;
#define GC_WORDSZ (8 * sizeof(GC_word))
#define GC_get_bit(bitmap, index) ((bitmap)[(index) / GC_WORDSZ] >> (index) % GC_WORDSZ & 1)
#define GC_set_bit(bitmap, index) ((bitmap)[(index) / GC_WORDSZ] |= 1UL << (index) % GC_WORDSZ)
#define GC_WORD_OFFSET(type, field) (offsetof(type, field) / sizeof(GC_word))
#define GC_WORD_LEN(type) (sizeof(type) / sizeof(GC_word))
#define GC_BITMAP_SIZE(type) ((GC_WORD_LEN(type) + GC_WORDSZ - 1) / GC_WORDSZ)

/* Make one descriptor for each type, and keep it. */
typedef GC_word GC_descr;
GC_API GC_descr GC_make_descriptor(const GC_word *bitmap, size_t words);

GC_API void *GC_malloc_explicitly_typed(size_t size, GC_descr descriptor);
GC_API void *GC_malloc_explicitly_typed_ignore_off_page(size_t size, GC_descr descriptor);
GC_API void *GC_calloc_explicitly_typed(size_t count, size_t element_size, GC_descr element);
#define GC_MALLOC_EXPLICITLY_TYPED GC_malloc_explicitly_typed
#define GC_CALLOC_EXPLICITLY_TYPED GC_calloc_explicitly_typed

#ifdef __cplusplus
}
#endif

#endif
