/* What the checker keeps for each thread. */
#ifndef HEAPKIT_FIND_LEAKS_THREAD_H
#define HEAPKIT_FIND_LEAKS_THREAD_H

#include "part1_c/core/os.h"

struct thread {
  struct batch *batch;  /* quarantine.c */
  char *routes;         /* stacks.c */
  uint32_t plain_walks; /* made since routes were last given up */
  uint32_t misses;      /* of routes, in a row */
  enum { THREAD_NEW, THREAD_KNOWN, THREAD_ENDING } stage;
};

extern FAST_THREAD_LOCAL struct thread this_thread __attribute__((visibility("hidden")));

void thread_init(void);

/* An ignored block, for `batch` or `routes`; the thread's end will take care of it. NULL if that
 * has come already, or for lack of memory. Leaves errno alone. */
void *thread_allocate(size_t size, bool zeroed);

#endif
