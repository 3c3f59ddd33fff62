/* Threads that start, register, end, fork and are cancelled around collections. */
#include "extensions/gc/tests/cases/cases.h"

#include <signal.h>
#include <sys/wait.h>

static void *handed_over;
static struct witness *planted;
static atomic_bool spinning = true;

static void *outlive_main(void *main_thread) {
  pthread_join(*(pthread_t *)main_thread, NULL);
  collect_while_holding(NULL);
  puts("passed");
  exit(0);
}

CASE(main_thread_exits_first) {
  static pthread_t main_thread;
  main_thread = pthread_self();
  churn(MB);
  start_thread(outlive_main, &main_thread);
  pthread_exit(NULL);
}

static void *churn_briefly(void *unused) {
  churn(4000);
  return unused;
}

CASE(threads_come_and_go_by_the_thousand) {
  GC_INIT();
  for (int round = 0; round < 500; round++) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) threads[i] = start_thread(churn_briefly, NULL);
    if (round % 4 == 0) GC_gcollect();
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  }
  assert(GC_get_heap_size() < 16 * MB);
}

static void allocate_in_destructor(void *unused) {
  collect_while_holding(unused);
}

static void *set_key_and_end(void *key) {
  churn(1000);
  pthread_setspecific(*(pthread_key_t *)key, key);
  return NULL;
}

CASE(thread_allocates_in_its_key_destructors) {
  churn(1000);
  pthread_key_t key;
  assert(pthread_key_create(&key, allocate_in_destructor) == 0);
  pthread_join(start_thread(set_key_and_end, &key), NULL);
  collect_while_holding(NULL);
}

static atomic_int ended_thread;

static void *return_witness(void *by_exit) {
  void *result;
  planted = plant(&result);
  ended_thread = gettid();
  if (by_exit) GC_pthread_exit(result);
  return result;
}

static void await_thread_end(void) {
  while (!ended_thread || tgkill(getpid(), ended_thread, 0) == 0) usleep(200);
  ended_thread = 0;
}

static void check_result(typeof(pthread_create) *create, int (*join)(pthread_t, void **),
                         void *by_exit) {
  GC_INIT();
  pthread_t thread;
  assert(create(&thread, NULL, return_witness, by_exit) == 0);
  await_thread_end();
  assert(survives(planted));
  assert(join(thread, &handed_over) == 0);
  assert(survives(planted));
  handed_over = NULL;
  assert(is_reclaimed(planted));
}

CASE(result_of_a_plain_thread_lasts_until_joined) {
  check_result(pthread_create, pthread_join, NULL);
}

CASE(result_of_a_wrapped_thread_lasts_until_joined) {
  check_result(GC_pthread_create, GC_pthread_join, NULL);
  check_result(GC_pthread_create, GC_pthread_join, "by GC_pthread_exit");
}

CASE(result_of_a_detached_thread_is_dropped) {
  GC_INIT();
  pthread_t thread;
  assert(GC_pthread_create(&thread, NULL, return_witness, NULL) == 0);
  assert(GC_pthread_detach(thread) == 0);
  await_thread_end();
  assert(is_reclaimed(planted));
}

static void *check_argument(void *argument) {
  assert(is_filled(argument, 7, WITNESS_SIZE));
  return NULL;
}

NOINLINE static pthread_t start_with_argument(void) {
  return start_thread(check_argument, memset(GC_MALLOC(WITNESS_SIZE), 7, WITNESS_SIZE));
}

CASE(argument_of_a_thread_that_has_not_yet_run) {
  for (int round = 0; round < 200; round++) {
    pthread_t thread = start_with_argument();
    collect();
    churn(20000);
    pthread_join(thread, NULL);
  }
}

static void *register_and_collect(struct GC_stack_base *base, void *unused) {
  struct GC_stack_base whole;
  assert(GC_get_stack_base(&whole) == GC_SUCCESS);
  assert((char *)whole.mem_base >= (char *)base->mem_base && base->mem_base > (void *)&whole);
  assert(GC_register_my_thread(&whole) == GC_SUCCESS);
  assert(GC_thread_is_registered());
  assert(GC_register_my_thread(&whole) == GC_DUPLICATE);
  sigset_t all;
  sigfillset(&all);
  assert(GC_pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
  collect_while_holding(NULL);
  assert(GC_unregister_my_thread() == GC_SUCCESS);
  return unused;
}

static void *register_twice(void *unused) {
  GC_call_with_stack_base(register_and_collect, NULL);
  return GC_call_with_stack_base(register_and_collect, unused);
}

CASE(thread_registers_itself) {
  GC_INIT();
  GC_allow_register_threads();
  pthread_t thread = start_thread(register_twice, NULL);
  collect_while_holding(NULL);
  pthread_join(thread, NULL);
}

static void *churn_until_told(void *unused) {
  while (spinning) churn(10000);
  return unused;
}

CASE(fork_while_other_threads_allocate) {
  GC_set_handle_fork(1);
  void *mine;
  planted = plant(&mine);
  pthread_t threads[2] = {start_thread(churn_until_told, NULL),
                          start_thread(churn_until_told, NULL)};
  for (int round = 0; round < 20; round++) {
    pid_t child = fork();
    if (child == 0) {
      assert(survives(planted));
      pthread_join(start_thread(collect_while_holding, NULL), NULL);
      _exit(0);
    }
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
  }
  assert(survives(planted));
  spinning = false;
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

/* glibc carries setuid and its kin to every thread with the signal that the collector uses too. */
CASE(setgid_works_between_collections) {
  GC_INIT();
  pthread_t thread = start_thread(churn_until_told, NULL);
  for (int round = 0; round < 50; round++) {
    assert(setgid(getgid()) == 0);
    GC_gcollect();
  }
  spinning = false;
  pthread_join(thread, NULL);
}

static void *collect_until_cancelled(void *unused) {
  for (reach_step(1); spinning; pthread_testcancel()) GC_gcollect();
  return unused;
}

CASE(thread_is_cancelled_while_it_collects) {
  GC_INIT();
  for (int round = 0; round < 20; round++) {
    reach_step(0);
    pthread_t thread = start_thread(collect_until_cancelled, NULL);
    await_step(1);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
  }
  collect_while_holding(NULL);
}
