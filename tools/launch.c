/* launch REPORT [NAME=VALUE...] COMMAND [ARG...]
 *
 * Runs COMMAND and writes its wall time, CPU time and peak RSS to REPORT. A child's peak RSS starts
 * at its parent's, so the parent has to be as small as this program. */
#define _GNU_SOURCE 1
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/stopwatch.h"

static double seconds(struct timeval time) {
  return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv) {
  if (argc < 3) errx(2, "usage: launch REPORT [NAME=VALUE...] COMMAND [ARG...]");
  char **command = argv + 2;
  while (command[1] && strchr(*command, '=')) putenv(*command++);

  double start = stopwatch_seconds();
  pid_t child = fork();
  if (child < 0) err(2, "fork");
  if (child == 0) {
    execvp(*command, command);
    err(127, "%s", *command);
  }
  int status;
  struct rusage usage;
  if (wait4(child, &status, 0, &usage) < 0) err(2, "wait4");
  double wall = stopwatch_seconds() - start;

  FILE *report = fopen(argv[1], "w");
  if (!report) err(2, "%s", argv[1]);
  fprintf(report, "%f %f %ld\n", wall, seconds(usage.ru_utime) + seconds(usage.ru_stime),
          usage.ru_maxrss);
  if (fclose(report)) err(2, "%s", argv[1]);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
