/* Map, filter and merge sort on immutable lists, with a tiny live set. */
#include "extensions/gc/benchmark/client.h"

struct cell {
  struct cell *next;
  long value;
};

static struct cell *cons(long value, struct cell *next) {
  struct cell *cell = GC_NEW(struct cell);
  *cell = (struct cell){next, value};
  return cell;
}

static struct cell *reverse_onto(const struct cell *list, struct cell *tail) {
  for (; list; list = list->next) tail = cons(list->value, tail);
  return tail;
}

static struct cell *map_scaled(const struct cell *list, long factor) {
  return list ? cons(list->value * factor % 1009, map_scaled(list->next, factor)) : NULL;
}

static struct cell *filter_below(const struct cell *list, long limit) {
  struct cell *kept = NULL;
  for (; list; list = list->next)
    if (list->value < limit) kept = cons(list->value, kept);
  return reverse_onto(kept, NULL);
}

static struct cell *merge(struct cell *a, struct cell *b) {
  struct cell *merged = NULL;
  while (a && b) {
    struct cell **least = a->value <= b->value ? &a : &b;
    merged = cons((*least)->value, merged);
    *least = (*least)->next;
  }
  return reverse_onto(merged, a ? a : b);
}

static struct cell *sort(struct cell *list) {
  if (!list || !list->next) return list;
  struct cell *halves[2] = {NULL, NULL};
  for (int turn = 0; list; list = list->next, turn ^= 1)
    halves[turn] = cons(list->value, halves[turn]);
  return merge(sort(halves[0]), sort(halves[1]));
}

static uint64_t lists(long steps) {
  uint64_t sum = 0;
  for (long step = 0; step < steps; step++) {
    struct cell *list = NULL;
    for (long i = 0; i < 1000; i++) list = cons(i + step, list);
    for (long factor = 2; factor < 8; factor++) list = reverse_onto(map_scaled(list, factor), NULL);
    for (list = sort(filter_below(list, 100)); list; list = list->next)
      sum = checksum_add(sum, list->value);
  }
  return sum;
}
PROGRAM("lists", lists, 3000);
