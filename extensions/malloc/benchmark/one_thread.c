#include "extensions/malloc/benchmark/patterns.h"

static size_t *touch_pages(size_t *block) {
  for (size_t at = 4 * KIB, size = *block; at < size; at += 4 * KIB) ((char *)block)[at] = 1;
  return block;
}

static uint64_t hot(size_t scale) {
  return churn_alone(1000, 256, scale * 6000000, 1);
}

static uint64_t million(size_t scale) {
  return churn_alone(1000000, 256, scale * 2000000, 2);
}

static uint64_t medium(size_t scale) {
  return churn_alone(1000, 256 * KIB, scale * 400000, 3);
}

static uint64_t filled(size_t scale) {
  enum { SLOTS = 1000 };
  size_t **slots = new_slots(SLOTS);
  uint64_t seed = 11, sum = 0;
  for (size_t step = 0; step < scale * 50000; step++) {
    size_t **slot = &slots[random_below(&seed, SLOTS)];
    sum += drop_block(*slot);
    *slot = touch_pages(new_block(size_between(&seed, 8, 256 * KIB)));
  }
  return sum + drop_slots(slots, SLOTS);
}

struct tree {
  struct tree *left, *right;
  uint64_t value;
};

static struct tree *build_tree(int depth) {
  struct tree *tree = checked(malloc(sizeof *tree));
  tree->value = (uint64_t)depth;
  tree->left = depth ? build_tree(depth - 1) : NULL;
  tree->right = depth ? build_tree(depth - 1) : NULL;
  return tree;
}

static uint64_t drop_tree(struct tree *tree) {
  uint64_t sum = tree->value + (tree->left ? drop_tree(tree->left) + drop_tree(tree->right) : 0);
  free(tree);
  return sum;
}

static uint64_t trees(size_t scale) {
  uint64_t sum = 0;
  struct tree *lasting = build_tree(18);
  for (int depth = 6; depth <= 18; depth += 4) {
    for (size_t i = 0; i < scale << (20 - depth); i++) sum += drop_tree(build_tree(depth));
  }
  return sum + drop_tree(lasting);
}

static uint64_t append(size_t scale) {
  enum { STRINGS = 64 };
  char *strings[STRINGS] = {0};
  size_t lengths[STRINGS] = {0};
  uint64_t seed = 4, sum = 0;
  for (size_t step = 0; step < scale * 2000000; step++) {
    size_t i = random_below(&seed, STRINGS), more = size_between(&seed, 8, 64);
    strings[i] = checked(realloc(strings[i], lengths[i] + more));
    memcpy(strings[i] + lengths[i], &step, sizeof step);
    lengths[i] += more;
    if (lengths[i] < (size_t)256 << i % 10) continue;
    sum += (unsigned char)strings[i][0];
    free(strings[i]);
    strings[i] = NULL;
    lengths[i] = 0;
  }
  for (size_t i = 0; i < STRINGS; i++) free(strings[i]);
  return sum;
}

static uint64_t vectors(size_t scale) {
  enum { VECTORS = 4 };
  uint64_t sum = 0;
  for (size_t round = 0; round < scale * 12; round++) {
    char *vector[VECTORS] = {0};
    for (size_t old = 0, size = 64; size < (size_t)MIB << round % 5; old = size, size += size / 2) {
      for (size_t i = 0; i < VECTORS; i++) {
        vector[i] = checked(realloc(vector[i], size));
        memset(vector[i] + old, (int)i, size - old);
      }
    }
    for (size_t i = 0; i < VECTORS; i++) {
      sum += (unsigned char)vector[i][1000];
      free(vector[i]);
    }
  }
  return sum;
}

static uint64_t phases(size_t scale) {
  static const uint32_t sizes[] = {48, 700, 128, 20000, 256, 3000, 80, 90000};
  enum { BYTES = 48 * MIB, MOST = BYTES / 48, SURVIVORS = 4096 };
  size_t **slots = new_slots(MOST), **survivors = new_slots(SURVIVORS);
  uint64_t seed = 5, sum = 0;
  for (size_t phase = 0; phase < scale * 8; phase++) {
    uint32_t size = sizes[phase % 8], count = BYTES / size;
    for (size_t i = 0; i < count; i++) {
      size_t bytes = size_between(&seed, size / 2, size + size / 2);
      slots[i] = memset(checked(malloc(bytes)), 1, bytes);
    }
    for (size_t i = 0; i < count; i++) {
      size_t *block = slots[i];
      if (i % 2000 == 0) {
        size_t **place = &survivors[random_below(&seed, SURVIVORS)];
        block = *place;
        *place = slots[i];
      }
      sum += drop_block(block);
    }
  }
  free(slots);
  return sum + drop_slots(survivors, SURVIVORS);
}

static uint64_t buffers(size_t scale) {
  enum { BUFFERS = 16 };
  size_t **slots = new_slots(BUFFERS);
  uint64_t seed = 6, sum = 0;
  for (size_t step = 0; step < scale * 1500; step++) {
    size_t **slot = &slots[random_below(&seed, BUFFERS)], size = size_of_any_order(&seed, 18, 24);
    sum += drop_block(*slot);
    *slot = touch_pages(new_block(size));
  }
  return sum + drop_slots(slots, BUFFERS);
}

