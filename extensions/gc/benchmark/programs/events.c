/* A simulation with about 0.5 MB live: a pairing heap of events, each with a small payload. */
#include "extensions/gc/benchmark/client.h"

enum { PENDING = 5000 };

struct event {
  struct event *child, *sibling;
  uint64_t time;
  uint32_t *payload;
};

static struct event *meld(struct event *a, struct event *b) {
  if (!a || !b) return a ? a : b;
  struct event *first = a->time <= b->time ? a : b, *second = first == a ? b : a;
  second->sibling = first->child;
  first->child = second;
  return first;
}

/* Melds neighbours from left to right, then the pairs from right to left. */
static struct event *meld_siblings(struct event *list) {
  struct event *pairs = NULL, *queue = NULL;
  while (list) {
    struct event *a = list, *b = a->sibling;
    list = b ? b->sibling : NULL;
    struct event *pair = meld(a, b);
    pair->sibling = pairs;
    pairs = pair;
  }
  while (pairs) {
    struct event *pair = pairs;
    pairs = pair->sibling;
    pair->sibling = NULL;
    queue = meld(queue, pair);
  }
  return queue;
}

/* Most events follow at once; a few wait long. */
static struct event *event_after(uint64_t now, uint64_t *seed) {
  struct event *event = GC_NEW(struct event);
  event->time = now + random_below(seed, random_below(seed, 16) ? 10 : 1000000);
  event->payload = GC_MALLOC_ATOMIC(8 + 8 * random_below(seed, 12));
  event->payload[0] = random_next(seed);
  return event;
}

static uint64_t events(long steps) {
  uint64_t sum = 0, seed = 7;
  struct event *queue = event_after(0, &seed);
  for (int i = 1; i < PENDING; i++) queue = meld(queue, event_after(i * 100, &seed));
  for (long step = 0; step < steps && queue; step++) {
    struct event *due = queue;
    sum = checksum_add(sum, due->time + due->payload[0]);
    queue = meld(meld_siblings(due->child), event_after(due->time, &seed));
    due->child = NULL;
  }
  return sum;
}
PROGRAM("events", events, 12000000);
