/* A text editor's buffer as a rope (a treap of short strings), with a history for undo. */
#include "extensions/gc/benchmark/client.h"

enum { PIECES = 40000, HISTORY = 1000 };

struct rope {
  const struct rope *left, *right;
  const char *text;
  uint32_t priority, pieces;
};

static uint32_t pieces(const struct rope *rope) {
  return rope ? rope->pieces : 0;
}

static const struct rope *with(const struct rope *left, const struct rope *top,
                               const struct rope *right) {
  struct rope *rope = GC_NEW(struct rope);
  *rope = (struct rope){left, right, top->text, top->priority, pieces(left) + 1 + pieces(right)};
  return rope;
}

static const struct rope *concatenate(const struct rope *a, const struct rope *b) {
  if (!a || !b) return a ? a : b;
  if (a->priority > b->priority) return with(a->left, a, concatenate(a->right, b));
  return with(concatenate(a, b->left), b, b->right);
}

static const struct rope *take(const struct rope *rope, uint32_t count) {
  if (!rope) return NULL;
  if (count <= pieces(rope->left)) return take(rope->left, count);
  return with(rope->left, rope, take(rope->right, count - pieces(rope->left) - 1));
}

static const struct rope *drop(const struct rope *rope, uint32_t count) {
  if (!rope) return NULL;
  if (count > pieces(rope->left)) return drop(rope->right, count - pieces(rope->left) - 1);
  return with(drop(rope->left, count), rope, rope->right);
}

static const struct rope *typed_text(uint64_t *seed) {
  size_t length = 1 + random_below(seed, 120);
  char *text = GC_MALLOC_ATOMIC(length + 1);
  memset(text, 'a' + (int)(length % 26), length);
  text[length] = '\0';
  return with(NULL, &(struct rope){.text = text, .priority = random_next(seed)}, NULL);
}

static uint64_t digest(const struct rope *rope, uint64_t sum) {
  if (!rope) return sum;
  return digest(rope->right, checksum_add(digest(rope->left, sum), strlen(rope->text)));
}

static uint64_t editor(long steps) {
  const struct rope **history = GC_MALLOC(HISTORY * sizeof *history), *buffer = NULL;
  uint64_t seed = 8;
  uint32_t cursor = 0;
  for (long step = 0; step < steps; step++) {
    cursor = step % 20 ? cursor + 1 : random_below(&seed, pieces(buffer) + 1);
    const struct rope *before = concatenate(take(buffer, cursor), typed_text(&seed));
    buffer = concatenate(before, drop(buffer, cursor + (pieces(buffer) >= PIECES)));
    history[step % HISTORY] = buffer;
  }
  return digest(buffer, digest(history[0], 0));
}
PROGRAM("editor", editor, 350000);
