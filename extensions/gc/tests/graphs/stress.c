/* Several threads take turns on several graphs, so that objects pass between threads while others
 * allocate and collect. The seed fixes each thread's choices; the kernel picks the interleaving. */
#define _GNU_SOURCE 1
#define GC_THREADS 1
#define GC_NO_THREAD_REDIRECTS 1
#include <argp.h>
#include <assert.h>
#include <err.h>
#include <gc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "extensions/gc/tests/graphs/graph.h"
#include "tools/stopwatch.h"

enum { GRAPHS = 4, LANES = 4, TURNS_PER_THREAD = 40, STEPS_PER_TURN = 100 };

/* Many times what the graphs can hold. Only a collector that leaks gets here. */
static const size_t MAX_HEAP = (size_t)1 << 30;

static struct graph *graphs[GRAPHS];
static pthread_mutex_t locks[GRAPHS];
static struct {
  long seed, seconds, rounds;
} options = {1, 10, 0};
static double deadline;

static void mutate(struct graph *graph, struct mutator *mutator, int steps) {
  while (steps--) graph_mutate(graph, mutator);
}

static void continue_in_a_child(struct graph *graph, struct mutator *mutator) {
  pid_t child = fork();
  if (child < 0) err(2, "fork");
  if (child == 0) {
    mutate(graph, mutator, 10 * STEPS_PER_TURN);
    GC_gcollect();
    mutate(graph, mutator, 10 * STEPS_PER_TURN);
    graph_audit(graph);
    _exit(0);
  }
  int status;
  assert(waitpid(child, &status, 0) == child && status == 0);
}

static void *take_turns(void *argument) {
  struct mutator *mutator = argument;
  for (int turn = 0; turn < TURNS_PER_THREAD; turn++) {
    uint32_t which = random_below(&mutator->seed, GRAPHS), roll = random_below(&mutator->seed, 500);
    pthread_mutex_lock(&locks[which]);
    mutate(graphs[which], mutator, STEPS_PER_TURN);
    if (roll == 0) continue_in_a_child(graphs[which], mutator);
    if (roll % 50 == 1) graph_audit(graphs[which]);
    pthread_mutex_unlock(&locks[which]);
    if (roll % 100 == 2) GC_gcollect();
  }
  assert(GC_get_heap_size() < MAX_HEAP);
  return NULL;
}

static void run_thread(void *(*body)(void *), void *argument, bool wrapped) {
  pthread_t thread;
  assert((wrapped ? GC_pthread_create : pthread_create)(&thread, NULL, body, argument) == 0);
  assert((wrapped ? GC_pthread_join : pthread_join)(thread, NULL) == 0);
}

/* A lane runs one short-lived thread after another. */
static void *run_lane(void *mutator) {
  for (long round = 0; options.rounds ? round < options.rounds : stopwatch_seconds() < deadline;)
    run_thread(take_turns, mutator, round++ % 2);
  return NULL;
}

static void *audit_and_drop(void *unused) {
  for (int i = 0; i < GRAPHS; i++) {
    graph_audit(graphs[i]);
    graph_drop_all(graphs[i]);
  }
  return unused;
}

/* The main thread has never held an object, so it has no stale pointer to one. */
static int check_all_is_reclaimed(void) {
  run_thread(audit_and_drop, NULL, false);
  for (int i = 0; i < 3; i++) {
    GC_gcollect();
    GC_invoke_finalizers();
  }
  struct graph_totals sum = {0};
  for (int i = 0; i < GRAPHS; i++) {
    struct graph_totals totals = graph_audit(graphs[i]);
    sum.objects += totals.objects;
    sum.watched += totals.watched;
    sum.unreclaimed += totals.unreclaimed;
  }
  printf("seed %ld: %ld objects, %lu collections; %ld of %ld watched objects were not reclaimed\n",
         options.seed, sum.objects, (unsigned long)GC_get_gc_no(), sum.unreclaimed, sum.watched);
  /* A chance integer may keep a few. Thousands were reachable a moment ago. */
  return sum.unreclaimed > 100;
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
  if (key != 'r' && (key != ARGP_KEY_ARG || state->arg_num > 1)) return ARGP_ERR_UNKNOWN;
  char *rest;
  long value = strtol(text, &rest, 10);
  if (*rest || value <= 0) argp_error(state, "'%s' is not a whole number above 0", text);
  *(key == 'r' ? &options.rounds : state->arg_num ? &options.seconds : &options.seed) = value;
  return 0;
}

int main(int argc, char **argv) {
  static const struct argp_option flags[] = {
      {"rounds", 'r', "N", 0, "Do a fixed amount of work, in place of running for SECONDS", 0},
      {0}};
  static const struct argp parser = {
      .options = flags,
      .parser = parse_option,
      .args_doc = "[SEED [SECONDS]]",
      .doc =
          "Mutates random graphs from several threads, and checks them against a shadow model. "
          "The defaults are seed 1 and 10 seconds.\vTo force and check minor collections, set "
          "HEAPKIT_GC_INTERVAL=200000 HEAPKIT_GC_MINOR=always HEAPKIT_GC_VERIFY=1."};
  argp_parse(&parser, argc, argv, 0, NULL, NULL);
  deadline = stopwatch_seconds() + (double)options.seconds;

  GC_set_handle_fork(1);
  GC_INIT();
  object_setup();
  static struct edge in_data[GRAPH_ROOTS];
  struct edge *added = calloc(GRAPH_ROOTS, sizeof *added);
  GC_add_roots(added, added + GRAPH_ROOTS);
  static struct edge *volatile collected;
  collected = GC_MALLOC(sizeof in_data);
  struct edge *roots[GRAPHS] = {in_data, added, collected, GC_MALLOC_UNCOLLECTABLE(sizeof in_data)};
  for (int i = 0; i < GRAPHS; i++) {
    graphs[i] = graph_new(roots[i]);
    pthread_mutex_init(&locks[i], NULL);
  }

  struct mutator mutators[LANES];
  pthread_t lanes[LANES];
  for (int i = 0; i < LANES; i++) {
    mutators[i].seed = (uint64_t)options.seed * LANES + i;
    assert(pipe(mutators[i].pipe) == 0);
    assert(pthread_create(&lanes[i], NULL, run_lane, &mutators[i]) == 0);
  }
  for (int i = 0; i < LANES; i++) pthread_join(lanes[i], NULL);
  return check_all_is_reclaimed();
}
