/* Ranges ordered by length, and those of one length by address.
 *
 * Lengths fall into bins, and a bitmap finds the next bin that holds anything. Below 2 KiB a bin is
 * for one length. Above, there are 64 to each doubling, and a bin is a sorted list of the lengths
 * that it holds: no more than the KiB in one of them.
 *
 * The ranges of one length form a pairing heap: a tree in which each starts below its children.
 * Adding takes O(1), and removing O(log n), amortised. `sibling` chains a range's children, and
 * also the heaps of a bin. `previous` leads back along that chain, and from its head to the parent.
 */
#ifndef HEAPKIT_CORE_EXTENT_LENGTHS_H
#define HEAPKIT_CORE_EXTENT_LENGTHS_H

#include "extent_edges.h"

enum {
  EXTENT_GRANULE = 16,               /* every length is a multiple */
  EXTENT_LONG = 64 * EXTENT_GRANULE, /* shorter lengths are the bins of the bitmap's first word */
  EXTENT_BIN_WORDS = 56,
};

/* All zero is empty. */
struct extent_lengths {
  uint64_t filled_words; /* which words of `filled` are not zero */
  uint64_t filled[EXTENT_BIN_WORDS];
  /* For each short bin that is filled, 64 times its lowest start, plus the bin: first fit wants the
   * least of many, and finds them side by side here. */
  uint64_t lowest[64];
  uint32_t bins[64 * EXTENT_BIN_WORDS];
};

/* Like a floating-point number with six bits of mantissa. */
static inline size_t extent_bin_of(size_t length) {
  size_t granules = length / EXTENT_GRANULE;
  if (length < 2 * EXTENT_LONG) return granules;
  unsigned shift = 57 - (unsigned)__builtin_clzll(granules);
  return 64 * shift + (granules >> shift);
}

/* Makes the higher of two heaps the first child of the lower, which it returns. The choice is made
 * by arithmetic, because the processor could not guess a branch. */
static inline uint32_t extent_heap_meld(struct extent_record *records, uint32_t a, uint32_t b) {
  uint32_t swap =
      (a ^ b) & -(uint32_t)(records[b].edge[EXTENT_START] < records[a].edge[EXTENT_START]);
  uint32_t lower = a ^ swap, higher = b ^ swap, first = records[lower].child;
  records[first].previous = higher;
  records[higher].sibling = first;
  records[higher].previous = lower;
  records[lower].child = higher;
  return lower;
}

/* Melds a chain of heaps into one: first in pairs, then the pairs from last to first. */
static inline uint32_t extent_heap_meld_chain(struct extent_record *records, uint32_t heap) {
  uint32_t pairs = 0;
  for (uint32_t second; (second = records[heap].sibling);) {
    uint32_t rest = records[second].sibling;
    heap = extent_heap_meld(records, heap, second);
    if (!rest) break;
    records[heap].sibling = pairs;
    pairs = heap;
    heap = rest;
  }
  while (pairs) {
    uint32_t pair = pairs;
    pairs = records[pair].sibling;
    heap = extent_heap_meld(records, heap, pair);
  }
  return heap;
}

/* Puts `heap` into a chain, where `link` is the way from `previous` to it. */
static inline void extent_heap_place(struct extent_record *records, uint32_t heap, uint32_t *link,
                                     uint32_t previous, uint32_t next) {
  *link = heap;
  records[heap].previous = previous;
  records[heap].sibling = next;
  records[next].previous = heap;
}

static inline void extent_lengths_note_lowest(struct extent_lengths *lengths,
                                              const struct extent_record *records, size_t bin) {
  if (bin < 64) lengths->lowest[bin] = 64 * records[lengths->bins[bin]].edge[EXTENT_START] + bin;
}

static ALWAYS_INLINE void extent_lengths_add(struct extent_lengths *lengths,
                                             struct extent_record *records, uint32_t number,
                                             size_t length) {
  size_t bin = extent_bin_of(length);
  lengths->filled[bin / 64] |= (uint64_t)1 << bin % 64;
  lengths->filled_words |= (uint64_t)1 << bin / 64;
  uint32_t *link = &lengths->bins[bin], previous = 0;
  while (length >= 2 * EXTENT_LONG && *link && extent_record_length(&records[*link]) < length) {
    previous = *link;
    link = &records[previous].sibling;
  }
  uint32_t heap = *link, next = heap;
  records[number].child = 0;
  if (extent_record_length(&records[heap]) == length) {
    next = records[heap].sibling;
    number = extent_heap_meld(records, heap, number);
  }
  extent_heap_place(records, number, link, previous, next);
  extent_lengths_note_lowest(lengths, records, bin);
}

