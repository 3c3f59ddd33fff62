/* Queries that walk a large random graph and build short-lived answers. One query in a thousand
 * also changes an edge. */
#include "extensions/gc/benchmark/client.h"

enum { DEGREE = 4 };

struct vertex {
  struct vertex *edges[DEGREE];
  long label;
};

struct answer {
  struct answer *next;
  const struct vertex *vertex;
  long cost;
};

static uint64_t query(const struct vertex *vertex, uint64_t *seed) {
  struct answer *answers = NULL;
  for (int hop = 0; hop < 2; hop++) {
    for (long option = 0; option < 50; option++) {
      struct answer *answer = GC_NEW(struct answer);
      *answer = (struct answer){answers, vertex, vertex->label ^ option};
      answers = answer;
    }
    vertex = vertex->edges[random_below(seed, DEGREE)];
  }
  uint64_t sum = 0;
  for (; answers; answers = answers->next) sum += answers->cost + answers->vertex->label;
  return sum;
}

static struct vertex **build(uint32_t count, uint64_t *seed) {
  struct vertex **vertices = GC_MALLOC(count * sizeof *vertices);
  for (uint32_t i = 0; i < count; i++) vertices[i] = GC_NEW(struct vertex);
  for (uint32_t i = 0; i < count; i++) {
    vertices[i]->label = i;
    for (int e = 0; e < DEGREE; e++) vertices[i]->edges[e] = vertices[random_below(seed, count)];
  }
  return vertices;
}

static uint64_t serve(uint32_t count, long steps) {
  uint64_t sum = 0, seed = 4;
  struct vertex **vertices = build(count, &seed);
  pauses_forget();
  for (long step = 0; step < steps; step++) {
    struct vertex *start = vertices[random_below(&seed, count)];
    sum = checksum_add(sum, query(start, &seed));
    if (step % 1000 == 0) start->edges[0] = vertices[random_below(&seed, count)];
  }
  return sum;
}

static uint64_t graph(long steps) {
  return serve(1000000, steps);
}
PROGRAM("graph", graph, 120000);

/* A vertex takes 48 bytes, and 8 more in the table. */
static uint64_t huge_graph(long steps) {
  return serve((1 << 30) / 56, steps);
}
PROGRAM("live-1gb", huge_graph, 1000000);
