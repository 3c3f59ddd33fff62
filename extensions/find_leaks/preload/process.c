/* Starts the checker, follows forks, and runs the check as the last thing that a process does. */
#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "extensions/find_leaks/preload/check.h"
#include "extensions/find_leaks/preload/quarantine.h"
#include "extensions/find_leaks/preload/roots.h"
#include "extensions/find_leaks/preload/stacks.h"
#include "extensions/find_leaks/preload/thread.h"
#include "part1_c/core/world.h"

enum { NAME_SIZE = PATH_MAX + 48 };

static struct settings settings;

static struct {
  pid_t id; /* 0 without settings. A child of vfork sees its parent's. */
  bool forked;
  char file[NAME_SIZE];
} process;

static struct {
  pid_t claimed_by;
  int status;
  enum ending how;
  struct ending_thread thread;
  int file;
  /* The check has a stack of its own: the program's may be small, and is searched for pointers. */
  ucontext_t context;
  char stack[256 << 10];
} end;

const struct settings *process_settings_for_exec(void) {
  return settings.children || (process.id == getpid() && !process.forked) ? &settings : NULL;
}

static void name_findings(char name[NAME_SIZE], pid_t id) {
  snprintf(name, NAME_SIZE, "%s/%d", settings.folder, id);
}

/* By system calls, since open and close would let the thread be cancelled. */
static int open_findings(const char *name) {
  return (int)syscall(SYS_openat, AT_FDCWD, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

void process_expect_check_of(pid_t id) {
  char name[NAME_SIZE];
  int saved_errno = errno;
  name_findings(name, id);
  syscall(SYS_close, open_findings(name));
  errno = saved_errno;
}

static void withdraw_promise(void) {
  char name[NAME_SIZE];
  int saved_errno = errno;
  name_findings(name, getpid());
  unlink(name);
  errno = saved_errno;
}

/* A child that turns into a program which cannot load us must not pass for clean. */
void process_before_exec(void) {
  if (!process.id) return;
  settings.children ? process_expect_check_of(getpid()) : withdraw_promise();
}

/* A child of vfork has no heap of its own, and so owes no check. */
void process_after_failed_exec(void) {
  if (!process.id) return;
  process.id == getpid() ? process_expect_check_of(process.id) : withdraw_promise();
}

static void begin_process(void) {
  process.id = getpid();
  name_findings(process.file, process.id);
  process_expect_check_of(process.id);
}

[[noreturn]] static void leave(int status) {
  for (;;) syscall(SYS_exit_group, status);
}

/* Other threads never resume, so none sees its sleep cut short or its heap marked. */
[[noreturn]] static void hand_over(bool written) {
  char name[NAME_SIZE + 24];
  snprintf(name, sizeof name, "%s.%llu", process.file, (unsigned long long)os_nanoseconds());
  if (written) rename(process.file, name);
  leave(end.status);
}

static void check_while_stopped(void *unused) {
  (void)unused;
  hand_over(check_heap(end.file, end.how, &end.thread));
}

/* Under the loader's lock, which must come before ours: dlclose frees while it holds that. */
static int stop_and_check(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)object, (void)size, (void)unused;
  if (table_try_lock()) {
    if (process.forked && !stacks_any_own()) hand_over(check_skip(end.file, end.how));
    slab_lock();
    world_run_stopped(check_while_stopped, NULL);
  }
  hand_over(check_skip(end.file, ENDED_UNSTOPPABLE));
}

static void run_check(void) {
  /* A program that leaks memory may have used up its descriptors too. */
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  end.file = open_findings(process.file);
  if (end.how == ENDED_WITH_OWN_MALLOC) hand_over(check_skip(end.file, end.how));
  if (end.thread.interrupted_us) hand_over(check_skip(end.file, ENDED_INSIDE_MALLOC));
  dl_iterate_phdr(stop_and_check, NULL);
}

[[noreturn]] static void finish(int status, enum ending how, uintptr_t caller) {
  if (process.id != getpid()) leave(status);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  while (__atomic_exchange_n(&end.claimed_by, process.id, __ATOMIC_SEQ_CST) == process.id) pause();

  end.status = status;
  end.how = how;
  __builtin_unwind_init(); /* the unwinder can only give registers that some frame has saved */
  ending_locate(&end.thread, caller);
  getcontext(&end.context);
  end.context.uc_stack = (stack_t){.ss_sp = end.stack, .ss_size = sizeof end.stack};
  makecontext(&end.context, run_check, 0);
  setcontext(&end.context);
  leave(status);
}

static bool malloc_is_ours(void) {
  void *volatile block = malloc(1); /* this call binds as the program's calls do */
  bool ours = !block || pages_contain(&slab_index.pages, block);
  free(block);
  return ours;
}

/* Null in a C program. A search by dlsym that fails would leave its message in the heap. */
extern void *operator_new(size_t size) __asm__("_Znwm")
    __attribute__((weak, visibility("default")));

/* An executable's own malloc comes before ours. A library's does not, but its `new` does. */
static bool bypasses_our_malloc(void) {
  Dl_info new_place, rival;
  bool rival_has_new = operator_new && dladdr((void *)operator_new, &new_place) &&
                       dladdr(dlsym(RTLD_NEXT, "malloc"), &rival) &&
                       new_place.dli_fbase == rival.dli_fbase;
  return rival_has_new || !malloc_is_ours();
}

static void after_exit_handlers(int status, void *unused) {
  (void)unused;
  struct mallinfo2 glibc = mallinfo2(); /* which we do not replace */
  enum ending how = glibc.arena || glibc.hblkhd ? ENDED_PARTLY_UNSEEN : ENDED_BY_EXIT;
  if (bypasses_our_malloc()) how = ENDED_WITH_OWN_MALLOC;
  fcloseall(); /* all that exit has left to do */
  finish(status, how, 0);
}

EXPORT void _exit(int status) {
  finish(status, ENDED_ABRUPTLY, (uintptr_t)__builtin_return_address(0));
}

EXPORT void _Exit(int status) {
  finish(status, ENDED_ABRUPTLY, (uintptr_t)__builtin_return_address(0));
}

static void before_fork(void) {
  table_lock();
  quarantine_lock();
}

static void after_fork(void) {
  quarantine_unlock();
  table_unlock();
}

static void after_fork_in_child(void) {
  after_fork();
  stacks_disown();
  process.forked = true;
  if (process.id) begin_process();
}

/* The library is linked to start before all others, so its exit handler runs after all others. */
static __attribute__((constructor)) void start(int argc, char **argv, char **environment) {
  (void)argc, (void)argv;
  thread_init();
  frames_init();
  pthread_atfork(before_fork, after_fork, after_fork_in_child);
  if (!settings_read(&settings, environment)) return;
  /* For `children` they stay, because system and popen pass on the environment out of our sight. */
  if (!settings.children) settings_remove(&settings, environment);
  stacks_init(settings.depth);
  world_init();
  ending_init();
  program_roots_init();
  on_exit(after_exit_handlers, NULL);
  begin_process();
}
