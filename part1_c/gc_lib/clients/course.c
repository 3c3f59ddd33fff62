/* A test in the style of the course. It prints what it gets, dashes, and what it expects. */
#include <stdio.h>

#include "gc_lib.h"

int main(void) {
#if defined(__x86_64__) && !defined(__clang__)
  register void *base asm("ebp");
#else
  void *base = NULL;
#endif
  if (!gc_init(1000, base, false)) return 1;
  char *block = NULL;
  for (int i = 0; i < 11; i++) block = gc_malloc(49);
  print_roots();
  printf("freed %d\n", collect_garbage());
  printf("freed %d\n", collect_garbage());
  print_heap();
  printf("----\nRoots:\n%p\nfreed 1\nfreed 0\n", block);
  printf("%p 490 free\n%p 49 used\n%p 461 free\n", block - 490, block, block + 49);
  gc_shutdown();
  return 0;
}
