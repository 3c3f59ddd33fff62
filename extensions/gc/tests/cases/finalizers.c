/* Finalizers and weak links. */
#include "extensions/gc/tests/cases/cases.h"

typedef void registrar(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

struct node {
  struct node *next;
  void *payload;
  int id;
};

static struct node *root;
static int finalized[8], finalized_count, warnings;

static void record(void *object, void *unused) {
  (void)unused;
  assert(finalized_count < 8);
  finalized[finalized_count++] = ((struct node *)object)->id;
}

static void count_warning(char *format, GC_word argument) {
  (void)format, (void)argument;
  warnings++;
}

/* Makes `root` the first of a chain with ids 1 to `length`; a ring's last node leads back to it. */
NOINLINE static void build(int length, bool ring, registrar *register_finalizer,
                           GC_finalization_proc finalizer) {
  struct node **link = &root;
  for (int id = 1; id <= length; id++, link = &(*link)->next) {
    *link = GC_NEW(struct node);
    (*link)->id = id;
    register_finalizer(*link, finalizer, NULL, NULL, NULL);
  }
  if (ring) *link = root;
}

static int finalized_by_a_collection(void) {
  int before = finalized_count;
  collect();
  GC_invoke_finalizers();
  return finalized_count - before;
}

static int finalized_once_dropped(void) {
  assert(finalized_by_a_collection() == 0);
  root = NULL;
  return finalized_by_a_collection();
}

static void check_chain_goes_in_order(registrar *register_finalizer) {
  build(3, false, register_finalizer, record);
  assert(finalized_once_dropped() == 1);
  assert(finalized_by_a_collection() == 1 && finalized_by_a_collection() == 1);
  assert(finalized[0] == 1 && finalized[1] == 2 && finalized[2] == 3);
  assert(finalized_by_a_collection() == 0);
}

CASE(ordered_finalizers_run_from_the_head) {
  check_chain_goes_in_order(GC_register_finalizer);
}

CASE(ordered_finalizers_never_run_in_a_cycle) {
  GC_set_warn_proc(count_warning);
  for (int length = 1; length <= 2; length++) {
    build(length, true, GC_register_finalizer, record);
    assert(finalized_once_dropped() == 0);
  }
}

CASE(ignore_self_finalizers_keep_order_but_allow_a_self_pointer) {
  check_chain_goes_in_order(GC_register_finalizer_ignore_self);
  build(1, true, GC_register_finalizer_ignore_self, record);
  assert(finalized_once_dropped() == 1);
}

CASE(unordered_finalizers_all_run_even_in_a_cycle) {
  build(3, true, GC_register_finalizer_no_order, record);
  assert(finalized_once_dropped() == 3 && finalized_by_a_collection() == 0);
}

static void resurrect(void *object, void *unused) {
  record(object, unused);
  root = object;
}

NOINLINE static struct witness *plant_in_root(void) {
  return plant(&root->payload);
}

NOINLINE static bool root_payload_is_intact(void) {
  return is_filled(root->payload, 0xAB, WITNESS_SIZE);
}

NOINLINE static void fill_root_payload(void) {
  root->payload = memset(GC_MALLOC(WITNESS_SIZE), 0xAB, WITNESS_SIZE);
}

CASE(finalizer_resurrects_its_object_once) {
  build(1, false, GC_register_finalizer_no_order, resurrect);
  fill_root_payload();
  assert(finalized_once_dropped() == 1);
  churn(8 * MB);
  assert(root_payload_is_intact());
  struct witness *witness = plant_in_root();
  assert(survives(witness) && finalized_once_dropped() == 0 && is_reclaimed(witness));
}

static int notified;

static void notify(void) {
  notified++;
}

CASE(finalizers_on_demand_wait_with_their_objects_whole) {
  GC_set_finalize_on_demand(1);
  GC_set_java_finalization(1);
  GC_set_finalizer_notifier(notify);
  build(1, false, GC_register_finalizer_no_order, resurrect);
  fill_root_payload();
  assert(GC_get_finalize_on_demand() && !GC_should_invoke_finalizers());
  root = NULL;
  for (int round = 0; round < 3; round++) {
    collect();
    churn(4 * MB);
  }
  assert(notified > 0 && finalized_count == 0 && GC_should_invoke_finalizers());
  assert(GC_invoke_finalizers() == 1 && finalized_count == 1 && root_payload_is_intact());
  assert(GC_invoke_finalizers() == 0);
}

NOINLINE static void replace_finalizer(GC_finalization_proc expected, void *expected_data,
                                       GC_finalization_proc next, void *data) {
  GC_finalization_proc old = resurrect;
  void *old_data = &old;
  GC_register_finalizer(root, next, data, &old, &old_data);
  assert(old == expected && old_data == expected_data);
}

CASE(finalizer_is_replaced_and_removed) {
  build(1, false, GC_register_finalizer, resurrect);
  replace_finalizer(resurrect, NULL, record, &root);
  replace_finalizer(record, &root, NULL, NULL);
  replace_finalizer(NULL, NULL, NULL, NULL);
  assert(finalized_once_dropped() == 0);
}

NOINLINE static struct witness *plant_as_client_data(void) {
  void *data;
  struct witness *witness = plant(&data);
  GC_register_finalizer(root, record, data, NULL, NULL);
  return witness;
}

CASE(client_data_lives_until_the_finalizer_has_run) {
  build(1, false, GC_register_finalizer, record);
  collect();
  struct witness *witness = plant_as_client_data();
  assert(survives(witness) && finalized_once_dropped() == 1 && is_reclaimed(witness));
}

static long counted;

static void count_and_allocate(void *object, void *unused) {
  (void)unused;
  churn(100);
  assert(*(long *)object == 77);
  *(long *)object = 0;
  counted++;
}

CASE(allocation_alone_runs_finalizers) {
  enum { COUNT = 200000 };
  for (int i = 0; i < COUNT; i++) {
    long *object = GC_MALLOC_ATOMIC(100);
    *object = 77;
    GC_REGISTER_FINALIZER(object, count_and_allocate, NULL, NULL, NULL);
  }
  assert(counted > COUNT / 10);
  collect();
  assert(counted > COUNT - 100 && counted <= COUNT);
}

static int depth, deepest;

static void collect_again(void *object, void *unused) {
  (void)object, (void)unused;
  if (++depth > deepest) deepest = depth;
  GC_gcollect();
  depth--;
  counted++;
}

CASE(finalizers_that_collect_do_not_nest_without_end) {
  GC_INIT();
  GC_disable();
  for (int i = 0; i < 1000; i++)
    GC_REGISTER_FINALIZER(GC_MALLOC(8), collect_again, NULL, NULL, NULL);
  GC_enable();
  collect();
  assert(counted > 900 && deepest < 20);
}

static void do_nothing(void *object, void *unused) {
  (void)object, (void)unused;
}

/* Such garbage is free only after a collection, its finalizers, and another collection. */
CASE(finalizable_garbage_does_not_exhaust_a_limited_heap) {
  GC_INIT();
  GC_set_max_heap_size(16 * MB);
  void *kept = GC_MALLOC(10 * MB);
  for (int i = 0; i < 20000; i++) {
    void *object = GC_MALLOC(4000);
    assert(object);
    GC_REGISTER_FINALIZER(object, do_nothing, NULL, NULL, NULL);
  }
  keep_alive(kept);
}

/* Links lie in memory from malloc, where they keep nothing alive. */
NOINLINE static void **link_to_root(int (*register_link)(void **, const void *)) {
  void **link = malloc(sizeof *link);
  *link = root;
  assert(register_link(link, root) == GC_SUCCESS);
  assert(register_link(link, root) == GC_DUPLICATE);
  return link;
}

NOINLINE static bool is_set(void **link) {
  return *link != NULL;
}

CASE(short_links_clear_before_finalization_and_long_ones_after) {
  build(1, false, GC_register_finalizer, resurrect);
  void **short_link = link_to_root(GC_general_register_disappearing_link);
  void **long_link = link_to_root(GC_register_long_link);
  assert(finalized_once_dropped() == 1 && !is_set(short_link) && is_set(long_link));
  assert(finalized_once_dropped() == 0 && !is_set(long_link));
  assert(!GC_unregister_disappearing_link(short_link) && !GC_unregister_long_link(long_link));
}

CASE(unregistered_links_stay_set) {
  build(1, false, GC_register_finalizer, record);
  void **short_link = link_to_root(GC_general_register_disappearing_link);
  void **long_link = link_to_root(GC_register_long_link);
  assert(GC_unregister_disappearing_link(short_link) && GC_unregister_long_link(long_link));
  assert(finalized_once_dropped() == 1 && finalized_by_a_collection() == 0);
  assert(is_set(short_link) && is_set(long_link));
}

CASE(moved_link_clears_only_its_new_place) {
  build(1, false, GC_register_finalizer, record);
  void **from = link_to_root(GC_general_register_disappearing_link);
  void **taken = link_to_root(GC_general_register_disappearing_link);
  static void *to = &to;
  assert(GC_move_disappearing_link(&to, from) == GC_NOT_FOUND);
  assert(GC_move_disappearing_link(from, taken) == GC_DUPLICATE);
  assert(GC_move_disappearing_link(from, from) == GC_SUCCESS);
  assert(GC_move_disappearing_link(from, &to) == GC_SUCCESS);
  assert(finalized_once_dropped() == 1 && is_set(from) && !is_set(&to) && !is_set(taken));
}

NOINLINE static void link_from_garbage(void) {
  for (int i = 0; i < 1000; i++) {
    void **link = GC_MALLOC_ATOMIC(WITNESS_SIZE);
    assert(GC_general_register_disappearing_link(link, root) == GC_SUCCESS);
  }
}

CASE(link_inside_a_dead_object_is_forgotten) {
  enum { COUNT = 20000 };
  build(1, false, GC_register_finalizer, record);
  link_from_garbage();
  collect();
  void **reusers = GC_MALLOC(COUNT * sizeof *reusers);
  for (int i = 0; i < COUNT; i++)
    reusers[i] = memset(GC_MALLOC_ATOMIC(WITNESS_SIZE), 0xAB, WITNESS_SIZE);
  assert(finalized_once_dropped() == 1);
  for (int i = 0; i < COUNT; i++) assert(is_filled(reusers[i], 0xAB, WITNESS_SIZE));
}

CASE(weak_table_loses_exactly_its_dead_entries) {
  enum { COUNT = 100000 };
  void **weak = GC_MALLOC_ATOMIC(COUNT * sizeof *weak), **strong = GC_MALLOC(COUNT * sizeof *weak);
  for (int i = 0; i < COUNT; i++) {
    weak[i] = strong[i] = GC_MALLOC(16);
    assert(GC_general_register_disappearing_link(weak + i, strong[i]) == GC_SUCCESS);
    if (i % 3) strong[i] = NULL;
  }
  collect();
  int lingering = 0;
  for (int i = 0; i < COUNT; i++) {
    assert(!strong[i] || weak[i] == strong[i]);
    lingering += !strong[i] && weak[i];
  }
  assert(lingering < 20);
}
