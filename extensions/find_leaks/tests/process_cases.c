/* Threads, other processes, libraries, and the ways to end. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "extensions/find_leaks/tests/cases.h"

// NOLINTBEGIN(clang-analyzer-unix.Malloc): these leak on purpose
static thread_local void *volatile per_thread;
static pthread_key_t keys[40]; /* glibc keeps those after the 32nd on the heap */
static sem_t ready;

static pthread_t start(void *(*body)(void *), void *value) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, body, value) == 0);
  return thread;
}

static void start_and_await(void *(*body)(void *), void *value) {
  start(body, value);
  sem_wait(&ready);
}

/* Returns once each of the other threads has ended, or sleeps in the kernel. */
static void await_quiet(void) {
  for (size_t awake = 2; awake > 1; usleep(1000)) {
    glob_t threads;
    REQUIRE(glob("/proc/self/task/*/stat", 0, NULL, &threads) == 0);
    awake = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
      char line[100] = "";
      int file = open(threads.gl_pathv[i], O_RDONLY);
      awake += read(file, line, sizeof line - 1) <= 0 || !strstr(line, ") S ");
      close(file);
    }
    globfree(&threads);
  }
}

static __attribute__((constructor)) void prepare(void) {
  sem_init(&ready, 0, 0);
  for (int i = 0; i < 40; i++) pthread_key_create(&keys[i], NULL);
}

static void hold_locals(void) {
  per_thread = malloc(100);
  pthread_setspecific(keys[0], malloc(200));
  pthread_setspecific(keys[39], malloc(300));
}

/* Far enough down that the frames of the calls after it leave no gaps over its pointers. */
static NOINLINE void lose_deeply(size_t size) {
  use(memset(__builtin_alloca(512), 0, 512));
  lose(size);
  use(NULL);
}

static void *hold_and_sleep(void *unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  void *held = malloc(400);
  hold_locals();
  lose_deeply(1);
  sem_post(&ready);
  pause();
  puts("woken");
  use(held);
  return unused;
}

CASE(live_threads) {
  hold_locals();
  for (int i = 0; i < 4; i++) start_and_await(hold_and_sleep, malloc(500));
  await_quiet();
}

/* The frames of the wait lie over the dead frame of `lose`. */
static void *lose_and_wait(void *way) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  void *held = use(malloc(100));
  pthread_mutex_lock(&lock);
  sem_post(&ready);
  lose(1);
  if (way == (void *)0) pause();
  // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): what is under test
  if (way == (void *)1) sleep(1000);
  if (way == (void *)2) poll(NULL, 0, -1);
  if (way == (void *)3) pthread_cond_wait(&never, &lock);
  return use(held);
}

CASE(waiting_threads) {
  for (uintptr_t way = 0; way < 4; way++) {
    start_and_await(lose_and_wait, (void *)way);
    await_quiet();
  }
}

static void *lose_all(void *given) {
  use(given);
  hold_locals();
  lose(1);
  return malloc(1000);
}

CASE(joined_threads) {
  pthread_t first = start(lose_all, malloc(10)), second = start(lose_all, malloc(10));
  pthread_join(first, NULL);
  pthread_join(second, NULL);
}

static void *lose_one(void *result) {
  lose(1);
  sem_post(&ready);
  return result;
}

CASE(unjoined_threads) {
  start_and_await(lose_one, malloc(10));
  pthread_detach(start(lose_one, NULL));
  sem_wait(&ready);
  await_quiet();
}

static void *churn(void *unused) {
  void **held[16] = {NULL};
  sem_post(&ready);
  for (unsigned turn = 1;; turn = turn * 1103515245 + 12345) {
    void ***slot = &held[turn >> 16 & 15];
    void **grown = realloc(*slot, 8 + (turn >> 8) % (turn >> 28 ? 300 : 600000));
    if (*slot) free(*grown);
    *grown = malloc(24);
    *slot = grown;
  }
  return unused;
}

CASE(busy_threads) {
  for (int i = 0; i < 3; i++) start_and_await(churn, NULL);
  usleep(20000);
}

static void *outlive_main(void *main_thread) {
  pthread_join((pthread_t)main_thread, NULL);
  lose(2);
  return NULL;
}

