#include "part2_lang/c/lesson.h"

#include <argp.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct choice {
  const struct lesson *all, *chosen;
};

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
  struct choice *choice = state->input;
  if (key != ARGP_KEY_ARG || choice->chosen != NULL) return ARGP_ERR_UNKNOWN;
  for (const struct lesson *lesson = choice->all; lesson->name != NULL; lesson++) {
    if (strcmp(lesson->name, argument) == 0) choice->chosen = lesson;
  }
  if (choice->chosen == NULL) argp_error(state, "no lesson is called '%s'", argument);
  return 0;
}

static char *list_lessons(int key, const char *text, void *input) {
  const struct choice *choice = input;
  if (key != ARGP_KEY_HELP_EXTRA || choice == NULL) return (char *)text;
  char *list = NULL;
  size_t size;
  FILE *stream = open_memstream(&list, &size);
  if (stream == NULL) return NULL;
  fputs("Lessons (default: all):\n", stream);
  for (const struct lesson *lesson = choice->all; lesson->name != NULL; lesson++) {
    fprintf(stream, "  %-12s %s\n", lesson->name, lesson->summary);
  }
  fclose(stream);
  return list;
}

static void run_in_child(const struct lesson *lesson) {
  printf("\n== %s\n", lesson->name);
  pid_t child = fork();
  if (child < 0) err(EXIT_FAILURE, "fork");
  if (child == 0) {
    lesson->run();
    _exit(EXIT_SUCCESS);
  }
  int status;
  if (waitpid(child, &status, 0) < 0 || status != 0) errx(EXIT_FAILURE, "%s failed", lesson->name);
}

int lessons_main(int argc, char **argv, const char *about, const struct lesson *lessons) {
  /* Left to itself, stdio would take this buffer from the heap that the lessons look at. */
  static char buffer[BUFSIZ];
  setvbuf(stdout, buffer, _IOLBF, sizeof buffer);

  struct choice choice = {.all = lessons};
  const struct argp parser = {
      .parser = parse_argument, .args_doc = "[LESSON]", .doc = about, .help_filter = list_lessons};
  argp_parse(&parser, argc, argv, 0, NULL, &choice);
  for (const struct lesson *lesson = lessons; lesson->name != NULL; lesson++) {
    if (choice.chosen == NULL || choice.chosen == lesson) run_in_child(lesson);
  }
  return EXIT_SUCCESS;
}
