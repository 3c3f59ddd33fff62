/* failing_mmap N: the collector's calls to mmap and mremap fail from the Nth on, and later work
 * again. Nothing reachable may be lost meanwhile. Prints how many calls failed. */
#include "tools/failing_mmap.h"

#include <assert.h>
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 150000 };

/* A comb, whose teeth pile up on the mark stack. */
static struct cell {
  long *tooth[2];
  struct cell *next;
  long number;
} *comb;
static long length;

static void never_runs(void *object, void *data) {
  (void)object, (void)data;
  assert(!"a reachable object was finalized");
}

/* Returns whether every request was met. */
static bool grow_and_check(void) {
  bool met = true;
  for (long i = 0; i < CELLS && met; i++) {
    struct cell *cell = GC_MALLOC(i % 30000 ? sizeof *cell : 3 << 20);
    long *tooth = GC_MALLOC(sizeof *tooth);
    if (!(met = cell && tooth)) break;
    *tooth = length;
    *cell = (struct cell){{tooth}, comb, length++};
    comb = cell;
    if (i % 16) continue;
    GC_REGISTER_FINALIZER_NO_ORDER(tooth, never_runs, NULL, NULL, NULL);
    if (!GC_general_register_disappearing_link((void **)&cell->tooth[1], tooth))
      cell->tooth[1] = tooth;
  }
  GC_gcollect();
  long expected = length;
  for (const struct cell *cell = comb; cell; cell = cell->next) {
    assert(GC_base(cell->tooth[0]) && cell->number == --expected && *cell->tooth[0] == expected);
  }
  assert(expected == 0);
  return met;
}

int main(int argc, char **argv) {
  assert(argc == 2);
  mmap_calls_left = strtol(argv[1], NULL, 10);
  GC_set_warn_proc(GC_ignore_warn_proc);
  assert(grow_and_check() || mmap_failures);
  mmap_calls_left = -1;
  assert(grow_and_check());
  printf("%ld\n", mmap_failures);
  return 0;
}
