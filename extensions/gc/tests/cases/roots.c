/* Where the only pointer to an object may be: data, thread-locals, libraries, ranges and hooks. */
#include "extensions/gc/tests/cases/cases.h"

#include <dlfcn.h>
#include <sys/mman.h>

static void *in_bss, *in_data = &in_bss;
static thread_local void *in_thread_local;

static void check_root(void *slot) {
  struct witness *witness = plant(slot);
  assert(survives(witness));
  *(void *volatile *)slot = NULL;
  assert(is_reclaimed(witness));
}

CASE(data_and_bss_are_roots) {
  check_root(&in_bss);
  check_root(&in_data);
}

CASE(the_stack_is_a_root) {
  void *local;
  check_root(&local);
}

CASE(memory_from_malloc_is_no_root) {
  void **slot = malloc(sizeof *slot);
  assert(is_reclaimed(plant(slot)));
  free(slot);
}

CASE(thread_local_of_the_main_thread) {
  check_root(&in_thread_local);
}

/* The thread stores a witness by calling `plant_there`, waits while the main thread collects, then
 * ends. */
static struct witness *(*plant_there)(void), *planted;

static void *plant_and_wait(void *unused) {
  planted = plant_there();
  scrub_stack();
  reach_step(1);
  await_step(2);
  return unused;
}

static void check_root_of_another_thread(struct witness *(*how)(void)) {
  GC_INIT();
  plant_there = how;
  pthread_t thread = start_thread(plant_and_wait, NULL);
  await_step(1);
  assert(survives(planted));
  reach_step(2);
  pthread_join(thread, NULL);
  assert(is_reclaimed(planted));
}

static struct witness *plant_in_thread_local(void) {
  return plant(&in_thread_local);
}

CASE(thread_local_of_another_thread) {
  check_root_of_another_thread(plant_in_thread_local);
}

static pthread_key_t key;

/* glibc keeps the first 32 values in the thread's descriptor, and the rest in blocks from malloc.
 */
static void create_keys(int count) {
  while (count--) assert(pthread_key_create(&key, NULL) == 0);
}

NOINLINE static struct witness *plant_in_key(void) {
  void *object;
  struct witness *witness = plant(&object);
  assert(pthread_setspecific(key, object) == 0);
  return witness;
}

CASE(specific_slots_of_the_main_thread) {
  for (int count = 1; count <= 100; count += 99) {
    create_keys(count);
    struct witness *witness = plant_in_key();
    assert(survives(witness));
    pthread_setspecific(key, NULL);
    assert(is_reclaimed(witness));
  }
}

CASE(first_specific_slot_of_another_thread) {
  create_keys(1);
  check_root_of_another_thread(plant_in_key);
}

CASE(late_specific_slot_of_another_thread) {
  create_keys(100);
  check_root_of_another_thread(plant_in_key);
}

static void *plugin;

static void *plugin_symbol(const char *name) {
  void *address = dlsym(plugin, name);
  assert(address);
  return address;
}

static void check_plugin_global(void *(*open)(const char *, int)) {
  collect();
  for (int round = 0; round < 3; round++) {
    plugin = open(getenv("PLUGIN"), RTLD_NOW);
    struct witness *witness = plant(plugin_symbol("plugin_global"));
    assert(survives(witness));
    assert(dlclose(plugin) == 0);
    assert(is_reclaimed(witness));
  }
}

CASE(global_of_a_library_until_dlclose) {
  check_plugin_global(dlopen);
}

CASE(global_of_a_library_from_gc_dlopen) {
  check_plugin_global(GC_dlopen);
}

static struct witness *plant_in_plugin_thread_local(void) {
  return plant(plugin_symbol("plugin_thread_local"));
}

CASE(thread_local_of_a_library) {
  collect();
  plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
  check_root(plugin_symbol("plugin_thread_local"));
  check_root_of_another_thread(plant_in_plugin_thread_local);
  assert(dlclose(plugin) == 0);
  collect();
}

static void *load_and_unload(void *unused) {
  for (int round = 0; round < 300; round++) {
    plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
    *(void **)plugin_symbol("plugin_thread_local") = GC_MALLOC(16);
    assert(dlclose(plugin) == 0);
  }
  reach_step(1);
  return unused;
}

CASE(libraries_come_and_go_during_collections) {
  GC_INIT();
  pthread_t thread = start_thread(load_and_unload, NULL);
  while (pthread_tryjoin_np(thread, NULL) != 0) {
    GC_gcollect();
    usleep(50);
  }
}

CASE(added_range_until_removed) {
  GC_INIT();
  void **range = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  GC_add_roots(range, range + 8);
  struct witness *first = plant(range), *last = plant(range + 7), *outside = plant(range + 8);
  assert(survives(first) && survives(last) && is_reclaimed(outside));
  GC_remove_roots(range, range + 512);
  munmap(range, 4096);
  assert(is_reclaimed(first) && is_reclaimed(last));
}

CASE(removal_spares_a_range_that_it_only_overlaps) {
  GC_INIT();
  void **range = calloc(8, sizeof *range);
  GC_add_roots(range, range + 8);
  struct witness *witness = plant(range + 1);
  GC_remove_roots(range, range + 4);
  assert(survives(witness));
}

CASE(fifty_thousand_root_ranges) {
  enum { RANGES = 50000 };
  GC_INIT();
  long **slots = calloc(2 * RANGES, sizeof *slots);
  for (long i = 0; i < RANGES; i++) {
    GC_add_roots(slots + 2 * i, slots + 2 * i + 1);
    *(slots[2 * i] = GC_MALLOC(WITNESS_SIZE)) = i;
  }
  struct witness *kept = plant(slots), *between = plant(slots + 1);
  assert(survives(kept) && is_reclaimed(between));
  churn(8 * MB);
  for (long i = 1; i < RANGES; i++) assert(*slots[2 * i] == i);
  for (long i = 0; i < RANGES; i++) GC_remove_roots(slots + 2 * i, slots + 2 * i + 1);
  assert(is_reclaimed(kept));
}

CASE(excluded_range_is_no_root) {
  static void *table[16];
  GC_INIT();
  GC_exclude_static_roots(table + 4, table + 12);
  struct witness *before = plant(table + 3), *inside = plant(table + 4), *after = plant(table + 12);
  assert(survives(before) && is_reclaimed(inside) && survives(after));
}

/* As ECL and neko start. */
CASE(cleared_roots_leave_stacks_and_added_ranges) {
  GC_set_no_dls(1);
  GC_INIT();
  GC_clear_roots();
  GC_add_roots(&in_data, &in_data + 1);
  void *local;
  check_root(&local);
  check_root(&in_data);
  assert(is_reclaimed(plant(&in_bss)));
}

static GC_push_other_roots_proc push_threads;
static void **pushed;

static void push_slots(void) {
  GC_push_all(pushed, pushed + 1);
  GC_push_conditional(pushed + 1, pushed + 2, 1);
  /* An eager push reads its range at once, so the range need not last. */
  void *copy[1] = {pushed[2]};
  GC_push_all_eager(copy, copy + 1);
  *(void *volatile *)copy = NULL;
  if (pushed[3]) GC_set_mark_bit(pushed[3]);
  if (push_threads) push_threads();
}

CASE(root_hook_pushes_ranges_and_sets_marks) {
  GC_INIT();
  pushed = calloc(4, sizeof *pushed);
  push_threads = GC_get_push_other_roots();
  GC_set_push_other_roots(push_slots);
  assert(GC_get_push_other_roots() == push_slots);
  void *local;
  check_root(&local);
  for (int i = 0; i < 4; i++) check_root(pushed + i);
}
