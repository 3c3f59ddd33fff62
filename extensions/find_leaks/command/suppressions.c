#define _GNU_SOURCE 1
#include "extensions/find_leaks/command/suppressions.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "extensions/find_leaks/command/support.h"
#include "part1_c/heap_graph/utf8.h"

enum { LARGEST_FILE = 1 << 20 };

static char **globs;
static size_t glob_count;

static char *trim(char *text) {
  text += strspn(text, " \t");
  size_t length = strlen(text);
  while (length && strchr(" \t", text[length - 1])) length--;
  text[length] = '\0';
  return text;
}

/* Only `*` is special, so that `operator new[]` means itself. */
static char *glob_of(const char *pattern) {
  char *glob = must(malloc(2 * strlen(pattern) + 3)), *end = glob;
  if (*pattern == '^') {
    pattern++;
  } else {
    *end++ = '*';
  }
  for (; *pattern && strcmp(pattern, "$") != 0; pattern++) {
    if (strchr("?[\\", *pattern)) *end++ = '\\';
    *end++ = *pattern;
  }
  if (!*pattern) *end++ = '*';
  *end = '\0';
  return glob;
}

/* Returns what is wrong with the line, or NULL. */
static const char *add_line(char *line) {
  for (char *hash = line; (hash = strchr(hash, '#')); hash++) {
    if (hash == line || strchr(" \t", hash[-1])) *hash = '\0'; /* not in "{lambda()#1}" */
  }
  line = trim(line);
  if (!*line) return NULL;
  if (*line == '{') return "this is valgrind's format; write leak:PATTERN, one to a line";
  char *colon = strchr(line, ':');
  if (colon) *colon = '\0';
  if (!colon || strcasecmp(trim(line), "leak") != 0) return "expected leak:PATTERN or a # comment";
  char *pattern = trim(colon + 1);
  if (!*pattern) return "the pattern is missing";
  for (const char *at = pattern; *at;) {
    uint32_t code = utf8_next(&at);
    if (!utf8_is_printable(code) || code == 0xA0) return "the pattern has an invisible character";
  }
  make_room(&globs, glob_count, sizeof *globs);
  globs[glob_count++] = glob_of(pattern);
  return NULL;
}

void suppressions_read(const char *path) {
  char *text = must(calloc(LARGEST_FILE + 2, 1));
  FILE *file = fopen(path, "re");
  size_t size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;
  if (!file || ferror(file)) die("cannot read %s: %s", path, strerror(errno));
  fclose(file);
  if (size > LARGEST_FILE) die("%s is over 1 MiB, too large for a list of suppressions", path);
  if (strlen(text) != size) die("%s is not UTF-8 text; if it is UTF-16, save it as UTF-8", path);

  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  char *line = text;
  for (size_t number = 1; *line; number++) {
    if (strncmp(line, byte_order_mark, 3) == 0) line += 3;
    char *end = line + strcspn(line, "\r\n");
    char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
    *end = '\0';
    const char *fault = add_line(line);
    if (fault) die("%s:%zu: %s", path, number, fault);
    line = next;
  }
  free(text);
}

bool suppressions_match(const struct place *place) {
  const struct name *names[] = {place->function, place->file, place->module};
  for (size_t i = 0; i < glob_count; i++) {
    for (size_t j = 0; j < sizeof names / sizeof *names; j++) {
      if (names[j] && fnmatch(globs[i], names[j]->text, 0) == 0) return true;
    }
  }
  return false;
}
