/* The epoch is odd while the world is stopped. A thread that has written that epoch in its record
 * does not move until the epoch changes, so a late or repeated signal does no harm. */
#define _GNU_SOURCE 1
#include "world.h"

#include <pthread.h>
#include <sys/single_threaded.h>

#include "os_process.h"
#include "os_threads.h"
#include "world_roots.h"

FAST_THREAD_LOCAL struct world_thread world_self;

/* Signals are sent again after each wait, and each wait is twice the last. */
#define FIRST_WAIT_NS ((uint64_t)500 * 1000)
#define LAST_WAIT_NS ((uint64_t)2500 * 1000 * 1000)

static uint32_t epoch;
static uint32_t awaited;  /* threads still to stop; only a hint for when to look again */
static uint32_t arrivals; /* threads that have stopped, or begun to block during a stop */

static struct {
  struct member {
    uintptr_t thread;
    bool idle; /* not started yet, or ended */
  } *members;
  size_t count, capacity;
  size_t moving;
  bool incomplete;
  bool overdue; /* some thread has let a wait run out */
} census;

void world_init(void) {
  if (!os_threads_init()) os_die("heapkit", "this needs glibc 2.34 or later, linked dynamically");
  os_grow_array(&census.members, &census.capacity, 1, sizeof *census.members);
}

static struct world_thread *record_of(uintptr_t thread) {
  return (struct world_thread *)(thread + ((uintptr_t)&world_self - (uintptr_t)pthread_self()));
}

static void wait_for_end_of(uint32_t stop) {
  while (__atomic_load_n(&epoch, __ATOMIC_ACQUIRE) == stop) os_wait(&epoch, stop, OS_FOREVER);
}

static void stand_still(void *interrupted, const void *stack_pointer) {
  uint32_t stop = __atomic_load_n(&epoch, __ATOMIC_ACQUIRE);
  if (stop % 2 == 0 || world_self.stopped_in == stop) return;
  world_roots_locate(&world_self.stopped_at, stack_pointer);
  world_self.interrupted = interrupted;
  __atomic_add_fetch(&arrivals, 1, __ATOMIC_SEQ_CST);
  __atomic_store_n(&world_self.stopped_in, stop, __ATOMIC_SEQ_CST);
  if (__atomic_sub_fetch(&awaited, 1, __ATOMIC_SEQ_CST) == 0) os_wake_all(&awaited);
  wait_for_end_of(stop);
}

static void on_interrupt(ucontext_t *interrupted) {
  if (world_self.busy) {
    world_self.stop_is_due = true;
  } else if (world_self.activity != WORLD_EXEMPT) {
    roots_with_registers_saved(stand_still, interrupted);
  }
}

void world_stop_self(void) {
  /* By way of the signal, whose handler keeps the program's own handlers from running. */
  world_self.stop_is_due = false;
  os_thread_interrupt(gettid(), on_interrupt);
}

static void count_thread(void *unused, uintptr_t thread, pid_t id) {
  (void)unused;
  struct world_thread record = {0};
  if (id && census.overdue && os_thread_has_ended(id)) id = 0;
  if (id && thread != (uintptr_t)pthread_self()) {
    census.incomplete |= !os_read_safely(&record, (uintptr_t)record_of(thread), sizeof record);
    if (record.activity == WORLD_EXEMPT) return;
    if (record.activity == WORLD_ACTIVE && record.stopped_in != epoch) {
      census.moving++;
      __atomic_add_fetch(&awaited, 1, __ATOMIC_SEQ_CST);
      os_thread_interrupt(id, on_interrupt);
    }
  }
  if (os_grow_array(&census.members, &census.capacity, census.count + 1, sizeof *census.members)) {
    census.members[census.count++] = (struct member){thread, id == 0};
  } else {
    census.incomplete = true;
  }
}

static void await_stops(uint64_t patience) {
  uint64_t start = os_nanoseconds(), waited = 0;
  int32_t left;
  while ((left = (int32_t)__atomic_load_n(&awaited, __ATOMIC_SEQ_CST)) > 0 && waited < patience) {
    os_wait(&awaited, (uint32_t)left, patience - waited);
    waited = os_nanoseconds() - start;
  }
}

/* Threads come and go meanwhile, so it takes a whole pass in which none moved. One that arrives
 * during a pass did move: it may have started a thread that the pass had already counted as idle.
 */
static bool stop_others(void) {
  for (uint64_t patience = FIRST_WAIT_NS; patience < LAST_WAIT_NS;) {
    census.count = census.moving = 0;
    census.incomplete = false;
    census.overdue = patience > FIRST_WAIT_NS;
    __atomic_store_n(&awaited, 0, __ATOMIC_SEQ_CST);
    if (__libc_single_threaded) {
      count_thread(NULL, (uintptr_t)pthread_self(), 1);
      return !census.incomplete;
    }
    uint32_t arrived = __atomic_load_n(&arrivals, __ATOMIC_SEQ_CST);
    bool whole = os_threads_each(count_thread, NULL) && !census.incomplete;
    if (whole && !census.moving) {
      if (arrived == __atomic_load_n(&arrivals, __ATOMIC_SEQ_CST)) return true;
      continue;
    }
    /* With nobody to wait for, a short sleep lets whoever is changing the list finish. */
    if (!census.moving) __atomic_store_n(&awaited, 1, __ATOMIC_SEQ_CST);
    await_stops(patience);
    if ((int32_t)__atomic_load_n(&awaited, __ATOMIC_SEQ_CST) > 0) patience *= 2;
  }
  return false;
}

