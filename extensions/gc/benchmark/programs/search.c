/* Breadth-first searches of the sliding puzzle. The live data grows all through a search, and is
 * dropped at its end. */
#include "extensions/gc/benchmark/client.h"

enum { SIDE = 3, CELLS = SIDE * SIDE, BUCKETS = 1 << 17 };

struct state {
  struct state *next_in_bucket, *next_in_queue;
  const struct state *parent;
  char *board;
  int gap, moves;
};

static struct state *slide(const struct state *from, int cell) {
  struct state *state = GC_NEW(struct state);
  char *board = memcpy(GC_MALLOC_ATOMIC(CELLS), from->board, CELLS);
  board[from->gap] = board[cell];
  board[cell] = 0;
  *state = (struct state){NULL, NULL, from, board, cell, from->moves + 1};
  return state;
}

static bool visit(struct state **buckets, struct state *state) {
  uint32_t hash = 0;
  for (int i = 0; i < CELLS; i++) hash = hash * 37 + state->board[i];
  struct state **link = &buckets[hash % BUCKETS];
  for (; *link; link = &(*link)->next_in_bucket)
    if (memcmp((*link)->board, state->board, CELLS) == 0) return false;
  *link = state;
  return true;
}

static uint64_t explore(int gap) {
  struct state **buckets = GC_MALLOC(BUCKETS * sizeof *buckets);
  struct state *first = slide(&(struct state){.board = "\0\1\2\3\4\5\6\7\10"}, gap), *last = first;
  visit(buckets, first);
  uint64_t sum = 0;
  for (const struct state *state = first; state; state = state->next_in_queue) {
    sum += state->moves;
    int column = state->gap % SIDE;
    int cells[] = {state->gap - SIDE, state->gap + SIDE, column > 0 ? state->gap - 1 : -1,
                   column < SIDE - 1 ? state->gap + 1 : -1};
    for (int i = 0; i < 4; i++) {
      if (cells[i] < 0 || cells[i] >= CELLS) continue;
      struct state *next = slide(state, cells[i]);
      if (visit(buckets, next)) last = last->next_in_queue = next;
    }
  }
  return sum;
}

static uint64_t search(long steps) {
  uint64_t sum = 0;
  for (long step = 0; step < steps; step++) sum = checksum_add(sum, explore(step % CELLS));
  return sum;
}
PROGRAM("search", search, 5);
