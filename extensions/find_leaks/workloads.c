/* workloads NAME SCALE: little but malloc and free, for the benchmark. It is built with frame
 * pointers, so LeakSanitizer's fast unwinder gets whole stacks too. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tools/stopwatch.h"

enum { THREADS = 4, HELD = 64 };

static long scale;

struct tree {
  struct tree *left, *right;
};

static void *allocate(size_t size) {
  void *block = malloc(size);
  if (!block) errx(EXIT_FAILURE, "out of memory");
  keep_alive(&block);
  return block;
}

/* Every node has a stack of its own. */
static struct tree *plant(int height) {
  struct tree *tree = allocate(sizeof *tree);
  tree->left = height ? plant(height - 1) : NULL;
  tree->right = height ? plant(height - 1) : NULL;
  return tree;
}

static void fell(struct tree *tree) {
  if (!tree) return;
  fell(tree->left);
  fell(tree->right);
  free(tree);
}

/* Blocks of 16 to 16 + `spread` bytes, which are never written. */
static void churn(long count, long spread) {
  void *held[HELD] = {NULL};
  for (long i = 0; i < count; i++) {
    free(held[i % HELD]);
    held[i % HELD] = allocate((size_t)(16 + i % spread));
  }
  for (int i = 0; i < HELD; i++) free(held[i]);
}

static void *churn_small(void *unused) {
  churn(1000000 * scale, 200);
  return unused;
}

int main(int argc, char **argv) {
  if (argc != 3) errx(2, "usage: workloads trees|threads|buffers SCALE");
  scale = strtol(argv[2], NULL, 10);
  if (strcmp(argv[1], "trees") == 0) {
    for (long i = 0; i < 20 * scale; i++) fell(plant(16));
  } else if (strcmp(argv[1], "threads") == 0) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
      if (pthread_create(&threads[i], NULL, churn_small, NULL)) errx(EXIT_FAILURE, "no thread");
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  } else {
    churn(240000 * scale, 60000);
  }
  return 0;
}
