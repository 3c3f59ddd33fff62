/* Large heaps, large objects, and giving memory back. */
#include <glob.h>

#include "extensions/gc/tests/cases/cases.h"

static void **root;

static size_t resident(void) {
  return process_status("VmRSS") * 1024;
}

static int mapping_count(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  assert(maps);
  int lines = 0;
  for (int c; (c = getc(maps)) != EOF;) lines += c == '\n';
  fclose(maps);
  return lines;
}

SPECIAL_CASE(dropped_live_set_leaves_memory) {
  enum { CHAINS = 4096, PER_CHAIN = 256, SIZE = 248 };
  root = GC_MALLOC(CHAINS * sizeof *root);
  int mappings = mapping_count();
  for (int i = 0; i < CHAINS * PER_CHAIN; i++) {
    void **object = memset(GC_MALLOC(SIZE), 0xEE, SIZE);
    *object = root[i / PER_CHAIN];
    root[i / PER_CHAIN] = object;
  }
  assert(resident() > 240 * MB);
  /* The survivors lie scattered, so that the free memory is in many pieces. */
  for (int i = 0; i < CHAINS; i++)
    if (i % 32) root[i] = NULL;
  for (int i = 0; i < 3; i++) collect();
  assert(resident() < 64 * MB && mapping_count() < mappings + 32);
}

SPECIAL_CASE(huge_blocks_among_random_integers) {
  enum { INTEGERS = 1 << 18 };
  const size_t block = 128 * MB;
  uint64_t *integers = GC_MALLOC(INTEGERS * sizeof *integers), seed = 1;
  for (int i = 0; i < INTEGERS; i++) {
    uint64_t high = random_next(&seed);
    integers[i] = (i % 2 ? high << 32 : 0) | random_next(&seed);
  }
  for (int round = 0; round < 100; round++) {
    char *bytes = round % 10 ? GC_MALLOC_ATOMIC(block) : GC_MALLOC(block);
    assert(bytes);
    /* Writing to every page of every block would make this a test of the kernel. */
    for (size_t at = 0; at < (round < 10 ? block : 4 * MB); at += 4096) bytes[at] = 1;
    assert(GC_get_heap_size() <= 5 * block);
  }
  assert(process_status("VmHWM") * 1024 < 5 * block);
  keep_alive(integers);
}

enum { HUNDRED_MILLION = 100000000 };

SPECIAL_CASE(list_of_a_hundred_million_cells) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
  GC_disable();
  struct witness *at_the_end = plant(&root);
  for (long i = 0; i < HUNDRED_MILLION; i++) {
    void **cell = GC_MALLOC(sizeof *cell);
    *cell = root;
    root = cell;
  }
  GC_enable();
  collect();
  assert(at_the_end->hidden && GC_get_heap_size() - GC_get_free_bytes() >= 16L * HUNDRED_MILLION);
}

SPECIAL_CASE(array_of_a_hundred_million_pointers) {
  GC_INIT();
  GC_disable();
  root = GC_MALLOC(HUNDRED_MILLION * sizeof *root);
  for (long i = 0; i < HUNDRED_MILLION; i++) root[i] = GC_MALLOC(sizeof(void *));
  struct witness *first = plant(root[0]), *last = plant(root[HUNDRED_MILLION - 1]);
  GC_enable();
  size_t before = resident();
  collect();
  assert(first->hidden && last->hidden && process_status("VmHWM") * 1024 < before + 200 * MB);
  assert(GC_get_heap_size() - GC_get_free_bytes() >= 24L * HUNDRED_MILLION);
}

/* Whichever child the marker takes first, it has to remember the other at every other level. */
SPECIAL_CASE(comb_that_fills_the_mark_stack) {
  enum { LEVELS = 2000000 };
  for (long level = 0; level < LEVELS; level++) {
    void **node = GC_MALLOC(2 * sizeof *node);
    long **tooth = node[level % 2] = GC_MALLOC(sizeof *tooth);
    *(*tooth = GC_MALLOC(sizeof(long))) = level;
    node[!(level % 2)] = root;
    root = node;
  }
  collect();
  churn(32 * MB);
  for (long level = LEVELS - 1; level >= 0; root = root[!(level-- % 2)])
    assert(**(long **)root[level % 2] == level);
}

/* Waking helpers costs more than such a mark, so they should not even exist. */
SPECIAL_CASE(small_heap_starts_no_marker_threads) {
  churn(200 * MB);
  assert(GC_get_gc_no() > 10 && process_status("Threads") == 1);
}

static size_t threads_at_liberty;

/* A stopped thread stands in the handler of signal 33, and so has it blocked. */
static void count_threads_at_liberty(GC_EventType event) {
  if (event != GC_EVENT_MARK_START) return;
  glob_t tasks;
  assert(glob("/proc/self/task/*/status", 0, NULL, &tasks) == 0);
  threads_at_liberty = 0;
  for (size_t i = 0; i < tasks.gl_pathc; i++) {
    FILE *status = fopen(tasks.gl_pathv[i], "r");
    assert(status);
    for (char line[256]; fgets(line, sizeof line, status);) {
      if (strncmp(line, "SigBlk:", 7) != 0) continue;
      threads_at_liberty += !(strtoull(line + 7, NULL, 16) >> 32 & 1);
    }
    fclose(status);
  }
  globfree(&tasks);
}

/* In a large heap collections are far apart, so each has to start its helpers anew. */
SPECIAL_CASE(new_helpers_are_not_stopped) {
  GC_set_on_collection_event(count_threads_at_liberty);
  GC_gcollect();
  assert(threads_at_liberty == 4);
}

SPECIAL_CASE(many_short_marks) {
  enum { CELLS = 3000 };
  root = GC_MALLOC(CELLS * sizeof *root);
  for (int i = 0; i < CELLS; i++) root[i] = GC_MALLOC(sizeof(void *));
  struct witness *witness = plant(root[CELLS - 1]);
  for (int i = 0; i < 3000; i++) GC_gcollect();
  assert(survives(witness));
}
