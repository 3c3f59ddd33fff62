/* gc_lib as a subject of the growth benchmark. */
#include "gc_lib.h"
#include "tools/growth/workload.h"

bool subject_open(size_t bytes) {
  return gc_init((long)bytes, NULL, false);
}

void *subject_allocate(size_t size) {
  return gc_malloc(size);
}

void subject_free(void *block) {
  gc_free(block);
}

void subject_collect(void) {
  collect_garbage();
}
