/* A tree-walking interpreter with boxed numbers, pairs and environments on the heap. It runs a
 * program that builds a long list, then sums a recursive function over it. */
#include "extensions/gc/benchmark/client.h"

#include <assert.h>

enum op { NUMBER, VARIABLE, ADD, SUBTRACT, LESS, IF, CONS, HEAD, TAIL, CALL };
enum function { FIBONACCI, RANGE, SUM, FUNCTIONS };

struct expression {
  enum op op;
  long number; /* a constant, a variable's index or a function */
  const struct expression *a, *b, *c;
};

/* A number has no head. The empty list is the number 0. */
struct value {
  long number;
  const struct value *head, *tail;
};

struct frame {
  const struct frame *caller;
  const struct value *variables[2];
};

static const struct expression *bodies[FUNCTIONS];

static const struct value *box(long number, const struct value *head, const struct value *tail) {
  struct value *value = GC_NEW(struct value);
  *value = (struct value){number, head, tail};
  return value;
}

static const struct value *evaluate(const struct expression *e, const struct frame *frame) {
  if (e->op == NUMBER) return box(e->number, NULL, NULL);
  if (e->op == VARIABLE) return frame->variables[e->number];
  const struct value *a = evaluate(e->a, frame);
  if (e->op == IF) return evaluate(a->number ? e->b : e->c, frame);
  if (e->op == HEAD || e->op == TAIL) {
    assert(a->head && a->tail);
    return e->op == HEAD ? a->head : a->tail;
  }
  const struct value *b = e->b ? evaluate(e->b, frame) : a;
  if (e->op == ADD) return box(a->number + b->number, NULL, NULL);
  if (e->op == SUBTRACT) return box(a->number - b->number, NULL, NULL);
  if (e->op == LESS) return box(a->number < b->number, NULL, NULL);
  if (e->op == CONS) return box(1, a, b);
  struct frame *callee = GC_NEW(struct frame);
  *callee = (struct frame){frame, {a, b}};
  return evaluate(bodies[e->number], callee);
}

static const struct expression *make(struct expression fields) {
  struct expression *e = GC_NEW(struct expression);
  *e = fields;
  return e;
}
#define LEAF(kind, n) make((struct expression){.op = (kind), .number = (n)})
#define NODE(kind, ...) make((struct expression){.op = (kind), .a = __VA_ARGS__})
#define APPLY(function, x, y) make((struct expression){CALL, function, x, y, NULL})

static void define_functions(void) {
  const struct expression *x = LEAF(VARIABLE, 0), *y = LEAF(VARIABLE, 1);
  const struct expression *zero = LEAF(NUMBER, 0), *two = LEAF(NUMBER, 2);
  const struct expression *x_less_one = NODE(SUBTRACT, x, .b = LEAF(NUMBER, 1));
  bodies[FIBONACCI] = NODE(IF, NODE(LESS, x, .b = two), .b = x,
                           .c = NODE(ADD, APPLY(FIBONACCI, x_less_one, NULL),
                                     .b = APPLY(FIBONACCI, NODE(SUBTRACT, x, .b = two), NULL)));
  bodies[RANGE] = NODE(IF, x, .b = NODE(CONS, y, .b = APPLY(RANGE, x_less_one, y)), .c = zero);
  bodies[SUM] = NODE(
      IF, x,
      .b = NODE(ADD, APPLY(FIBONACCI, NODE(HEAD, x), NULL), .b = APPLY(SUM, NODE(TAIL, x), NULL)),
      .c = zero);
}

static uint64_t interpreter(long steps) {
  enum { GLOBALS = 64 };
  define_functions();
  const struct value **globals = GC_MALLOC(GLOBALS * sizeof *globals);
  uint64_t sum = 0;
  for (long step = 0; step < steps; step++) {
    struct frame top = {NULL, {box(2000, NULL, NULL), box(2 + step % 5, NULL, NULL)}};
    top.variables[0] = globals[step % GLOBALS] = evaluate(bodies[RANGE], &top);
    sum = checksum_add(sum, evaluate(bodies[SUM], &top)->number);
  }
  return sum;
}
PROGRAM("interpreter", interpreter, 170);
