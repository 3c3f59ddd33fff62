/* C++'s new and delete, written in C under their linker names, so that a C program does not have to
 * load the C++ runtime. That is called upon only when memory runs out.
 *
 * A program may replace some of the operators, and the standard says which others then follow. So
 * each derived form calls its base form through the dynamic linker, unless the base form is ours.
 */
#define _GNU_SOURCE 1
#include <dlfcn.h>

#include "extensions/malloc/entry.h"
#include "part1_c/core/slab.h"

#define NEW _Znwm
#define NEW_ARRAY _Znam
#define NEW_ALIGNED _ZnwmSt11align_val_t
#define NEW_ARRAY_ALIGNED _ZnamSt11align_val_t
#define DELETE _ZdlPv
#define DELETE_ARRAY _ZdaPv
#define DELETE_ALIGNED _ZdlPvSt11align_val_t
#define DELETE_ARRAY_ALIGNED _ZdaPvSt11align_val_t

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* The runtime's own version of an operator, which knows how to call the new-handler, and how to
 * throw and catch bad_alloc. A plug-in's runtime is out of RTLD_NEXT's sight. */
static __attribute__((cold)) void *runtime_operator(const char *name) {
  void *function = dlsym(RTLD_NEXT, name);
  if (function) return function;
  void *runtime = dlopen("libc++.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!runtime) runtime = dlopen("libstdc++.so.6", RTLD_LAZY);
  if (runtime) function = dlsym(runtime, name);
  if (!function) os_die("heapkit", "operator new: out of memory, and no C++ runtime to throw it");
  return function;
}

#define IN_RUNTIME(name) ((typeof(name) *)runtime_operator(__func__))

/* With two names, a function can tell whether the dynamic linker has bound the public one to it. */
#define BASE_FORM(name, ours) EXPORT typeof(ours)(name) __attribute__((alias(#ours)))

static NOINLINE void *new_slowly(size_t size) {
  void *block = slab_allocate_slowly(size);
  return block ? block : ((void *(*)(size_t))runtime_operator("_Znwm"))(size);
}

static ALWAYS_INLINE void *new_inline(size_t size) {
  void *block;
  return likely(slab_try_allocate(size, &block)) ? block : new_slowly(size);
}

static ALIGNED void *our_new(size_t size) {
  return new_inline(size);
}
BASE_FORM(NEW, our_new);

static ALIGNED void *our_new_array(size_t size) {
  return likely(NEW == our_new) ? new_inline(size) : NEW(size);
}
BASE_FORM(NEW_ARRAY, our_new_array);

static void *our_new_aligned(size_t size, size_t alignment) {
  void *block = slab_allocate_aligned(size, alignment);
  if (block) return block;
  /* Some runtimes round the size up without a check for overflow. */
  size = min_size(size, PTRDIFF_MAX);
  return ((void *(*)(size_t, size_t))runtime_operator("_ZnwmSt11align_val_t"))(size, alignment);
}
BASE_FORM(NEW_ALIGNED, our_new_aligned);

static void *our_new_array_aligned(size_t size, size_t alignment) {
  return NEW_ALIGNED(size, alignment);
}
BASE_FORM(NEW_ARRAY_ALIGNED, our_new_array_aligned);

static ALIGNED void our_delete(void *block) {
  slab_free(block);
}
BASE_FORM(DELETE, our_delete);

static ALWAYS_INLINE void delete_inline(void *block) {
  likely(DELETE == our_delete) ? slab_free(block) : DELETE(block);
}

static ALIGNED void our_delete_array(void *block) {
  delete_inline(block);
}
BASE_FORM(DELETE_ARRAY, our_delete_array);

EXPORT void DELETE_ALIGNED(void *block, size_t alignment) {
  slab_free(block);
}

EXPORT void DELETE_ARRAY_ALIGNED(void *block, size_t alignment) {
  DELETE_ALIGNED(block, alignment);
}

/* new(nothrow). The runtime's version calls the throwing form, and catches what it throws. */

EXPORT void *_ZnwmRKSt9nothrow_t(size_t size, const void *tag) {
  void *block = NEW == our_new ? slab_allocate(size) : NULL;
  return block ? block : IN_RUNTIME(_ZnwmRKSt9nothrow_t)(size, tag);
}

EXPORT void *_ZnamRKSt9nothrow_t(size_t size, const void *tag) {
  void *block = NEW_ARRAY == our_new_array && NEW == our_new ? slab_allocate(size) : NULL;
  return block ? block : IN_RUNTIME(_ZnamRKSt9nothrow_t)(size, tag);
}

EXPORT void *_ZnwmSt11align_val_tRKSt9nothrow_t(size_t size, size_t alignment, const void *tag) {
  void *block = NEW_ALIGNED == our_new_aligned ? slab_allocate_aligned(size, alignment) : NULL;
  return block ? block : IN_RUNTIME(_ZnwmSt11align_val_tRKSt9nothrow_t)(size, alignment, tag);
}

EXPORT void *_ZnamSt11align_val_tRKSt9nothrow_t(size_t size, size_t alignment, const void *tag) {
  bool ours = NEW_ARRAY_ALIGNED == our_new_array_aligned && NEW_ALIGNED == our_new_aligned;
  void *block = ours ? slab_allocate_aligned(size, alignment) : NULL;
  return block ? block : IN_RUNTIME(_ZnamSt11align_val_tRKSt9nothrow_t)(size, alignment, tag);
}

/* delete with a size, and the forms that run when a constructor throws after new(nothrow). */

ENTRY void _ZdlPvm(void *block, size_t size) {
  delete_inline(block);
}

EXPORT void _ZdaPvm(void *block, size_t size) {
  DELETE_ARRAY(block);
}

EXPORT void _ZdlPvmSt11align_val_t(void *block, size_t size, size_t alignment) {
  DELETE_ALIGNED(block, alignment);
}

EXPORT void _ZdaPvmSt11align_val_t(void *block, size_t size, size_t alignment) {
  DELETE_ARRAY_ALIGNED(block, alignment);
}

EXPORT void _ZdlPvRKSt9nothrow_t(void *block, const void *tag) {
  DELETE(block);
}

EXPORT void _ZdaPvRKSt9nothrow_t(void *block, const void *tag) {
  DELETE_ARRAY(block);
}

EXPORT void _ZdlPvSt11align_val_tRKSt9nothrow_t(void *block, size_t alignment, const void *tag) {
  DELETE_ALIGNED(block, alignment);
}

EXPORT void _ZdaPvSt11align_val_tRKSt9nothrow_t(void *block, size_t alignment, const void *tag) {
  DELETE_ARRAY_ALIGNED(block, alignment);
}
