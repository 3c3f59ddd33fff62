#include "extensions/find_leaks/tests/cases.h"

const char *argument;
char *program;

static struct {
  const char *name;
  void (*run)(void);
} cases[100];
static size_t count;

void offer(const char *name, void (*run)(void)) {
  cases[count].name = name;
  cases[count++].run = run;
}

NOINLINE void *use(void *pointer) {
  __asm__ volatile("" : "+r"(pointer) : : "memory");
  return pointer;
}

NOINLINE void lose(size_t size) {
  void *volatile copies[512];
  copies[0] = use(malloc(size));
  for (size_t i = 1; i < 512; i++) copies[i] = copies[0];
}

/* Runs before main, on the same stack. */
static __attribute__((constructor)) void maybe_lose_early(int argc, char **argv) {
  if (argc > 1 && strcmp(argv[1], "in_constructor") == 0) lose(17);
}

CASE(in_constructor) {}

int main(int argc, char **argv) {
  program = argv[0];
  argument = argc > 2 ? argv[2] : "";
  for (size_t i = 0; argc > 1 && i < count; i++) {
    if (strcmp(argv[1], cases[i].name) != 0) continue;
    cases[i].run();
    return 0;
  }
  return 99;
}
