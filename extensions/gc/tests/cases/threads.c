/* Stopping and scanning threads, whatever they are doing. */
#include "extensions/gc/tests/cases/cases.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

static void *handed_over;
static struct witness *planted;

/* Takes the only pointer, calls `wait` until step 2, and never calls the collector. */
static void *hold(void *wait) {
  void *volatile mine = handed_over;
  handed_over = NULL;
  ((void (*)(void))wait)();
  keep_alive(mine);
  return NULL;
}

static void check_holder(void (*wait)(void), void (*wake)(pthread_t)) {
  planted = plant(&handed_over);
  pthread_t thread = start_thread(hold, wait);
  await_step(1);
  assert(survives(planted));
  reach_step(2);
  if (wake) wake(thread);
  pthread_join(thread, NULL);
  assert(is_reclaimed(planted));
}

static void wait_plainly(void) {
  reach_step(1);
  await_step(2);
}

CASE(plain_thread_only_holds_a_pointer) {
  check_holder(wait_plainly, NULL);
}

static sigset_t block_all_signals(void) {
  sigset_t all;
  sigfillset(&all);
  assert(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
  return all;
}

static void wait_with_signals_blocked(void) {
  block_all_signals();
  wait_plainly();
}

CASE(plain_thread_blocks_every_signal) {
  check_holder(wait_with_signals_blocked, NULL);
}

static void wait_in_sigwait(void) {
  sigset_t all = block_all_signals();
  reach_step(1);
  int received;
  assert(sigwait(&all, &received) == 0 && received == SIGUSR1);
}

static void send_signal(pthread_t thread) {
  pthread_kill(thread, SIGUSR1);
}

CASE(plain_thread_sits_in_sigwait) {
  check_holder(wait_in_sigwait, send_signal);
}

static int channel[2];

static void wait_in_read(void) {
  assert(pipe(channel) == 0);
  reach_step(1);
  char byte;
  errno = 0;
  assert(read(channel[0], &byte, 1) == 1 && errno == 0);
}

static void send_byte(pthread_t thread) {
  (void)thread;
  assert(write(channel[1], "x", 1) == 1);
}

CASE(read_restarts_after_a_collection) {
  check_holder(wait_in_read, send_byte);
}

static atomic_bool spinning = true;

static void *hold_in_a_register(void *unused) {
  void *mine = handed_over;
  handed_over = NULL;
  reach_step(1);
  while (spinning) __asm__ volatile("" : "+r"(mine));
  return unused;
}

CASE(register_of_a_running_thread) {
  planted = plant(&handed_over);
  pthread_t thread = start_thread(hold_in_a_register, NULL);
  await_step(1);
  assert(survives(planted));
  spinning = false;
  pthread_join(thread, NULL);
}

CASE(plain_threads_allocate_and_collect_at_once) {
  pthread_t threads[8];
  for (int i = 0; i < 8; i++) threads[i] = start_thread(collect_while_holding, NULL);
  for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
}

static void *collect_for_main(void *unused) {
  assert(survives(planted));
  return unused;
}

CASE(another_thread_scans_the_main_thread) {
  void *mine;
  planted = plant(&mine);
  pthread_join(start_thread(collect_for_main, NULL), NULL);
  static thread_local void *thread_local_of_main;
  planted = plant(&thread_local_of_main);
  pthread_join(start_thread(collect_for_main, NULL), NULL);
}

/* Unlike read, poll fails with EINTR after any handler, so it shows whether a signal came. */
static void *poll_channel(void *result) {
  assert(pipe(channel) == 0);
  reach_step(1);
  assert(poll(&(struct pollfd){.fd = channel[0], .events = POLLIN}, 1, -1) == 1);
  return result;
}

static void wait_in_blocking_section(void) {
  assert(GC_do_blocking(poll_channel, channel) == channel);
}

CASE(blocking_section_gets_no_signal) {
  check_holder(wait_in_blocking_section, send_byte);
}

static void *become_active(void *body) {
  return GC_call_with_gc_active(body, NULL);
}

static void *hold_and_block_again(void *unused) {
  void *mine;
  planted = plant(&mine);
  wait_in_blocking_section();
  assert(survives(planted));
  return unused;
}

static void *nest_sections(void *unused) {
  void *mine;
  struct witness *outer = plant(&mine);
  GC_do_blocking(become_active, hold_and_block_again);
  assert(survives(outer));
  return unused;
}

CASE(blocking_and_active_sections_nest) {
  GC_INIT();
  pthread_t thread;
  assert(GC_pthread_create(&thread, NULL, nest_sections, NULL) == 0);
  await_step(1);
  assert(survives(planted));
  send_byte(thread);
  GC_pthread_join(thread, NULL);
}

/* The system call blocks even the two signals that glibc keeps for itself. */
CASE(process_starts_with_signals_blocked) {
  uint64_t all = UINT64_MAX;
  assert(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all) == 0);
  assert(execl("/proc/self/exe", "cases", "another_thread_scans_the_main_thread", NULL) == 0);
}
