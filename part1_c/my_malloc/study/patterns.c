/* Runs one pattern on one allocator, and prints a line of JSON for study.py. Each run needs a
 * process of its own, because a segment never shrinks. */
#define _GNU_SOURCE 1

#include <error.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "my_malloc.h"
#include "part1_c/my_malloc/study/free_list.h"
#include "tools/stopwatch.h"

enum { LIVE = 10000, BATCH = 50, LAG = 1000, THREADS = 4, PER_THREAD = 20000, CHURN_LIVE = 1000 };

static unsigned long glibc_segment_size(void) {
  return mallinfo2().arena + mallinfo2().hblkhd;
}

static unsigned long glibc_free_size(void) {
  return mallinfo2().fordblks;
}

static const struct allocator {
  const char *name;
  void *(*allocate)(size_t);
  void (*release)(void *);
  unsigned long (*segment_size)(void), (*free_size)(void);
} allocators[] = {
    {"glibc", malloc, free, glibc_segment_size, glibc_free_size},
    {"first fit", ff_malloc, ff_free, get_data_segment_size, get_data_segment_free_space_size},
    {"best fit", bf_malloc, bf_free, get_data_segment_size, get_data_segment_free_space_size},
    {"list, first fit", list_first_fit, list_free, list_segment_size, list_free_size},
    {"list, best fit", list_best_fit, list_free, list_segment_size, list_free_size},
    {"lock", ts_malloc_lock, ts_free_lock, get_data_segment_size, get_data_segment_free_space_size},
    {"nolock", ts_malloc_nolock, ts_free_nolock, get_data_segment_size,
     get_data_segment_free_space_size},
};

static struct allocator allocator;
static long percent; /* of the pattern's rounds */

/* Static, so that the study's own memory stays out of the segment. */
static struct item {
  char *start; /* NULL unless in use */
  size_t size;
} items[THREADS * PER_THREAD], snapshot[THREADS * PER_THREAD];
static unsigned long segment_size, free_size;
static double seconds;
static long allocations;

static long scaled(long rounds) {
  return (rounds * percent + 99) / 100;
}

static void *allocate(size_t size) {
  void *start = allocator.allocate(size);
  if (!start) error(EXIT_FAILURE, 0, "%s ran out of memory", allocator.name);
  return start;
}

static void fill(struct item *item, size_t size) {
  *item = (struct item){allocate(size), size};
}

static void drop(struct item *item) {
  allocator.release(item->start);
  item->start = NULL;
}

static size_t random_size(uint64_t *random, uint32_t least, uint32_t most) {
  return least + 32 * random_below(random, (most - least) / 32 + 1);
}

/* The clock stands still meanwhile. */
static void take_snapshot(void) {
  double began = stopwatch_seconds();
  segment_size = allocator.segment_size();
  free_size = allocator.free_size();
  memcpy(snapshot, items, sizeof items);
  seconds -= stopwatch_seconds() - began;
}

static void run_equal(void) {
  for (int i = 0; i < LIVE; i++) {
    fill(&items[i], 128);
    fill(&items[LIVE + i], 128); /* a spacer */
  }
  for (int i = 0; i < LIVE; i++) drop(&items[i]);

  long rounds = scaled(10000);
  seconds -= stopwatch_seconds();
  for (long round = 0; round < rounds; round++) {
    for (int i = 0; i < LAG; i++) fill(&items[i], 128);
    for (int i = LAG; i < LIVE; i++) {
      fill(&items[i], 128);
      drop(&items[i - LAG]);
      if (i == LIVE / 2 && round == rounds / 2) take_snapshot();
    }
    for (int i = LIVE - LAG; i < LIVE; i++) drop(&items[i]);
  }
  seconds += stopwatch_seconds();
  allocations = rounds * LIVE;
}

/* Two sets of sizes take turns. Each is freed in a random order of its own. */
static void replace_all(long rounds, uint32_t least, uint32_t most) {
  uint32_t order[2][LIVE] = {0};
  uint64_t random = 1;
  for (int set = 0; set < 2; set++) {
    for (uint32_t i = 0; i < LIVE; i++) {
      items[set * LIVE + i].size = random_size(&random, least, most);
      uint32_t other = random_below(&random, i + 1);
      order[set][i] = order[set][other];
      order[set][other] = i;
    }
  }
  for (int i = 0; i < LIVE; i++) fill(&items[i], items[i].size);

  seconds -= stopwatch_seconds();
  for (long round = 0; round < rounds; round++) {
    struct item *old = items + round % 2 * LIVE, *new = items + (round + 1) % 2 * LIVE;
    for (int batch = 0; batch < LIVE; batch += BATCH) {
      for (int i = batch; i < batch + BATCH; i++) drop(&old[order[round % 2][i]]);
      for (int i = batch; i < batch + BATCH; i++) fill(&new[i], new[i].size);
    }
  }
  seconds += stopwatch_seconds();
  allocations = rounds * LIVE;
  take_snapshot();
}

static void run_small(void) {
  replace_all(scaled(100), 128, 512);
}

static void run_large(void) {
  replace_all(scaled(50), 32, 65536);
}

static pthread_barrier_t start_line;

/* The threads take the processors in turn. Left to the kernel, those of a short run may all share
 * one, and then they never meet at a lock. */
