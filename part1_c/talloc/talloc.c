/* talloc is the core's arena over malloc: the active list holds chunks that serve many blocks.
 *
 * A memory checker sees only what malloc hands out, so it would miss an overrun from one block of a
 * chunk into the next. While one is watching, each block is a malloc of its own instead. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif

#include "talloc.h"

#include <limits.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function" /* clang, once these are pasted in */
#include "../core/arena.h"
#include "../core/os_checker.h"
#pragma GCC diagnostic pop

static struct arena active;

/* Apart from its block, so that the checker guards both ends of that. */
static struct checked_block {
  struct checked_block *older;
  void *start;
} *checked_blocks;
static size_t checked_bytes;

static bool blocks_are_checked(void) {
  static int answer = -1;
  if (answer < 0) answer = os_checker_is_watching();
  return answer;
}

static void *take_checked(size_t size) {
  /* AddressSanitizer would stop the program instead of refusing. */
  if (size >= (uint64_t)1 << 39) return NULL;
  struct checked_block *block = malloc(sizeof *block);
  void *start = block ? malloc(size) : NULL;
  if (!start) {
    free(block);
    return NULL;
  }
  *block = (struct checked_block){checked_blocks, start};
  checked_blocks = block;
  checked_bytes += size + sizeof *block;
  return start;
}

/* Page faults are most of what a fresh block costs, so a large chunk asks for huge pages. */
static void *get_chunk(size_t size) {
  char *chunk = malloc(size);
  if (chunk && size >= 2 * OS_HUGE_PAGE_SIZE && size <= ARENA_MAX_CHUNK) {
    uintptr_t start = align_up((uintptr_t)chunk, OS_HUGE_PAGE_SIZE);
    uintptr_t end = align_down((uintptr_t)chunk + size, OS_HUGE_PAGE_SIZE);
    os_prefer_huge_pages((void *)start, end - start, true);
  }
  return chunk;
}

static void free_chunk(void *chunk, size_t size) {
  (void)size;
  free(chunk);
}

static void *take_from_chunk(size_t size) {
  enum { FIRST_CHUNK = 1024 }; /* glibc serves up to this size from its quick per-thread cache */
  if (!active.chunks && size <= FIRST_CHUNK / 4) arena_start_chunk(&active, FIRST_CHUNK, malloc);
  return arena_take(&active, size, get_chunk);
}

static NOINLINE void *take_slowly(size_t size) {
  void *block = blocks_are_checked() ? take_checked(size) : take_from_chunk(size);
  if (!block) errno = ENOMEM;
  return block;
}

void *talloc(size_t size) {
  return likely(arena_has_room(&active, size)) ? arena_bump(&active, size) : take_slowly(size);
}

void tfree(void) {
  arena_release(&active, free_chunk);
  while (checked_blocks) {
    struct checked_block *block = checked_blocks;
    checked_blocks = block->older;
    free(block->start);
    free(block);
  }
  checked_bytes = 0;
}

void texit(int status) {
  tfree();
  exit(status);
}

int tallocMemoryCount(void) {
  return (int)min_size(arena_bytes_used(&active) + checked_bytes, INT_MAX);
}
