/* What the test cases share. Each case runs in a process of its own, before any call to the
 * collector, and passes by returning. */
#ifndef HEAPKIT_EXTENSIONS_GC_TESTS_CASES_CASES_H
#define HEAPKIT_EXTENSIONS_GC_TESTS_CASES_CASES_H

#define _GNU_SOURCE 1
/* pthread_create and dlopen stay the C library's; cases call the wrappers by name. */
#define GC_THREADS 1
#define GC_NO_THREAD_REDIRECTS 1
#include <assert.h>
#include <gc.h>
#include <gc_mark.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/stopwatch.h"

#define NOINLINE __attribute__((noinline))
#define MB ((size_t)1 << 20)

struct test_case {
  const char *name;
  void (*run)(void);
  bool listed;
};

/* The linker gathers the section into the table that main.c searches. */
#define DEFINE_CASE(name, listed)                                                              \
  static void name(void);                                                                      \
  static const struct test_case name##_case = {#name, name, listed};                           \
  __attribute__((used, retain, section("cases"))) static const struct test_case *name##_link = \
      &name##_case;                                                                            \
  static void name(void)

/* Runs under every setting in cases_test.cc. */
#define CASE(name) DEFINE_CASE(name, true)
/* Runs only where a test names it, because it needs a setting of its own or much memory. */
#define SPECIAL_CASE(name) DEFINE_CASE(name, false)

/* A witness is an object with known contents, watched through a weak link. The cases hold only the
 * link, so that they leave no stray copy of the address in a register or a stack slot. */
enum { WITNESS_SIZE = 64 };
struct witness {
  GC_hidden_pointer hidden;
};

/* Stores the only pointer to a new witness in `slot`, moved by `offset` bytes. */
struct witness *plant_at(void *slot, size_t offset);
struct witness *plant(void *slot);

/* Both collect several times and reuse the free memory before they answer. */
bool survives(const struct witness *witness);
bool is_reclaimed(const struct witness *witness);

/* Allocates and fills garbage of several sizes. */
void churn(size_t bytes);

/* Zeroes the dead part of the stack, where returned calls have left pointers. */
void scrub_stack(void);

/* A full collection from a clean stack. */
void collect(void);

bool is_filled(const void *memory, int byte, size_t size);

pthread_t start_thread(void *(*body)(void *), void *argument);

/* A thread's body: checks that a witness on the caller's stack survives. */
void *collect_while_holding(void *unused);

/* Two threads take turns by counting up. Waiting allocates nothing and outlasts signals. */
void reach_step(int step);
void await_step(int step);

/* A figure from /proc/self/status; sizes are in kilobytes. */
size_t process_status(const char *field);

#endif