static void line_up(uintptr_t id) {
  cpu_set_t allowed, own;
  CPU_ZERO(&own);
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    int turn = (int)id % CPU_COUNT(&allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
      if (CPU_ISSET(cpu, &allowed) && turn-- == 0) CPU_SET(cpu, &own);
    }
    sched_setaffinity(0, sizeof own, &own);
  }
  pthread_barrier_wait(&start_line);
}

static void *grow_and_free_neighbours(void *number) {
  uintptr_t id = (uintptr_t)number;
  struct item *own = items + id * PER_THREAD, *victim = items + (id + 1) % THREADS * PER_THREAD;
  uint64_t random = id;
  line_up(id);
  for (int i = 0; i < PER_THREAD; i++) {
    own[i].size = random_size(&random, 128, 1024);
    __atomic_store_n(&own[i].start, allocate(own[i].size), __ATOMIC_RELEASE);
    if (id % 2 == 0 && i % 4 == 0 && __atomic_load_n(&victim->start, __ATOMIC_ACQUIRE)) {
      drop(victim++);
    }
  }
  return NULL;
}

static void *churn(void *number) {
  struct item *own = items + (uintptr_t)number * PER_THREAD;
  uint64_t random = (uintptr_t)number;
  line_up((uintptr_t)number);
  for (long step = scaled(500000); step > 0; step--) {
    struct item *item = &own[random_below(&random, CHURN_LIVE)];
    drop(item);
    fill(item, random_size(&random, 128, 1024));
  }
  return NULL;
}

static void run_in_threads(void *(*body)(void *)) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&start_line, NULL, THREADS);
  seconds -= stopwatch_seconds();
  for (uintptr_t id = 0; id < THREADS; id++) {
    int failure = pthread_create(&threads[id], NULL, body, (void *)id);
    if (failure) error(EXIT_FAILURE, failure, "cannot start a thread");
  }
  for (int id = 0; id < THREADS; id++) pthread_join(threads[id], NULL);
  seconds += stopwatch_seconds();
  take_snapshot();
}

static void run_threads(void) {
  run_in_threads(grow_and_free_neighbours);
  allocations = THREADS * PER_THREAD;
}

static void run_churn(void) {
  run_in_threads(churn);
  allocations = THREADS * scaled(500000);
}

static const struct {
  const char *name;
  void (*run)(void);
} patterns[] = {{"equal", run_equal},
                {"small", run_small},
                {"large", run_large},
                {"threads", run_threads},
                {"churn", run_churn}};

/* Written memory in mappings without a name. That is where my_malloc keeps its index. */
static long bytes_outside_segment(void) {
  FILE *maps = fopen("/proc/self/smaps", "r");
  if (!maps) error(EXIT_FAILURE, 0, "cannot read /proc/self/smaps");
  char line[512], name;
  long total = 0, kilobytes, inode;
  bool counts = false;
  while (fgets(line, sizeof line, maps)) {
    /* NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): the kernel wrote it */
    int fields = sscanf(line, "%*x-%*x %*s %*s %*s %ld %c", &inode, &name);
    if (fields >= 1) counts = fields == 1;
    if (counts && sscanf(line, "Anonymous: %ld", &kilobytes) == 1) total += 1024 * kilobytes;
    /* NOLINTEND(bugprone-unchecked-string-to-number-conversion) */
  }
  fclose(maps);
  return total;
}

static int by_address(const void *a, const void *b) {
  uintptr_t left = (uintptr_t)((const struct item *)a)->start;
  uintptr_t right = (uintptr_t)((const struct item *)b)->start;
  return (left > right) - (left < right);
}

/* Prints the offset and size of each live block, and fails if two overlap. */
static void print_blocks(void) {
  qsort(snapshot, THREADS * PER_THREAD, sizeof *snapshot, by_address);
  const char *lowest = NULL, *end = NULL;
  for (const struct item *item = snapshot; item < snapshot + THREADS * PER_THREAD; item++) {
    if (!item->start) continue;
    if (lowest && item->start < end) error(EXIT_FAILURE, 0, "two live blocks overlap");
    if (!lowest) lowest = item->start;
    printf("%s[%td,%zu]", end ? "," : "", item->start - lowest, item->size);
    end = item->start + item->size;
  }
}

int main(int argc, char **argv) {
  void (*run)(void) = NULL;
  for (size_t i = 0; argc == 4 && i < sizeof patterns / sizeof *patterns; i++) {
    if (strcmp(argv[1], patterns[i].name) == 0) run = patterns[i].run;
  }
  for (size_t i = 0; argc == 4 && i < sizeof allocators / sizeof *allocators; i++) {
    if (strcmp(argv[2], allocators[i].name) == 0) allocator = allocators[i];
  }
  if (!run || !allocator.name || (percent = strtol(argv[3], NULL, 10)) < 1) {
    error(EXIT_FAILURE, 0, "usage: patterns PATTERN ALLOCATOR PERCENT");
  }

  memset(items, 0, sizeof items); /* their page faults are not the allocator's */
  memset(snapshot, 0, sizeof snapshot);
  long outside = -bytes_outside_segment();
  run();
  outside += bytes_outside_segment();
  printf("{\"seconds\":%.6f,\"allocations\":%ld,\"segment\":%lu,\"free\":%lu,\"outside\":%ld,",
         seconds, allocations, segment_size, free_size, outside);
  printf("\"blocks\":[");
  print_blocks();
  puts("]}");
}
