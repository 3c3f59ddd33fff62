/* The course's main driver. It is built at -O0, where the counts are exact. */
#include <argp.h>
#include <stdio.h>
#include <stdlib.h>

#include "hw4.h"
#include "hw4_inspect.h"

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the collector frees what is dropped here */

enum { BLOCKS = 4000, DEEPEST = 100, COLLECT_AT = 50 };

static void *blocks[BLOCKS];

static void report(const char *step) {
  printf("%-44s heap %8zu, free %d, inuse %4d\n", step, heap_size(), free_chunks(), inuse_chunks());
}

static size_t size_of(int i) {
  return 2 * (size_t)i + 128;
}

static void *checked_malloc(size_t size) {
  void *block = malloc(size);
  if (block) return block;
  perror("malloc_gc");
  exit(EXIT_FAILURE);
}

static void allocate_all(void) {
  for (int i = 0; i < BLOCKS; i++) blocks[i] = checked_malloc(size_of(i));
}

static void clear_and_collect(int count, const char *step) {
  for (int i = 0; i < count; i++) blocks[i] = NULL;
  gc();
  report(step);
}

static void link_first_words(void) {
  for (int i = 1; i < BLOCKS; i++) *(void **)blocks[i] = blocks[i - 1];
}

static void link_at_random_offsets(void) {
  for (int i = 1; i < BLOCKS; i++) {
    size_t word = (size_t)random() % (size_of(i) / sizeof(void *));
    ((char **)blocks[i])[word] = (char *)blocks[i - 1] + (size_t)random() % size_of(i - 1);
  }
}

static void run_chain(const char *step, void (*link)(void)) {
  allocate_all();
  link();
  report(step);
  clear_and_collect(BLOCKS - 1, "  all but the last cleared, collected");
  clear_and_collect(BLOCKS, "  the last cleared, collected");
}

static void *recurse(int depth, int store) {
  void **own = checked_malloc(100 * (size_t)depth + 128);
  if (depth == 0) return own;
  void *returned = recurse(depth - 1, store);
  if (store) *own = returned;
  if (depth == COLLECT_AT) {
    report(store ? "Recursion that stores, at depth 50" : "Recursion, at depth 50");
    gc();
    report("  collected");
  }
  return own;
}

int main(int argc, char **argv) {
  const struct argp parser = {.doc = "Allocates and collects, and prints the heap's counters."};
  argp_parse(&parser, argc, argv, 0, NULL, NULL);
  init_gc();
  report("Before anything");

  allocate_all();
  report("4000 blocks in a global array");
  clear_and_collect(0, "  collected");
  clear_and_collect(BLOCKS, "  cleared, collected");

  run_chain("A chain through first words", link_first_words);
  run_chain("A chain through random offsets", link_at_random_offsets);

  for (int store = 0; store <= 1; store++) {
    recurse(DEEPEST, store);
    gc();
    report("  returned, collected");
  }
  return 0;
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
