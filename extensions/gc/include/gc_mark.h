/* For language runtimes: kinds of object with their own marking, and roots of their own. */
#ifndef GC_MARK_H
#define GC_MARK_H

#include "gc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A descriptor is a word that says where an object's pointers are. Its low bits say how. */
#define GC_DS_TAG_BITS 2
#define GC_DS_TAGS 3
#define GC_DS_LENGTH 0 /* in the first so many bytes */
#define GC_DS_BITMAP 1 /* where a bit is set; the highest bit is the first word */
#define GC_DS_PROC 2   /* ask a mark procedure */
/* The real descriptor is at this offset in the object. If the offset is negative, it is in what the
 * first word points to, at minus the offset less the bias. */
#define GC_DS_PER_OBJECT 3
#define GC_INDIR_PER_OBJ_BIAS 0x10

#define GC_LOG_MAX_MARK_PROCS 6
#define GC_MAX_MARK_PROCS (1 << GC_LOG_MAX_MARK_PROCS)
#define GC_RESERVED_MARK_PROCS 8
#define GC_PROC_BYTES 100
#define GC_MAKE_PROC(number, environment) \
  ((((environment) << GC_LOG_MAX_MARK_PROCS | (number)) << GC_DS_TAG_BITS) | GC_DS_PROC)

/* A mark procedure passes each of the object's pointers to GC_MARK_AND_PUSH, and returns the last
 * result. It runs on the collecting thread, and must accept an object that is all zero. */
struct GC_ms_entry {
  void *opaque;
};
typedef struct GC_ms_entry *(*GC_mark_proc)(GC_word *object, struct GC_ms_entry *stack,
                                            struct GC_ms_entry *limit, GC_word environment);
GC_API struct GC_ms_entry *GC_mark_and_push(void *pointer, struct GC_ms_entry *stack,
                                            struct GC_ms_entry *limit, void **source);
#define GC_MARK_AND_PUSH(pointer, stack, limit, source) \
  GC_mark_and_push(pointer, stack, limit, source)
GC_API void *GC_least_plausible_heap_addr;
GC_API void *GC_greatest_plausible_heap_addr;

GC_API unsigned GC_new_proc(GC_mark_proc procedure);
GC_API void **GC_new_free_list(void);
GC_API unsigned GC_new_kind(void **free_list, GC_word descriptor, int add_size, int clear);
/* For callers that hold the allocation lock. */
GC_API unsigned GC_new_proc_inner(GC_mark_proc procedure);
GC_API void **GC_new_free_list_inner(void);
GC_API unsigned GC_new_kind_inner(void **free_list, GC_word descriptor, int add_size, int clear);

GC_API void *GC_generic_malloc(size_t size, int kind);
GC_API void *GC_generic_malloc_ignore_off_page(size_t size, int kind);
GC_API void *GC_generic_malloc_uncollectable(size_t size, int kind);
GC_API void *GC_generic_or_special_malloc(size_t size, int kind);
GC_API int GC_get_kind_and_size(const void *object, size_t *size);

/* Called as each collection starts. */
typedef void (*GC_start_callback_proc)(void);
GC_SETTING(GC_start_callback_proc, start_callback);

/* Called in each collection, to name further roots with the calls that follow. */
typedef void (*GC_push_other_roots_proc)(void);
GC_VARIABLE(GC_push_other_roots_proc, push_other_roots);
GC_API void GC_push_all(void *start, void *end);
GC_API void GC_push_all_eager(void *start, void *end);
GC_API void GC_push_conditional(void *start, void *end, int all);
GC_API void GC_set_mark_bit(const void *object); /* keeps it, but not what it points to */

/* These need the allocation lock, and describe the last collection. */
GC_API int GC_is_marked(const void *object);
typedef void (*GC_reachable_object_proc)(void *object, size_t size, void *context);
GC_API void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc visit, void *context);

/* Hints. */
typedef void (*GC_describe_type_fn)(void *object, char *description);
GC_API void GC_register_describe_type_fn(int kind, GC_describe_type_fn describe);
GC_API void *GC_clear_stack(void *result);

#ifdef __cplusplus
}
#endif

#endif
