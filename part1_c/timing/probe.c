/* Succeeds only if a preloaded library has really replaced glibc's malloc and free. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <malloc.h>
#include <stdio.h>

#include "tools/stopwatch.h"

enum { PROBE_BYTES = 20000 }; /* too large for the caches that glibc's statistics do not see */

static int refuse(const char *cause) {
  fprintf(stderr, "%s\n", cause);
  return 1;
}

int main(void) {
  void *glibc = dlopen(LIBC_SO, RTLD_NOW);
  if (!glibc) return refuse(dlerror());
  if (dlsym(RTLD_DEFAULT, "malloc") == dlsym(glibc, "malloc")) {
    return refuse("malloc is still glibc's");
  }
  if (dlsym(RTLD_DEFAULT, "free") == dlsym(glibc, "free")) return refuse("free is still glibc's");

  /* A wrapper, such as a profiler, has a malloc of its own, but its blocks are glibc's. */
  struct mallinfo (*glibc_statistics)(void) = dlsym(glibc, "mallinfo");
  struct mallinfo before = glibc_statistics();
  void *block = malloc(PROBE_BYTES);
  if (!block) return refuse("its malloc returns NULL");
  keep_alive(block);
  struct mallinfo after = glibc_statistics();
  free(block);
  if (after.uordblks + after.hblkhd - before.uordblks - before.hblkhd >= PROBE_BYTES) {
    return refuse("its malloc only passes the call on to glibc's");
  }
  return 0;
}
