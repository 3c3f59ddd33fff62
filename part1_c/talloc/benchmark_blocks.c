/* Allocates blocks, writes to each of their pages, and releases them all, round after round. Prints
 * the nanoseconds for a block. benchmark.py runs it. */
#include <dlfcn.h>
#include <error.h>
#include <obstack.h>
#include <stdio.h>
#include <string.h>

#include "talloc.h"
#include "tools/stopwatch.h"

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

enum { SIZES = 4096, PAGE = 4096, SAMBA_HEADER = 96, SAMBA_MAX_POOL = 255 << 20 };

static size_t sizes[SIZES];
static long blocks, rounds;

/* Inlined, so that each allocator is called as directly as its users would call it. */
static inline __attribute__((always_inline)) void run(void (*begin)(void), void *(*take)(size_t),
                                                      void (*release)(void)) {
  for (long round = 0; round < rounds; round++) {
    if (begin) begin();
    for (size_t i = 0, count = (size_t)blocks; i < count; i++) {
      size_t size = sizes[i % SIZES];
      char *block = take(size);
      if (!block) error(EXIT_FAILURE, 0, "out of memory");
      block[0] = 1;
      for (size_t at = PAGE; at < size; at += PAGE) block[at] = 1;
      keep_alive(block);
    }
    release();
  }
}

/* The usual solution: a malloc for the block, and one for its place in the list. */
static struct node {
  struct node *next;
  void *block;
} *list;

static void *list_take(size_t size) {
  struct node *node = malloc(sizeof *node);
  if (!node) return NULL;
  *node = (struct node){list, malloc(size)};
  list = node;
  return node->block;
}

static void list_release(void) {
  while (list) {
    struct node *node = list;
    list = node->next;
    free(node->block);
    free(node);
  }
}

static struct obstack stack;

static void stack_begin(void) {
  obstack_init(&stack);
}

static void *stack_take(size_t size) {
  return obstack_alloc(&stack, (int)size);
}

static void stack_release(void) {
  obstack_free(&stack, NULL);
}

/* Samba's talloc, with a pool made to measure. */
static void *(*samba_pool)(const void *parent, size_t size);
static void *(*samba_named_const)(const void *parent, size_t size, const char *name);
static int (*samba_free)(void *pointer, const char *location);
static void *pool;
static size_t pool_size;

static void pool_load(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library) error(EXIT_FAILURE, 0, "%s", dlerror());
  samba_pool = dlsym(library, "talloc_pool");
  samba_named_const = dlsym(library, "talloc_named_const");
  samba_free = dlsym(library, "_talloc_free");
  for (long i = 0; i < blocks; i++) pool_size += SAMBA_HEADER + (sizes[i % SIZES] + 15) / 16 * 16;
  if (pool_size > SAMBA_MAX_POOL) pool_size = SAMBA_MAX_POOL;
}

static void pool_begin(void) {
  pool = samba_pool(NULL, pool_size);
}

static void *pool_take(size_t size) {
  return samba_named_const(pool, size, "block");
}

static void pool_release(void) {
  samba_free(pool, "benchmark");
}

int main(int argc, char **argv) {
  if (argc != 6) {
    error(EXIT_FAILURE, 0, "usage: blocks talloc|list|obstack|LIBTALLOC LEAST MOST BLOCKS ROUNDS");
  }
  const char *name = argv[1];
  uint32_t least = (uint32_t)strtol(argv[2], NULL, 10), most = (uint32_t)strtol(argv[3], NULL, 10);
  blocks = strtol(argv[4], NULL, 10);
  rounds = strtol(argv[5], NULL, 10);
  uint64_t random = 1;
  for (int i = 0; i < SIZES; i++) sizes[i] = least + random_below(&random, most - least + 1);
  if (strchr(name, '/')) pool_load(name);

  double began = stopwatch_seconds();
  if (samba_pool) {
    run(pool_begin, pool_take, pool_release);
  } else if (strcmp(name, "talloc") == 0) {
    run(NULL, talloc, tfree);
  } else if (strcmp(name, "list") == 0) {
    run(NULL, list_take, list_release);
  } else if (strcmp(name, "obstack") == 0) {
    run(stack_begin, stack_take, stack_release);
  } else {
    error(EXIT_FAILURE, 0, "%s is no allocator", name);
  }
  printf("%.3f\n", (stopwatch_seconds() - began) * 1e9 / (double)(blocks * rounds));
}
