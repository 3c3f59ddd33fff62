/* hw4 as a subject of the growth benchmark. */
#include <stdlib.h>

#include "hw4.h"
#include "tools/growth/workload.h"

bool subject_open(size_t bytes) {
  (void)bytes;
  init_gc();
  return true;
}

void *subject_allocate(size_t size) {
  return malloc(size);
}

void subject_free(void *block) {
  free(block);
}

void subject_collect(void) {
  gc();
}
