/* The course's debug driver: it describes each chunk that is allocated or freed on stderr. */
#include <argp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "hw4.h"
#include "hw4_inspect.h"

enum { BLOCKS = 10 };

static void *blocks[BLOCKS];

/* The chunks in use. Their addresses are inverted, or this list would keep them all alive. */
static struct chunk {
  uintptr_t inverted_header;
  size_t size;
} chunks[BLOCKS];
static int chunk_count;

static void describe(const char *event, const struct chunk *chunk) {
  fprintf(stderr, "%-9s chunk %p, %zu bytes\n", event, (void *)~chunk->inverted_header,
          chunk->size);
}

static void *my_malloc(size_t size) {
  void *block = malloc(size);
  if (!block) {
    perror("debug");
    exit(EXIT_FAILURE);
  }
  chunks[chunk_count] = (struct chunk){~(uintptr_t)is_pointer(block), size};
  describe("allocated", &chunks[chunk_count++]);
  return block;
}

/* Describes and forgets the chunks that are no longer in use. */
static void describe_losses(const char *event) {
  int kept = 0;
  for (int i = 0; i < chunk_count; i++) {
    if (is_pointer((void *)~chunks[i].inverted_header)) {
      chunks[kept++] = chunks[i];
    } else {
      describe(event, &chunks[i]);
    }
  }
  chunk_count = kept;
}

static void my_free(void *block) {
  free(block);
  describe_losses("freed");
}

static void report(const char *step) {
  printf("%s: heap %zu, free %d, inuse %d\n", step, heap_size(), free_chunks(), inuse_chunks());
  fflush(stdout);
}

int main(int argc, char **argv) {
  const struct argp parser = {.doc = "Describes each chunk as it is allocated, freed or swept."};
  argp_parse(&parser, argc, argv, 0, NULL, NULL);
  init_gc();

  for (int i = 0; i < BLOCKS; i++) blocks[i] = my_malloc(2 * (size_t)i + 128);
  my_free(blocks[BLOCKS / 2]);
  report("Allocated, and one freed");

  for (int i = 0; i < BLOCKS; i++) blocks[i] = NULL;
  gc();
  describe_losses("swept");
  report("Cleared and collected");
  return 0;
}
