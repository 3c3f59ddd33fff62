/* detect_garbage: runs a scenario, and reports each collection in the ways that were asked for. */
#define _GNU_SOURCE 1
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

#include "part1_c/detect_garbage/command/fail.h"
#include "part1_c/detect_garbage/command/json.h"
#include "part1_c/detect_garbage/command/options.h"
#include "part1_c/detect_garbage/command/steps.h"

#define LAST_COLLECTION "After marking"

struct run {
  struct options options;
  struct scenario scenario;
  ProgramState *state;
  struct steps steps;
  struct json_report json;
  int collections;
};

static void open_scenario(struct scenario *scenario, const struct options *options) {
  scenario->name = options->source;
  scenario->complaints = stderr;
  if (options->example) {
    scenario->in = fmemopen((void *)options->example, strlen(options->example), "r");
  } else if (strcmp(options->source, "-") == 0) {
    scenario->name = "<stdin>";
    scenario->in = stdin;
  } else {
    scenario->in = fopen(options->source, "re");
  }
  if (!scenario->in) err(EXIT_FAILURE, "cannot open %s", options->source);
}

static void print_text(const struct run *run, long line, const Findings *findings) {
  if (run->collections > 1) putchar('\n');
  if (line) {
    printf("Collection at line %ld\n", line);
  } else {
    puts("Collection at the end");
  }
  printChunks(findings, stdout);
  printSummary(findings, stdout);
}

/* `line` is 0 for the collection that the scenario did not ask for. */
static void collect(struct run *run, long line) {
  if (run->options.steps_folder) steps_add_marking(&run->steps, run->state);
  Findings *findings = collectGarbage(run->state);
  require_memory(findings);
  run->collections++;
  if (run->options.format == FORMAT_TEXT) print_text(run, line, findings);
  if (run->options.format == FORMAT_JSON) json_add_collection(&run->json, findings);
  destroyFindings(findings);
  if (!run->options.steps_folder) return;
  clearMarks(run->state);
  steps_add_sweep(&run->steps, run->state);
}

/* Runs all but the last collection, and returns its line. A `collect` waits for the statement after
 * it: if there is none, it is the last collection, and its garbage belongs in the drawing. */
static long run_statements(struct run *run) {
  long waiting_collect = 0;
  struct statement statement;
  while (scenario_next(&run->scenario, &statement)) {
    if (waiting_collect) collect(run, waiting_collect);
    waiting_collect = statement.operation == COLLECT ? run->scenario.line : 0;
    if (waiting_collect) continue;
    if (!scenario_apply(&run->scenario, &statement, run->state)) break;
    if (!run->options.steps_folder) continue;
    steps_add_statement(&run->steps, run->state, run->scenario.line, &statement);
  }
  if (run->scenario.failed) exit(EXIT_FAILURE);
  return waiting_collect;
}

static void draw(ProgramState *state, const char *path) {
  require_drawable(state);
  char *dot = garbageToDot(state, LAST_COLLECTION);
  require_memory(dot);
  save_or_fail(dot, path);
  destroyDot(dot);
}

int main(int argc, char **argv) {
  static struct run run;
  const struct options *options = &run.options;
  run.options = options_parse(argc, argv);
  const char *typed_in = getenv("BUILD_WORKING_DIRECTORY"); /* set by bazel run */
  if (typed_in && chdir(typed_in) != 0) err(EXIT_FAILURE, "cannot enter %s", typed_in);
  __fsetlocking(stdout, FSETLOCKING_BYCALLER); /* one thread, and up to millions of small writes */
  open_scenario(&run.scenario, options);
  run.state = createProgramState();
  require_memory(run.state);
  if (options->example && options->format == FORMAT_TEXT) printf("%s\n", options->example);

  long last_line = run_statements(&run);
  if (options->drawing) draw(run.state, options->drawing);
  if (options->format == FORMAT_DOT) {
    require_memory(printGarbageDot(run.state, LAST_COLLECTION, stdout) || ferror(stdout));
  }
  /* DOT shows the heap before the sweep, so by itself it has no use for one. */
  if (options->format != FORMAT_DOT || options->steps_folder) collect(&run, last_line);
  if (options->steps_folder) steps_save(&run.steps, options->steps_folder, options->steps_format);
  if (options->format == FORMAT_JSON) json_print(&run.json, run.state, stdout);
  if (fflush(stdout) != 0 || ferror(stdout)) err(EXIT_FAILURE, "cannot write the output");

  if (options->drawing) fprintf(stderr, "Drew the heap in %s\n", options->drawing);
  if (options->steps_folder) {
    fprintf(stderr, "Drew %d steps in %s\n", run.steps.count, options->steps_folder);
  }
  return EXIT_SUCCESS;
}
