/* Each case runs in a process of its own. One that prints gives what it gets, a line of dashes, and
 * what it expects. */
#define _GNU_SOURCE 1
#include <limits.h>
#include <pthread.h>

#include "gc_lib.h"
#include "tools/single_file_testing/client.h"

static void start(long size, bool autofree) {
  CHECK(gc_init(size, (void *)0x1234, autofree));
}

static void store(char *at, const char *pointer) {
  memcpy(at, &pointer, sizeof pointer);
}

CASE(sizes_are_exact) {
  start(100, false);
  char *a = gc_malloc(49), *b = gc_malloc(49);
  CHECK(b == a + 49 && !gc_malloc(3) && !gc_malloc(0) && !gc_malloc(ULONG_MAX));
  gc_free(a);
  gc_free(b);
  gc_free(NULL);
  CHECK(gc_malloc(90) == a && gc_malloc(10) == a + 90 && !gc_malloc(1));
}

CASE(first_fit_splits_and_coalesces) {
  start(1600, false);
  char *blocks[10];
  for (int i = 0; i < 10; i++) blocks[i] = gc_malloc(160);
  CHECK((uintptr_t)blocks[0] % 16 == 0);
  gc_free(blocks[7]);
  gc_free(blocks[1]);
  gc_free(blocks[3]);
  gc_free(blocks[2]);
  CHECK(gc_malloc(160) == blocks[1] && !gc_malloc(321));
  CHECK(gc_malloc(319) == blocks[2] && gc_malloc(2) == blocks[7] && gc_malloc(1) == blocks[4] - 1);
}

CASE(calls_without_a_heap_are_harmless) {
  CHECK(!gc_malloc(1) && !collect_garbage());
  print_heap();
  print_roots();
  gc_shutdown();
  CHECK(!gc_init(0, NULL, true) && !gc_init(-1, NULL, true) && !gc_init(LONG_MAX, NULL, true));
  start(10, true);
  CHECK(!gc_init(10, NULL, true) && gc_malloc(10));
  printf("----\nRoots:\n");
}

CASE(a_new_heap_ignores_pointers_into_the_old) {
  start(100, false);
  char *volatile old = gc_malloc(100);
  gc_shutdown();
  start(100, false);
  gc_malloc(100);
  CHECK_EXACT(collect_garbage());
  (void)old;
}

CASE(init_survives_each_refused_mapping_and_shutdown_returns_all) {
  rlim_t spare = 0;
  for (limit_address_space(spare); !gc_init(100000, NULL, false); limit_address_space(spare)) {
    spare += 4096;
  }
  for (int i = 0; i < 100; i++) {
    gc_shutdown();
    start(100000, false);
  }
  int count = 0; /* the index of free ranges runs out of room first, and frees still work */
  char *first = gc_malloc(1);
  while (gc_malloc(1)) count++;
  for (int i = 0; i < count; i += 2) gc_free(first + i);
  limit_address_space(RLIM_INFINITY);
  CHECK(spare > 100000 && count < 99999 && gc_malloc(1) == first);
}

CASE(only_autofree_collects_by_itself) {
  start(100, false);
  CHECK(gc_malloc(100) && !gc_malloc(1));
  gc_shutdown();
  start(100, true);
  for (int i = 0; i < 1000; i++) CHECK_EXACT(gc_malloc(100));
}

CASE(any_byte_keeps_a_block_but_one_past_does_not) {
  start(100, false);
  char *volatile pointer = (char *)gc_malloc(33) + 32;
  CHECK(!collect_garbage());
  pointer++;
  CHECK_EXACT(collect_garbage());
  CHECK(!collect_garbage());
}

CASE(pointers_lie_at_any_offset) {
  start(100000, false);
  for (int size = 8; size < 100; size++) {
    for (int offset = 0; offset + 8 <= size; offset++) {
      char *holder = gc_malloc(size), *volatile held = gc_malloc(3);
      store(holder + offset, held + 2);
      held = NULL;
      CHECK(!collect_garbage());
      memcpy((void *)&held, holder + offset, sizeof held);
      gc_free(held - 2);
      gc_free(holder);
    }
  }
}

static char *volatile global;
static __thread char *volatile per_thread;
static volatile struct __attribute__((packed)) {
  char odd, *pointer;
} packed;

CASE(globals_keep_blocks_but_are_not_printed) {
  start(100, false);
  global = gc_malloc(10);
  per_thread = gc_malloc(10);
  packed.pointer = gc_malloc(10);
  CHECK(!collect_garbage());
#ifndef __OPTIMIZE__
  print_roots();
  printf("----\nRoots:\n");
#endif
  global = per_thread = packed.pointer = NULL;
  CHECK_EXACT(collect_garbage() && gc_malloc(100));
}

CASE(a_reused_block_holds_no_old_pointer) {
  start(100, false);
  char *holder = gc_malloc(16);
  *(void **)holder = gc_malloc(16);
  gc_free(holder);
  holder = gc_malloc(16);
  CHECK_EXACT(collect_garbage());
  use(holder);
}

CASE(small_numbers_are_no_pointers) {
  start(1 << 20, false);
  int *numbers = gc_malloc(4 * 4 * 1000);
  for (int i = 0; i < 1000; i++) numbers[4 * i] = i;
  global = (char *)numbers;
  gc_malloc(500000);
  CHECK_EXACT(collect_garbage());
}

