#define _GNU_SOURCE 1
#include "extensions/find_leaks/command/support.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void die(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("find_leaks: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(STATUS_TROUBLE);
}

void *must(void *memory) {
  if (!memory) die("out of memory");
  return memory;
}

char *format_text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text;
  if (vasprintf(&text, format, arguments) < 0) text = NULL;
  va_end(arguments);
  return must(text);
}

/* The capacity need not be stored: it doubles at each power of two. */
void make_room(void *array, size_t index, size_t element_size) {
  if (index & (index - 1)) return;
  void *start;
  memcpy(&start, array, sizeof start);
  start = must(reallocarray(start, index ? 2 * index : 1, element_size));
  memcpy(array, &start, sizeof start);
}

void *intern(void **tree, const void *key, size_t size,
             int (*compare)(const void *, const void *)) {
  void **node = must(tsearch(key, tree, compare));
  if (*node == key) *node = memcpy(must(malloc(size)), key, size);
  return *node;
}

const char *plural(size_t count) {
  return count == 1 ? "" : "s";
}
