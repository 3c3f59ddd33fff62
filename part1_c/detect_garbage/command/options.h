/* The command line. */
#ifndef HEAPKIT_DETECT_GARBAGE_OPTIONS_H
#define HEAPKIT_DETECT_GARBAGE_OPTIONS_H

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_DOT };

struct options {
  const char *source;  /* a path, "-", or the name of an example */
  const char *example; /* that example's text, or NULL */
  enum format format;
  const char *drawing, *steps_folder; /* NULL if not asked for */
  const char *steps_format;
};

/* Exits after --help or a mistake. */
struct options options_parse(int argc, char **argv);

#endif
