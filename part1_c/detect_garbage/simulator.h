/* What the simulator's files share, and its users do not see. */
#ifndef HEAPKIT_DETECT_GARBAGE_SIMULATOR_H
#define HEAPKIT_DETECT_GARBAGE_SIMULATOR_H

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "part1_c/detect_garbage/detect_garbage.h"

/* Makes an array that holds `count` elements hold one more. `array` points at its pointer. */
static inline bool make_room(void *array, int *capacity, int count, size_t element) {
  if (count < *capacity) return true;
  if (count > INT_MAX / 2) {
    errno = ENOMEM;
    return false;
  }
  int doubled = count ? 2 * count : 2;
  void *elements;
  memcpy(&elements, array, sizeof elements);
  elements = reallocarray(elements, (size_t)doubled, element);
  if (!elements) return false;
  memcpy(array, &elements, sizeof elements);
  *capacity = doubled;
  return true;
}

/* For the calls that have no way to report a failure. */
[[noreturn]] static inline void fail_in(const char *function, const char *misuse) {
  fprintf(stderr, "%s: %s\n", function, errno == EINVAL ? misuse : "out of memory");
  exit(EXIT_FAILURE);
}

#endif
