/* Bump allocation from a list of chunks, which are all released together. The caller says where
 * chunks come from. */
#ifndef HEAPKIT_CORE_ARENA_H
#define HEAPKIT_CORE_ARENA_H

#include "os.h"

enum {
  ARENA_ALIGNMENT = 16, /* enough for any standard type */
  ARENA_MIN_CHUNK = 4096,
  /* glibc keeps a freed block for reuse only if it is below 32 MiB. */
  ARENA_MAX_CHUNK = (32 << 20) - (128 << 10),
};

struct __attribute__((aligned(ARENA_ALIGNMENT))) arena_chunk {
  struct arena_chunk *older;
  size_t size; /* header included */
};

/* All zero is empty. */
struct arena {
  uintptr_t next, end; /* what is left of the current chunk; both are aligned */
  struct arena_chunk *chunks;
  size_t total;   /* of the chunks' sizes */
  size_t skipped; /* the unused ends of earlier chunks */
};

/* Aligned memory, or NULL; and its way back. */
typedef void *arena_source(size_t size);
typedef void arena_sink(void *start, size_t size);

/* Whether the current chunk can serve `size`. Never for 0. */
static inline bool arena_has_room(const struct arena *arena, size_t size) {
  return size - 1 < arena->end - arena->next;
}

static inline void *arena_bump(struct arena *arena, size_t size) {
  void *block = (void *)arena->next;
  arena->next += align_up(size, ARENA_ALIGNMENT);
  return block;
}

/* Returns the address just after the new chunk's header, or 0. */
static inline uintptr_t arena_add_chunk(struct arena *arena, size_t size, arena_source *source) {
  struct arena_chunk *chunk = (struct arena_chunk *)source(size);
  if (!chunk) return 0;
  chunk->older = arena->chunks;
  chunk->size = size;
  arena->chunks = chunk;
  arena->total += size;
  return (uintptr_t)(chunk + 1);
}

/* Makes a new chunk the current one. `size` is aligned, and includes the header. */
static inline bool arena_start_chunk(struct arena *arena, size_t size, arena_source *source) {
  uintptr_t start = arena_add_chunk(arena, size, source);
  if (!start) return false;
  arena->skipped += arena->end - arena->next;
  arena->next = start;
  arena->end = start + size - sizeof(struct arena_chunk);
  return true;
}

/* A new chunk is three times all earlier ones together; what is not used of it is never touched.
 * glibc returns free memory to the kernel beyond twice the largest block that it has seen freed, so
 * at this rate an arena that is filled again finds its pages still there. */
static inline void *arena_take_from_new_chunk(struct arena *arena, size_t size,
                                              arena_source *source) {
  if (size > PTRDIFF_MAX - ARENA_MIN_CHUNK) return NULL;
  size_t needed = sizeof(struct arena_chunk) + align_up(size, ARENA_ALIGNMENT);
  size_t chunk = min_size(max_size(3 * arena->total, ARENA_MIN_CHUNK), ARENA_MAX_CHUNK);
  /* If memory is short, ask for less. */
  for (; chunk / 4 >= needed; chunk = align_down(chunk / 2, ARENA_ALIGNMENT)) {
    if (arena_start_chunk(arena, chunk, source)) return arena_bump(arena, size);
  }
  /* A large block gets a chunk to itself, and the current one stays in use. */
  return (void *)arena_add_chunk(arena, needed, source);
}

/* A block of its own, even for size 0, or NULL. */
static inline void *arena_take(struct arena *arena, size_t size, arena_source *source) {
  size = max_size(size, 1);
  if (likely(arena_has_room(arena, size))) return arena_bump(arena, size);
  return arena_take_from_new_chunk(arena, size, source);
}

/* The bytes of the blocks, of their padding and of the chunks' headers. */
static inline size_t arena_bytes_used(const struct arena *arena) {
  return arena->total - arena->skipped - (arena->end - arena->next);
}

/* Frees every block, and leaves the arena empty. */
static inline void arena_release(struct arena *arena, arena_sink *sink) {
  while (arena->chunks) {
    struct arena_chunk *chunk = arena->chunks;
    arena->chunks = chunk->older;
    sink(chunk, chunk->size);
  }
  memset(arena, 0, sizeof *arena);
}

static inline bool arena_check(const struct arena *arena) {
  size_t total = 0;
  bool has_current = !arena->end;
  for (const struct arena_chunk *chunk = arena->chunks; chunk; chunk = chunk->older) {
    total += chunk->size;
    has_current |=
        arena->next >= (uintptr_t)(chunk + 1) && arena->end == (uintptr_t)chunk + chunk->size;
  }
  return has_current && total == arena->total && arena->next <= arena->end &&
         (arena->next | arena->end) % ARENA_ALIGNMENT == 0;
}

#endif
