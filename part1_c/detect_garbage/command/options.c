#define _GNU_SOURCE 1
#include "part1_c/detect_garbage/command/options.h"

#include <argp.h>
#include <string.h>

#include "part1_c/heap_graph/picture.h"

/* Bazel generates these from examples/NAME.heap, so that the installed command needs no files. */
extern const char EXAMPLE_cycle[], EXAMPLE_reassignment[], EXAMPLE_reachable_cycle[];

static const char *const EXAMPLE_NAMES[] = {"cycle", "reassignment", "reachable_cycle", NULL};
static const char *const EXAMPLES[] = {EXAMPLE_cycle, EXAMPLE_reassignment,
                                       EXAMPLE_reachable_cycle};
static const char *const FORMATS[] = {
    [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", [FORMAT_DOT] = "dot", NULL};
static const char *const STEPS_FORMATS[] = {"svg", "png", "dot", NULL};

enum { KEY_STEPS_FORMAT = 0x100 };

static const struct argp_option OPTIONS[] = {
    {"example", 'e', "NAME", 0, "Run cycle (the default), reassignment or reachable_cycle", 0},
    {"format", 'f', "FORMAT", 0, "Print text (the default), json or dot", 0},
    {"draw", 'd', "PICTURE", 0, "Draw the last collection in a .svg, .png or .dot file", 0},
    {"steps", 's', "FOLDER", 0, "Draw every statement, every mark and every sweep", 0},
    {"steps-format", KEY_STEPS_FORMAT, "FORMAT", 0, "Draw steps as svg (the default), png or dot",
     0},
    {0},
};

static const char HELP[] =
    "Runs mark and sweep on a simulated heap, and says what reference counting would have done.\v"
    "FILE is a scenario, or - for standard input. It has one statement a line:\n\n"
    "  a = new      allocate a chunk; chunks are numbered from 0\n"
    "  b = a        point b at a's chunk\n"
    "  a = null     point a at nothing\n"
    "  a -> b       make a's chunk refer to b's\n"
    "  a -/> b      drop that reference\n"
    "  collect      mark and sweep now; a collection also runs at the end\n"
    "  # comment";

static int choose(const struct argp_state *parser, const char *word, const char *const *choices) {
  for (int i = 0; choices[i]; i++) {
    if (strcasecmp(word, choices[i]) == 0) return i;
  }
  argp_error(parser, "\"%s\" is not one of %s, %s and %s", word, choices[0], choices[1],
             choices[2]);
  return 0;
}

static void set_source(const struct argp_state *parser, const char *source, const char *example) {
  struct options *options = parser->input;
  if (options->source) argp_error(parser, "give one scenario or one example, not several");
  options->source = source;
  options->example = example;
}

static error_t parse_option(int key, char *word, struct argp_state *parser) {
  struct options *options = parser->input;
  switch (key) {
    case ARGP_KEY_ARG:
      set_source(parser, word, NULL);
      return 0;
    case 'e':
      set_source(parser, word, EXAMPLES[choose(parser, word, EXAMPLE_NAMES)]);
      return 0;
    case 'f':
      options->format = (enum format)choose(parser, word, FORMATS);
      return 0;
    case 'd':
      if (!picture_format(word)) argp_error(parser, "%s does not end in .svg, .png or .dot", word);
      options->drawing = word;
      return 0;
    case 's':
      if (!*word) argp_error(parser, "--steps needs the name of a folder");
      options->steps_folder = word;
      return 0;
    case KEY_STEPS_FORMAT:
      options->steps_format = STEPS_FORMATS[choose(parser, word, STEPS_FORMATS)];
      return 0;
    case ARGP_KEY_END:
      if (!options->source) set_source(parser, EXAMPLE_NAMES[0], EXAMPLES[0]);
      return 0;
    default:
      return ARGP_ERR_UNKNOWN;
  }
}

struct options options_parse(int argc, char **argv) {
  static const struct argp parser = {
      .options = OPTIONS, .parser = parse_option, .args_doc = "[FILE]", .doc = HELP};
  struct options options = {.steps_format = STEPS_FORMATS[0]};
  argp_err_exit_status = 2;
  error_t cause = argp_parse(&parser, argc, argv, 0, NULL, &options);
  if (cause) argp_failure(NULL, 1, cause, "cannot read the command line");
  return options;
}
