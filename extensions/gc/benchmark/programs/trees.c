/* Short-lived binary trees of many sizes beside a long-lived one. In the 2 GB form, the long-lived
 * data is a forest whose trees are replaced now and then. */
#include "extensions/gc/benchmark/client.h"

struct tree {
  struct tree *left, *right;
  long value;
};

static struct tree *grow(int depth, long value) {
  struct tree *tree = GC_NEW(struct tree);
  tree->value = value;
  if (depth > 0) {
    tree->left = grow(depth - 1, 2 * value);
    tree->right = grow(depth - 1, 2 * value + 1);
  }
  return tree;
}

static uint64_t total(const struct tree *tree) {
  return tree ? tree->value + total(tree->left) + total(tree->right) : 0;
}

/* Each call allocates about 2^17 nodes, whatever the depth. */
static uint64_t grow_and_drop(int depth) {
  uint64_t sum = 0;
  for (long i = 0; i < 1 << (16 - depth); i++) sum += total(grow(depth, i));
  return sum;
}

static uint64_t trees(long steps) {
  struct tree *old = grow(18, 1);
  uint64_t sum = 0;
  for (long step = 0; step < steps; step++)
    sum = checksum_add(sum, grow_and_drop(4 + 2 * (step % 7)));
  return checksum_add(sum, total(old));
}
PROGRAM("trees", trees, 140);

static uint64_t forest(long steps) {
  enum { TREES = 1280, DEPTH = 14 }; /* 1 MB each */
  struct tree **old = GC_MALLOC(TREES * sizeof *old);
  for (int i = 0; i < TREES; i++) old[i] = grow(DEPTH, i);
  uint64_t sum = 0, seed = 1;
  for (long step = 0; step < steps; step++) {
    sum = checksum_add(sum, grow_and_drop(4 + 2 * (step % 7)));
    old[random_below(&seed, TREES)] = grow(DEPTH, step);
  }
  for (int i = 0; i < TREES; i++) sum = checksum_add(sum, total(old[i]));
  return sum;
}
PROGRAM("heap-2gb", forest, 600);