struct stop {
  void (*body)(void *context);
  void *context;
  bool ran;
};

/* dl_iterate_phdr holds the loader's lock around this. The lock is recursive. */
static int run_under_loader_lock(struct dl_phdr_info *object, size_t size, void *context) {
  (void)object, (void)size;
  struct stop *stop = context;
  world_self.stopped_in = epoch + 1;
  __atomic_add_fetch(&epoch, 1, __ATOMIC_SEQ_CST);
  stop->ran = stop_others();
  if (stop->ran) stop->body(stop->context);
  __atomic_add_fetch(&epoch, 1, __ATOMIC_SEQ_CST);
  if (!__libc_single_threaded) os_wake_all(&epoch);
  return 1;
}

bool world_run_stopped_from(const void *stack_pointer, void (*body)(void *context), void *context) {
  struct stop stop = {body, context, false};
  int saved_errno = errno;
  world_roots_locate(&world_self.stopped_at, stack_pointer);
  dl_iterate_phdr(run_under_loader_lock, &stop);
  errno = saved_errno;
  return stop.ran;
}

static void run_with_registers_saved(void *context, const void *stack_pointer) {
  struct stop *stop = context;
  stop->ran = world_run_stopped_from(stack_pointer, stop->body, stop->context);
}

bool world_run_stopped(void (*body)(void *context), void *context) {
  struct stop stop = {body, context, false};
  roots_with_registers_saved(run_with_registers_saved, &stop);
  return stop.ran;
}

void world_each_root(roots_visitor *visit, void *context) {
  struct roots_visit to = {visit, context};
  /* Idle threads first: a blocking thread may be joining one, and moving its result. */
  for (size_t i = 0; i < census.count; i++) {
    if (census.members[i].idle) world_roots_of_idle_thread(census.members[i].thread, to);
  }
  for (size_t i = 0; i < census.count; i++) {
    if (census.members[i].idle) continue;
    struct world_thread *record = record_of(census.members[i].thread);
    bool stopped = __atomic_load_n(&record->stopped_in, __ATOMIC_ACQUIRE) == epoch;
    struct world_position position = stopped ? record->stopped_at : record->blocked_at;
    world_roots_of_thread(census.members[i].thread, &position, to);
  }
}

void world_each_thread(void (*visit)(void *context, const ucontext_t *interrupted,
                                     pthread_t thread),
                       void *context) {
  for (size_t i = 0; i < census.count; i++) {
    uintptr_t thread = census.members[i].thread;
    if (census.members[i].idle || thread == (uintptr_t)pthread_self()) continue;
    const struct world_thread *record = record_of(thread);
    if (record->stopped_in == epoch) visit(context, record->interrupted, (pthread_t)thread);
  }
}

static void start_blocking(struct world_position position) {
  world_self.blocked_at = position;
  if (__atomic_load_n(&epoch, __ATOMIC_SEQ_CST) % 2)
    __atomic_add_fetch(&arrivals, 1, __ATOMIC_SEQ_CST);
  __atomic_store_n(&world_self.activity, WORLD_BLOCKING, __ATOMIC_SEQ_CST);
}

/* Either we see the odd epoch, or whoever made it odd sees that we are active. */
static void end_blocking(void *unused) {
  (void)unused;
  int saved_errno = errno;
  for (;;) {
    __atomic_store_n(&world_self.activity, WORLD_ACTIVE, __ATOMIC_SEQ_CST);
    uint32_t stop = __atomic_load_n(&epoch, __ATOMIC_SEQ_CST);
    if (stop % 2 == 0 || world_self.stopped_in == stop) break;
    __atomic_store_n(&world_self.activity, WORLD_BLOCKING, __ATOMIC_SEQ_CST);
    wait_for_end_of(stop);
  }
  errno = saved_errno;
}

struct call {
  void *(*body)(void *argument);
  void *value; /* the argument, then the result */
};

static void call_blocking(void *context, const void *stack_pointer) {
  struct call *call = context;
  struct world_position position;
  world_roots_locate(&position, stack_pointer);
  start_blocking(position);
  pthread_cleanup_push(end_blocking, NULL); /* the thread may be cancelled in there */
  call->value = call->body(call->value);
  pthread_cleanup_pop(true);
}

void *world_call_blocking(void *(*body)(void *argument), void *argument) {
  if (world_self.activity != WORLD_ACTIVE) return body(argument);
  struct call call = {body, argument};
  roots_with_registers_saved(call_blocking, &call);
  return call.value;
}

void *world_call_active(void *(*body)(void *argument), void *argument) {
  if (world_self.activity != WORLD_BLOCKING) return body(argument);
  struct world_position outer = world_self.blocked_at;
  end_blocking(NULL);
  void *result = body(argument);
  start_blocking(outer);
  return result;
}

void world_exempt_self(void) {
  __atomic_store_n(&world_self.activity, WORLD_EXEMPT, __ATOMIC_SEQ_CST);
}