static uint64_t mixed(size_t scale) {
  enum { SLOTS = 20000 };
  size_t **slots = new_slots(SLOTS);
  uint64_t seed = 7, sum = 0;
  for (size_t step = 0; step < scale * 1500000; step++) {
    /* Low slots turn over far more often than high ones. */
    size_t **slot = &slots[random_below(&seed, random_below(&seed, SLOTS) + 1)];
    uint32_t kind = random_below(&seed, 32);
    size_t size = size_of_any_order(&seed, 3, kind ? 9 : 15);
    if (kind % 8 == 1 && *slot) {
      *slot = checked(realloc(*slot, size));
    } else {
      sum += drop_block(*slot);
      *slot = checked(kind % 8 == 2 ? calloc(1, size)
                      : kind == 3   ? aligned_alloc(64, (size + 63) / 64 * 64)
                                    : malloc(size));
    }
    **slot = size;
  }
  return sum + drop_slots(slots, SLOTS);
}

static uint64_t queue(size_t scale) {
  enum { LENGTH = 1 << 15 };
  size_t **slots = new_slots(LENGTH);
  uint64_t seed = 8, sum = 0;
  for (size_t step = 0; step < scale * 3000000; step++) {
    sum += drop_block(slots[step % LENGTH]);
    slots[step % LENGTH] = new_block(size_of_any_order(&seed, 4, 11));
  }
  return sum + drop_slots(slots, LENGTH);
}

static uint64_t requests(size_t scale) {
  enum { MOST = 3000 };
  size_t *blocks[MOST];
  uint64_t seed = 9, sum = 0;
  for (size_t request = 0; request < scale * 3000; request++) {
    size_t count = size_between(&seed, 10, MOST);
    for (size_t i = 0; i < count; i++) blocks[i] = new_block(size_of_any_order(&seed, 3, 10));
    for (size_t i = 0; i < count; i++) sum += drop_block(blocks[i]);
  }
  return sum;
}

struct entry {
  struct entry *below[2];
  char *key;
};

static uint64_t drop_entries(struct entry *entry) {
  if (!entry) return 0;
  uint64_t sum = drop_entries(entry->below[0]) + drop_entries(entry->below[1]) + strlen(entry->key);
  free(entry->key);
  free(entry);
  return sum;
}

static uint64_t dictionary(size_t scale) {
  uint64_t seed = 10, sum = 0;
  for (size_t round = 0; round < scale * 3; round++) {
    enum { BUCKETS = 1 << 16 };
    struct entry **buckets = checked(calloc(BUCKETS, sizeof *buckets));
    for (size_t i = 0; i < 300000; i++) {
      uint32_t hash = random_next(&seed);
      struct entry **place = &buckets[hash % BUCKETS];
      for (hash /= BUCKETS; *place; hash /= 2) place = &(*place)->below[hash % 2];
      size_t length = size_between(&seed, 4, 80);
      *place = checked(calloc(1, sizeof **place));
      (*place)->key = memset(checked(malloc(length + 1)), 'k', length);
      (*place)->key[length] = 0;
    }
    for (size_t i = 0; i < BUCKETS; i++) sum += drop_entries(buckets[i]);
    free(buckets);
  }
  return sum;
}

static uint64_t start_up(size_t scale) {
  return scale + drop_block(new_block(100));
}

static uint64_t by_eight(size_t scale) {
  size_t *block = NULL, count = scale * 80 * MIB / sizeof *block;
  for (size_t i = 0; i < count; i++) {
    block = checked(realloc(block, (i + 1) * sizeof *block));
    block[i] = count - i;
  }
  return drop_block(block);
}

const struct pattern one_thread_patterns[] = {
    {"hot", "1,000 live blocks of up to 256 bytes, replaced at random", hot},
    {"million", "the same with a million slots", million},
    {"medium", "1,000 live blocks of up to 256 KiB, replaced at random", medium},
    {"filled", "the same, with every page written", filled},
    {"trees", "binary trees built and freed beside a lasting one", trees},
    {"append", "64 strings that grow by realloc, a few bytes at a time", append},
    {"vectors", "four arrays that grow by half at a time, up to 16 MiB", vectors},
    {"phases", "48 MiB filled and freed at one size after another, with survivors", phases},
    {"buffers", "buffers of 256 KiB to 16 MiB, every page written", buffers},
    {"mixed", "malloc, calloc, realloc and aligned_alloc, with mixed lifetimes", mixed},
    {"queue", "32,768 blocks of up to 2 KiB, freed oldest first", queue},
    {"requests", "bursts of up to 3,000 blocks, freed together", requests},
    {"dictionary", "a table of 300,000 strings, built and freed in different orders", dictionary},
    {"start_up", "a process that allocates one block", start_up},
    {"by_eight", "one block that grows by 8 bytes at a time, up to 80 MiB", by_eight},
    {0},
};
