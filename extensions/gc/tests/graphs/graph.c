#include "extensions/gc/tests/graphs/graph.h"

#include <assert.h>
#include <gc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/stopwatch.h"

enum { RECORDS = 20000, NONE = 0, MAX_WALK = 12 };

/* Outlives its object's record, until the collector has reclaimed the object. */
struct watch {
  struct watch *next_dead;
  GC_hidden_pointer weak_link;
  atomic_bool finalizer_due;
  bool has_finalizer;
};

struct record {
  GC_hidden_pointer address;
  uint64_t serial;
  uint32_t cells, edge_count, targets[MAX_EDGES];
  uint32_t referrers; /* never less than the number of edges that lead here, dead ones included */
  uint32_t reached_in;
  struct watch *watch;
};

struct graph {
  struct edge *roots;
  uint32_t root_targets[GRAPH_ROOTS];
  struct record records[RECORDS]; /* record NONE is unused */
  uint32_t spare[RECORDS], spare_count, queue[RECORDS], audits;
  struct watch *dead;
  struct graph_totals totals;
};

/* An edge, and its shadow. */
struct place {
  struct edge *edge;
  uint32_t *target;
};

struct graph *graph_new(struct edge *roots) {
  struct graph *graph = calloc(1, sizeof *graph);
  assert(graph && roots);
  graph->roots = roots;
  graph_audit(graph);
  return graph;
}

static struct place root_place(struct graph *graph, uint32_t index) {
  return (struct place){&graph->roots[index], &graph->root_targets[index]};
}

static struct place place_in(struct record *record, struct object *object, uint32_t index) {
  return (struct place){object_edge(object, index), &record->targets[index]};
}

static struct object *follow(struct graph *graph, struct place place) {
  assert(!place.edge->pointer == (*place.target == NONE));
  if (*place.target == NONE) return NULL;
  const struct record *record = &graph->records[*place.target];
  struct object *object = edge_follow(place.edge);
  assert(GC_HIDE_POINTER(object) == record->address && object->serial == record->serial);
  assert(object->cells == record->cells && object->edge_count == record->edge_count);
  const struct watch *watch = record->watch;
  assert(!watch || (watch->weak_link && watch->finalizer_due == watch->has_finalizer));
  return object;
}

static struct place random_place(struct graph *graph, uint64_t *seed) {
  struct place place = root_place(graph, random_below(seed, GRAPH_ROOTS));
  for (uint32_t steps = random_below(seed, MAX_WALK); steps; steps--) {
    struct object *object = follow(graph, place);
    if (!object || !object->edge_count) break;
    place =
        place_in(&graph->records[*place.target], object, random_below(seed, object->edge_count));
  }
  follow(graph, place);
  return place;
}

static void store(struct graph *graph, struct place place, struct edge edge, uint32_t target) {
  graph->records[*place.target].referrers--;
  graph->records[target].referrers++;
  *place.edge = edge;
  *place.target = target;
}

static void clear(struct graph *graph, struct place place) {
  store(graph, place, (struct edge){0}, NONE);
}

static uint32_t random_cells(uint64_t *seed) {
  uint32_t roll = random_below(seed, 2000);
  return 1 + random_below(seed, roll == 0 ? 60000 : roll < 20 ? 2000 : roll < 300 ? 60 : 6);
}

/* One edge in four points into its target. */
static struct edge edge_to(struct object *object, uint64_t *seed) {
  size_t offset = random_below(seed, 4) ? 0 : random_below(seed, object_size(object));
  return (struct edge){(char *)object + offset, object->serial};
}

static void describe(struct record *record, struct object *object) {
  record->address = GC_HIDE_POINTER(object);
  record->serial = object->serial;
  record->cells = object->cells;
  record->edge_count = object->edge_count;
}

/* Runs in any thread, without the graph's lock. */
static void finalize(void *object, void *data) {
  object_check(object);
  for (uint32_t i = 0; i < ((struct object *)object)->edge_count; i++)
    if (object_edge(object, i)->pointer) object_check(edge_follow(object_edge(object, i)));
  struct watch *watch = data;
  assert(!watch->weak_link && watch->finalizer_due);
  watch->finalizer_due = false;
}

static struct watch *watch_new(struct object *object, bool with_finalizer) {
  struct watch *watch = malloc(sizeof *watch);
  assert(watch);
  *watch = (struct watch){NULL, GC_HIDE_POINTER(object), with_finalizer, with_finalizer};
  assert(GC_general_register_disappearing_link((void **)&watch->weak_link, object) == GC_SUCCESS);
  if (with_finalizer) GC_register_finalizer_no_order(object, finalize, watch, NULL, NULL);
  return watch;
}

/* The new object takes over the place's old target, so that the graph grows. */
static void insert(struct graph *graph, struct place place, uint64_t *seed) {
  uint32_t index = graph->spare[--graph->spare_count], roll = random_below(seed, 16);
  enum kind kind = roll == 0 ? WITH_MARK_PROCEDURE : roll < 3 ? ATOMIC : NORMAL;
  struct object *object = object_new(kind, random_cells(seed));
  struct record *record = &graph->records[index];
  describe(record, object);
  graph->totals.objects++;
  if (random_below(seed, 8) == 0) {
    record->watch = watch_new(object, random_below(seed, 2));
    graph->totals.watched++;
  }
  if (object->edge_count) {
    struct place inner = place_in(record, object, random_below(seed, object->edge_count));
    store(graph, inner, *place.edge, *place.target);
  }
  store(graph, place, edge_to(object, seed), index);
}

