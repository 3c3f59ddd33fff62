/* The B+-tree under extent.h: ranges ordered by start.
 *
 * Leaves and inner nodes look alike. A leaf's entry is a range. An inner node's entry sums up a
 * child: its lowest start and its longest length. So one descent finds an address, or the lowest
 * range that is long enough. Unused entries hold values that lose every comparison, which lets a
 * node be searched without a branch. */
#ifndef HEAPKIT_CORE_EXTENT_TREE_H
#define HEAPKIT_CORE_EXTENT_TREE_H

#include "os.h"

enum {
  EXTENT_FANOUT = 16,
  EXTENT_MIN_FILL = 6, /* below half, so that a split is not undone by the next removal */
  EXTENT_MAX_LEVELS = 14,
};

struct extent_node {
  uintptr_t start[EXTENT_FANOUT];
  size_t length[EXTENT_FANOUT];
  uint32_t count;
  uint32_t child[EXTENT_FANOUT]; /* numbers, not pointers: the array of nodes moves as it grows */
};

struct extent_tree {
  struct extent_node *nodes; /* the root is node 0 */
  size_t capacity;           /* in nodes */
  size_t room;               /* in ranges */
  uint32_t used;             /* no node above this one was ever handed out */
  uint32_t spare;            /* a list of returned nodes, through child[0] */
  unsigned height;           /* the root's level; leaves are at 0 */
};

/* A place in a leaf, and the way down to it. Inserting or removing spoils every path. */
struct extent_path {
  struct extent_node *node[EXTENT_MAX_LEVELS];
  unsigned slot[EXTENT_MAX_LEVELS];
};

static inline void extent_node_truncate(struct extent_node *node, unsigned count) {
  node->count = count;
  for (unsigned i = count; i < EXTENT_FANOUT; i++) {
    node->start[i] = UINTPTR_MAX;
    node->length[i] = 0;
  }
}

/* The last entry that starts at or below `at`, or else entry 0. */
static inline unsigned extent_node_floor(const struct extent_node *node, uintptr_t at) {
  const uintptr_t *start = node->start;
  unsigned i = 4 * (unsigned)((start[4] <= at) + (start[8] <= at) + (start[12] <= at));
  return i + (unsigned)((start[i + 1] <= at) + (start[i + 2] <= at) + (start[i + 3] <= at));
}

/* The first entry of at least `length`, or EXTENT_FANOUT. */
static inline unsigned extent_node_fit(const struct extent_node *node, size_t length) {
#pragma GCC unroll 16
  for (unsigned i = 0; i < EXTENT_FANOUT; i++) {
    if (node->length[i] >= length) return i;
  }
  return EXTENT_FANOUT;
}

static inline size_t extent_node_longest(const struct extent_node *node) {
  size_t a = 0, b = 0;
#pragma GCC unroll 8
  for (unsigned i = 0; i < EXTENT_FANOUT; i += 2) {
    a = max_size(a, node->length[i]);
    b = max_size(b, node->length[i + 1]);
  }
  return max_size(a, b);
}

static inline void extent_node_move(struct extent_node *to, unsigned to_slot,
                                    const struct extent_node *from, unsigned slot, unsigned count) {
  memmove(to->start + to_slot, from->start + slot, count * sizeof *to->start);
  memmove(to->length + to_slot, from->length + slot, count * sizeof *to->length);
  memmove(to->child + to_slot, from->child + slot, count * sizeof *to->child);
}

static inline void extent_node_copy(struct extent_node *node, size_t to, size_t from,
                                    bool is_leaf) {
  node->start[to] = node->start[from];
  node->length[to] = node->length[from];
  if (!is_leaf) node->child[to] = node->child[from];
  __asm__ volatile("" ::: "memory"); /* or the loop becomes calls to memmove, which cost more */
}

static inline void extent_node_open(struct extent_node *node, unsigned slot, bool is_leaf) {
  for (size_t i = node->count++; i > slot; i--) extent_node_copy(node, i, i - 1, is_leaf);
}

static inline void extent_node_close(struct extent_node *node, unsigned slot, bool is_leaf) {
  size_t count = --node->count;
  for (size_t i = slot; i < count; i++) extent_node_copy(node, i, i + 1, is_leaf);
  node->start[node->count] = UINTPTR_MAX;
  node->length[node->count] = 0;
}

/* Moves entries between two neighbours until the left one has `count`. */
static inline void extent_node_share(struct extent_node *left, struct extent_node *right,
                                     unsigned count) {
  unsigned rest = left->count + right->count - count;
  if (count < left->count) {
    extent_node_move(right, left->count - count, right, 0, right->count);
    extent_node_move(right, 0, left, count, left->count - count);
  } else {
    extent_node_move(left, left->count, right, 0, count - left->count);
    extent_node_move(right, 0, right, count - left->count, rest);
  }
  extent_node_truncate(left, count);
  extent_node_truncate(right, rest);
}

