/* Small programs that leak known amounts. `cases NAME` runs one. */
#ifndef HEAPKIT_FIND_LEAKS_TESTS_CASES_H
#define HEAPKIT_FIND_LEAKS_TESTS_CASES_H

#include <stdlib.h>
#include <string.h>

#include "part1_c/core/os_compiler.h"

extern const char *argument; /* what follows NAME */
extern char *program;

void offer(const char *name, void (*run)(void));

#define CASE(name)                                              \
  static void name(void);                                       \
  static __attribute__((constructor)) void offer_##name(void) { \
    offer(#name, name);                                         \
  }                                                             \
  static NOINLINE void name(void)

/* Keeps the optimiser from removing an allocation, or making it a tail call. */
void *use(void *pointer);

/* Loses a block, and leaves copies of its address all over the dead part of the stack. */
void lose(size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

#endif
