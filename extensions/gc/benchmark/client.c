/* client PROGRAM [SCALE]
 *
 * Runs one program on whichever libgc.so.1 the loader finds. The checksum goes to stdout; the
 * library's path and the pauses go to stderr, as the last line. SCALE multiplies the work. */
#define _GNU_SOURCE 1
#include "extensions/gc/benchmark/client.h"

#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

extern const struct program *__start_programs[], *__stop_programs[];

enum { MAX_PAUSES = 1 << 22 };

/* From malloc, so that the log is no root. The collector's lock is held in on_event. */
static float *pauses;
static size_t pause_count;

static void on_event(GC_EventType event) {
  static double start;
  if (event == GC_EVENT_START) start = stopwatch_seconds();
  if (event == GC_EVENT_END && pause_count < MAX_PAUSES)
    pauses[pause_count++] = (float)(stopwatch_seconds() - start);
}

void pauses_forget(void) {
  pause_count = 0;
}

static void *on_out_of_memory(size_t size) {
  errx(1, "out of memory for %zu bytes", size);
}

static int by_length(const void *left, const void *right) {
  float a = *(const float *)left, b = *(const float *)right;
  return (a > b) - (a < b);
}

static void report(void) {
  Dl_info library;
  if (!dladdr(dlsym(RTLD_DEFAULT, "GC_malloc"), &library)) errx(1, "no library has GC_malloc");
  qsort(pauses, pause_count, sizeof *pauses, by_length);
  double total = 0;
  for (size_t i = 0; i < pause_count; i++) total += pauses[i];
  fprintf(stderr, "collections %zu total %.6f median %.6f longest %.6f library %s\n", pause_count,
          total, pauses[pause_count / 2], pauses[pause_count ? pause_count - 1 : 0],
          library.dli_fname);
}

static const struct program *find_program(const char *name) {
  for (const struct program **entry = __start_programs; entry < __stop_programs; entry++)
    if (strcmp((*entry)->name, name) == 0) return *entry;
  return NULL;
}

static int usage(void) {
  fputs("usage: client PROGRAM [SCALE]\nSCALE is above 0 and at most 1000. Programs:", stderr);
  for (const struct program **entry = __start_programs; entry < __stop_programs; entry++)
    fprintf(stderr, " %s", (*entry)->name);
  fputs("\n", stderr);
  return 2;
}

int main(int argc, char **argv) {
  const struct program *program = argc == 2 || argc == 3 ? find_program(argv[1]) : NULL;
  char *rest = "";
  double scale = argc == 3 ? strtod(argv[2], &rest) : 1;
  if (!program || *rest || !(scale > 0 && scale <= 1000)) return usage();
  pauses = calloc(MAX_PAUSES, sizeof *pauses);
  if (!pauses) err(1, "calloc");

  GC_INIT();
  GC_set_oom_fn(on_out_of_memory);
  GC_set_on_collection_event(on_event);
  long steps = (long)((double)program->steps * scale);
  printf("%016" PRIx64 "\n", program->run(steps ? steps : 1));
  report();
  return 0;
}
