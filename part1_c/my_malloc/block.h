/* The header in front of every payload, and the check that a pointer is one of ours. */
#ifndef HEAPKIT_MY_MALLOC_BLOCK_H
#define HEAPKIT_MY_MALLOC_BLOCK_H

#include "segment.h"

struct block {
  size_t length;      /* header included */
  uint32_t owner;     /* the number of its heap */
  uint32_t seal;      /* block_seal while the block is in use, its complement once freed */
  struct block *next; /* the payload starts here; a link only while in a heap's inbox */
};

enum { BLOCK_HEADER = 16, BLOCK_MIN = BLOCK_HEADER + ALIGNMENT };

/* A size that would overflow gets a length that no range has and that sbrk refuses. */
static inline size_t block_length_for(size_t size) {
  size = min_size(max_size(size, 1), PTRDIFF_MAX);
  return align_up(BLOCK_HEADER + size, ALIGNMENT);
}

/* A hash of the header and of where it lies, which other bytes match once in 2^31. Never zero. */
static inline uint32_t block_seal(const struct block *block) {
  uint64_t mixed = (uintptr_t)block + (block->length << 20 | block->length >> 44) + block->owner;
  return (uint32_t)(mixed * 0x9e3779b97f4a7c15u >> 32) | 1;
}

static inline struct extent block_range(const struct block *block) {
  struct extent range = {(uintptr_t)block, block->length};
  return range;
}

/* Writes the header, and returns the payload. */
static inline void *block_open(struct extent range, uint32_t owner) {
  struct block *block = (struct block *)range.start;
  block->length = range.length;
  block->owner = owner;
  block->seal = block_seal(block);
  return (char *)block + BLOCK_HEADER;
}

/* Marks the payload's block as freed, or stops the program in the name of `caller`. */
static inline struct block *block_close(void *payload, const char *caller) {
  static const char foreign[] = "the pointer is not from my_malloc, or its header was overwritten";
  uintptr_t address = (uintptr_t)payload - BLOCK_HEADER;
  if (address % ALIGNMENT || !segment_spans(address)) os_die(caller, foreign);
  struct block *block = (struct block *)address;
  uint32_t seal = block_seal(block);
  if (block->seal != seal) os_die(caller, block->seal == ~seal ? "double free" : foreign);
  block->seal = ~seal;
  return block;
}

#endif
