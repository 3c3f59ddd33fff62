/* Arrays of bits, 64 to a word. Ranges are half open. */
#ifndef HEAPKIT_CORE_BITMAP_H
#define HEAPKIT_CORE_BITMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t bitmap_words(size_t bits) {
  return (bits + 63) / 64;
}

/* The bit of `index` within its word. */
static inline uint64_t bitmap_bit(size_t index) {
  return (uint64_t)1 << index % 64;
}

/* A word with its lowest `count` bits set; all of them from 64 up. */
static inline uint64_t bitmap_low_bits(size_t count) {
  return count >= 64 ? UINT64_MAX : bitmap_bit(count) - 1;
}

static inline bool bitmap_test(const uint64_t *bitmap, size_t index) {
  return bitmap[index / 64] >> index % 64 & 1;
}

static inline void bitmap_set(uint64_t *bitmap, size_t index) {
  bitmap[index / 64] |= bitmap_bit(index);
}

static inline void bitmap_clear(uint64_t *bitmap, size_t index) {
  bitmap[index / 64] &= ~bitmap_bit(index);
}

/* The bits of word number `word` that lie in a range which touches it. */
static inline uint64_t bitmap_mask(size_t word, size_t start, size_t end) {
  uint64_t mask = bitmap_low_bits(end - word * 64);
  return word == start / 64 ? mask & ~bitmap_low_bits(start % 64) : mask;
}

static inline void bitmap_fill(uint64_t *bitmap, size_t start, size_t end, bool value) {
  for (size_t word = start / 64; word * 64 < end; word++) {
    uint64_t mask = bitmap_mask(word, start, end);
    bitmap[word] = value ? bitmap[word] | mask : bitmap[word] & ~mask;
  }
}

static inline size_t bitmap_count(const uint64_t *bitmap, size_t start, size_t end) {
  size_t count = 0;
  for (size_t word = start / 64; word * 64 < end; word++) {
    count += (size_t)__builtin_popcountll(bitmap[word] & bitmap_mask(word, start, end));
  }
  return count;
}

/* The first index in the range that holds `value`, or `end`. */
static inline size_t bitmap_find(const uint64_t *bitmap, size_t start, size_t end, bool value) {
  for (size_t word = start / 64; word * 64 < end; word++) {
    uint64_t found = (value ? bitmap[word] : ~bitmap[word]) & bitmap_mask(word, start, end);
    if (found) return word * 64 + (size_t)__builtin_ctzll(found);
  }
  return end;
}

/* One past the last index in the range that holds `value`, or `start`. */
static inline size_t bitmap_find_back(const uint64_t *bitmap, size_t start, size_t end,
                                      bool value) {
  for (size_t word = bitmap_words(end); word-- > start / 64;) {
    uint64_t found = (value ? bitmap[word] : ~bitmap[word]) & bitmap_mask(word, start, end);
    if (found) return word * 64 + 64 - (size_t)__builtin_clzll(found);
  }
  return start;
}

#endif
