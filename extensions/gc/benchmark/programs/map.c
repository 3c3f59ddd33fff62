/* A persistent map under constant update: each insertion copies a path of an AVL tree, and the
 * last few versions stay readable. */
#include "extensions/gc/benchmark/client.h"

enum { KEYS = 200000, VERSIONS = 16 };

struct node {
  const struct node *left, *right;
  uint32_t key, height;
  long value;
};

static uint32_t height(const struct node *node) {
  return node ? node->height : 0;
}

static const struct node *join(const struct node *left, const struct node *entry,
                               const struct node *right) {
  struct node *node = GC_NEW(struct node);
  uint32_t tallest = height(left) > height(right) ? height(left) : height(right);
  *node = (struct node){left, right, entry->key, tallest + 1, entry->value};
  return node;
}

static const struct node *balance(const struct node *left, const struct node *entry,
                                  const struct node *right) {
  if (left && left->height > height(right) + 1) {
    const struct node *inner = left->right;
    if (!inner || height(left->left) >= inner->height)
      return join(left->left, left, join(inner, entry, right));
    return join(join(left->left, left, inner->left), inner, join(inner->right, entry, right));
  }
  if (right && right->height > height(left) + 1) {
    const struct node *inner = right->left;
    if (!inner || height(right->right) >= inner->height)
      return join(join(left, entry, inner), right, right->right);
    return join(join(left, entry, inner->left), inner, join(inner->right, right, right->right));
  }
  return join(left, entry, right);
}

static const struct node *put(const struct node *map, const struct node *entry) {
  if (!map) return join(NULL, entry, NULL);
  if (entry->key < map->key) return balance(put(map->left, entry), map, map->right);
  if (entry->key > map->key) return balance(map->left, map, put(map->right, entry));
  return join(map->left, entry, map->right);
}

static uint64_t total(const struct node *map) {
  return map ? map->value + 3 * total(map->left) + 5 * total(map->right) : 0;
}

static uint64_t map(long steps) {
  const struct node *versions[VERSIONS] = {NULL}, *newest = NULL;
  uint64_t sum = 0, seed = 2;
  for (long step = 0; step < steps; step++) {
    newest = put(newest, &(struct node){.key = random_below(&seed, KEYS), .value = step});
    versions[step % VERSIONS] = newest;
  }
  for (int i = 0; i < VERSIONS; i++) sum = checksum_add(sum, total(versions[i]));
  return sum;
}
PROGRAM("map", map, 500000);
