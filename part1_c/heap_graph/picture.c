#define _GNU_SOURCE 1
#include "part1_c/heap_graph/picture.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAM_COUNT = 3 }; /* standard input, output and error */

static __attribute__((format(printf, 2, 3))) bool fail(struct picture_error *error,
                                                       const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  return false;
}

static bool write_all(int file, const char *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = write(file, bytes + done, size - done);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

/* Returns an errno. */
static int start_dot(const char *format, const int streams[STREAM_COUNT], pid_t *child) {
  posix_spawn_file_actions_t actions;
  int cause = posix_spawn_file_actions_init(&actions);
  if (cause) return cause;
  for (int i = 0; i < STREAM_COUNT && !cause; i++) {
    cause = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
  }
  char *argv[] = {"dot", "-T", (char *)format, NULL};
  if (!cause) cause = posix_spawnp(child, "dot", &actions, NULL, argv, environ);
  posix_spawn_file_actions_destroy(&actions);
  return cause;
}

static bool run_dot(const char *format, const int streams[STREAM_COUNT],
                    struct picture_error *error) {
  pid_t child;
  int cause = start_dot(format, streams, &child), status = 0;
  if (cause == ENOENT) {
    return fail(error,
                "drawing needs Graphviz, and its program dot is not on PATH. "
                "On Debian: sudo apt-get install graphviz");
  }
  if (cause) return fail(error, "cannot run Graphviz's dot: %s", strerror(cause));
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0 && lseek(streams[STDOUT_FILENO], 0, SEEK_END) > 0) return true;

  char complaint[512] = "";
  if (pread(streams[STDERR_FILENO], complaint, sizeof complaint - 1, 0) <= 0) {
    strcpy(complaint, WIFSIGNALED(status) ? "a signal ended it" : "it gave no reason");
  }
  return fail(error, "Graphviz's dot failed: %.*s", (int)strcspn(complaint, "\n"), complaint);
}

static char *read_picture(int file, size_t *size, struct picture_error *error) {
  *size = (size_t)lseek(file, 0, SEEK_END);
  char *bytes = calloc(*size + 1, 1);
  if (bytes && pread(file, bytes, *size, 0) == (ssize_t)*size) return bytes;
  fail(error, "cannot read the picture from Graphviz: %s", strerror(errno));
  free(bytes);
  return NULL;
}

/* Files in memory stand in for pipes: they cannot fill up, and leave nothing behind. */
char *picture_render(const char *dot, const char *format, size_t *size,
                     struct picture_error *error) {
  int streams[STREAM_COUNT], opened = 0;
  while (opened < STREAM_COUNT && (streams[opened] = memfd_create("dot", MFD_CLOEXEC)) >= 0) {
    opened++;
  }
  char *bytes = NULL;
  if (opened < STREAM_COUNT || !write_all(streams[STDIN_FILENO], dot, strlen(dot)) ||
      lseek(streams[STDIN_FILENO], 0, SEEK_SET) != 0) {
    fail(error, "cannot pass the drawing to Graphviz: %s", strerror(errno));
  } else if (run_dot(format, streams, error)) {
    bytes = read_picture(streams[STDOUT_FILENO], size, error);
  }
  while (opened) close(streams[--opened]);
  return bytes;
}

const char *picture_format(const char *path) {
  static const char *const formats[] = {"svg", "png", "dot", NULL};
  const char *ending = strrchr(path, '.'), *const *format = formats;
  while (*format && !(ending && strcasecmp(ending + 1, *format) == 0)) format++;
  return *format;
}

static bool make_parent_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    bool present = mkdir(path, 0777) == 0 || errno == EEXIST;
    *slash = '/';
    if (!present) return false;
  }
  return true;
}

/* Returns an errno. */
static int write_file(const char *path, int flags, const char *bytes, size_t size) {
  int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | flags, 0666);
  if (file < 0) return errno;
  int cause = write_all(file, bytes, size) ? 0 : errno;
  return close(file) != 0 && !cause ? errno : cause;
}

/* Writes a hidden file beside `path`, then renames it. Returns an errno. */
static int replace_file(const char *path, const char *bytes, size_t size) {
  char partial[PATH_MAX];
  const char *slash = strrchr(path, '/');
  int folder_length = slash ? (int)(slash + 1 - path) : 0;
  if (snprintf(partial, sizeof partial, "%.*s.picture.%d", folder_length, path, gettid()) >=
      (int)sizeof partial) {
    return ENAMETOOLONG;
  }
  if (!make_parent_folders(partial)) return errno;
  int cause = write_file(partial, O_NOFOLLOW, bytes, size);
  if (!cause && rename(partial, path) != 0) cause = errno;
  if (cause) unlink(partial);
  return cause;
}

bool picture_save_bytes(const char *path, const char *bytes, size_t size,
                        struct picture_error *error) {
  struct stat old;
  int cause;
  if (lstat(path, &old) == 0 && !S_ISREG(old.st_mode)) {
    cause = write_file(path, 0, bytes, size);
  } else {
    /* Ctrl-C waits until the hidden file is gone. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    cause = replace_file(path, bytes, size);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
  }
  return !cause || fail(error, "cannot write %.900s: %s", path, strerror(cause));
}

bool picture_save(const char *dot, const char *path, struct picture_error *error) {
  const char *format = picture_format(path);
  if (!format) return fail(error, "%.900s: a drawing's name ends in .svg, .png or .dot", path);
  if (strcmp(format, "dot") == 0) return picture_save_bytes(path, dot, strlen(dot), error);
  size_t size;
  char *bytes = picture_render(dot, format, &size, error);
  bool saved = bytes && picture_save_bytes(path, bytes, size, error);
  free(bytes);
  return saved;
}
