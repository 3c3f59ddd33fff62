#define _GNU_SOURCE 1
#include "extensions/find_leaks/command/run.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "extensions/find_leaks/command/support.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 }; /* as in a shell */

static const char *folder;

/* The loader cannot take a path with a space or a colon, so that goes by way of our descriptor. */
static void name_library(struct settings *settings, const char *library) {
  int file = open(library, O_RDONLY | O_CLOEXEC);
  if (file < 0) die("cannot read %s: %s", library, strerror(errno));
  if (strpbrk(library, " :$")) library = format_text("/proc/%d/fd/%d", getpid(), file);
  snprintf(settings->library, sizeof settings->library, "%s", library);
}

static void remove_folder(void) {
  DIR *list = folder ? opendir(folder) : NULL;
  if (!list) return;
  /* NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): an open list has a descriptor */
  for (struct dirent *entry; (entry = readdir(list));) unlinkat(dirfd(list), entry->d_name, 0);
  closedir(list);
  rmdir(folder);
  folder = NULL;
}

static void make_folder(struct settings *settings) {
  const char *parent = getenv("TMPDIR");
  if (!parent || !*parent) parent = "/tmp";
  char *path = format_text("%s/find_leaks.XXXXXX", parent);
  if (!mkdtemp(path) || !realpath(path, settings->folder)) {
    die("cannot make a folder in %s: %s", parent, strerror(errno));
  }
  folder = settings->folder;
  atexit(remove_folder);
}

static int execute(char *const environment[], void *argv) {
  execvpe(*(char **)argv, argv, environment);
  return errno;
}

/* Not posix_spawn, whose child would inherit our signal mask and our handling of SIGCHLD. */
static pid_t start(char *const argv[], const struct settings *settings, const sigset_t *mask) {
  int failure[2], cause;
  sighandler_t on_child = signal(SIGCHLD, SIG_DFL); /* while it is ignored, there is no status */
  pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) die("cannot start a process: %s", strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that we cannot pass on */
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, mask, NULL);
    cause = settings_add(settings, environ, execute, (void *)argv);
    _exit(write(failure[1], &cause, sizeof cause) < 0);
  }
  close(failure[1]);
  if (read(failure[0], &cause, sizeof cause) == sizeof cause) {
    fprintf(stderr, "find_leaks: cannot run %s: %s\n", argv[0], strerror(cause));
    exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
  }
  close(failure[0]);
  return child;
}

static int await(pid_t child, const sigset_t *signals) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info;
    /* What the terminal sends has reached the program already. */
    if (sigwaitinfo(signals, &info) > 0 && info.si_code <= SI_USER && info.si_pid != child) {
      kill(child, info.si_signo);
    }
  }
  return status;
}

static const char *why_unchecked(enum ending ending) {
  switch (ending) {
    case ENDED_BY_EXIT:
      return NULL;
    case ENDED_PARTLY_UNSEEN:
      return "some code called glibc's malloc past ours, as a library loaded with RTLD_DEEPBIND "
             "does";
    case ENDED_INSIDE_MALLOC:
      return "a signal handler ended the program in the middle of malloc or free";
    case ENDED_ABRUPTLY:
      return "the program ended by _exit, so its heap was searched before any exit handler ran";
    case ENDED_WITH_OWN_MALLOC:
      return "the program has its own malloc or new, such as a sanitizer's or tcmalloc's";
    case ENDED_UNSTOPPABLE:
      return "a thread of the program could not be stopped";
    default:
      return "the search needs /proc and some free memory, and one of them was missing";
  }
}

static void gather(pid_t program, struct run *run, struct report *report) {
  report->unchecked =
      "the checker could not be loaded: the program is statically linked, set-user-ID or built for "
      "another machine";
  struct dirent **entries;
  int count = scandir(folder, &entries, NULL, versionsort);
  if (count < 0) die("cannot read %s: %s", folder, strerror(errno));
  for (int i = 0; i < count; i++) {
    char *name = entries[i]->d_name, *rest;
    long process = strtol(name, &rest, 10);
    if (!process) continue;
    if (!*rest && process != program) {
      /* A parent may leave its note after a quick child has finished. */
      report->unchecked_children +=
          i + 1 == count || strtol(entries[i + 1]->d_name, NULL, 10) != process;
    } else if (!*rest) {
      report->unchecked =
          "the program ended without calling exit, could not write its findings, or turned into "
          "one that cannot be checked";
    } else {
      char *path = format_text("%s/%s", folder, name);
      struct findings_header header = lost_add(&report->lost, path, process != program);
      bool searched = header.ending <= ENDED_ABRUPTLY;
      report->unchecked_children += process != program && !searched;
      if (process != program) continue;
      run->searched = searched;
      report->unchecked = why_unchecked(header.ending);
      report->reachable = (struct amount){header.reachable_bytes, header.reachable_blocks};
    }
  }
}

struct run run_program(char *const argv[], const char *library, struct settings *settings,
                       struct report *report) {
  /* All but those of our own faults, and job control, which must stop us too. */
  static const int own[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
  sigset_t signals, before;
  sigfillset(&signals);
  for (size_t i = 0; i < sizeof own / sizeof *own; i++) sigdelset(&signals, own[i]);
  sigprocmask(SIG_BLOCK, &signals, &before);
  name_library(settings, library);
  make_folder(settings);

  pid_t program = start(argv, settings, &before);
  struct run run = {await(program, &signals), false};
  gather(program, &run, report);
  remove_folder();
  /* A signal that was meant for the program must not cut the report short. */
  while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0) continue;
  sigprocmask(SIG_SETMASK, &before, NULL);

  report->program_status = WEXITSTATUS(run.wait_status);
  if (WIFSIGNALED(run.wait_status)) {
    int signal = WTERMSIG(run.wait_status);
    report->program_status = 128 + signal;
    report->unchecked = format_text("signal %d (%s) ended the program", signal, strsignal(signal));
  }
  return run;
}
