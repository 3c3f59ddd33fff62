/* The `linkedlist` program: builds some lists, and frees none of them by hand. */
#include <argp.h>
#include <stdio.h>
#include <string.h>

#include "linkedlist.h"
#include "talloc.h"

static Value *makeInt(int number) {
  Value *value = makeNull();
  value->type = INT_TYPE;
  value->i = number;
  return value;
}

static Value *makeDouble(double number) {
  Value *value = makeNull();
  value->type = DOUBLE_TYPE;
  value->d = number;
  return value;
}

static Value *makeString(const char *text) {
  Value *value = makeNull();
  value->type = STR_TYPE;
  value->s = memcpy(talloc(strlen(text) + 1), text, strlen(text) + 1);
  return value;
}

static void show(const char *name, Value *list) {
  printf("%-14s length %d  ", name, length(list));
  display(list);
}

int main(int argc, char **argv) {
  static const struct argp parser = {
      .doc = "Builds mixed, reversed and empty lists with talloc, and frees them with one call."};
  argp_parse(&parser, argc, argv, 0, NULL, NULL);

  Value *mixed = cons(makeInt(1), cons(makeDouble(2.5), cons(makeString("three"), makeNull())));
  show("mixed", mixed);
  show("reversed", reverse(mixed));
  show("its cdr", cdr(reverse(mixed)));
  show("nested", cons(mixed, cons(cons(car(mixed), makeInt(2)), makeNull())));
  show("empty", makeNull());
  show("empty reversed", reverse(makeNull()));

  printf("%d bytes before tfree\n", tallocMemoryCount());
  tfree();
  printf("%d bytes after\n", tallocMemoryCount());
  talloc(1);
  texit(0);
}