CASE(main_ends_first) {
  start(outlive_main, (void *)pthread_self());
  lose(1);
  pthread_exit(NULL);
}

static void exit_now(void) {
  exit(0);
}

static NOINLINE void hold_and_switch(ucontext_t *to) {
  ucontext_t back;
  void *volatile held = malloc(100);
  swapcontext(&back, to);
  use(held);
}

/* The live frame of hold_and_switch lies below the stack pointer, in the same mapping. */
CASE(exits_in_coroutine) {
  char stack[1 << 16];
  ucontext_t coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = NULL;
  makecontext(&coroutine, exit_now, 0);
  hold_and_switch(&coroutine);
}

CASE(exits_in_handler) {
  void *volatile held = malloc(100);
  signal(SIGUSR1, (sighandler_t)exit_now);
  raise(SIGUSR1);
  use(held);
}

static void lose_late(void) {
  lose(8);
  free(per_thread);
  printf("late");
}

CASE(exit_handlers) {
  per_thread = malloc(1);
  atexit(lose_late);
}

static void await_child(pid_t child) {
  int status;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

CASE(forks) {
  lose(1);
  pid_t child = fork();
  if (child == 0) {
    lose(20);
    exit(0);
  }
  await_child(child);
}

CASE(forks_among_threads) {
  for (int i = 0; i < 2; i++) start_and_await(churn, NULL);
  for (int i = 0; i < 20; i++) {
    pid_t child = fork();
    if (child == 0) {
      per_thread = malloc(10);
      if (i % 2) exit(0);
      _exit(0);
    }
    await_child(child);
  }
}

CASE(child_crashes) {
  if (fork() == 0) raise(SIGKILL);
  wait(NULL);
}

CASE(execs) {
  per_thread = malloc(100);
  execl("/no such program", "", NULL);
  execle(program, program, argument, NULL, (char *[]){NULL});
}

CASE(spawns) {
  // NOLINTNEXTLINE(clang-analyzer-unix.Vfork,bugprone-unsafe-functions): what is under test
  pid_t child = vfork();
  if (child == 0) {
    execl(program, program, "returned", NULL);
    _exit(1);
  }
  await_child(child);
}

CASE(spawns_with_own_environment) {
  pid_t child;
  char *argv[] = {program, "returned", NULL};
  REQUIRE(posix_spawn(&child, *argument ? argument : program, NULL, NULL, argv, argv + 2) == 0);
  await_child(child);
}

CASE(calls_glibcs_malloc) {
  void *(*glibc_malloc)(size_t) = dlsym(dlopen("libc.so.6", RTLD_NOW), "malloc");
  use(glibc_malloc(10));
}

static void *idle_for_ever(void *unused) {
  for (;;) pause();
  return unused;
}

CASE(ends_inside_malloc) {
  static void *blocks[20000];
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, idle_for_ever, NULL) == 0);
  signal(SIGALRM, _exit);
  ualarm(5000, 0);
  for (size_t i = 0;; i = (i + 1) % 20000) {
    free(blocks[i]);
    blocks[i] = use(malloc(2000));
  }
}

static void call_plugin(const char *function, bool unload) {
  void *plugin = dlopen(argument, RTLD_NOW);
  REQUIRE(plugin);
  ((void (*)(void))dlsym(plugin, function))();
  if (unload) dlclose(plugin);
}

CASE(plugin_holds) {
  call_plugin("plugin_hold", false);
}

CASE(plugin_unloaded) {
  for (int i = 0; i < 3; i++) call_plugin("plugin_keep_global", true);
  REQUIRE(chdir("/") == 0 && dlopen("libm.so.6", RTLD_NOW)); /* takes the plugin's addresses */
}

CASE(no_descriptors_left) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 20;
  setrlimit(RLIMIT_NOFILE, &limit);
  closefrom(0);
  lose(1);
  while (open("/dev/null", O_RDONLY) >= 0) continue;
}

CASE(ends_abruptly) {
  if (*argument) lose(1);
  _exit(0);
}

CASE(ends_by_system_call) {
  syscall(SYS_exit_group, 0);
}

CASE(crashes) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  raise(SIGSEGV);
}

CASE(fails) {
  lose(1);
  exit(7);
}
// NOLINTEND(clang-analyzer-unix.Malloc)
