/* Failure and memory for the command. Nothing is freed: it all serves until the report is out. */
#ifndef HEAPKIT_FIND_LEAKS_SUPPORT_H
#define HEAPKIT_FIND_LEAKS_SUPPORT_H

#include <stddef.h>

enum {
  STATUS_LEAKS = 23,
  STATUS_TROUBLE = 125, /* as in env and timeout: the fault is not the program's */
};

[[noreturn, gnu::format(printf, 1, 2)]] void die(const char *format, ...);

/* Dies if `memory` is NULL. */
__attribute__((returns_nonnull)) void *must(void *memory);

__attribute__((format(printf, 1, 2))) char *format_text(const char *format, ...);

/* Makes room for element `index` in the array at `*array`, which is filled in order from 0. */
void make_room(void *array, size_t index, size_t element_size);

/* The element of the tsearch tree that equals `key`. If there is none, a copy of `key` joins it. */
void *intern(void **tree, const void *key, size_t size, int (*compare)(const void *, const void *));

/* "s", or "" for one. */
const char *plural(size_t count);

#endif
