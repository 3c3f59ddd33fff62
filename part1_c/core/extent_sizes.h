/* Ranges ordered by length, then by start: the second index that best fit needs.
 *
 * Lengths fall into bins, 64 to each doubling, and a bitmap finds the next bin that holds anything.
 * Most bins hold a range or two. Each is a treap (a search tree that random priorities keep
 * balanced), so a crowded one still takes O(log n). */
#ifndef HEAPKIT_CORE_EXTENT_SIZES_H
#define HEAPKIT_CORE_EXTENT_SIZES_H

#include "extent.h"

enum { EXTENT_BIN_WORDS = 60 };

struct extent_sized {
  struct extent range;
  uint32_t child[2]; /* node numbers; 0 is none */
  uint32_t priority; /* at least that of both children */
};

/* All zero is empty. */
struct extent_sizes {
  struct extent_sized *nodes;
  size_t capacity;
  uint32_t used;  /* no node above this one was ever handed out */
  uint32_t spare; /* a list of returned nodes, through child[0] */
  uint64_t random;
  uint64_t filled_words; /* which words of `filled` are not zero */
  uint64_t filled[EXTENT_BIN_WORDS];
  uint32_t root[64 * EXTENT_BIN_WORDS];
};

/* Like a floating-point number with six bits of mantissa. */
static inline unsigned extent_bin_of(size_t length) {
  unsigned shift = 57 - (unsigned)__builtin_clzll(length | 64);
  return 64 * shift + (unsigned)(length >> shift);
}

static inline bool extent_is_smaller(struct extent a, struct extent b) {
  return a.length < b.length + (a.start < b.start);
}

static inline bool extent_sizes_reserve(struct extent_sizes *sizes, size_t ranges) {
  return ranges < UINT32_MAX &&
         os_grow_array(&sizes->nodes, &sizes->capacity, ranges + 1, sizeof *sizes->nodes);
}

static inline void extent_sizes_add(struct extent_sizes *sizes, struct extent range) {
  struct extent_sized *nodes = sizes->nodes;
  uint32_t number = sizes->spare ? sizes->spare : ++sizes->used;
  if (sizes->spare) sizes->spare = nodes[number].child[0];
  sizes->random = sizes->random * 6364136223846793005u + 1;
  uint32_t priority = (uint32_t)(sizes->random >> 32);
  nodes[number].range = range;
  nodes[number].priority = priority;

  unsigned bin = extent_bin_of(range.length);
  sizes->filled[bin / 64] |= (uint64_t)1 << bin % 64;
  sizes->filled_words |= (uint64_t)1 << bin / 64;
  uint32_t *link = &sizes->root[bin];
  while (*link && nodes[*link].priority > priority) {
    link = &nodes[*link].child[extent_is_smaller(nodes[*link].range, range)];
  }

  /* The subtree that was here is dealt out to the new node's two sides. */
  uint32_t rest = *link, *side[2] = {&nodes[number].child[0], &nodes[number].child[1]};
  *link = number;
  while (rest) {
    bool smaller = extent_is_smaller(nodes[rest].range, range);
    *side[!smaller] = rest;
    side[!smaller] = &nodes[rest].child[smaller];
    rest = nodes[rest].child[smaller];
  }
  *side[0] = *side[1] = 0;
}

/* Drops the node that `link` leads to, and zips its two subtrees together in its place. */
static inline void extent_sizes_unlink(struct extent_sizes *sizes, unsigned bin, uint32_t *link) {
  struct extent_sized *nodes = sizes->nodes;
  uint32_t side[2] = {nodes[*link].child[0], nodes[*link].child[1]};
  nodes[*link].child[0] = sizes->spare;
  sizes->spare = *link;
  while (side[0] && side[1]) {
    bool upper = nodes[side[1]].priority > nodes[side[0]].priority;
    *link = side[upper];
    link = &nodes[side[upper]].child[!upper];
    side[upper] = *link;
  }
  *link = side[0] | side[1];
  sizes->filled[bin / 64] ^= (uint64_t)!sizes->root[bin] << bin % 64;
  sizes->filled_words ^= (uint64_t)!sizes->filled[bin / 64] << bin / 64;
}

