/* Boehm's collector as a subject. Like ours here, it collects only when asked. */
#include <dlfcn.h>

#include "tools/growth/workload.h"

static void *(*allocate)(size_t), (*release)(void *);
static void (*collect)(void), (*enable)(void), (*disable)(void);

bool subject_open(size_t bytes) {
  (void)bytes;
  void *library = dlopen("libgc.so.1", RTLD_NOW);
  if (!library) return false;
  allocate = dlsym(library, "GC_malloc");
  release = dlsym(library, "GC_free");
  collect = dlsym(library, "GC_gcollect");
  enable = dlsym(library, "GC_enable");
  disable = dlsym(library, "GC_disable");
  ((void (*)(void))dlsym(library, "GC_init"))();
  disable();
  return true;
}

void *subject_allocate(size_t size) {
  return allocate(size);
}

void subject_free(void *block) {
  release(block);
}

void subject_collect(void) {
  enable();
  collect();
  disable();
}
