/* The argument of a call may be the last pointer to its object. Another thread's collection must
 * not take the object before the call has finished with it. */
#include "extensions/gc/tests/cases/cases.h"

enum { SMALL = 64, LARGE = 100000 };

static GC_hidden_pointer hidden;

NOINLINE static void hide_new_object(size_t size) {
  hidden = GC_HIDE_POINTER(GC_MALLOC(size));
}

/* The heap is locked here, so the other thread's call waits half-way. */
static void collect_during_the_call(GC_EventType event) {
  if (event == GC_EVENT_START) {
    reach_step(2);
    await_step(3);
    usleep(30000);
  }
  if (event == GC_EVENT_RECLAIM_END) assert(GC_base(GC_REVEAL_POINTER(hidden)));
}

static void await_collection(void) {
  scrub_stack();
  reach_step(1);
  await_step(2);
  reach_step(3);
}

/* A thread's first call takes the lock, whatever the size. */
static void *free_first(void *unused) {
  await_collection();
  GC_FREE(GC_REVEAL_POINTER(hidden));
  return unused;
}

static void *free_later(void *unused) {
  assert(GC_MALLOC(SMALL));
  return free_first(unused);
}

static void *shrink_it(void *unused) {
  assert(GC_MALLOC(SMALL)); /* so that only the freeing needs the lock */
  await_collection();
  assert(GC_REALLOC(GC_REVEAL_POINTER(hidden), SMALL));
  return unused;
}

static void check_call(void *(*call)(void *), size_t size) {
  GC_INIT();
  GC_disable();
  hide_new_object(size);
  pthread_t thread = start_thread(call, NULL);
  await_step(1);
  GC_set_on_collection_event(collect_during_the_call);
  GC_enable();
  scrub_stack();
  GC_gcollect();
  pthread_join(thread, NULL);
}

CASE(small_object_outlasts_a_collection_during_its_free) {
  check_call(free_first, SMALL);
}

CASE(large_object_outlasts_a_collection_during_its_free) {
  check_call(free_later, LARGE);
}

CASE(large_object_outlasts_a_collection_during_its_realloc) {
  check_call(shrink_it, LARGE);
}

static atomic_bool finished;

static void *keep_asking_for_the_base(void *unused) {
  char *object = GC_MALLOC(SMALL);
  scrub_stack();
  reach_step(1);
  while (!finished) assert((object = GC_base(object + 8)));
  return unused;
}

CASE(object_outlasts_collections_during_gc_base) {
  pthread_t thread = start_thread(keep_asking_for_the_base, NULL);
  await_step(1);
  for (int i = 0; i < 100; i++) GC_gcollect();
  finished = true;
  pthread_join(thread, NULL);
}
