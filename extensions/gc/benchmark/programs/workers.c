/* Eight threads, each differentiating random formulas and keeping its latest results. */
#include "extensions/gc/benchmark/client.h"

enum { THREADS = 8, KEPT = 128 };
enum kind { CONSTANT, X, PLUS, TIMES };

struct formula {
  enum kind kind;
  uint32_t constant;
  const struct formula *left, *right;
};

struct worker {
  pthread_t thread;
  long steps;
  uint64_t seed, sum;
};

static const struct formula *make(enum kind kind, uint32_t constant, const struct formula *left,
                                  const struct formula *right) {
  struct formula *formula = GC_NEW(struct formula);
  *formula = (struct formula){kind, constant, left, right};
  return formula;
}

static const struct formula *random_formula(int depth, uint64_t *seed) {
  uint32_t choice = random_next(seed);
  if (depth == 0) return make(choice & 1 ? X : CONSTANT, choice >> 28, NULL, NULL);
  const struct formula *left = random_formula(depth - 1, seed);
  return make(depth % 2 ? TIMES : PLUS, 0, left, random_formula(depth - 1, seed));
}

static const struct formula *derive(const struct formula *f) {
  if (!f->left) return make(CONSTANT, f->kind == X, NULL, NULL);
  const struct formula *left = derive(f->left), *right = derive(f->right);
  if (f->kind == PLUS) return make(PLUS, 0, left, right);
  return make(PLUS, 0, make(TIMES, 0, left, f->right), make(TIMES, 0, f->left, right));
}

static uint64_t value_at(const struct formula *f, uint64_t x) {
  if (!f->left) return f->kind == X ? x : f->constant;
  uint64_t left = value_at(f->left, x), right = value_at(f->right, x);
  return f->kind == PLUS ? left + right : left * right;
}

static void *work(void *argument) {
  struct worker *worker = argument;
  const struct formula *kept[KEPT] = {NULL};
  uint64_t seed = worker->seed, sum = 0;
  for (long step = 0; step < worker->steps; step++) {
    const struct formula *slope = derive(random_formula(4, &seed));
    sum = checksum_add(sum, value_at(slope, 3));
    kept[random_below(&seed, KEPT)] = derive(slope);
  }
  for (int i = 0; i < KEPT; i++) sum += kept[i] ? value_at(kept[i], 5) : 0;
  worker->sum = sum;
  return NULL;
}

static uint64_t workers(long steps) {
  struct worker crew[THREADS];
  for (int i = 0; i < THREADS; i++) {
    crew[i] = (struct worker){.steps = steps, .seed = i};
    if (pthread_create(&crew[i].thread, NULL, work, &crew[i])) return 0;
  }
  uint64_t sum = 0;
  for (int i = 0; i < THREADS; i++) {
    pthread_join(crew[i].thread, NULL);
    sum = checksum_add(sum, crew[i].sum);
  }
  return sum;
}
PROGRAM("workers", workers, 12000);
