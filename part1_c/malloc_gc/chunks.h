/* malloc's view of the core's first-fit heap. A chunk is a block of 16-byte units:
 *
 *     | header: the size asked for | the caller's bytes | at least one spare byte |
 *
 * The heap starts 8 bytes into a page, which aligns the caller's bytes. The spare byte puts a
 * pointer one past the end inside the chunk; an optimised loop may hold nothing else. */
#ifndef HEAPKIT_MALLOC_GC_CHUNKS_H
#define HEAPKIT_MALLOC_GC_CHUNKS_H

#include "../core/blocks.h"

enum { CHUNK_SHIFT = 4, CHUNK_UNIT = 1 << CHUNK_SHIFT, CHUNK_HEADER = sizeof(size_t) };

static inline size_t chunk_units(size_t size) {
  return (CHUNK_HEADER + size + CHUNK_UNIT) / CHUNK_UNIT;
}

static inline size_t *chunk_header(const struct blocks *heap, struct block chunk) {
  return (size_t *)blocks_address(heap, chunk.start);
}

static inline uintptr_t chunk_payload(const struct blocks *heap, struct block chunk) {
  return (uintptr_t)blocks_address(heap, chunk.start) + CHUNK_HEADER;
}

/* The chunk that `payload` was returned for. */
static ALWAYS_INLINE bool chunk_of(const struct blocks *heap, uintptr_t payload,
                                   struct block *chunk) {
  return blocks_find(heap, payload, chunk) && chunk_payload(heap, *chunk) == payload;
}

/* Grows the heap by the fewest whole pages that take it past unit `end`. */
static NOINLINE bool chunks_grow_past(struct blocks *heap, size_t end) {
  if (end < heap->size) return true;
  int saved_errno = errno;
  bool grown = (heap->slot || blocks_open(heap, CHUNK_SHIFT, CHUNK_UNIT - CHUNK_HEADER)) &&
               blocks_grow(heap, align_up(end + 1, os_page_size() / CHUNK_UNIT) - heap->size);
  errno = saved_errno;
  return grown;
}

/* Writes the header. The heap always ends in a free region, as the C library's does. */
static inline uintptr_t chunk_finish(struct blocks *heap, struct block chunk, size_t size) {
  if (unlikely(chunk.end == heap->size)) chunks_grow_past(heap, chunk.end);
  *chunk_header(heap, chunk) = size;
  return chunk_payload(heap, chunk);
}

/* Returns zeroed bytes, or 0. `alignment` is a power of two. */
static inline uintptr_t chunk_allocate(struct blocks *heap, size_t size, size_t alignment) {
  if (size > BLOCKS_MAX_BYTES || alignment > BLOCKS_MAX_BYTES) return 0;
  size_t units = chunk_units(size), slack = (alignment - 1) / CHUNK_UNIT;
  struct block chunk;
  for (bool grown = false; !heap->size || !blocks_allocate(heap, units + slack, &chunk);
       grown = true) {
    if (grown || !chunks_grow_past(heap, heap->tail + units + slack)) return 0;
  }
  if (unlikely(slack)) {
    size_t start = blocks_unit(heap, align_up(chunk_payload(heap, chunk), alignment));
    blocks_drop_front(heap, chunk, start);
    chunk.start = start;
    blocks_resize(heap, chunk, start + units);
    chunk.end = start + units;
  }
  return chunk_finish(heap, chunk, size);
}

/* Resizes a chunk where it lies, or returns 0. */
static inline uintptr_t chunk_resize(struct blocks *heap, struct block chunk, size_t size) {
  if (size > BLOCKS_MAX_BYTES) return 0;
  size_t end = chunk.start + chunk_units(size);
  if (end > heap->size && (heap->tail != chunk.end || !chunks_grow_past(heap, end))) {
    return 0;
  }
  if (!blocks_resize(heap, chunk, end)) return 0;
  chunk.end = end;
  if (size < *chunk_header(heap, chunk)) { /* what is cut off must keep nothing alive */
    char *cut = (char *)chunk_payload(heap, chunk) + size;
    memset(cut, 0, (size_t)(blocks_address(heap, end) - cut));
  }
  return chunk_finish(heap, chunk, size);
}

#endif
