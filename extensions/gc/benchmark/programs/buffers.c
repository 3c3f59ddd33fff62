/* Text buffers and vectors of pointers that grow by realloc, up to a few megabytes. */
#include "extensions/gc/benchmark/client.h"

enum { OPEN = 64 };

struct buffer {
  char *bytes;
  size_t length, capacity, goal;
};

static void append(struct buffer *buffer, const void *bytes, size_t length) {
  if (buffer->length + length > buffer->capacity) {
    buffer->capacity = buffer->capacity * 3 / 2 + length;
    buffer->bytes = GC_REALLOC(buffer->bytes, buffer->capacity);
  }
  memcpy(buffer->bytes + buffer->length, bytes, length);
  buffer->length += length;
}

/* Most buffers stay small: each fourfold size is a quarter as likely. */
static struct buffer *open_buffer(bool holds_pointers, uint64_t *seed) {
  uint32_t goal = 256;
  while (goal < 1 << 20 && random_below(seed, 4) == 0) goal *= 4;
  struct buffer *buffer = GC_NEW(struct buffer);
  buffer->bytes = holds_pointers ? GC_MALLOC(16) : GC_MALLOC_ATOMIC(16);
  buffer->capacity = 16;
  buffer->goal = goal + random_below(seed, goal);
  return buffer;
}

static uint64_t buffers(long steps) {
  static const char line[64] = "The quick brown fox jumps over the lazy dog, again and again.";
  struct buffer *open[OPEN] = {NULL};
  uint64_t sum = 0, seed = 5;
  for (long step = 0; step < steps; step++) {
    uint32_t which = random_below(&seed, OPEN);
    bool holds_pointers = which % 4 == 0;
    if (!open[which]) open[which] = open_buffer(holds_pointers, &seed);
    struct buffer *buffer = open[which];
    const struct buffer *row[8] = {buffer, buffer, buffer, buffer};
    for (int i = 0; i < 4; i++) append(buffer, holds_pointers ? (const void *)row : line, 64);
    if (buffer->length < buffer->goal) continue;
    sum = checksum_add(sum, buffer->length + (holds_pointers ? 0 : buffer->bytes[step % 256]));
    open[which] = NULL;
  }
  return sum;
}
PROGRAM("buffers", buffers, 5000000);
