#define _GNU_SOURCE 1
#include "extensions/refcount/gate.h"

#include <pthread.h>
#include <sched.h>

#include "part1_c/core/os_barrier.h"
#include "part1_c/core/slab.h"

FAST_THREAD_LOCAL struct gate_thread gate_self;
int hk_private_paused;

/* Held while the gate is closed, so threads wait for it to open by taking their turn here. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned waiting;
static struct gate_thread *threads;
static size_t unlisted_objects; /* made less freed, by threads that are not in the list */

static pthread_key_t exit_key;
static bool can_list;

static void take_mutex(void) {
  __atomic_fetch_add(&waiting, 1, __ATOMIC_RELAXED);
  pthread_mutex_lock(&mutex);
  __atomic_fetch_sub(&waiting, 1, __ATOMIC_RELAXED);
}

static void hand_over_tally(struct gate_thread *thread) {
  unlisted_objects += thread->made - thread->freed;
  thread->made = thread->freed;
}

void gate_enter_slowly(void) {
  __atomic_store_n(&gate_self.depth, 0, __ATOMIC_RELEASE);
  take_mutex();
  if (!gate_self.listed && !gate_self.ending && can_list &&
      pthread_setspecific(exit_key, &gate_self) == 0) {
    gate_self.listed = true;
    gate_self.next = threads;
    threads = &gate_self;
  }
  __atomic_store_n(&gate_self.depth, 1, __ATOMIC_RELAXED);
  if (gate_self.listed) pthread_mutex_unlock(&mutex);
}

void gate_leave_slowly(void) {
  hand_over_tally(&gate_self);
  pthread_mutex_unlock(&mutex);
}

void gate_close(void) {
  if (gate_self.depth) misuse("a collection or a fork between hk_lock and hk_unlock");
  /* Mutexes are not fair: a thread that collects in a loop would starve the rest. */
  for (int i = 0; i < 1000 && __atomic_load_n(&waiting, __ATOMIC_RELAXED); i++) sched_yield();
  pthread_mutex_lock(&mutex);
  __atomic_store_n(&hk_private_paused, 1, __ATOMIC_SEQ_CST);
  bool alone = !threads || (threads == &gate_self && !gate_self.next);
  if (!alone && !os_barrier_all_threads()) misuse("the membarrier system call no longer works");
  for (struct gate_thread *thread = threads; thread; thread = thread->next) {
    while (__atomic_load_n(&thread->depth, __ATOMIC_ACQUIRE)) sched_yield();
  }
  gate_self.depth = 1;
}

void gate_open(void) {
  gate_self.depth = 0;
  if (!gate_self.listed) hand_over_tally(&gate_self);
  __atomic_store_n(&hk_private_paused, 0, __ATOMIC_RELEASE);
  pthread_mutex_unlock(&mutex);
}

size_t hk_live_objects(void) {
  if (gate_self.depth) misuse("hk_live_objects between hk_lock and hk_unlock");
  take_mutex();
  /* Frees first: an object counted as freed is then counted as made too. */
  size_t live = unlisted_objects;
  for (struct gate_thread *thread = threads; thread; thread = thread->next) {
    live -= __atomic_load_n(&thread->freed, __ATOMIC_ACQUIRE);
  }
  for (struct gate_thread *thread = threads; thread; thread = thread->next) {
    live += __atomic_load_n(&thread->made, __ATOMIC_RELAXED);
  }
  pthread_mutex_unlock(&mutex);
  return live;
}

size_t hk_freed_by_thread(void) {
  return gate_self.freed;
}

static void thread_ends(void *unused) {
  (void)unused;
  if (gate_self.depth) misuse("a thread ended between hk_lock and hk_unlock");
  take_mutex();
  struct gate_thread **link = &threads;
  while (*link != &gate_self) link = &(*link)->next;
  *link = gate_self.next;
  slab_free(gate_self.spare);
  gate_self.spare = NULL;
  gate_self.listed = false;
  gate_self.ending = true;
  gate_leave_slowly();
}

static void open_in_child(void) {
  for (struct gate_thread *thread = threads; thread; thread = thread->next) hand_over_tally(thread);
  threads = gate_self.listed ? &gate_self : NULL;
  gate_self.next = NULL;
  waiting = 0;
  gate_open();
}

__attribute__((constructor)) static void gate_init(void) {
  int saved_errno = errno;
  can_list = os_barrier_init() && pthread_key_create(&exit_key, thread_ends) == 0;
  /* Registered after the slab's, so this runs first: threads may need its locks to leave the gate.
   */
  pthread_atfork(gate_close, gate_open, open_in_child);
  errno = saved_errno;
}
