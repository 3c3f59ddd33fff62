/* What the kernel can say about this process. None of it calls malloc, takes a lock or is a
 * cancellation point, so all of it works while other threads are stopped. */
#ifndef HEAPKIT_CORE_OS_PROCESS_H
#define HEAPKIT_CORE_OS_PROCESS_H

#include "os_readable.h"

struct os_mapping {
  uintptr_t start, end;
  bool readable, writable, shared;
  const char *name; /* a path, "[heap]" and the like, or "" */
};

/* Returns false if /proc/self/maps cannot be read. */
bool os_each_mapping(void (*visit)(void *context, const struct os_mapping *), void *context);

/* Copies memory that may not be there. */
bool os_read_safely(void *to, uintptr_t from, size_t size);

/* The processors that this process may keep busy, under its affinity mask and its cgroup. */
unsigned os_processor_count(void);

/* The tightest memory limit of this process's cgroup and those above it, or SIZE_MAX. */
size_t os_memory_limit(void);

size_t os_resident_bytes(void);

/* By `ulimit -v` or `ulimit -d`. */
bool os_address_space_is_limited(void);

/* Whether a device or io_uring may write to some pages past the page tables. One caller at a time.
 */
bool os_may_have_pinned_pages(void);

/* Sleeps while `*word` is `expected`, until os_wake_all or the timeout. May return early. */
void os_wait(uint32_t *word, uint32_t expected, uint64_t nanoseconds);
void os_wake_all(uint32_t *word);

#define OS_FOREVER UINT64_MAX

/* One turn of a busy wait. */
static inline void os_relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

#endif
