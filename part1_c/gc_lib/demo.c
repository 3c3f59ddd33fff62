/* A walk through gc_lib on a heap of 100 bytes. It is built at -O0, where the roots are exact. */
#include <argp.h>
#include <stdio.h>
#include <string.h>

#include "gc_lib.h"

static void show(const char *step) {
  printf("\n== %s\n", step);
  print_heap();
  print_roots();
}

/* Blocks are not aligned, so pointers go in and out of them by memcpy. */
static void store(char *block, char *pointer) {
  memcpy(block, &pointer, sizeof pointer);
}

int main(int argc, char **argv) {
  const struct argp parser = {.doc = "Allocates, frees and collects in a heap of 100 bytes."};
  argp_parse(&parser, argc, argv, 0, NULL, NULL);
  if (!gc_init(100, __builtin_frame_address(0), true)) {
    fputs("gc_lib: cannot make the heap\n", stderr);
    return 1;
  }

  char *a = gc_malloc(25), *b = gc_malloc(30), *c = gc_malloc(25);
  show("a, b and c take 25, 30 and 25 bytes");

  gc_free(b);
  b = gc_malloc(12);
  show("b is freed, and 12 bytes take the first hole that fits");

  store(a, b + 5);
  store(b, a);
  b = NULL;
  collect_garbage();
  show("b is cleared, but a points into its block: a collection keeps it");

  a = NULL;
  a = gc_malloc(50);
  show("a is cleared. 50 bytes do not fit, so the cycle is collected");

  gc_free(a);
  gc_free(c);
  show("a and c are freed, and the free blocks merge");
  gc_shutdown();
  return 0;
}
