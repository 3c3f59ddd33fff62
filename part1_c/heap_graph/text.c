#define _GNU_SOURCE 1
#include "part1_c/heap_graph/text.h"

#include <stdlib.h>
#include <string.h>

struct text {
  char *bytes;
  size_t length, capacity;
};

static ssize_t append(void *cookie, const char *bytes, size_t count) {
  struct text *text = cookie;
  if (text->length + count > text->capacity) {
    size_t capacity = 2 * text->capacity + count;
    char *grown = realloc(text->bytes, capacity);
    if (!grown) return 0;
    text->bytes = grown;
    text->capacity = capacity;
  }
  if (count) memcpy(text->bytes + text->length, bytes, count);
  text->length += count;
  return (ssize_t)count;
}

char *text_capture(text_writer *writer, const void *subject) {
  struct text text = {0};
  FILE *out = fopencookie(&text, "w", (cookie_io_functions_t){.write = append});
  if (!out) return NULL;
  bool written = writer(subject, out) && fputc('\0', out) != EOF && !ferror(out);
  if (fclose(out) == 0 && written) return text.bytes;
  free(text.bytes);
  return NULL;
}