#ifndef __OPTIMIZE__
static SEPARATE void print_under_unset_locals(void) {
  char unset[32768];
  use(unset);
  print_roots();
}

CASE(roots_are_direct_distinct_and_ascending) {
  start(1000, false);
  char *low = gc_malloc(21), *high = NULL, *volatile again = low + 20;
  *(void **)low = gc_malloc(30);
  high = (char *)gc_malloc(5) + 4;
  gc_free(gc_malloc(7));
  for (int i = 0; i < 50; i++) gc_malloc(3);
  print_under_unset_locals();
  printf("----\nRoots:\n%p\n%p\n", again - 20, high - 4);
}
#endif

#ifdef CAN_COUNT_COPIES
CASE(no_call_leaves_a_copy) {
  CHECK(freopen("/dev/null", "w", stdout) && !setvbuf(stdout, NULL, _IONBF, 0));
  start(40 << 20, true);
  static void *blocks[30000];
  uintptr_t sample = (uintptr_t)gc_malloc(1);
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < 30000; i += i < 500 ? 1 : 59) {
      CHECK(!copies_left_by(gc_malloc, 1 + i % 90, 0, sample, &blocks[i]));
    }
    for (int i = 0; i < 30000; i += 2) {
      if (blocks[i]) CHECK(!copies_left_by(gc_free, (uintptr_t)blocks[i], 0, sample, NULL));
    }
    void *others[] = {print_roots, print_heap, collect_garbage};
    for (int i = 0; i < 3; i++) CHECK(!copies_left_by(others[i], 0, 0, sample, NULL));
    CHECK(!copies_left_by(gc_malloc, 33 << 20, 0, sample, NULL));
    memset(blocks, 0, sizeof blocks);
  }
  CHECK(!copies_left_by(gc_shutdown, 0, 0, sample, NULL));
}
#endif

struct tree {
  struct tree *left, *right;
  long depth;
};

static SEPARATE struct tree *grow(int depth) {
  if (!depth) return NULL;
  struct tree *left = grow(depth - 1), *right = grow(depth - 1), *tree = gc_malloc(sizeof *tree);
  CHECK(tree);
  *tree = (struct tree){left, right, depth};
  return tree;
}

static bool is_whole(const struct tree *tree, int depth) {
  if (!depth) return !tree;
  return tree->depth == depth && is_whole(tree->left, depth - 1) &&
         is_whole(tree->right, depth - 1);
}

/* At -O2 the half-built trees are in registers. */
CASE(nothing_reachable_is_freed) {
  start(40000, true);
  struct tree *a = grow(7), *b = grow(7), *c = grow(7), *d = grow(7), *e = grow(7), *f = grow(7);
  for (int i = 0; i < 200; i++) CHECK(is_whole(grow(1 + i % 7), 1 + i % 7));
  CHECK(is_whole(a, 7) && is_whole(b, 7) && is_whole(c, 7));
  CHECK(is_whole(d, 7) && is_whole(e, 7) && is_whole(f, 7));
}

CASE(a_million_blocks_in_one_chain) {
  start(16000000, false);
  char *first = gc_malloc(16);
  for (int i = 1; i < 1000000; i++) gc_malloc(16);
  for (int i = 1; i < 1000000; i += 2) gc_free(first + 16 * i);
  for (int i = 2; i < 1000000; i += 2) store(first + 16 * (i - 2), first + 16 * i);
  CHECK(!collect_garbage());
  store(first, NULL);
  CHECK_EXACT(collect_garbage() && gc_malloc(16000000 - 16) == first + 16);
  use(first);
}

static void *run_trees(void *unused) {
  nothing_reachable_is_freed();
  return unused;
}

CASE(a_single_worker_may_own_the_heap) {
  pthread_t worker;
  CHECK(!pthread_create(&worker, NULL, run_trees, NULL) && !pthread_join(worker, NULL));
}

static void *fill_slot_and_collect(void *slot) {
  start(100, false);
  *(void **)slot = gc_malloc(10);
  CHECK(!collect_garbage());
  return NULL;
}

CASE(a_waiting_main_thread_keeps_its_thread_locals) {
  static __thread void *slot;
  pthread_t worker;
  CHECK(!pthread_create(&worker, NULL, fill_slot_and_collect, &slot) &&
        !pthread_join(worker, NULL));
}

static void *allocate(void *unused) {
  (void)unused;
  return gc_malloc(10);
}

int main(int argc, char **argv) {
  if (picked_case) picked_case();
  if (picked_case || argc != 2 || !strcmp(argv[1], "list")) return 0;

  /* What is left writes to stderr. */
  start(100, false);
  if (!strcmp(argv[1], "thread")) {
    pthread_t worker;
    void *result;
    CHECK(gc_malloc(1) && !pthread_create(&worker, NULL, allocate, NULL));
    CHECK(!collect_garbage() && !collect_garbage() && !pthread_join(worker, &result));
    gc_free(result);
    return 0;
  }
  char *block = gc_malloc(10);
  if (!strcmp(argv[1], "twice")) gc_free(block);
  if (!strcmp(argv[1], "inside")) block++;
  if (!strcmp(argv[1], "past")) block += 10;
  if (!strcmp(argv[1], "foreign")) block = argv[0];
  if (!strcmp(argv[1], "closed")) gc_shutdown();
  gc_free(block);
  return 0;
}
