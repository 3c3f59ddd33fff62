/* Where a heap's blocks begin, kept outside the heap: two bits for each unit.
 *
 * Each level above has one bit for each word below that is not zero, so the nearest edge on either
 * side takes a few steps, however far away it is. */
#ifndef HEAPKIT_CORE_BLOCKS_MAP_H
#define HEAPKIT_CORE_BLOCKS_MAP_H

#include "bitmap.h"
#include "os.h"

/* What begins at a unit. */
enum blocks_edge { BLOCKS_NO_EDGE, BLOCKS_FREE, BLOCKS_USED, BLOCKS_MARKED };

enum { BLOCKS_MAP_LEVELS = 7 }; /* enough for 2^41 units */

/* All zero is empty. */
struct blocks_map {
  uint64_t *level[BLOCKS_MAP_LEVELS];
  size_t words[BLOCKS_MAP_LEVELS];
};

/* Pages of the map that hold no edge cost no memory. */
static inline bool blocks_map_reserve(struct blocks_map *map, size_t units) {
  size_t bits = 2 * units;
  for (int i = 0; i < BLOCKS_MAP_LEVELS; i++) {
    bits = bitmap_words(bits);
    if (!os_grow_array(&map->level[i], &map->words[i], bits, sizeof(uint64_t))) return false;
  }
  return true;
}

static inline void blocks_map_destroy(struct blocks_map *map) {
  for (int i = 0; i < BLOCKS_MAP_LEVELS; i++) {
    os_unmap(map->level[i], map->words[i] * sizeof(uint64_t));
  }
  memset(map, 0, sizeof *map);
}

static ALWAYS_INLINE enum blocks_edge blocks_map_get(const struct blocks_map *map, size_t unit) {
  return (enum blocks_edge)(map->level[0][unit / 32] >> unit % 32 * 2 & 3);
}

/* Turns BLOCKS_USED into BLOCKS_MARKED, or back. */
static ALWAYS_INLINE void blocks_map_flip_mark(const struct blocks_map *map, size_t unit) {
  map->level[0][unit / 32] ^= (uint64_t)1 << unit % 32 * 2;
}

/* Replaces the edges of 32 units. */
static ALWAYS_INLINE void blocks_map_store(const struct blocks_map *map, size_t index,
                                           uint64_t after) {
  uint64_t before = map->level[0][index];
  map->level[0][index] = after;
  for (int i = 1; !before != !after && i < BLOCKS_MAP_LEVELS; i++, index /= 64) {
    before = map->level[i][index / 64];
    after = map->level[i][index / 64] = before ^ bitmap_bit(index);
  }
}

static ALWAYS_INLINE void blocks_map_set(const struct blocks_map *map, size_t unit,
                                         enum blocks_edge edge) {
  uint64_t others = map->level[0][unit / 32] & ~((uint64_t)3 << unit % 32 * 2);
  blocks_map_store(map, unit / 32, others | (uint64_t)edge << unit % 32 * 2);
}

/* The last edge at or below `unit`. There must be one. */
static ALWAYS_INLINE size_t blocks_map_floor(const struct blocks_map *map, size_t unit) {
  size_t bit = 2 * unit + 1;
  int i = 0;
  uint64_t word;
  for (; !(word = map->level[i][bit / 64] << (63 - bit % 64)); i++) bit = bit / 64 - 1;
  bit -= (size_t)__builtin_clzll(word);
  while (i--) bit = bit * 64 + 63 - (size_t)__builtin_clzll(map->level[i][bit]);
  return bit / 2;
}

/* The first edge above `unit`. There must be one. */
static ALWAYS_INLINE size_t blocks_map_next(const struct blocks_map *map, size_t unit) {
  size_t bit = 2 * unit + 2;
  int i = 0;
  uint64_t word;
  for (; !(word = map->level[i][bit / 64] >> bit % 64); i++) bit = bit / 64 + 1;
  bit += (size_t)__builtin_ctzll(word);
  while (i--) bit = bit * 64 + (size_t)__builtin_ctzll(map->level[i][bit]);
  return bit / 2;
}

static inline bool blocks_map_check(const struct blocks_map *map, size_t units) {
  size_t words = 2 * units;
  for (int i = 1; i < BLOCKS_MAP_LEVELS; i++) {
    words = bitmap_words(words);
    for (size_t index = 0; index < words; index++) {
      if (bitmap_test(map->level[i], index) != (map->level[i - 1][index] != 0)) return false;
    }
  }
  return true;
}

#endif