static void store_by_system_call(struct graph *graph, struct place to, struct place from,
                                 const int pipe[2]) {
  struct edge edge = *from.edge;
  uint32_t target = *from.target;
  graph->records[*to.target].referrers--;
  assert(write(pipe[1], &edge, sizeof edge) == sizeof edge);
  assert(read(pipe[0], to.edge, sizeof edge) == sizeof edge);
  keep_alive(edge.pointer);
  graph->records[ *to.target = target].referrers++;
}

/* For a while, the subgraph may hang from this thread's stack or thread-local alone. */
static void move_slowly(struct graph *graph, struct place from, uint64_t *seed) {
  static thread_local volatile struct edge in_thread_local;
  volatile struct edge on_stack;
  volatile struct edge *held = random_below(seed, 2) ? &in_thread_local : &on_stack;
  *held = *from.edge;
  uint32_t target = *from.target;
  clear(graph, from);
  for (int i = 0; i < 20; i++) object_new(NORMAL, random_cells(seed));
  store(graph, random_place(graph, seed), *held, target);
  held->pointer = NULL;
}

/* Frees or reallocates the place's target, if nothing else refers to it. */
static void free_or_resize(struct graph *graph, struct place place, uint64_t *seed) {
  struct object *object = follow(graph, place);
  struct record *record = &graph->records[*place.target];
  if (!object || record->referrers != 1 || record->watch) return;
  object_check(object);
  if (random_below(seed, 3) == 0) {
    clear(graph, place);
    GC_FREE(object);
    return;
  }
  struct edge edges[MAX_EDGES] = {{0}};
  for (uint32_t i = 0; i < object->edge_count; i++) edges[i] = *object_edge(object, i);
  place.edge->pointer = NULL;
  object = object_resize(object, random_cells(seed));
  describe(record, object);
  for (uint32_t i = 0; i < MAX_EDGES; i++) {
    if (i < object->edge_count)
      *object_edge(object, i) = edges[i];
    else
      record->targets[i] = NONE;
  }
  *place.edge = edge_to(object, seed);
}

static void make_room(struct graph *graph, uint64_t *seed) {
  for (graph_audit(graph); graph->spare_count < RECORDS / 4; graph_audit(graph))
    for (int i = 0; i < GRAPH_ROOTS / 4; i++)
      clear(graph, root_place(graph, random_below(seed, GRAPH_ROOTS)));
}

void graph_mutate(struct graph *graph, struct mutator *mutator) {
  uint64_t *seed = &mutator->seed;
  if (graph->spare_count == 0) make_room(graph, seed);
  struct place place = random_place(graph, seed);
  uint32_t roll = random_below(seed, 100);
  if (roll < 70) {
    insert(graph, place, seed);
  } else if (roll < 80) {
    struct place from = random_place(graph, seed);
    store(graph, place, *from.edge, *from.target);
  } else if (roll < 83) {
    store_by_system_call(graph, place, random_place(graph, seed), mutator->pipe);
  } else if (roll < 88) {
    move_slowly(graph, place, seed);
  } else if (roll < 98) {
    free_or_resize(graph, place, seed);
  } else {
    clear(graph, place);
  }
}

static void reach(struct graph *graph, struct place place, uint32_t *queued) {
  struct object *object = follow(graph, place);
  struct record *record = &graph->records[*place.target];
  if (!object || record->reached_in == graph->audits) return;
  object_check(object);
  record->reached_in = graph->audits;
  graph->queue[(*queued)++] = *place.target;
}

static void retire_unreached(struct graph *graph) {
  graph->spare_count = 0;
  for (uint32_t index = NONE + 1; index < RECORDS; index++) {
    struct record *record = &graph->records[index];
    if (record->reached_in == graph->audits) continue;
    if (record->watch) {
      record->watch->next_dead = graph->dead;
      graph->dead = record->watch;
    }
    *record = (struct record){0};
    graph->spare[graph->spare_count++] = index;
  }
}

static long count_unreclaimed(struct graph *graph) {
  long count = 0;
  for (struct watch **link = &graph->dead, *watch; (watch = *link);) {
    if (watch->weak_link || watch->finalizer_due) {
      count++;
      link = &watch->next_dead;
    } else {
      *link = watch->next_dead;
      free(watch);
    }
  }
  return count;
}

struct graph_totals graph_audit(struct graph *graph) {
  graph->audits++;
  uint32_t queued = 0;
  for (uint32_t i = 0; i < GRAPH_ROOTS; i++) reach(graph, root_place(graph, i), &queued);
  for (uint32_t next = 0; next < queued; next++) {
    struct record *record = &graph->records[graph->queue[next]];
    struct object *object = GC_REVEAL_POINTER(record->address);
    for (uint32_t i = 0; i < record->edge_count; i++)
      reach(graph, place_in(record, object, i), &queued);
  }
  retire_unreached(graph);
  graph->totals.unreclaimed = count_unreclaimed(graph);
  return graph->totals;
}

void graph_drop_all(struct graph *graph) {
  for (uint32_t i = 0; i < GRAPH_ROOTS; i++) clear(graph, root_place(graph, i));
}
