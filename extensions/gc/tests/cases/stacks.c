/* Collections that find a thread on a stack other than its own. */
#include "extensions/gc/tests/cases/cases.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 256 << 10 };

static struct witness *on_own_stack, *on_other_stack;
static bool someone_else_collects;

static void check_both(void) {
  assert(survives(on_own_stack) && survives(on_other_stack));
}

static void on_the_other_stack(void) {
  void *local;
  on_other_stack = plant(&local);
  if (!someone_else_collects) check_both();
  reach_step(1);
  if (someone_else_collects) await_step(2);
  keep_alive(&local);
}

/* Pages that fault lie on both sides, to catch a scan that runs past either end. */
static void *guarded_stack(void) {
  char *memory = mmap(NULL, 3 * STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert(mprotect(memory + STACK_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE) == 0);
  return memory + STACK_SIZE;
}

static void switch_to(void (*body)(void), void *stack) {
  ucontext_t caller, coroutine;
  assert(getcontext(&coroutine) == 0);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, body, 0);
  assert(swapcontext(&caller, &coroutine) == 0);
}

static void *run_coroutine(void *stack) {
  void *local;
  on_own_stack = plant(&local);
  switch_to(on_the_other_stack, stack);
  assert(survives(on_own_stack));
  return NULL;
}

static void on_signal(int signal) {
  (void)signal;
  on_the_other_stack();
}

static void *run_handler(void *stack) {
  void *local;
  on_own_stack = plant(&local);
  stack_t before;
  assert(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_SIZE}, &before) == 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);
  assert(sigaltstack(&before, NULL) == 0);
  assert(survives(on_own_stack));
  return NULL;
}

static void *check_from_outside(void *unused) {
  await_step(1);
  check_both();
  reach_step(2);
  return unused;
}

/* The main thread and then another switch stacks; each collects there, or is stopped there. */
static void check_every_role(void *(*run)(void *), void *stack) {
  GC_INIT();
  run(stack);
  pthread_join(start_thread(run, stack), NULL);

  someone_else_collects = true;
  reach_step(0);
  pthread_t thread = start_thread(check_from_outside, NULL);
  run(stack);
  pthread_join(thread, NULL);

  reach_step(0);
  thread = start_thread(run, stack);
  check_from_outside(NULL);
  pthread_join(thread, NULL);
}

CASE(coroutine_stack_from_mmap) {
  check_every_role(run_coroutine, guarded_stack());
}

CASE(coroutine_stack_from_malloc) {
  void *stack = malloc(STACK_SIZE);
  check_every_role(run_coroutine, stack);
  free(stack);
}

CASE(coroutine_stack_from_the_collector) {
  check_every_role(run_coroutine, GC_MALLOC(STACK_SIZE));
  someone_else_collects = false;
  check_every_role(run_coroutine, GC_MALLOC_ATOMIC(STACK_SIZE));
}

static void *run_coroutine_in_own_frame(void *unused) {
  char stack[STACK_SIZE];
  run_coroutine(stack);
  return unused;
}

/* The frames below the array are live, though they lie below the stack pointer. */
CASE(coroutine_stack_inside_the_threads_own) {
  check_every_role(run_coroutine_in_own_frame, NULL);
}

CASE(signal_stack) {
  check_every_role(run_handler, guarded_stack());
}

static void take_signal_in_coroutine(void) {
  void *local;
  struct witness *witness = plant(&local);
  static char *signal_stack;
  if (!signal_stack) signal_stack = guarded_stack();
  run_handler(signal_stack);
  assert(survives(witness));
}

static void *run_handler_over_coroutine(void *stack) {
  switch_to(take_signal_in_coroutine, stack);
  return NULL;
}

CASE(signal_stack_over_a_coroutine) {
  check_every_role(run_handler_over_coroutine, guarded_stack());
  someone_else_collects = false;
  check_every_role(run_handler_over_coroutine, GC_MALLOC_ATOMIC(STACK_SIZE));
}

static void *run_handler_in_own_frame(void *unused) {
  char stack[STACK_SIZE];
  run_handler(stack);
  return unused;
}

CASE(signal_stack_inside_the_threads_own) {
  check_every_role(run_handler_in_own_frame, NULL);
}

CASE(thread_on_a_stack_given_by_the_client) {
  GC_INIT();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  char *stack = guarded_stack();
  assert(pthread_attr_setstack(&attributes, stack, STACK_SIZE) == 0);
  pthread_t thread;
  assert(pthread_create(&thread, &attributes, collect_while_holding, NULL) == 0);
  pthread_join(thread, NULL);
  munmap(stack, STACK_SIZE);
  collect_while_holding(NULL);
}

NOINLINE static void descend(int depth) {
  void *frame[128] = {NULL};
  struct witness *witness = depth % 1000 ? NULL : plant(frame);
  if (depth) descend(depth - 1);
  assert(!witness || survives(witness));
  keep_alive(frame);
}

CASE(main_stack_grows_after_the_first_collection) {
  collect();
  descend(4000);
}

/* A local whose address is taken lives on AddressSanitizer's fake stack, if that is switched on. */
static void *hold_on_fake_stack(void *unused) {
  void *local;
  on_other_stack = plant(&local);
  assert(labs((char *)&local - (char *)__builtin_frame_address(0)) > (long)MB);
  reach_step(1);
  if (someone_else_collects) await_step(2);
  assert(survives(on_other_stack));
  return unused;
}

SPECIAL_CASE(locals_on_a_fake_stack) {
  hold_on_fake_stack(NULL);
  someone_else_collects = true;
  reach_step(0);
  pthread_t thread = start_thread(hold_on_fake_stack, NULL);
  await_step(1);
  assert(survives(on_other_stack));
  reach_step(2);
  pthread_join(thread, NULL);
}
