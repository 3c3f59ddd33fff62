/* Ranges that can be found by either end in O(1), through one hash table. As no two ranges touch,
 * an address is the edge of one range at most. */
#ifndef HEAPKIT_CORE_EXTENT_EDGES_H
#define HEAPKIT_CORE_EXTENT_EDGES_H

#include "os.h"

enum extent_side { EXTENT_START, EXTENT_END };

/* Sparse, so that nearly every lookup ends at once and the processor guesses its branch. */
enum { EXTENT_BUCKETS_PER_RANGE = 8, EXTENT_MIN_BUCKETS = 1024 };

/* Records are known by number, because their array moves as it grows. Number 0 means none; its
 * record may be written to, which saves a test. An edge's number is 2 * record + side. */
struct extent_record {
  uintptr_t edge[2];
  uint32_t next_edge[2];             /* in the same bucket */
  uint32_t child, sibling, previous; /* see extent_lengths.h */
};

/* All zero is empty. */
struct extent_edges {
  struct extent_record *records;
  uint32_t *buckets;
  size_t capacity, bucket_count, count;
  uint32_t used;  /* no record above this one was ever handed out */
  uint32_t spare; /* a list of returned records, through `sibling`; their length is 0 */
};

static inline size_t extent_record_length(const struct extent_record *record) {
  return record->edge[EXTENT_END] - record->edge[EXTENT_START];
}

/* Fibonacci hashing, scaled to the size of the table. */
static inline uint32_t *extent_edges_bucket(const struct extent_edges *edges, uintptr_t address) {
  return &edges->buckets[((address >> 4) * 0x9e3779b97f4a7c15u >> 32) * edges->bucket_count >> 32];
}

static inline uint32_t *extent_edges_next(const struct extent_edges *edges, uint32_t edge) {
  return &edges->records[edge / 2].next_edge[edge % 2];
}

static inline void extent_edges_link(struct extent_edges *edges, uint32_t number,
                                     enum extent_side side, uintptr_t address) {
  uint32_t *bucket = extent_edges_bucket(edges, address);
  edges->records[number].edge[side] = address;
  edges->records[number].next_edge[side] = *bucket;
  *bucket = 2 * number + side;
}

static inline void extent_edges_unlink(struct extent_edges *edges, uint32_t number,
                                       enum extent_side side) {
  uint32_t *link = extent_edges_bucket(edges, edges->records[number].edge[side]);
  while (unlikely(*link != 2 * number + side)) link = extent_edges_next(edges, *link);
  *link = edges->records[number].next_edge[side];
}

/* The range that has this side at `address`, or 0. */
static inline uint32_t extent_edges_find(const struct extent_edges *edges, enum extent_side side,
                                         uintptr_t address) {
  uint32_t edge = *extent_edges_bucket(edges, address);
  while (edge && edges->records[edge / 2].edge[side] != address) {
    edge = *extent_edges_next(edges, edge);
  }
  return edge / 2;
}

/* Doubles the table. Without the memory for that, the old one still works. */
static NOINLINE __attribute__((unused)) void extent_edges_rehash(struct extent_edges *edges) {
  size_t wanted = max_size(edges->bucket_count + 1, EXTENT_MIN_BUCKETS);
  int saved_errno = errno;
  if (wanted > INT32_MAX ||
      !os_grow_array(&edges->buckets, &edges->bucket_count, wanted, sizeof *edges->buckets)) {
    errno = saved_errno;
    return;
  }
  memset(edges->buckets, 0, edges->bucket_count * sizeof *edges->buckets);
  for (uint32_t number = 1; number <= edges->used; number++) {
    const struct extent_record *record = &edges->records[number];
    if (!extent_record_length(record)) continue;
    extent_edges_link(edges, number, EXTENT_START, record->edge[EXTENT_START]);
    extent_edges_link(edges, number, EXTENT_END, record->edge[EXTENT_END]);
  }
}

static inline bool extent_edges_reserve(struct extent_edges *edges, size_t ranges) {
  if (!edges->buckets) extent_edges_rehash(edges);
  return edges->buckets && ranges < INT32_MAX &&
         os_grow_array(&edges->records, &edges->capacity, ranges + 1, sizeof *edges->records);
}

static inline uint32_t extent_edges_add(struct extent_edges *edges, uintptr_t start,
                                        uintptr_t end) {
  if (unlikely(++edges->count * EXTENT_BUCKETS_PER_RANGE > edges->bucket_count)) {
    extent_edges_rehash(edges);
  }
  uint32_t number = edges->spare ? edges->spare : ++edges->used;
  if (edges->spare) edges->spare = edges->records[number].sibling;
  extent_edges_link(edges, number, EXTENT_START, start);
  extent_edges_link(edges, number, EXTENT_END, end);
  return number;
}

static inline void extent_edges_remove(struct extent_edges *edges, uint32_t number) {
  struct extent_record *record = &edges->records[number];
  extent_edges_unlink(edges, number, EXTENT_START);
  extent_edges_unlink(edges, number, EXTENT_END);
  record->edge[EXTENT_START] = record->edge[EXTENT_END] = 0;
  record->sibling = edges->spare;
  edges->spare = number;
  edges->count--;
}

static inline void extent_edges_destroy(struct extent_edges *edges) {
  os_unmap(edges->records, edges->capacity * sizeof *edges->records);
  os_unmap(edges->buckets, edges->bucket_count * sizeof *edges->buckets);
  memset(edges, 0, sizeof *edges);
}

static inline bool extent_edges_check(const struct extent_edges *edges) {
  size_t count = 0;
  for (uint32_t number = 1; number <= edges->used; number++) {
    const uintptr_t *edge = edges->records[number].edge;
    if (!extent_record_length(&edges->records[number])) continue;
    count++;
    if (extent_edges_find(edges, EXTENT_START, edge[EXTENT_START]) != number ||
        extent_edges_find(edges, EXTENT_END, edge[EXTENT_END]) != number ||
        extent_edges_find(edges, EXTENT_START, edge[EXTENT_END])) {
      return false;
    }
  }
  return count == edges->count;
}

#endif
