/* Free ranges for a malloc: exact first fit and best fit, with coalescing. Addresses and lengths
 * are multiples of EXTENT_GRANULE, above 0 and below 2^58.
 *
 * A heap's free ranges are mostly slivers, and searching an ordered set past them costs several
 * times what a malloc may. So a range is kept in one or both of two ways:
 *
 *   as a record, found by its edges and by its length: every short range, and for best fit all;
 *   in an extent_set: the long ranges, for first fit.
 *
 * A policy's index is built when the policy is first asked for, so neither pays for the other. */
#ifndef HEAPKIT_CORE_EXTENT_FIT_H
#define HEAPKIT_CORE_EXTENT_FIT_H

#include "extent.h"
#include "extent_lengths.h"

enum extent_policy { EXTENT_FIRST_FIT, EXTENT_BEST_FIT };

/* All zero is empty. */
struct extent_fit {
  size_t room[2]; /* in ranges, for each policy; 0 until it is asked for */
  struct extent_set long_ranges;
  struct extent_edges edges;
  struct extent_lengths lengths;
};

/* No less than the number of ranges, and just that while only one policy is in use. */
static inline size_t extent_fit_count(const struct extent_fit *fit) {
  return fit->edges.count + fit->long_ranges.count;
}

static inline bool extent_fit_has_record(const struct extent_fit *fit, size_t length) {
  return fit->room[EXTENT_BEST_FIT] || length < EXTENT_LONG;
}

static inline bool extent_fit_is_in_set(const struct extent_fit *fit, size_t length) {
  return fit->room[EXTENT_FIRST_FIT] && length >= EXTENT_LONG;
}

static inline struct extent extent_fit_range(const struct extent_fit *fit, uint32_t number) {
  const struct extent_record *record = &fit->edges.records[number];
  struct extent range = {record->edge[EXTENT_START], extent_record_length(record)};
  return range;
}

static ALWAYS_INLINE void extent_fit_record(struct extent_fit *fit, uintptr_t start,
                                            size_t length) {
  uint32_t number = extent_edges_add(&fit->edges, start, start + length);
  extent_lengths_add(&fit->lengths, fit->edges.records, number, length);
}

/* Drops a record, and returns its length. Number 0 is no record, of length 0. */
static ALWAYS_INLINE size_t extent_fit_forget(struct extent_fit *fit, uint32_t number) {
  if (!number) return 0;
  size_t length = extent_fit_range(fit, number).length;
  extent_lengths_remove(&fit->lengths, fit->edges.records, number);
  extent_edges_remove(&fit->edges, number);
  return length;
}

/* Records a range. If `number` is not 0, it is a record with the same end, and is used again. */
static ALWAYS_INLINE void extent_fit_rerecord(struct extent_fit *fit, uint32_t number,
                                              uintptr_t start, size_t length) {
  if (!number) {
    extent_fit_record(fit, start, length);
    return;
  }
  struct extent_record *records = fit->edges.records;
  bool stays = extent_lengths_can_stay(&records[number], length);
  if (!stays) extent_lengths_remove(&fit->lengths, records, number);
  extent_edges_unlink(&fit->edges, number, EXTENT_START);
  extent_edges_link(&fit->edges, number, EXTENT_START, start);
  if (!stays) extent_lengths_add(&fit->lengths, records, number, length);
}

/* Copies the long ranges from the other policy's index. */
static inline void extent_fit_build_index(struct extent_fit *fit, enum extent_policy policy) {
  struct extent range = {0, 0};
  if (policy == EXTENT_BEST_FIT) {
    while (extent_find_from(&fit->long_ranges, range.start + range.length, &range)) {
      extent_fit_record(fit, range.start, range.length);
    }
    return;
  }
  for (uint32_t number = 1; number <= fit->edges.used; number++) {
    range = extent_fit_range(fit, number);
    if (range.length >= EXTENT_LONG) extent_give(&fit->long_ranges, range.start, range.length);
  }
}

static NOINLINE __attribute__((unused)) bool extent_fit_grow(struct extent_fit *fit,
                                                             enum extent_policy policy,
                                                             size_t ranges) {
  if (!extent_edges_reserve(&fit->edges, ranges)) return false;
  size_t room = min_size(fit->edges.capacity, INT32_MAX) - 1;
  bool has_set = policy == EXTENT_FIRST_FIT || fit->room[EXTENT_FIRST_FIT];
  if (has_set && !extent_reserve(&fit->long_ranges, room)) return false;
  if (!fit->room[policy]) extent_fit_build_index(fit, policy);
  fit->room[policy] = room;
  return true;
}

/* Makes room for `ranges` in all, at least one, and gets ready for `policy`. */
static inline bool extent_fit_reserve(struct extent_fit *fit, enum extent_policy policy,
                                      size_t ranges) {
  return likely(ranges <= fit->room[policy]) || extent_fit_grow(fit, policy, ranges);
}

/* The length of the range that ends at `address`, or 0. */
static inline size_t extent_fit_length_below(const struct extent_fit *fit, uintptr_t address) {
  struct extent range;
  if (extent_find_from(&fit->long_ranges, address - 1, &range) &&
      range.start + range.length == address) {
    return range.length;
  }
  return extent_fit_range(fit, extent_edges_find(&fit->edges, EXTENT_END, address)).length;
}

