/* Nothing here recurses, so a list may be as long, and as deeply nested, as memory allows. */
#undef NDEBUG /* the assertions are part of the interface */

#include "linkedlist.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "talloc.h"

static bool isCons(const Value *value) {
  return value != NULL && value->type == CONS_TYPE;
}

Value *makeNull(void) {
  Value *value = talloc(sizeof *value);
  if (value) value->type = NULL_TYPE;
  return value;
}

Value *cons(Value *car, Value *cdr) {
  Value *cell = talloc(sizeof *cell);
  if (!cell) return NULL;
  cell->type = CONS_TYPE;
  cell->c.car = car;
  cell->c.cdr = cdr;
  return cell;
}

Value *car(Value *list) {
  assert(isCons(list));
  return list->c.car;
}

Value *cdr(Value *list) {
  assert(isCons(list));
  return list->c.cdr;
}

bool isNull(Value *value) {
  assert(value != NULL);
  return value->type == NULL_TYPE;
}

int length(Value *list) {
  int count = 0;
  for (; isCons(list); list = list->c.cdr) count++;
  assert(isNull(list));
  return count;
}

Value *reverse(Value *list) {
  Value *reversed = makeNull();
  for (; reversed && isCons(list); list = list->c.cdr) reversed = cons(list->c.car, reversed);
  assert(!reversed || isNull(list));
  return reversed;
}

/* With enough digits to be read back, and never like an integer. */
static void displayDouble(double number) {
  char text[32];
  for (int digits = 15; digits <= 17; digits++) {
    snprintf(text, sizeof text, "%.*g", digits, number);
    if (strtod(text, NULL) == number) break;
  }
  printf("%s%s", text, text[strspn(text, "-0123456789")] ? "" : ".0");
}

static void displayAtom(const Value *value) {
  if (!value || (value->type == STR_TYPE && !value->s)) {
    printf("#<NULL>");
  } else if (value->type == INT_TYPE) {
    printf("%d", value->i);
  } else if (value->type == DOUBLE_TYPE) {
    displayDouble(value->d);
  } else if (value->type == STR_TYPE) {
    printf("%s", value->s);
  } else if (value->type == NULL_TYPE) {
    printf("()");
  } else if (value->type == PTR_TYPE) {
    printf("#<pointer %p>", value->p);
  } else {
    printf("#<type %d>", (int)value->type);
  }
}

/* What is left to print of each list that has been opened, outermost first. */
struct OpenLists {
  Value **rests;
  size_t count, capacity;
};

static bool makeRoom(struct OpenLists *open) {
  if (open->count < open->capacity) return true;
  Value **rests = talloc(2 * open->capacity * sizeof *rests);
  if (!rests) return false;
  open->rests = memcpy(rests, open->rests, open->count * sizeof *rests);
  open->capacity *= 2;
  return true;
}

/* Closes the lists that have no more items. Returns whether one is still open. */
static bool closeFinished(struct OpenLists *open) {
  for (; open->count && !isCons(open->rests[open->count - 1]); open->count--) {
    const Value *end = open->rests[open->count - 1];
    if (!end || end->type != NULL_TYPE) {
      printf(" . ");
      displayAtom(end);
    }
    putchar(')');
  }
  return open->count > 0;
}

void display(Value *list) {
  Value *shallow[256]; /* only deeper nesting than this takes memory from talloc */
  struct OpenLists open = {shallow, 0, sizeof shallow / sizeof *shallow};
  for (Value *item = list;;) {
    for (; isCons(item) && makeRoom(&open); item = item->c.car) {
      putchar('(');
      open.rests[open.count++] = item->c.cdr;
    }
    if (isCons(item)) {
      printf("#<out of memory>");
    } else {
      displayAtom(item);
    }
    if (!closeFinished(&open)) break;
    putchar(' ');
    Value **rest = &open.rests[open.count - 1];
    item = (*rest)->c.car;
    *rest = (*rest)->c.cdr;
  }
  putchar('\n');
}
