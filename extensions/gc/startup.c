/* Starting the collector, which happens by itself at first use, and surviving a fork. */
#include "extensions/gc/startup.h"

#include <pthread.h>

#include "extensions/gc/allocate.h"
#include "extensions/gc/barrier.h"
#include "extensions/gc/budget.h"
#include "extensions/gc/crew.h"
#include "extensions/gc/mutator.h"
#include "extensions/gc/root_set.h"
#include "extensions/gc/settings.h"
#include "extensions/gc/tracer.h"
#include "extensions/gc/typed.h"
#include "part1_c/core/os_slot.h"
#include "part1_c/core/roots_stack.h"
#include "part1_c/core/world.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool started;

static void after_fork_in_child(void) {
  mutators_forget_others();
  crew_forget_helpers();
  barrier_reset();
  heap_unlock();
}

bool startup_map_heap(void) {
  if (heap.pages.taken) return true;
  if (!tracer_reserve() || !heap_init()) return false;
  GC_least_plausible_heap_addr = heap.pages.base;
  GC_greatest_plausible_heap_addr = heap.pages.base + OS_SLOT_SIZE;
  return true;
}

static void start(void) {
  int saved_errno = errno;
  budget.policy = policy_start();
  settings_read_environment();
  world_init();
  mutators_init();
  root_set_init();
  typed_init();
  tracer_init(GC_all_interior_pointers);
  allocate_init(GC_all_interior_pointers);
  startup_map_heap();
  if (!GC_stackbottom) GC_stackbottom = (char *)roots_initial_stack_top();
  pthread_atfork(heap_lock, heap_unlock, after_fork_in_child);
  __atomic_store_n(&started, true, __ATOMIC_RELEASE);
  errno = saved_errno;
}

void GC_init(void) {
  pthread_once(&once, start);
}

int GC_is_init_called(void) {
  return __atomic_load_n(&started, __ATOMIC_ACQUIRE);
}

/* The version of Boehm's interface that we follow. */
unsigned GC_get_version(void) {
  return GC_VERSION_MAJOR << 16 | GC_VERSION_MINOR << 8 | GC_VERSION_MICRO;
}
