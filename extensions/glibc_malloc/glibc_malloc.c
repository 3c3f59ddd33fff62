/* Makes the workings of glibc's malloc visible. Each lesson starts on an unused heap. */
#include <err.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "extensions/glibc_malloc/chunk.h"
#include "part2_lang/c/lesson.h"

enum { KIB = 1024, TCACHE_COUNT = 7, PAST_TCACHE = 2000 };

static block take(size_t size) {
  void *memory = malloc(size);
  if (memory == NULL) err(EXIT_FAILURE, "malloc");
  return (block)memory;
}

static void drop(block at) {
  free((void *)at);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): lessons keep blocks, and look inside freed chunks. */

/* A block with a small one after it, which keeps it from merging with what follows. */
static block take_fenced(size_t size) {
  block at = take(size);
  take(1);
  return at;
}

/* Walks the chunks by their sizes, from `first` to the top chunk, which ends at the break. */
static void draw_heap(const char *label, block first) {
  printf("%-8s: ", label);
  for (block at = first; at + chunk_size(at) < (uintptr_t)sbrk(0); at += chunk_size(at)) {
    printf("[%s %zu]", chunk_looks_used(at) ? "used" : "free", chunk_size(at));
  }
  puts("[top]");
}

static void chunks(void) {
  static const size_t requests[] = {0, 24, 25, 40, 1000};
  for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
    block at = take(requests[i]);
    printf("malloc(%zu): size word %#zx, chunk %zu, usable %zu\n", requests[i],
           (size_t)chunk_word(at, SIZE), chunk_size(at), malloc_usable_size((void *)at));
  }
}

static void tcache(void) {
  enum { COUNT = TCACHE_COUNT + 2 };
  block blocks[COUNT];
  for (int i = 0; i < COUNT; i++) blocks[i] = take(40);
  size_t size = chunk_size(blocks[0]);
  for (int i = 0; i < COUNT; i++) drop(blocks[i]);

  printf("blocks 0 to %d are freed; the tcache's list:", COUNT - 1);
  for (block at = blocks[TCACHE_COUNT - 1]; at != 0; at = chunk_next_in_tcache(at)) {
    printf(" %zu", (at - blocks[0]) / size);
  }
  printf("\nchunks in fast bins: %zu\n", mallinfo2().smblks);
  draw_heap("the heap", blocks[0]);
  printf("malloc hands them out as:");
  for (int i = 0; i < COUNT; i++) printf(" %zu", (take(40) - blocks[0]) / size);
  puts("");
}

static void bins(void) {
  block cached[TCACHE_COUNT];
  for (int i = 0; i < TCACHE_COUNT; i++) cached[i] = take(200);
  block larger = take_fenced(5000), large = take_fenced(PAST_TCACHE), small = take_fenced(200);
  for (int i = 0; i < TCACHE_COUNT; i++) drop(cached[i]);

  drop(larger);
  uintptr_t unsorted = chunk_word(larger, FORWARD_LINK);
  drop(large);
  drop(small);
  size_t waiting = 0;
  for (uintptr_t link = chunk_word(unsorted + 16, FORWARD_LINK); link != unsorted; waiting++) {
    link = chunk_word(link + 16, FORWARD_LINK); /* these links lead to headers, not to blocks */
  }
  printf("chunks in the unsorted bin after three frees: %zu\n", waiting);

  take(10000); /* none of them fits, so each is sorted on the way */
  const block sorted[] = {small, large, larger};
  for (int i = 0; i < 3; i++) {
    printf("the chunk of %zu is sorted into bin: %zu\n", chunk_size(sorted[i]),
           chunk_bin(sorted[i], unsorted));
  }
  block fit = take(1500), rest = fit + chunk_size(fit);
  printf("malloc(1500) splits the chunk of: %zu\n", chunk_size(fit) + chunk_size(rest));
  printf("the other %zu bytes go to bin: %zu\n", chunk_size(rest), chunk_bin(rest, unsorted));
}

static void coalescing(void) {
  block a = take(PAST_TCACHE), b = take(PAST_TCACHE), c = take(PAST_TCACHE), d = take(PAST_TCACHE);
  draw_heap("a b c d", a);
  drop(a);
  drop(c);
  draw_heap("free a c", a);
  printf("b's header gives the size before it as: %zu\n", (size_t)chunk_word(b, PREVIOUS_SIZE));
  drop(b);
  draw_heap("free b", a);
  drop(d);
  draw_heap("free d", a);
}

static void print_heap_size(const char *label) {
  printf("%s: %zu KiB\n", label, mallinfo2().arena / KIB);
}

static size_t resident_kib(void) {
  size_t pages = 0;
  FILE *statm = fopen("/proc/self/statm", "r");
  /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote it */
  if (statm == NULL || fscanf(statm, "%*u %zu", &pages) != 1) err(EXIT_FAILURE, "statm");
  fclose(statm);
  return pages * (size_t)getpagesize() / KIB;
}

static void trimming(void) {
  enum { COUNT = 4096 };
  static block blocks[COUNT];
  resident_kib(); /* so that stdio's own blocks lie below ours */
  print_heap_size("the heap at first");
  for (int i = 0; i < COUNT; i++) blocks[i] = take(PAST_TCACHE);
  print_heap_size("with 4096 blocks of 2000 bytes");
  for (int i = 0; i < COUNT - 1; i++) drop(blocks[i]);
  print_heap_size("with only the last one left");
  size_t before = resident_kib();
  malloc_trim(0);
  printf("resident memory that malloc_trim gives back: %zu MiB\n",
         (before - resident_kib() + KIB / 2) / KIB);
  drop(blocks[COUNT - 1]);
  print_heap_size("with none left");
}

static const char *source_of(block at) {
  return chunk_has(at, MAPPED) ? "mmap" : "heap";
}

static void mapping(void) {
  printf("120 KiB comes from: %s\n", source_of(take(120 * KIB)));
  printf("128 KiB comes from: %s\n", source_of(take(128 * KIB)));
  block big = take(1024 * KIB);
  printf("1 MiB comes from: %s\n", source_of(big));
  drop(big);
  printf("once that is freed, 1 MiB comes from: %s\n", source_of(take(1024 * KIB)));
  drop(take(40 * KIB * KIB));
  printf("once 40 MiB is freed, 40 MiB comes from: %s\n", source_of(take(40 * KIB * KIB)));
}

static void *report_arena(void *who) {
  printf("a block of %s is in: %s\n", (const char *)who,
         chunk_has(take(100), OTHER_ARENA) ? "another arena" : "the main arena");
  return NULL;
}

static void arenas(void) {
  report_arena("the first thread");
  pthread_t thread;
  if (pthread_create(&thread, NULL, report_arena, "a second thread") != 0) {
    errx(EXIT_FAILURE, "cannot start a thread");
  }
  pthread_join(thread, NULL);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

int main(int argc, char **argv) {
  static const struct lesson lessons[] = {
      {"chunks", "the header, and how sizes are rounded", chunks},
      {"tcache", "each thread's cache, and the fast bins behind it", tcache},
      {"bins", "unsorted, small and large bins; best fit", bins},
      {"coalescing", "free neighbours merge", coalescing},
      {"trimming", "when the heap shrinks", trimming},
      {"mmap", "large blocks, and the threshold that moves", mapping},
      {"arenas", "a heap for each thread", arenas},
      {0},
  };
  if (argc == 1) dprintf(STDOUT_FILENO, "glibc %s\n", gnu_get_libc_version());
  return lessons_main(argc, argv, "Shows how glibc's malloc and free work.", lessons);
}
