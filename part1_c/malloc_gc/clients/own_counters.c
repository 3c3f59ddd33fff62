/* A driver with the course's own names, which must not clash with the library's. */
#include <stdlib.h>

#include "hw4.h"

int free_chunks(void) {
  return 40;
}

int inuse_chunks(void) {
  return 2;
}

size_t heap_size;

void *my_malloc(size_t size) {
  heap_size += size;
  return malloc(size);
}

void my_free(void *block) {
  free(block);
}

int main(void) {
  init_gc();
  my_free(my_malloc(10));
  gc();
  return free_chunks() + inuse_chunks();
}
