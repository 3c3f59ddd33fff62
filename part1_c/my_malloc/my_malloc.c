/* The four pairs of calls differ only in their heap, their policy and their lock. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif

#include "my_malloc.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function" /* clang, once these are pasted in */
#include "owners.h"
#pragma GCC diagnostic pop

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

static void *out_of_memory(void) {
  errno = ENOMEM;
  return NULL;
}

static ALWAYS_INLINE void *search(struct heap *heap, enum extent_policy policy, size_t length) {
  if (heap->held_count || heap_has_mail(heap)) heap_settle(heap);
  while (heap_reserve(heap, policy, 2)) { /* the block, and a range from growing */
    void *payload = heap_cut(heap, policy, length);
    if (likely(payload)) return payload;
    if (!owners_adopt(heap) && !heap_grow(heap, length)) break;
  }
  return out_of_memory();
}

static NOINLINE void *search_first_fit(struct heap *heap, size_t length) {
  return search(heap, EXTENT_FIRST_FIT, length);
}

static NOINLINE void *search_best_fit(struct heap *heap, size_t length) {
  return search(heap, EXTENT_BEST_FIT, length);
}

static ALWAYS_INLINE void *allocate(struct heap *heap, enum extent_policy policy, size_t size) {
  size_t length = block_length_for(size);
  void *payload = heap_reuse_held(heap, policy, length);
  if (payload) return payload;
  return (policy == EXTENT_FIRST_FIT ? search_first_fit : search_best_fit)(heap, length);
}

/* `heap` is the one that the caller may work on, if any. */
static ALWAYS_INLINE void release(struct heap *heap, void *payload, const char *caller) {
  if (!payload) return;
  struct block *block = block_close(payload, caller);
  if (likely(heap && block->owner == heap->number)) {
    heap_free(heap, block);
  } else {
    owners_post(block);
  }
}

EXPORT void *ff_malloc(size_t size) {
  return allocate(&shared_heap, EXTENT_FIRST_FIT, size);
}

EXPORT void ff_free(void *ptr) {
  release(&shared_heap, ptr, __func__);
}

EXPORT void *bf_malloc(size_t size) {
  return allocate(&shared_heap, EXTENT_BEST_FIT, size);
}

EXPORT void bf_free(void *ptr) {
  release(&shared_heap, ptr, __func__);
}

EXPORT void *ts_malloc_lock(size_t size) {
  pthread_mutex_lock(&shared_lock);
  void *payload = allocate(&shared_heap, EXTENT_BEST_FIT, size);
  pthread_mutex_unlock(&shared_lock);
  return payload;
}

EXPORT void ts_free_lock(void *ptr) {
  pthread_mutex_lock(&shared_lock);
  release(&shared_heap, ptr, __func__);
  pthread_mutex_unlock(&shared_lock);
}

EXPORT void *ts_malloc_nolock(size_t size) {
  if (unlikely(!own_heap) && !owners_join()) return out_of_memory();
  return allocate(own_heap, EXTENT_BEST_FIT, size);
}

EXPORT void ts_free_nolock(void *ptr) {
  release(own_heap, ptr, __func__);
}

EXPORT unsigned long get_data_segment_size(void) {
  return segment_size();
}

EXPORT unsigned long get_data_segment_free_space_size(void) {
  size_t in_use = 0;
  const struct heap *heap;
  for (uint32_t number = 0; (heap = owners_heap(number)); number++) {
    in_use += heap_bytes_in_use(heap);
  }
  size_t size = segment_size();
  return size - min_size(in_use, size); /* while threads run, the sum is of different moments */
}

static void lock_all(void) {
  pthread_mutex_lock(&shared_lock);
  segment_lock();
}

static void unlock_all(void) {
  pthread_mutex_unlock(&segment.lock);
  pthread_mutex_unlock(&shared_lock);
}

/* A child of fork must not inherit a lock that some other thread holds. */
static __attribute__((constructor)) void prepare_for_fork(void) {
  pthread_atfork(lock_all, unlock_all, unlock_all);
}
