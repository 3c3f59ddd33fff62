/* What programs built with GC_DEBUG call. Objects get no debugging header here, so each call is its
 * plain twin. Our own headers never use these names. */
#include <wchar.h>

#include "extensions/gc/include/gc_mark.h"
#include "part1_c/core/os_compiler.h"

/* The caller's file and line follow the arguments, and are ignored. */
#define TWIN(type, name, parameters, arguments) \
  EXPORT type GC_debug_##name parameters {      \
    return GC_##name arguments;                 \
  }

#define ALLOCATION_TWIN(name) TWIN(void *, name, (size_t size), (size))

#define FINALIZER_TWIN(name)                                                      \
  EXPORT void GC_debug_##name(void *object, GC_finalization_proc run, void *data, \
                              GC_finalization_proc *old_run, void **old_data) {   \
    GC_##name(object, run, data, old_run, old_data);                              \
  }

ALLOCATION_TWIN(malloc)
ALLOCATION_TWIN(malloc_atomic)
ALLOCATION_TWIN(malloc_uncollectable)
ALLOCATION_TWIN(malloc_atomic_uncollectable)
ALLOCATION_TWIN(malloc_stubborn)
ALLOCATION_TWIN(malloc_ignore_off_page)
ALLOCATION_TWIN(malloc_atomic_ignore_off_page)
TWIN(void *, realloc, (void *object, size_t size), (object, size))
TWIN(void *, generic_or_special_malloc, (size_t size, int kind), (size, kind))
TWIN(char *, strdup, (const char *text), (text))
TWIN(char *, strndup, (const char *text, size_t limit), (text, limit))
TWIN(wchar_t *, wcsdup, (const wchar_t *text), (text))
FINALIZER_TWIN(register_finalizer)
FINALIZER_TWIN(register_finalizer_ignore_self)
FINALIZER_TWIN(register_finalizer_no_order)
FINALIZER_TWIN(register_finalizer_unreachable)

EXPORT void *GC_debug_malloc_replacement(size_t size) {
  return GC_malloc(size);
}

EXPORT void *GC_debug_realloc_replacement(void *object, size_t size) {
  return GC_realloc(object, size);
}

EXPORT void GC_debug_free(void *object) {
  GC_free(object);
}

EXPORT void GC_debug_register_displacement(size_t offset) {
  GC_register_displacement(offset);
}

EXPORT void GC_debug_change_stubborn(const void *object) {
  GC_change_stubborn(object);
}

EXPORT void GC_debug_end_stubborn_change(const void *object) {
  GC_end_stubborn_change(object);
}

EXPORT void GC_debug_ptr_store_and_dirty(void *place, const void *value) {
  GC_ptr_store_and_dirty(place, value);
}

EXPORT size_t GC_get_debug_header_size(void) {
  return 0;
}
