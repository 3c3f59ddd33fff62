/* A thread-caching allocator for blocks of any size and alignment. Each library that links it has
 * a heap of its own. It needs no set-up, never calls malloc, and is safe across fork. Link a shared
 * library with `-z nodelete`: ending threads call back into it.
 *
 * Blocks are aligned to 16 bytes at least, and a size of 0 gives a block like any other. A failure
 * returns NULL with errno set to ENOMEM; nothing else changes errno. A pointer that is not a block
 * in use stops the program with a message. */
#ifndef HEAPKIT_CORE_SLAB_H
#define HEAPKIT_CORE_SLAB_H

#include "slab_fast.h"

static ALWAYS_INLINE void *slab_allocate(size_t size) {
  void *block;
  return likely(slab_try_allocate(size, &block)) ? block : slab_allocate_slowly(size);
}

/* Any thread may free any block. NULL is ignored. Overwrites the block's second word. */
static ALWAYS_INLINE void slab_free(void *block) {
  if (unlikely(!slab_try_free(block))) slab_free_slowly(block);
}

void *slab_allocate_zeroed(size_t size);

/* `alignment` is a power of two. */
void *slab_allocate_aligned(size_t size, size_t alignment);

/* Like realloc, for a block that is not NULL. On failure the block is untouched. */
static ALWAYS_INLINE void *slab_resize(void *block, size_t size) {
  return slab_still_fits(block, size) ? block : slab_resize_slowly(block, size);
}

size_t slab_usable_size(const void *block);

/* Empties this thread's cache, and gives all idle memory back to the kernel. True if there was any.
 */
bool slab_trim(void);

struct slab_usage {
  size_t used; /* bytes in blocks that are in use, or wait in some thread's cache */
  size_t held; /* those, and the free bytes that have not gone back to the kernel */
};

struct slab_usage slab_measure(void);

/* Looking at the whole heap: slab_lock, stop the other threads, slab_settle, then any of the calls
 * below it, and at last slab_unlock. The thread that holds the lock may still allocate and free,
 * but not within a visitor, and must settle again after it has allocated. */
void slab_lock(void);
void slab_unlock(void);
void slab_settle(void);

typedef void slab_visitor(void *start, size_t size, void *context);

/* The block in use that holds `address`, which may be any number, or NULL. Gives its usable size.
 */
void *slab_block_of(const void *address, size_t *size);

/* Every block in use, with its usable size. */
void slab_walk(slab_visitor *visit, void *context);

/* Address ranges that cover all blocks, and all of the allocator's own pointers to them other than
 * those in the library's static data. Parts of a range may be unmapped. */
void slab_each_mapping(slab_visitor *visit, void *context);

bool slab_check(void);

#endif
