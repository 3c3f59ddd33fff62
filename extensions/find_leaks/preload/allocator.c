/* The malloc that the program gets: the core's slabs, with a stack for each block. A new block is
 * zeroed, or pointers left over from its last use would hide leaks. */
#define _GNU_SOURCE 1
#include <malloc.h>

#include "extensions/find_leaks/preload/quarantine.h"
#include "extensions/find_leaks/preload/stacks.h"

enum { PLAIN_ALIGNMENT = 16, LARGE = SLAB_CLASS_MAX };

/* A copy of the new block's address in a scratch register could outlast the program's own. */
#if __has_attribute(zero_call_used_regs)
#define TIDY __attribute__((zero_call_used_regs("all-gpr")))
#else
#define TIDY
#endif

/* Inlined into each exported function, so that a stack starts in the program. */
static ALWAYS_INLINE uint32_t callers_stack(void) {
  return stacks_record(__builtin_frame_address(0));
}

static ALWAYS_INLINE void zero(char *start, size_t size) {
  if (unlikely(size > LARGE)) {
    int saved_errno = errno;
    os_discard(start, size); /* pages that the program never touches then cost nothing */
    errno = saved_errno;
  } else {
    memset(start, 0, size);
  }
}

static ALWAYS_INLINE void *take_slot(size_t size, size_t alignment) {
  size_t slot = block_slot_for(size);
  if (alignment <= PLAIN_ALIGNMENT && size > LARGE) return slab_allocate_zeroed(slot);
  char *start =
      alignment <= PLAIN_ALIGNMENT ? slab_allocate(slot) : slab_allocate_aligned(slot, alignment);
  if (likely(start)) zero(start, size);
  return start;
}

static ALWAYS_INLINE void *allocate(size_t size, size_t alignment, uint32_t stack) {
  void *start;
  while (unlikely(!(start = take_slot(size, alignment)))) {
    if (!quarantine_empty()) return NULL;
  }
  block_label(block_just_allocated(start), size, stack);
  return start;
}

static ALWAYS_INLINE struct block block_in_use(void *start) {
  struct block block = block_at(start);
  if (unlikely(block.tail->state == BLOCK_IGNORED)) {
    os_die("find_leaks", "the program passed a freed block to free or realloc");
  }
  return block;
}

EXPORT TIDY void *malloc(size_t size) {
  return allocate(size, PLAIN_ALIGNMENT, callers_stack());
}

EXPORT void free(void *start) {
  if (!start) return;
  if (unlikely(frames_in_loader((uintptr_t)__builtin_return_address(0)))) {
    if (frames_notice_unloading(start)) stacks_forget_routes();
  }
  quarantine_add(block_in_use(start));
}

EXPORT TIDY void *calloc(size_t count, size_t size) {
  return allocate(array_bytes(count, size), PLAIN_ALIGNMENT, callers_stack());
}

static TIDY void *resize(void *start, size_t size, uint32_t stack) {
  if (!start) return allocate(size, PLAIN_ALIGNMENT, stack);
  struct block old = block_in_use(start);
  if (!size) {
    quarantine_add(old);
    return NULL;
  }
  size_t old_size = block_size(old), slot = block_slot_for(size);
  /* A large block goes on growing in place, or moves without being copied. */
  if (min_size(size, old_size) > LARGE || slab_still_fits(start, slot)) {
    void *resized;
    while (!(resized = slab_resize(start, slot))) {
      if (!quarantine_empty()) return NULL;
    }
    if (size > old_size) zero((char *)resized + old_size, size - old_size);
    block_label(block_at(resized), size, stack);
    return resized;
  }
  void *copy = allocate(size, PLAIN_ALIGNMENT, stack);
  if (!copy) return NULL;
  memcpy(copy, start, min_size(size, old_size));
  quarantine_add(old);
  return copy;
}

EXPORT TIDY void *realloc(void *start, size_t size) {
  return resize(start, size, callers_stack());
}

EXPORT TIDY void *reallocarray(void *start, size_t count, size_t size) {
  return resize(start, array_bytes(count, size), callers_stack());
}

/* Like glibc, rounds the alignment up to a power of two. */
static TIDY void *allocate_aligned(size_t size, size_t alignment, uint32_t stack) {
  if (alignment > SIZE_MAX / 2 + 1) {
    errno = EINVAL;
    return NULL;
  }
  size_t power = PLAIN_ALIGNMENT;
  while (power < alignment) power *= 2;
  return allocate(size, power, stack);
}

EXPORT TIDY void *memalign(size_t alignment, size_t size) {
  return allocate_aligned(size, alignment, callers_stack());
}

EXPORT TIDY void *aligned_alloc(size_t alignment, size_t size) {
  return allocate_aligned(size, alignment, callers_stack());
}

EXPORT TIDY int posix_memalign(void **result, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || (alignment & (alignment - 1))) return EINVAL;
  void *start = allocate_aligned(size, alignment, callers_stack());
  if (!start) return ENOMEM;
  *result = start;
  return 0;
}

EXPORT TIDY void *valloc(size_t size) {
  return allocate_aligned(size, os_page_size(), callers_stack());
}

EXPORT TIDY void *pvalloc(size_t size) {
  size = align_up(min_size(size, PTRDIFF_MAX), os_page_size());
  return allocate_aligned(size, os_page_size(), callers_stack());
}

/* No more than was asked for, since only that much is searched for pointers. */
EXPORT size_t malloc_usable_size(void *start) {
  return start ? block_size(block_at(start)) : 0;
}
