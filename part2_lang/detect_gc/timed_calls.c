/* Times calls that create and drop memory under our collector, and prints one CSV row a call.
 * Usage: timed_calls WORKLOAD CALLS OBJECTS LIVE on|off huge|small */
#include <err.h>
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "tools/stopwatch.h"

struct node {
  struct node *parent, *left, *right;
  char *payload;
};

struct row {
  double wall, cpu, pause;
  unsigned long collections;
};

static struct node **live;
static uint32_t live_count;
static uint64_t random_state = 1;
static double paused; /* seconds spent in collections so far */

static void *checked(void *memory) {
  if (memory == NULL) errx(EXIT_FAILURE, "out of memory");
  return memory;
}

static struct node *node_new(struct node *parent) {
  struct node *node = checked(GC_MALLOC(sizeof *node));
  node->parent = parent;
  return node;
}

static void ring(int objects) {
  struct node *first = node_new(NULL), *last = first;
  for (int i = 1; i < objects; i++) last = node_new(last);
  first->parent = last;
}

static struct node *subtree(int objects, struct node *parent) {
  if (objects == 0) return NULL;
  struct node *node = node_new(parent);
  node->left = subtree(objects / 2, node);
  node->right = subtree((objects - 1) / 2, node);
  return node;
}

static void tree(int objects) {
  subtree(objects, NULL);
}

/* Records of mixed sizes. One in sixteen replaces a long-lived record, so some survive. */
static void cache(int objects) {
  for (int i = 0; i < objects; i++) {
    struct node *record = node_new(NULL);
    record->parent = record;
    size_t size = random_below(&random_state, 256);
    record->payload = memset(checked(GC_MALLOC_ATOMIC(size)), 0, size);
    if (i % 16 == 0) live[random_below(&random_state, live_count)] = record;
  }
}

static void note_collection(GC_EventType event) {
  if (event == GC_EVENT_START) paused -= stopwatch_seconds();
  if (event == GC_EVENT_END) paused += stopwatch_seconds();
}

static struct row time_call(void (*workload)(int), int objects) {
  GC_word collections_before = GC_get_gc_no();
  double paused_before = paused;
  double cpu_start = stopwatch_read(CLOCK_PROCESS_CPUTIME_ID), wall_start = stopwatch_seconds();
  workload(objects);
  double wall_end = stopwatch_seconds(), cpu_end = stopwatch_read(CLOCK_PROCESS_CPUTIME_ID);
  return (struct row){.wall = wall_end - wall_start,
                      .cpu = cpu_end - cpu_start,
                      .pause = paused - paused_before,
                      .collections = GC_get_gc_no() - collections_before};
}

int main(int argc, char **argv) {
  if (argc != 7)
    errx(EXIT_FAILURE, "usage: timed_calls WORKLOAD CALLS OBJECTS LIVE on|off huge|small");
  void (*workload)(int) = strcmp(argv[1], "ring") == 0    ? ring
                          : strcmp(argv[1], "tree") == 0  ? tree
                          : strcmp(argv[1], "cache") == 0 ? cache
                                                          : NULL;
  if (workload == NULL) errx(EXIT_FAILURE, "no workload is called %s", argv[1]);
  size_t calls = strtoul(argv[2], NULL, 10);
  int objects = (int)strtol(argv[3], NULL, 10);
  live_count = (uint32_t)strtoul(argv[4], NULL, 10);

  /* While the heap grows, the first touch of each huge page stalls one call, at a steady beat.
   * No timing tells that from a collection. Small pages spread the cost over all calls. */
  if (strcmp(argv[6], "small") == 0 && prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) != 0) {
    err(EXIT_FAILURE, "cannot turn huge pages off");
  }
  GC_INIT();
  live = (struct node **)checked(GC_MALLOC(live_count * sizeof(struct node *)));
  for (uint32_t i = 0; i < live_count; i++) live[i] = node_new(NULL);
  struct row *rows = checked(calloc(calls, sizeof *rows));
  if (strcmp(argv[5], "off") == 0) GC_disable();
  GC_set_on_collection_event(note_collection);
  for (size_t call = 0; call < calls; call++) rows[call] = time_call(workload, objects);
  keep_alive((void *)&live);

  puts("wall_ns,cpu_ns,collections,pause_ns");
  for (const struct row *row = rows; row < rows + calls; row++) {
    printf("%.0f,%.0f,%lu,%.0f\n", row->wall * 1e9, row->cpu * 1e9, row->collections,
           row->pause * 1e9);
  }
  free(rows);
}