static ALWAYS_INLINE void extent_lengths_remove(struct extent_lengths *lengths,
                                                struct extent_record *records, uint32_t number) {
  const struct extent_record *record = &records[number];
  size_t bin = extent_bin_of(extent_record_length(record));
  uint32_t previous = record->previous, next = record->sibling;
  uint32_t *link =
      records[previous].child == number ? &records[previous].child : &records[previous].sibling;
  if (!previous) link = &lengths->bins[bin];
  if (record->child) {
    extent_heap_place(records, extent_heap_meld_chain(records, record->child), link, previous,
                      next);
    extent_lengths_note_lowest(lengths, records, bin);
    return;
  }
  *link = next;
  records[next].previous = previous;
  lengths->filled[bin / 64] ^= (uint64_t)!lengths->bins[bin] << bin % 64;
  lengths->filled_words ^= (uint64_t)!lengths->filled[bin / 64] << bin / 64;
}

/* Whether a range could get another `length` without moving: it is alone in a bin that suits both.
 * That is the usual state of a large range from which block after block is cut. */
static inline bool extent_lengths_can_stay(const struct extent_record *record, size_t length) {
  return length >= 2 * EXTENT_LONG && !(record->child | record->sibling | record->previous) &&
         extent_bin_of(length) == extent_bin_of(extent_record_length(record));
}

/* The shortest range of at least `length`, and of equals the lowest; or 0. */
static inline uint32_t extent_lengths_best(const struct extent_lengths *lengths,
                                           const struct extent_record *records, size_t length) {
  size_t bin = extent_bin_of(length);
  if (length >= 2 * EXTENT_LONG) {
    for (uint32_t heap = lengths->bins[bin++]; heap; heap = records[heap].sibling) {
      if (extent_record_length(&records[heap]) >= length) return heap;
    }
  }
  uint64_t here = lengths->filled[bin / 64] >> bin % 64;
  if (here) return lengths->bins[bin + (size_t)__builtin_ctzll(here)];
  uint64_t above = lengths->filled_words >> bin / 64 >> 1;
  if (!above) return 0;
  size_t word = bin / 64 + 1 + (size_t)__builtin_ctzll(above);
  return lengths->bins[64 * word + (size_t)__builtin_ctzll(lengths->filled[word])];
}

/* The lowest range of at least `length` that is not long and starts below `limit`; or 0. */
static inline uint32_t extent_lengths_lowest_short(const struct extent_lengths *lengths,
                                                   size_t length, uintptr_t limit) {
  if (length >= EXTENT_LONG) return 0;
  uint64_t bins = lengths->filled[0] & UINT64_MAX << extent_bin_of(length), lowest = UINT64_MAX;
  if (!bins) return 0;
  for (; bins; bins &= bins - 1) {
    lowest = min_size(lowest, lengths->lowest[(unsigned)__builtin_ctzll(bins)]);
  }
  return lowest / 64 < limit ? lengths->bins[lowest % 64] : 0;
}

/* Checks each record against the one that leads to it, and each bin's chain of heaps. */
static inline bool extent_lengths_check(const struct extent_lengths *lengths,
                                        const struct extent_edges *edges) {
  const struct extent_record *records = edges->records;
  size_t linked = 0;
  for (size_t bin = 0; bin < 64 * EXTENT_BIN_WORDS; bin++) {
    uint32_t heap = lengths->bins[bin];
    if ((lengths->filled[bin / 64] >> bin % 64 & 1) != (heap != 0) ||
        (lengths->filled_words >> bin / 64 & 1) != (lengths->filled[bin / 64] != 0)) {
      return false;
    }
    if (heap && bin < 64 && lengths->lowest[bin] != 64 * records[heap].edge[EXTENT_START] + bin) {
      return false;
    }
    for (uint32_t previous = 0; heap; previous = heap, heap = records[heap].sibling, linked++) {
      size_t length = extent_record_length(&records[heap]);
      if (records[heap].previous != previous || extent_bin_of(length) != bin ||
          length <= extent_record_length(&records[previous])) {
        return false;
      }
    }
  }
  for (uint32_t parent = 1; parent <= edges->used; parent++) {
    size_t length = extent_record_length(&records[parent]);
    uint32_t previous = parent, child = length ? records[parent].child : 0;
    for (; child; previous = child, child = records[child].sibling, linked++) {
      if (records[child].previous != previous || extent_record_length(&records[child]) != length ||
          records[child].edge[EXTENT_START] < records[parent].edge[EXTENT_START]) {
        return false;
      }
    }
  }
  return linked == edges->count;
}

#endif