static inline void extent_tree_clear(struct extent_tree *tree) {
  tree->used = tree->spare = tree->height = 0;
  if (tree->nodes) extent_node_truncate(tree->nodes, 0);
}

static NOINLINE __attribute__((unused)) bool extent_tree_grow(struct extent_tree *tree,
                                                              size_t ranges) {
  size_t nodes = ranges / (EXTENT_MIN_FILL - 1) + 2;
  bool first = !tree->nodes;
  if (nodes > INT32_MAX) return false;
  if (!os_grow_array(&tree->nodes, &tree->capacity, nodes, sizeof *tree->nodes)) return false;
  tree->room = (tree->capacity - 1) * (EXTENT_MIN_FILL - 1) - 1;
  if (first) extent_tree_clear(tree);
  return true;
}

static inline uint32_t extent_tree_new_node(struct extent_tree *tree) {
  uint32_t number = tree->spare ? tree->spare : ++tree->used;
  if (tree->spare) tree->spare = tree->nodes[number].child[0];
  tree->nodes[number].count = 0;
  return number;
}

static inline void extent_tree_drop_node(struct extent_tree *tree, uint32_t number) {
  tree->nodes[number].child[0] = tree->spare;
  tree->spare = number;
}

static inline void extent_tree_sum_up(struct extent_tree *tree, struct extent_node *parent,
                                      unsigned slot) {
  const struct extent_node *child = &tree->nodes[parent->child[slot]];
  parent->start[slot] = child->start[0];
  parent->length[slot] = extent_node_longest(child);
}

/* Leads to the last range that starts at or below `at`, or else to the first place of all. */
static inline void extent_tree_seek(const struct extent_tree *tree, uintptr_t at,
                                    struct extent_path *path) {
  struct extent_node *node = tree->nodes;
  for (unsigned level = tree->height;; level--) {
    path->node[level] = node;
    path->slot[level] = extent_node_floor(node, at);
    if (!level) return;
    node = &tree->nodes[node->child[path->slot[level]]];
  }
}

/* Leads to the lowest range of at least `length`. */
static inline bool extent_tree_seek_fit(const struct extent_tree *tree, size_t length,
                                        struct extent_path *path) {
  struct extent_node *node = tree->nodes;
  for (unsigned level = tree->height;; level--) {
    path->node[level] = node;
    path->slot[level] = extent_node_fit(node, length);
    if (path->slot[level] >= node->count) return false;
    if (!level) return true;
    node = &tree->nodes[node->child[path->slot[level]]];
  }
}

/* Where the range after the path's starts, or UINTPTR_MAX. */
static inline uintptr_t extent_tree_next_start(const struct extent_tree *tree,
                                               const struct extent_path *path) {
  for (unsigned level = 0; level <= tree->height; level++) {
    unsigned next = path->slot[level] + 1;
    if (next < path->node[level]->count) return path->node[level]->start[next];
  }
  return UINTPTR_MAX;
}

/* Steps to the next range, which must exist. */
static inline void extent_tree_step(const struct extent_tree *tree, struct extent_path *path) {
  unsigned level = 0;
  /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a next range ends the climb */
  while (++path->slot[level] == path->node[level]->count) level++;
  for (; level; level--) {
    path->node[level - 1] = &tree->nodes[path->node[level]->child[path->slot[level]]];
    path->slot[level - 1] = 0;
  }
}

/* Corrects the summaries above `level`, where a length went from `before` to `after`. */
static inline void extent_tree_refresh(const struct extent_tree *tree,
                                       const struct extent_path *path, unsigned level,
                                       size_t before, size_t after) {
  for (; level < tree->height; level++) {
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a path has every level */
    struct extent_node *node = path->node[level], *parent = path->node[level + 1];
    unsigned slot = path->slot[level + 1];
    size_t longest = parent->length[slot];
    if (after < longest) after = before == longest ? extent_node_longest(node) : longest;
    if (after == longest && parent->start[slot] == node->start[0]) return;
    parent->start[slot] = node->start[0];
    parent->length[slot] = after;
    before = longest;
  }
}

/* Changes a range in a way that keeps the order. */
static inline void extent_tree_set(const struct extent_tree *tree, const struct extent_path *path,
                                   uintptr_t start, size_t length) {
  size_t before = path->node[0]->length[path->slot[0]];
  path->node[0]->start[path->slot[0]] = start;
  path->node[0]->length[path->slot[0]] = length;
  extent_tree_refresh(tree, path, 0, before, length);
}

