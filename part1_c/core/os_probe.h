/* Small questions for the kernel and the processor. */
#ifndef HEAPKIT_CORE_OS_PROBE_H
#define HEAPKIT_CORE_OS_PROBE_H

#include "os.h"

/* Tells the processor that this is a turn of a waiting loop. */
static inline void os_pause(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/* How many bytes hold memory, of the OS_HUGE_PAGE_SIZE bytes from the page of `address` on. */
static inline size_t os_resident_bytes(const void *address) {
  unsigned char resident[OS_HUGE_PAGE_SIZE / 4096];
  size_t page = os_page_size(), bytes = 0;
  if (mincore((void *)align_down((uintptr_t)address, page), OS_HUGE_PAGE_SIZE, resident)) return 0;
  for (size_t i = 0; i < OS_HUGE_PAGE_SIZE / page; i++) bytes += (resident[i] & 1) * page;
  return bytes;
}

#endif
