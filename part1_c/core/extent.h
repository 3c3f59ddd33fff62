/* A set of free ranges of integers: addresses, offsets or page numbers. No two ranges touch, and
 * every operation takes O(log n). The index lives in a mapping of its own, so the memory that the
 * ranges stand for is never read or written. Ranges end below UINTPTR_MAX. */
#ifndef HEAPKIT_CORE_EXTENT_H
#define HEAPKIT_CORE_EXTENT_H

#include "extent_tree.h"

struct extent {
  uintptr_t start;
  size_t length;
};

/* All zero is empty. */
struct extent_set {
  size_t count; /* of ranges */
  size_t total; /* of their lengths */
  struct extent_tree tree;
};

/* Makes room for `ranges` in all; room that is not used costs no memory. Only extent_give and
 * extent_take_at add a range. Callers reserve when they allocate, so that a free cannot fail. */
static inline bool extent_reserve(struct extent_set *set, size_t ranges) {
  return likely(ranges <= set->tree.room) || extent_tree_grow(&set->tree, ranges);
}

static inline struct extent extent_at(const struct extent_path *path) {
  struct extent range = {path->node[0]->start[path->slot[0]], path->node[0]->length[path->slot[0]]};
  return range;
}

/* The lengths of the ranges that a new one was merged with; 0 where it touched none. */
struct extent_merge {
  size_t below, above;
};

/* Adds a range, none of which may be free already, and merges it with those that it touches. */
static inline struct extent_merge extent_give(struct extent_set *set, uintptr_t start,
                                              size_t length) {
  struct extent_merge merged = {0, 0};
  if (!length) return merged;
  struct extent_tree *tree = &set->tree;
  struct extent_path path;
  extent_tree_seek(tree, start, &path);
  struct extent near = extent_at(&path);
  bool is_below = near.start < start;
  if (near.start + near.length == start) merged.below = near.length;
  set->total += length;

  if (start + length == (is_below ? extent_tree_next_start(tree, &path) : near.start)) {
    if (is_below) extent_tree_step(tree, &path);
    merged.above = extent_at(&path).length;
    if (!merged.below) {
      extent_tree_set(tree, &path, start, length + merged.above);
      return merged;
    }
    extent_tree_remove(tree, &path);
    set->count--;
    extent_tree_seek(tree, start, &path);
  }
  if (merged.below) {
    extent_tree_set(tree, &path, near.start, merged.below + length + merged.above);
  } else {
    extent_tree_insert(tree, &path, is_below, start, length);
    set->count++;
  }
  return merged;
}

/* Takes the first `length` of the path's range. */
static inline void extent_take_front(struct extent_set *set, struct extent_path *path,
                                     size_t length) {
  struct extent range = extent_at(path);
  set->total -= length;
  if (length < range.length) {
    extent_tree_set(&set->tree, path, range.start + length, range.length - length);
  } else {
    extent_tree_remove(&set->tree, path);
    set->count--;
  }
}

/* First fit: takes `length` from the front of the lowest range that has it. */
static inline bool extent_take_lowest(struct extent_set *set, size_t length, uintptr_t *start) {
  struct extent_path path;
  if (!set->count || !extent_tree_seek_fit(&set->tree, length, &path)) return false;
  *start = extent_at(&path).start;
  extent_take_front(set, &path, length);
  return true;
}

/* Takes exactly this range, if all of it is free. */
static inline bool extent_take_at(struct extent_set *set, uintptr_t start, size_t length) {
  if (!length) return true;
  if (!set->count || start == UINTPTR_MAX) return false;
  struct extent_path path;
  extent_tree_seek(&set->tree, start, &path);
  struct extent range = extent_at(&path);
  size_t before = start - range.start;
  if (start < range.start || before > range.length || length > range.length - before) return false;
  if (!before) {
    extent_take_front(set, &path, length);
    return true;
  }
  size_t after = range.length - before - length;
  set->total -= length;
  extent_tree_set(&set->tree, &path, range.start, before);
  if (after) {
    extent_tree_insert(&set->tree, &path, true, start + length, after);
    set->count++;
  }
  return true;
}

/* The first range that ends after `at`. */
static inline bool extent_find_from(const struct extent_set *set, uintptr_t at,
                                    struct extent *range) {
  if (!set->count || at == UINTPTR_MAX) return false;
  struct extent_path path;
  extent_tree_seek(&set->tree, at, &path);
  if (extent_at(&path).start + extent_at(&path).length <= at) {
    if (extent_tree_next_start(&set->tree, &path) == UINTPTR_MAX) return false;
    extent_tree_step(&set->tree, &path);
  }
  *range = extent_at(&path);
  return true;
}

/* Where the first range starts, or UINTPTR_MAX. O(1), in a set that has room. */
static inline uintptr_t extent_lowest_start(const struct extent_set *set) {
  return set->tree.nodes->start[0];
}

static inline bool extent_last(const struct extent_set *set, struct extent *range) {
  if (!set->count) return false;
  struct extent_path path;
  extent_tree_seek(&set->tree, UINTPTR_MAX - 1, &path);
  *range = extent_at(&path);
  return true;
}

/* Empties the set, and keeps its room. */
static inline void extent_clear(struct extent_set *set) {
  set->count = set->total = 0;
  extent_tree_clear(&set->tree);
}

static inline void extent_destroy(struct extent_set *set) {
  os_unmap(set->tree.nodes, set->tree.capacity * sizeof *set->tree.nodes);
  memset(set, 0, sizeof *set);
}

static inline bool extent_check(const struct extent_set *set) {
  if (set->tree.nodes && !extent_tree_check(&set->tree, 0, set->tree.height)) return false;
  size_t count = 0, total = 0;
  struct extent range;
  for (uintptr_t end = 0; extent_find_from(set, end, &range); end = range.start + range.length) {
    if (!range.length || (count++ && range.start <= end)) return false;
    total += range.length;
  }
  return count == set->count && total == set->total && count <= set->tree.room;
}

#endif