/* Splits the path's leaf and the full nodes above it, top down. The path stays true. */
static NOINLINE __attribute__((unused)) void extent_tree_split(struct extent_tree *tree,
                                                               struct extent_path *path) {
  unsigned level = 0;
  while (level <= tree->height && path->node[level]->count == EXTENT_FANOUT) level++;
  if (level > tree->height) {
    uint32_t old_root = extent_tree_new_node(tree);
    tree->nodes[old_root] = tree->nodes[0];
    extent_node_truncate(tree->nodes, 1);
    tree->nodes->child[0] = old_root;
    path->node[tree->height++] = &tree->nodes[old_root];
    path->node[level] = tree->nodes;
    path->slot[level] = 0;
  }
  for (; level; level--) {
    struct extent_node *parent = path->node[level];
    unsigned slot = path->slot[level];
    extent_node_open(parent, slot + 1, false);
    parent->child[slot + 1] = extent_tree_new_node(tree);
    struct extent_node *right = &tree->nodes[parent->child[slot + 1]];
    extent_node_share(path->node[level - 1], right, EXTENT_FANOUT / 2);
    extent_tree_sum_up(tree, parent, slot);
    extent_tree_sum_up(tree, parent, slot + 1);
    if (path->slot[level - 1] >= EXTENT_FANOUT / 2) {
      path->slot[level]++;
      path->node[level - 1] = right;
      path->slot[level - 1] -= EXTENT_FANOUT / 2;
    }
  }
}

/* Adds a range at the path's place, or just `after` it. */
static inline void extent_tree_insert(struct extent_tree *tree, struct extent_path *path,
                                      bool after, uintptr_t start, size_t length) {
  if (unlikely(path->node[0]->count == EXTENT_FANOUT)) extent_tree_split(tree, path);
  unsigned slot = path->slot[0] + after;
  extent_node_open(path->node[0], slot, true);
  path->node[0]->start[slot] = start;
  path->node[0]->length[slot] = length;
  extent_tree_refresh(tree, path, 0, 0, length);
}

/* Refills the path's leaf from a neighbour, or merges the two, and so on upwards. */
static NOINLINE __attribute__((unused)) void extent_tree_refill(struct extent_tree *tree,
                                                                const struct extent_path *path) {
  for (unsigned level = 0; level < tree->height; level++) {
    if (path->node[level]->count >= EXTENT_MIN_FILL) return;
    struct extent_node *parent = path->node[level + 1];
    unsigned slot = path->slot[level + 1] - (path->slot[level + 1] > 0);
    struct extent_node *left = &tree->nodes[parent->child[slot]];
    struct extent_node *right = &tree->nodes[parent->child[slot + 1]];
    unsigned count = left->count + right->count;
    if (count < EXTENT_FANOUT - 1) {
      extent_node_share(left, right, count);
      extent_tree_drop_node(tree, parent->child[slot + 1]);
      extent_node_close(parent, slot + 1, false);
    } else {
      extent_node_share(left, right, count / 2);
      extent_tree_sum_up(tree, parent, slot + 1);
    }
    extent_tree_sum_up(tree, parent, slot);
  }
  if (tree->nodes->count == 1) {
    uint32_t only_child = tree->nodes->child[0];
    tree->nodes[0] = tree->nodes[only_child];
    extent_tree_drop_node(tree, only_child);
    tree->height--;
  }
}

static inline void extent_tree_remove(struct extent_tree *tree, const struct extent_path *path) {
  size_t before = path->node[0]->length[path->slot[0]];
  extent_node_close(path->node[0], path->slot[0], true);
  extent_tree_refresh(tree, path, 0, before, 0);
  if (tree->height && unlikely(path->node[0]->count < EXTENT_MIN_FILL)) {
    extent_tree_refill(tree, path);
  }
}

/* Checks the fill, the unused entries and the summaries of a subtree. */
static inline bool extent_tree_check(const struct extent_tree *tree, uint32_t number,
                                     unsigned level) {
  const struct extent_node *node = &tree->nodes[number];
  if (node->count > EXTENT_FANOUT || (number && node->count < EXTENT_MIN_FILL)) return false;
  for (unsigned i = node->count; i < EXTENT_FANOUT; i++) {
    if (node->start[i] != UINTPTR_MAX || node->length[i]) return false;
  }
  for (unsigned i = 0; level && i < node->count; i++) {
    const struct extent_node *child = &tree->nodes[node->child[i]];
    if (node->child[i] > tree->used || node->start[i] != child->start[0]) return false;
    if (node->length[i] != extent_node_longest(child)) return false;
    if (!extent_tree_check(tree, node->child[i], level - 1)) return false;
  }
  return true;
}

#endif
