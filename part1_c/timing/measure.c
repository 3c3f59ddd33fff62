/* measure BYTES CALLS TOUCHED BATCH
 *
 * Takes one sample of what blocks of BYTES cost in a process that has never allocated, and prints
 *
 *   MEMORY PHASE BLOCKS NANOSECONDS FAULTS MAPPED
 *
 * for each phase; the last three are averages for one block. Nothing may call malloc before the
 * measurements end, so the list of blocks is mapped directly and all printing comes last. */
#define _GNU_SOURCE 1
#include <err.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>

#include "part1_c/core/os.h"
#include "tools/stopwatch.h"

enum phase { MALLOC, TOUCH, FREE, PHASE_COUNT };

enum {
  WARM_UP_ROUNDS = 2,
  CLOCK_TRIALS = 501,
  PATIENCE_NANOSECONDS = 15000000, /* reuse stops early where each round faults in megabytes */
};

struct cost {
  double blocks, nanoseconds, faults;
  double intervals; /* each includes one reading of the clock */
  double mapped;    /* blocks that lie outside the heap that sbrk grows */
};

struct subject {
  size_t bytes, page_size;
  char **blocks;
  const char *break_at_start;
  bool counts_faults;
};

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

/* keep_alive makes the compiler believe that each block is used, so it keeps every call. */
static void allocate_blocks(char **blocks, size_t count, size_t bytes) {
  for (size_t i = 0; i < count; i++) {
    blocks[i] = malloc(bytes);
    if (!blocks[i]) errx(EXIT_FAILURE, "malloc(%zu) failed: out of memory", bytes);
    keep_alive(blocks[i]);
  }
}

/* One write to each page costs the faults, without the cost of filling the block. */
static void touch_blocks(char **blocks, size_t count, size_t bytes, size_t page_size) {
  for (size_t i = 0; i < count; i++) {
    volatile char *block = blocks[i];
    for (size_t at = 0; at < bytes; at += page_size) block[at] = 1;
    block[bytes - 1] = 1;
  }
  atomic_thread_fence(memory_order_seq_cst); /* or free would be charged for unfinished writes */
}

static void free_blocks(char **blocks, size_t count) {
  for (size_t i = 0; i < count; i++) free(blocks[i]);
}

/* Runs a phase on the first `count` blocks, and adds what it took to costs[phase]. */
static void run_phase(const struct subject *subject, enum phase phase, size_t count,
                      struct cost *costs) {
  struct cost *cost = &costs[phase];
  long faults_before = subject->counts_faults ? page_faults() : 0;
  uint64_t start = os_nanoseconds();
  if (phase == MALLOC) allocate_blocks(subject->blocks, count, subject->bytes);
  if (phase == TOUCH) touch_blocks(subject->blocks, count, subject->bytes, subject->page_size);
  if (phase == FREE) free_blocks(subject->blocks, count);
  cost->nanoseconds += (double)(os_nanoseconds() - start);
  cost->intervals++;
  cost->blocks += (double)count;
  if (!subject->counts_faults) return;

  cost->faults += (double)(page_faults() - faults_before);
  const char *break_now = sbrk(0);
  for (size_t i = 0; phase == MALLOC && i < count; i++) {
    cost->mapped += subject->blocks[i] < subject->break_at_start || subject->blocks[i] >= break_now;
  }
}

/* Nothing has been freed yet, so all memory is new. Only `touched` blocks become resident. */
static void measure_fresh(const struct subject *subject, size_t calls, size_t touched,
                          struct cost *costs) {
  run_phase(subject, MALLOC, calls, costs);
  run_phase(subject, TOUCH, touched, costs);
  run_phase(subject, FREE, touched, costs);
  free_blocks(subject->blocks + touched, calls - touched);
}

static void run_round(const struct subject *subject, size_t batch, struct cost *costs) {
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++) run_phase(subject, phase, batch, costs);
}

/* Each round asks for what the round before it freed. Counting faults takes system calls, which
 * would slow calls of a few nanoseconds, so one round counts and the others are timed. */
static void measure_reused(struct subject subject, size_t calls, size_t batch, struct cost *costs) {
  struct cost ignored[PHASE_COUNT] = {0}, counted[PHASE_COUNT] = {0};
  for (int round = 0; round < WARM_UP_ROUNDS; round++) run_round(&subject, batch, ignored);
  run_round(&subject, batch, counted);
  subject.counts_faults = false;
  uint64_t deadline = os_nanoseconds() + PATIENCE_NANOSECONDS;
  do {
    run_round(&subject, batch, costs);
  } while (costs[MALLOC].blocks < (double)calls && os_nanoseconds() < deadline);
  for (int phase = 0; phase < PHASE_COUNT; phase++) {
    costs[phase].faults = counted[phase].faults * costs[phase].intervals;
    costs[phase].mapped = counted[phase].mapped * costs[phase].intervals;
  }
}

/* The least that an empty interval takes. It also faults in the clock's own code and data. */
static double clock_cost(void) {
  uint64_t least = UINT64_MAX;
  for (int trial = 0; trial < CLOCK_TRIALS; trial++) {
    uint64_t start = os_nanoseconds(), elapsed = os_nanoseconds() - start;
    if (elapsed < least) least = elapsed;
  }
  return (double)least;
}

static void print_costs(const char *memory, const struct cost *costs, double clock_nanoseconds) {
  static const char *const names[PHASE_COUNT] = {"malloc", "touch", "free"};
  for (int phase = 0; phase < PHASE_COUNT && costs[phase].blocks; phase++) {
    const struct cost *cost = &costs[phase];
    double nanoseconds = cost->nanoseconds - cost->intervals * clock_nanoseconds;
    printf("%s %s %.0f %f %f %f\n", memory, names[phase], cost->blocks,
           nanoseconds > 0 ? nanoseconds / cost->blocks : 0, cost->faults / cost->blocks,
           cost->mapped / cost->blocks);
  }
}

int main(int argc, char **argv) {
  if (argc != 5) errx(2, "usage: measure BYTES CALLS TOUCHED BATCH");
  size_t bytes = strtoul(argv[1], NULL, 10), calls = strtoul(argv[2], NULL, 10);
  size_t touched = strtoul(argv[3], NULL, 10), batch = strtoul(argv[4], NULL, 10);
  if (!bytes || !touched || !batch || touched > calls || batch > calls || calls > UINT32_MAX) {
    errx(2, "each number must be above 0, and TOUCHED and BATCH at most CALLS");
  }
  struct subject subject = {bytes, os_page_size(), os_map(calls * sizeof(char *)), sbrk(0), true};
  if (!subject.blocks) err(EXIT_FAILURE, "cannot map the list of blocks");
  memset(subject.blocks, 0, calls * sizeof(char *)); /* its faults are not the allocator's */
  double clock_nanoseconds = clock_cost();

  /* The first block is never freed: that would give the next call used memory. */
  struct cost first[PHASE_COUNT] = {0}, fresh[PHASE_COUNT] = {0}, reused[PHASE_COUNT] = {0};
  run_phase(&subject, MALLOC, 1, first);
  measure_fresh(&subject, calls, touched, fresh);
  measure_reused(subject, calls, batch, reused);

  print_costs("first call", first, clock_nanoseconds);
  print_costs("fresh", fresh, clock_nanoseconds);
  print_costs("reused", reused, clock_nanoseconds);
  return EXIT_SUCCESS;
}