/* The range must be there. */
static inline void extent_sizes_remove(struct extent_sizes *sizes, struct extent range) {
  struct extent_sized *nodes = sizes->nodes;
  unsigned bin = extent_bin_of(range.length);
  uint32_t *link = &sizes->root[bin];
  while (nodes[*link].range.start != range.start) {
    link = &nodes[*link].child[extent_is_smaller(nodes[*link].range, range)];
  }
  extent_sizes_unlink(sizes, bin, link);
}

/* The first bin from `bin` up that holds a range, or 0. */
static inline unsigned extent_sizes_next_bin(const struct extent_sizes *sizes, unsigned bin) {
  uint64_t here = sizes->filled[bin / 64] >> bin % 64;
  if (here) return bin + (unsigned)__builtin_ctzll(here);
  uint64_t above = sizes->filled_words >> bin / 64 >> 1;
  if (!above) return 0;
  unsigned word = bin / 64 + 1 + (unsigned)__builtin_ctzll(above);
  return 64 * word + (unsigned)__builtin_ctzll(sizes->filled[word]);
}

/* Removes the shortest range of at least `length`, and of equals the lowest. */
static inline bool extent_sizes_take(struct extent_sizes *sizes, size_t length,
                                     struct extent *range) {
  struct extent_sized *nodes = sizes->nodes;
  /* Only the length's own bin can hold nothing but shorter ranges, so this goes round twice at
   * most. */
  for (unsigned bin = extent_bin_of(length); (bin = extent_sizes_next_bin(sizes, bin)); bin++) {
    uint32_t *best = NULL, *link = &sizes->root[bin];
    do {
      bool too_short = nodes[*link].range.length < length;
      if (!too_short) best = link;
      link = &nodes[*link].child[too_short];
    } while (*link);
    if (!best) continue;
    *range = nodes[*best].range;
    extent_sizes_unlink(sizes, bin, best);
    return true;
  }
  return false;
}

static inline void extent_sizes_destroy(struct extent_sizes *sizes) {
  os_unmap(sizes->nodes, sizes->capacity * sizeof *sizes->nodes);
  memset(sizes, 0, sizeof *sizes);
}

struct extent_sizes_walk {
  const struct extent_set *set;
  struct extent previous;
  size_t count;
};

static inline bool extent_sizes_check_treap(const struct extent_sizes *sizes, unsigned bin,
                                            uint32_t number, uint32_t priority,
                                            struct extent_sizes_walk *walk) {
  if (!number) return true;
  const struct extent_sized *node = &sizes->nodes[number];
  struct extent same;
  if (node->priority > priority || extent_bin_of(node->range.length) != bin ||
      !extent_find_from(walk->set, node->range.start, &same) ||
      memcmp(&same, &node->range, sizeof same) != 0 ||
      !extent_sizes_check_treap(sizes, bin, node->child[0], node->priority, walk) ||
      !extent_is_smaller(walk->previous, node->range)) {
    return false;
  }
  walk->previous = node->range;
  walk->count++;
  return extent_sizes_check_treap(sizes, bin, node->child[1], node->priority, walk);
}

/* Also checks that these are just the ranges of `set`. */
static inline bool extent_sizes_check(const struct extent_sizes *sizes,
                                      const struct extent_set *set) {
  struct extent_sizes_walk walk = {set, {0, 0}, 0};
  for (unsigned bin = 0; bin < 64 * EXTENT_BIN_WORDS; bin++) {
    if ((sizes->filled[bin / 64] >> bin % 64 & 1) != (sizes->root[bin] != 0) ||
        (sizes->filled_words >> bin / 64 & 1) != (sizes->filled[bin / 64] != 0) ||
        !extent_sizes_check_treap(sizes, bin, sizes->root[bin], UINT32_MAX, &walk)) {
      return false;
    }
  }
  return walk.count == set->count;
}

#endif
