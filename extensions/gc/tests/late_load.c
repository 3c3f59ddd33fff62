/* late_load LIBRARY: loads the collector into a process that already has threads. */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, SIZE = 40 };

static pthread_barrier_t loaded;
static void *(*allocate)(size_t);

static void *keep_one_among_garbage(void *unused) {
  pthread_barrier_wait(&loaded);
  char *kept = memset(allocate(SIZE), 1, SIZE);
  for (int i = 0; i < 500000; i++) memset(allocate(SIZE), 2, SIZE);
  for (int i = 0; i < SIZE; i++) assert(kept[i] == 1);
  return unused;
}

int main(int argc, char **argv) {
  assert(argc == 2);
  pthread_t threads[THREADS];
  pthread_barrier_init(&loaded, NULL, THREADS + 1);
  for (int i = 0; i < THREADS; i++)
    assert(pthread_create(&threads[i], NULL, keep_one_among_garbage, NULL) == 0);
  void *library = dlopen(argv[1], RTLD_NOW);
  assert(library);
  allocate = dlsym(library, "GC_malloc");
  keep_one_among_garbage(NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  unsigned long (*collections)(void) = dlsym(library, "GC_get_gc_no");
  assert(collections() > 1 && dlclose(library) == 0);
  puts("passed");
  return 0;
}
