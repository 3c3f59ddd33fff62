/* failing_mmap N: the allocator's calls to mmap and mremap fail from the Nth on, and later work
 * again. Prints how many failed. */
#define _GNU_SOURCE 1
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/failing_mmap.h"

/* Returns whether every request was met. */
static bool use_every_layer(void) {
  static const size_t sizes[] = {10, 5000, 200 << 10, 3 << 20, 40 << 20, 600 << 20, 700 << 20, 50};
  enum { SMALL = 3000 };
  char *blocks[SMALL], *growing = NULL;
  bool met = true;
  for (size_t i = 0; i < SMALL; i++) {
    blocks[i] = calloc(1, 16 + i % 7 * 300);
    assert(blocks[i] || errno == ENOMEM);
    met &= blocks[i] != NULL;
  }
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    char *grown = realloc(growing, sizes[i]);
    assert(grown || errno == ENOMEM);
    met &= grown != NULL;
    if (grown) growing = growing ? grown : strcpy(grown, "kept");
    assert(!growing || strcmp(growing, "kept") == 0);
    char *large = aligned_alloc(4096, sizes[i]);
    met &= large != NULL;
    free(large);
  }
  free(growing);
  for (size_t i = 0; i < SMALL; i++) free(blocks[i]);
  return met;
}

int main(int argc, char **argv) {
  assert(argc == 2);
  mmap_calls_left = strtol(argv[1], NULL, 10);
  assert(use_every_layer() || mmap_failures);
  mmap_calls_left = -1;
  assert(use_every_layer());
  printf("%ld\n", mmap_failures);
  return 0;
}
