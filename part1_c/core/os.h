/* Memory from the kernel. Nothing here calls malloc or stdio, and a failure is a NULL or a false.
 * A .c file that includes a core header defines _GNU_SOURCE first. */
#ifndef HEAPKIT_CORE_OS_H
#define HEAPKIT_CORE_OS_H

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "os_compiler.h"

#define OS_HUGE_PAGE_SIZE ((size_t)2 << 20)

static inline size_t os_page_size(void) {
  return (size_t)getpagesize();
}

/* Zeroed memory, at `hint` if that is free and elsewhere if not. */
static inline void *os_map_near(void *hint, size_t size) {
  void *start = mmap(hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? NULL : start;
}

static inline void *os_map(size_t size) {
  return os_map_near(NULL, size);
}

/* For our own tables: far from the program's mappings, at a place drawn from the owner's address. A
 * stack of unknown size is searched up to the next gap, and must not run on into a table, which
 * would keep alive all that it mentions. */
static inline void *os_map_apart(const void *owner, size_t size) {
  uint64_t place = ((uintptr_t)owner + size) * UINT64_C(0x9e3779b97f4a7c15) >> 48;
  return os_map_near((void *)(uintptr_t)((UINT64_C(1) << 45) + (place << 28)), size);
}

static inline void os_unmap(void *start, size_t size) {
  if (start) munmap(start, size);
}

/* Maps exactly at `start`. Fails with EEXIST if anything is there. */
static inline bool os_map_at(void *start, size_t size) {
  void *mapped = os_map_near(start, size);
  if (!mapped || mapped == start) return mapped != NULL;
  os_unmap(mapped, size);
  errno = EEXIST;
  return false;
}

/* realloc for mappings: it moves page tables, not bytes. `start` may be NULL. */
static inline void *os_remap(void *start, size_t old_size, size_t new_size) {
  if (!start) return os_map(new_size);
  if (OS_THREAD_SANITIZER) { /* it does not see mremap, and would report races on reused pages */
    void *copy = os_map(new_size);
    if (!copy) return NULL;
    memcpy(copy, start, min_size(old_size, new_size));
    os_unmap(start, old_size);
    return copy;
  }
  void *moved = mremap(start, old_size, new_size, MREMAP_MAYMOVE);
  return moved == MAP_FAILED ? NULL : moved;
}

/* Gives the memory behind a range back to the kernel. The range stays mapped, and reads as zero. */
static inline void os_discard(void *start, size_t size) {
  char *end = (char *)start + size;
  char *first = (char *)align_up((uintptr_t)start, os_page_size());
  char *last = (char *)align_down((uintptr_t)end, os_page_size());
  /* The kernel refuses to discard locked pages. */
  if (first >= last || madvise(first, (size_t)(last - first), MADV_DONTNEED) != 0) {
    first = last = end;
  }
  memset(start, 0, (size_t)(first - (char *)start));
  memset(last, 0, (size_t)(end - last));
}

static inline void os_prefer_huge_pages(void *start, size_t size, bool huge) {
  madvise(start, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

/* Moves the break up, and returns where the new bytes start. */
static inline void *os_grow_break(size_t size) {
  if (size > (size_t)INTPTR_MAX) return NULL;
  void *start = sbrk((intptr_t)size);
  return start == (void *)-1 ? NULL : start;
}

/* Makes an array that lives in a mapping of its own hold `count` elements. `*array` starts NULL. */
static inline bool os_grow_array(void *array, size_t *capacity, size_t count, size_t element) {
  if (count <= *capacity) return true;
  size_t wanted = max_size(max_size(count, 2 * *capacity), 4096 / element);
  if (wanted > SIZE_MAX / element) return false;
  void *start;
  memcpy(&start, array, sizeof start);
  start = start ? os_remap(start, *capacity * element, wanted * element)
                : os_map_apart(array, wanted * element);
  if (!start) return false;
  memcpy(array, &start, sizeof start);
  *capacity = wanted;
  return true;
}

static inline uint64_t os_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

/* Writes "who: message" to stderr. */
static inline void os_complain(const char *who, const char *message) {
  struct iovec parts[] = {{(void *)who, strlen(who)},
                          {(void *)": ", 2},
                          {(void *)message, strlen(message)},
                          {(void *)"\n", 1}};
  while (writev(STDERR_FILENO, parts, 4) < 0 && errno == EINTR) continue;
}

static inline __attribute__((noreturn, cold)) void os_die(const char *who, const char *message) {
  os_complain(who, message);
  abort();
}

#endif
