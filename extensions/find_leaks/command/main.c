/* find_leaks PROGRAM [ARGS...]: runs a program, and reports the blocks that it can no longer reach.
 * The search happens inside the program (../preload); all that can wait is done here. */
#define _GNU_SOURCE 1
#include <argp.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "extensions/find_leaks/command/run.h"
#include "extensions/find_leaks/command/support.h"
#include "extensions/find_leaks/command/suppressions.h"
#include "part1_c/heap_graph/picture.h"
#include "part1_c/heap_graph/text.h"

static struct {
  char **program;
  const char *json, *drawing;
  bool quiet;
  struct settings settings;
} options = {.settings.depth = DEFAULT_DEPTH};

static const struct argp_option option_list[] = {
    {"json", 'j', "FILE", 0, "Also write the report as JSON", 0},
    {"draw", 'd', "FILE.svg", 0, "Draw the leaked structures (.svg, .png or .dot)", 0},
    {"suppressions", 's', "FILE", 0, "Leave out leaks that match a leak:PATTERN line of FILE", 0},
    {"depth", 'n', "N", 0, "Record up to N frames of each stack (default 30, at most 256)", 0},
    {"children", 'c', NULL, 0, "Also check the programs that child processes run", 0},
    {"quiet", 'q', NULL, 0, "Print nothing if there are no leaks", 0},
    {0},
};

static error_t take_option(int key, char *value, struct argp_state *state) {
  char *end;
  switch (key) {
    case 'j':
      if (!*value) argp_error(state, "--json needs the name of a file");
      options.json = value;
      return 0;
    case 'd':
      if (!picture_format(value)) argp_error(state, "%s must end in .svg, .png or .dot", value);
      options.drawing = value;
      return 0;
    case 's':
      suppressions_read(value);
      return 0;
    case 'n': {
      long depth = strtol(value, &end, 10);
      if (*end || depth < 1 || depth > MAX_DEPTH) {
        argp_error(state, "--depth takes a number from 1 to %d, not '%s'", MAX_DEPTH, value);
      }
      options.settings.depth = (unsigned)depth;
      return 0;
    }
    case 'c':
      options.settings.children = true;
      return 0;
    case 'q':
      options.quiet = true;
      return 0;
    case ARGP_KEY_ARG:
      options.program = &state->argv[state->next - 1];
      state->next = state->argc; /* all that follows is the program's */
      return 0;
    default:
      return ARGP_ERR_UNKNOWN;
  }
}

static const struct argp parser = {
    .options = option_list,
    .parser = take_option,
    .args_doc = "PROGRAM [ARGS...]",
    .doc =
        "Runs PROGRAM, and reports on stderr the memory that it can no longer reach when it exits. "
        "Compile it with -g to see files and lines.\v"
        "The exit status is the program's, except that 0 becomes 23 if there are leaks, and 125 if "
        "the program could not be checked or a file could not be written.",
};

/* The file at `path` from this executable's folder, or NULL. */
static char *beside_command(const char *path) {
  char *command = realpath("/proc/self/exe", NULL);
  if (!command) die("cannot read /proc/self/exe: /proc must be mounted");
  char *file = format_text("%s/%s", dirname(command), path);
  free(command);
  return access(file, F_OK) == 0 ? file : NULL;
}

/* Takes `content`, which is NULL if memory ran out. */
static bool save(const char *path, char *content, bool is_drawing) {
  struct picture_error error;
  must(content);
  bool saved = is_drawing ? picture_save(content, path, &error)
                          : picture_save_bytes(path, content, strlen(content), &error);
  if (!saved) fprintf(stderr, "find_leaks: %s\n", error.message);
  free(content);
  return saved;
}

/* So that our caller, a shell's loop for one, sees what it would have seen without us. */
static void die_of(int signal_number) {
  sigset_t none;
  sigemptyset(&none);
  fflush(stderr);
  prctl(PR_SET_DUMPABLE, 0); /* our core would overwrite the program's */
  signal(signal_number, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, NULL);
  raise(signal_number);
}

int main(int argc, char **argv) {
  static char buffer[1 << 16];
  static struct settings outer;
  static struct report report;
  setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
  if (settings_read(&outer, environ)) settings_remove(&outer, environ);

  char *library = beside_command("libfind_leaks.so"), *example[] = {NULL, NULL};
  const char *typed_in = getenv("BUILD_WORKING_DIRECTORY");
  if (library && typed_in) { /* under `bazel run` */
    if (chdir(typed_in) != 0) die("cannot enter %s: %s", typed_in, strerror(errno));
    example[0] = beside_command("example");
  }
  if (!library) library = beside_command("../lib/heapkit/libfind_leaks.so");

  argp_err_exit_status = STATUS_TROUBLE;
  argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, NULL);
  if (!library) die("../lib/heapkit/libfind_leaks.so is missing beside this command");
  if (!options.program && !example[0]) die("name a program to run; see find_leaks --help");
  if (!options.program) fputs("find_leaks: no PROGRAM was named, so this is example.c\n", stderr);
  fflush(stderr);

  struct run run =
      run_program(options.program ? options.program : example, library, &options.settings, &report);
  signal(SIGPIPE, SIG_IGN); /* the files and the status count, even if nobody reads the text */
  report_sort_leaks(&report);
  if (!options.quiet || report.leak_count || report.unchecked || report.unchecked_children)
    report_print(&report, stderr);
  fflush(stderr);
  bool saved = !options.json || save(options.json, text_capture(report_write_json, &report), false);
  saved &= !options.drawing || save(options.drawing, report_draw(&report), true);

  if (WIFSIGNALED(run.wait_status)) die_of(WTERMSIG(run.wait_status));
  if (report.program_status) return report.program_status;
  if (!saved) return STATUS_TROUBLE;
  if (report.leak_count) return options.program ? STATUS_LEAKS : 0; /* the example is meant to */
  return run.searched ? 0 : STATUS_TROUBLE;
}
