/* Free ranges that serve both first fit and best fit, and leave no sliver behind. The index by
 * length is built when best fit is first asked for, so first fit alone never pays for it. */
#ifndef HEAPKIT_CORE_EXTENT_FIT_H
#define HEAPKIT_CORE_EXTENT_FIT_H

#include "extent.h"
#include "extent_sizes.h"

enum extent_policy { EXTENT_FIRST_FIT, EXTENT_BEST_FIT };

/* All zero is empty. */
struct extent_fit {
  struct extent_set set; /* for reading only */
  size_t room[2];        /* in ranges, for each policy */
  struct extent_sizes sizes;
};

static inline bool extent_fit_has_sizes(const struct extent_fit *fit) {
  return fit->sizes.nodes != NULL;
}

static NOINLINE __attribute__((unused)) bool extent_fit_grow(struct extent_fit *fit,
                                                             enum extent_policy policy,
                                                             size_t ranges) {
  if (!extent_reserve(&fit->set, ranges)) return false;
  size_t room = fit->set.tree.room;
  bool had_sizes = extent_fit_has_sizes(fit);
  if (had_sizes || policy == EXTENT_BEST_FIT) {
    if (!extent_sizes_reserve(&fit->sizes, room)) return false;
    fit->room[EXTENT_BEST_FIT] = room;
    struct extent range = {0, 0};
    while (!had_sizes && extent_find_from(&fit->set, range.start + range.length, &range)) {
      extent_sizes_add(&fit->sizes, range);
    }
  }
  fit->room[EXTENT_FIRST_FIT] = room;
  return true;
}

/* Makes room for `ranges` in all, at least one, and gets ready for `policy`. */
static inline bool extent_fit_reserve(struct extent_fit *fit, enum extent_policy policy,
                                      size_t ranges) {
  return likely(ranges <= fit->room[policy]) || extent_fit_grow(fit, policy, ranges);
}

static inline void extent_fit_give(struct extent_fit *fit, struct extent range) {
  struct extent_merge merged = extent_give(&fit->set, range.start, range.length);
  if (!extent_fit_has_sizes(fit) || !range.length) return;
  struct extent below = {range.start - merged.below, merged.below};
  struct extent above = {range.start + range.length, merged.above};
  struct extent whole = {below.start, below.length + range.length + above.length};
  if (below.length) extent_sizes_remove(&fit->sizes, below);
  if (above.length) extent_sizes_remove(&fit->sizes, above);
  extent_sizes_add(&fit->sizes, whole);
}

/* Takes `length` from the front of the range that `policy` picks, or the whole range if less than
 * `min_rest` would be left. Both are at least 1. If nothing fits, the result's length is 0. */
static ALWAYS_INLINE struct extent extent_fit_take(struct extent_fit *fit,
                                                   enum extent_policy policy, size_t length,
                                                   size_t min_rest) {
  struct extent range = {0, 0};
  struct extent_path path;
  if (policy == EXTENT_BEST_FIT) {
    if (!extent_sizes_take(&fit->sizes, length, &range)) return range;
    extent_tree_seek(&fit->set.tree, range.start, &path);
  } else {
    if (!extent_tree_seek_fit(&fit->set.tree, length, &path)) return range;
    range = extent_at(&path);
    if (extent_fit_has_sizes(fit)) extent_sizes_remove(&fit->sizes, range);
  }
  struct extent rest = {range.start + length, range.length - length};
  if (rest.length >= min_rest) {
    range.length = length;
    if (extent_fit_has_sizes(fit)) extent_sizes_add(&fit->sizes, rest);
  }
  extent_take_front(&fit->set, &path, range.length);
  return range;
}

static inline void extent_fit_destroy(struct extent_fit *fit) {
  extent_destroy(&fit->set);
  extent_sizes_destroy(&fit->sizes);
  memset(fit->room, 0, sizeof fit->room);
}

static inline bool extent_fit_check(const struct extent_fit *fit) {
  return extent_check(&fit->set) &&
         (!extent_fit_has_sizes(fit) || extent_sizes_check(&fit->sizes, &fit->set));
}

#endif
