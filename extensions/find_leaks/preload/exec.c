/* Carries the checker into the programs that this one runs, whatever environment they are given.
 * glibc's functions do not call each other through their public names, so each is replaced. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>

#include "extensions/find_leaks/preload/process.h"
#include "part1_c/core/os.h"

/* Looked up in advance, because a child of vfork must not take the loader's lock. */
static struct {
  typeof(execve) *execve, *execvpe;
  typeof(execveat) *execveat;
  typeof(posix_spawn) *posix_spawn, *posix_spawnp;
} glibc;

static __attribute__((constructor)) void find_glibc(void) {
  glibc.execve = dlsym(RTLD_NEXT, "execve");
  glibc.execvpe = dlsym(RTLD_NEXT, "execvpe");
  glibc.execveat = dlsym(RTLD_NEXT, "execveat");
  glibc.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
  glibc.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

struct exec {
  typeof(execve) *function; /* NULL for execveat */
  const char *path;
  char *const *argv;
  int folder, flags;
};

static int call_exec(char *const environment[], void *context) {
  const struct exec *call = context;
  return call->function
             ? call->function(call->path, call->argv, environment)
             : glibc.execveat(call->folder, call->path, call->argv, environment, call->flags);
}

static int run_exec(struct exec call, char *const environment[]) {
  const struct settings *settings = process_settings_for_exec();
  process_before_exec();
  int result = settings ? settings_add(settings, environment, call_exec, &call)
                        : call_exec(environment, &call);
  process_after_failed_exec();
  return result;
}

EXPORT int execve(const char *path, char *const argv[], char *const environment[]) {
  return run_exec((struct exec){glibc.execve, path, argv, 0, 0}, environment);
}

EXPORT int execvpe(const char *name, char *const argv[], char *const environment[]) {
  return run_exec((struct exec){glibc.execvpe, name, argv, 0, 0}, environment);
}

EXPORT int execv(const char *path, char *const argv[]) {
  return run_exec((struct exec){glibc.execve, path, argv, 0, 0}, environ);
}

EXPORT int execvp(const char *name, char *const argv[]) {
  return run_exec((struct exec){glibc.execvpe, name, argv, 0, 0}, environ);
}

EXPORT int execveat(int folder, const char *path, char *const argv[], char *const environment[],
                    int flags) {
  return run_exec((struct exec){NULL, path, argv, folder, flags}, environment);
}

EXPORT int fexecve(int file, char *const argv[], char *const environment[]) {
  return run_exec((struct exec){NULL, "", argv, file, AT_EMPTY_PATH}, environment);
}

static int run_list(typeof(execve) *function, const char *path, const char *first, va_list rest,
                    bool environment_follows) {
  size_t count = 1;
  va_list counting;
  va_copy(counting, rest);
  for (const char *next = first; next; next = va_arg(counting, char *)) count++;
  va_end(counting);
  char *argv[count];
  for (size_t i = 0; i < count; i++) argv[i] = i ? va_arg(rest, char *) : (char *)first;
  return run_exec((struct exec){function, path, argv, 0, 0},
                  environment_follows ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_EXEC(name, function, environment_follows)                \
  EXPORT int name(const char *path, const char *first, ...) {                \
    va_list rest;                                                            \
    va_start(rest, first);                                                   \
    int result = run_list(function, path, first, rest, environment_follows); \
    va_end(rest);                                                            \
    return result;                                                           \
  }

DEFINE_LIST_EXEC(execl, glibc.execve, false)
DEFINE_LIST_EXEC(execle, glibc.execve, true)
DEFINE_LIST_EXEC(execlp, glibc.execvpe, false)

struct spawn {
  typeof(posix_spawn) *function;
  pid_t child;
  const char *path;
  const posix_spawn_file_actions_t *actions;
  const posix_spawnattr_t *attributes;
  char *const *argv;
};

static int call_spawn(char *const environment[], void *context) {
  struct spawn *call = context;
  return call->function(&call->child, call->path, call->actions, call->attributes, call->argv,
                        environment);
}

static int run_spawn(struct spawn call, pid_t *child, char *const environment[]) {
  const struct settings *settings = process_settings_for_exec();
  bool checked = settings && settings->children;
  int error = checked ? settings_add(settings, environment, call_spawn, &call)
                      : call_spawn(environment, &call);
  if (!error && checked) process_expect_check_of(call.child);
  if (!error && child) *child = call.child;
  return error;
}

#define DEFINE_SPAWN(name)                                                                   \
  EXPORT int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions, \
                  const posix_spawnattr_t *attributes, char *const argv[],                   \
                  char *const environment[]) {                                               \
    return run_spawn((struct spawn){glibc.name, 0, path, actions, attributes, argv}, child,  \
                     environment);                                                           \
  }

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)