/* Adds a range that is not empty, and merges it with those that it touches. */
static inline void extent_fit_give(struct extent_fit *fit, uintptr_t start, size_t length) {
  uintptr_t end = start + length;
  uint32_t below = extent_edges_find(&fit->edges, EXTENT_END, start);
  uint32_t above = extent_edges_find(&fit->edges, EXTENT_START, end);
  size_t before = extent_fit_forget(fit, below), after = extent_fit_range(fit, above).length;
  size_t whole = before + length + after;

  /* Without best fit, long neighbours have no records, and only the set knows of them. */
  struct extent next;
  bool joins_unrecorded = !fit->room[EXTENT_BEST_FIT] && whole < EXTENT_LONG &&
                          extent_find_from(&fit->long_ranges, start - 1, &next) &&
                          next.start <= end;
  if (!joins_unrecorded && extent_fit_has_record(fit, whole)) {
    extent_fit_rerecord(fit, above, start - before, whole);
  } else {
    extent_fit_forget(fit, above);
  }
  if (joins_unrecorded || extent_fit_is_in_set(fit, whole)) {
    /* The set gets what it does not hold yet, and does its own merging. */
    if (before < EXTENT_LONG) start -= before;
    if (after < EXTENT_LONG) end += after;
    extent_give(&fit->long_ranges, start, end - start);
  }
}

/* True only if giving this range and then taking its length would return that very range, so that
 * the caller may skip both. Long ranges are not worth the question. */
static ALWAYS_INLINE bool extent_fit_would_return(const struct extent_fit *fit,
                                                  enum extent_policy policy, uintptr_t start,
                                                  size_t length) {
  const struct extent_edges *edges = &fit->edges;
  if (length >= EXTENT_LONG || !fit->room[policy]) return false;
  uint32_t equal = fit->lengths.bins[extent_bin_of(length)];
  if (equal && edges->records[equal].edge[EXTENT_START] < start) return false;
  if (policy == EXTENT_FIRST_FIT &&
      (extent_lowest_start(&fit->long_ranges) <= start + length ||
       extent_lengths_lowest_short(&fit->lengths, length + EXTENT_GRANULE, start))) {
    return false;
  }
  return !extent_edges_find(edges, EXTENT_END, start) &&
         !extent_edges_find(edges, EXTENT_START, start + length);
}

/* Takes `length` from the front of the range that `policy` picks, or the whole range if less than
 * `min_rest`, which is at least 1, would be left. If nothing fits, the result's length is 0. */
static ALWAYS_INLINE struct extent extent_fit_take(struct extent_fit *fit,
                                                   enum extent_policy policy, size_t length,
                                                   size_t min_rest) {
  struct extent_set *set = &fit->long_ranges;
  struct extent_path path;
  uint32_t number =
      policy == EXTENT_BEST_FIT
          ? extent_lengths_best(&fit->lengths, fit->edges.records, length)
          : extent_lengths_lowest_short(&fit->lengths, length, extent_lowest_start(set));
  struct extent range = extent_fit_range(fit, number);
  bool is_in_set = policy == EXTENT_BEST_FIT ? extent_fit_is_in_set(fit, range.length) : !number;
  if (is_in_set && policy == EXTENT_BEST_FIT) {
    extent_tree_seek(&set->tree, range.start, &path);
  } else if (is_in_set && extent_tree_seek_fit(&set->tree, length, &path)) {
    range = extent_at(&path);
    if (fit->room[EXTENT_BEST_FIT])
      number = extent_edges_find(&fit->edges, EXTENT_START, range.start);
  } else if (!number) {
    return range;
  }

  size_t rest = range.length - length < min_rest ? 0 : range.length - length;
  if (is_in_set) extent_take_front(set, &path, range.length - (rest < EXTENT_LONG ? 0 : rest));
  range.length -= rest;
  if (rest && extent_fit_has_record(fit, rest)) {
    extent_fit_rerecord(fit, number, range.start + range.length, rest);
  } else {
    extent_fit_forget(fit, number);
  }
  return range;
}

static inline void extent_fit_destroy(struct extent_fit *fit) {
  extent_edges_destroy(&fit->edges);
  extent_destroy(&fit->long_ranges);
  memset(fit, 0, sizeof *fit);
}

static inline bool extent_fit_check(const struct extent_fit *fit) {
  struct extent range = {0, 0};
  while (extent_find_from(&fit->long_ranges, range.start + range.length, &range)) {
    uint32_t number = extent_edges_find(&fit->edges, EXTENT_START, range.start);
    size_t expected = extent_fit_has_record(fit, range.length) ? range.length : 0;
    if (range.length < EXTENT_LONG || extent_fit_range(fit, number).length != expected ||
        extent_edges_find(&fit->edges, EXTENT_END, range.start) ||
        extent_edges_find(&fit->edges, EXTENT_START, range.start + range.length)) {
      return false;
    }
  }
  return extent_check(&fit->long_ranges) && extent_edges_check(&fit->edges) &&
         extent_lengths_check(&fit->lengths, &fit->edges);
}

#endif
