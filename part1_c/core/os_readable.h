/* Asks the kernel whether memory is there, without risking a fault. */
#ifndef HEAPKIT_CORE_OS_READABLE_H
#define HEAPKIT_CORE_OS_READABLE_H

#include <sys/syscall.h>

#include "os.h"

/* Whether every page of a range is mapped, with any protection. Never grows the stack. */
static inline bool os_is_mapped(uintptr_t start, uintptr_t end) {
  start = align_down(start, os_page_size());
  return syscall(SYS_msync, start, end - start, MS_ASYNC) == 0;
}

static inline bool os_is_readable(uintptr_t address) {
  /* The kernel reads the mask before it rejects the command, so the error tells. */
  address = align_down(address, 8);
  return address && syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) < 0 && errno != EFAULT;
}

#endif
