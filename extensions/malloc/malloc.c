/* glibc's allocation functions, with glibc's rules, on the core's slab allocator. */
#define _GNU_SOURCE 1
#include <malloc.h>

#include "extensions/malloc/entry.h"
#include "part1_c/core/slab.h"

ENTRY void *malloc(size_t size) {
  return slab_allocate(size);
}

ENTRY void free(void *block) {
  slab_free(block);
}

/* An overflow becomes a size that no request can get. */
ENTRY void *calloc(size_t count, size_t size) {
  return slab_allocate_zeroed(array_bytes(count, size));
}

static ALWAYS_INLINE void *resize(void *block, size_t size) {
  if (!block) return slab_allocate(size);
  if (likely(size)) return slab_resize(block, size);
  slab_free(block);
  return NULL;
}

ENTRY void *realloc(void *block, size_t size) {
  return resize(block, size);
}

EXPORT void *reallocarray(void *block, size_t count, size_t size) {
  return resize(block, array_bytes(count, size));
}

static bool is_power_of_two(size_t number) {
  return number && !(number & (number - 1));
}

static void *invalid_alignment(void) {
  errno = EINVAL;
  return NULL;
}

/* glibc rounds any other alignment up to a power of two. */
EXPORT void *memalign(size_t alignment, size_t size) {
  if (alignment > SIZE_MAX / 2 + 1) return invalid_alignment();
  size_t rounded = alignment <= 1 ? 1 : (size_t)2 << (63 - __builtin_clzll(alignment - 1));
  return slab_allocate_aligned(size, rounded);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
  return is_power_of_two(alignment) ? slab_allocate_aligned(size, alignment) : invalid_alignment();
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
  if (!is_power_of_two(alignment) || alignment < sizeof(void *)) return EINVAL;
  void *block = slab_allocate_aligned(size, alignment);
  if (!block) return ENOMEM;
  *result = block;
  return 0;
}

/* A block aligned to a page is also a whole number of pages long, which is all that pvalloc adds.
 */
EXPORT void *valloc(size_t size) {
  return slab_allocate_aligned(size, os_page_size());
}

EXPORT size_t malloc_usable_size(void *block) {
  return block ? slab_usable_size(block) : 0;
}

/* C23's. The sizes are not needed. */
EXPORT void free_sized(void *block, size_t size) {
  (void)size;
  slab_free(block);
}

EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size) {
  (void)alignment, (void)size;
  slab_free(block);
}

/* Other names for the same functions. Old programs call cfree, and wrappers call the rest. */
#define ALIAS(name, target) EXPORT typeof(target)(name) __attribute__((alias(#target)))
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wmissing-attributes"
ALIAS(pvalloc, valloc);
ALIAS(cfree, free);
ALIAS(__libc_malloc, malloc);
ALIAS(__libc_free, free);
ALIAS(__libc_calloc, calloc);
ALIAS(__libc_realloc, realloc);
ALIAS(__libc_memalign, memalign);
ALIAS(__libc_valloc, valloc);
ALIAS(__libc_pvalloc, valloc);
