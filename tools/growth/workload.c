/* Usage: WORKLOAD BLOCKS
 * Takes a heap through five phases, once, and prints each one's seconds and number of blocks. */
#include "tools/growth/workload.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tools/stopwatch.h"

/* Sizes are multiples of 8. No hole is large enough for a block of the third phase. */
enum { SMALLEST = 16, SIZES = 4, PAST_HOLES = 64 };

struct link {
  struct link *next;
  size_t number;
};

static struct link *volatile chain;
static double phase_start;

static void end_phase(const char *name, size_t blocks) {
  printf("%s,%.9f,%zu\n", name, stopwatch_seconds() - phase_start, blocks);
  phase_start = stopwatch_seconds();
}

static struct link *allocate(size_t size) {
  struct link *block = subject_allocate(size);
  if (!block) errx(1, "out of memory");
  block->next = NULL;
  return block;
}

static __attribute__((noinline)) void build_chain(size_t count) {
  /* No collector searches this mapping. */
  struct link **blocks = mmap(NULL, count * sizeof *blocks, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (blocks == MAP_FAILED) err(1, "mmap");
  uint64_t random = 1;
  phase_start = stopwatch_seconds();
  for (size_t i = 0; i < count; i++) {
    blocks[i] = allocate(SMALLEST + 8 * random_below(&random, SIZES));
  }
  end_phase("allocate", count);
  for (size_t i = 0; i < count; i += 2) subject_free(blocks[i]);
  end_phase("free every other", (count + 1) / 2);
  for (size_t i = 0; i < count; i += 2) blocks[i] = allocate(PAST_HOLES);
  end_phase("allocate past holes", (count + 1) / 2);
  for (size_t i = 0; i < count; i++) {
    *blocks[i] = (struct link){chain, i};
    chain = blocks[i];
  }
  munmap(blocks, count * sizeof *blocks);
}

/* A block that was freed by mistake is handed out again here, which cuts the chain. */
static __attribute__((noinline)) void check_chain(size_t count) {
  for (int i = 0; i < 64; i++) subject_free(allocate(PAST_HOLES));
  for (struct link *link = chain; link && link->number == count - 1; link = link->next) count--;
  if (count) errx(1, "the collection broke the chain");
}

int main(int argc, char **argv) {
  size_t count = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
  if (!count) errx(2, "expected a number of blocks");
  static char output[BUFSIZ];
  setvbuf(stdout, output, _IOFBF, sizeof output);
  printf("phase,seconds,blocks\n");
  if (count > SIZE_MAX / 128 || !subject_open((count + 2) * (PAST_HOLES / 2 + 40))) {
    errx(1, "cannot make a heap for %zu blocks", count);
  }
  build_chain(count);
  phase_start = stopwatch_seconds();
  subject_collect();
  end_phase("collect a live chain", count);
  check_chain(count);
  chain = NULL;
  phase_start = stopwatch_seconds();
  subject_collect();
  end_phase("collect a dead chain", count);
  return 0;
}
