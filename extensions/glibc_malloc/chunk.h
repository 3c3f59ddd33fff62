/* Reads glibc's bookkeeping around a block. None of it is an interface: it is the layout of
 * malloc.c in glibc 2.32 and later, on a 64-bit machine. Blocks are passed as integers, because
 * most of those that we look at have been freed. */
#ifndef HEAPKIT_EXTENSIONS_GLIBC_MALLOC_CHUNK_H
#define HEAPKIT_EXTENSIONS_GLIBC_MALLOC_CHUNK_H

#include <stddef.h>
#include <stdint.h>

typedef uintptr_t block; /* what malloc returned */

/* Sizes are multiples of 16, which leaves the low bits of the size word for flags. */
enum { PREVIOUS_IN_USE = 1, MAPPED = 2, OTHER_ARENA = 4, FLAGS = 7 };

/* The words around a block, counted from its start. The links exist only while it is free. */
enum { PREVIOUS_SIZE = -2, SIZE = -1, FORWARD_LINK = 0 };

static inline uintptr_t chunk_word(block at, int word) {
  /* NOLINTNEXTLINE(clang-analyzer-*): these words are malloc's, not the program's. */
  return ((const volatile uintptr_t *)at)[word];
}

static inline size_t chunk_size(block at) {
  return chunk_word(at, SIZE) & ~(uintptr_t)FLAGS;
}

static inline bool chunk_has(block at, int flag) {
  return (chunk_word(at, SIZE) & flag) != 0;
}

/* A chunk does not know whether it is free. The chunk after it does. */
static inline bool chunk_looks_used(block at) {
  return chunk_has(at + chunk_size(at), PREVIOUS_IN_USE);
}

/* A tcache link is stored mixed with its own page number, so that a stray write is noticed. */
static inline block chunk_next_in_tcache(block at) {
  return chunk_word(at, FORWARD_LINK) ^ (at >> 12);
}

/* A chunk that is alone in its bin links to the bin's head. The heads are an array of pointer
 * pairs that starts with bin 1, the unsorted bin. */
static inline size_t chunk_bin(block at, uintptr_t unsorted_head) {
  return 1 + (chunk_word(at, FORWARD_LINK) - unsorted_head) / (2 * sizeof(void *));
}

#endif
