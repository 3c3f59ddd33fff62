/* A memory barrier that one thread imposes on all the others. Where one side of a handshake is
 * frequent and the other rare, it lets the frequent side do without a fence. Needs Linux 4.14. */
#ifndef HEAPKIT_CORE_OS_BARRIER_H
#define HEAPKIT_CORE_OS_BARRIER_H

#include <linux/membarrier.h>
#include <sys/syscall.h>

#include "os.h"

/* False if the kernel or a sandbox refuses. A child of fork inherits the answer. */
static inline bool os_barrier_init(void) {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/* On return, every thread of the process has passed through a full fence since the call. */
static inline bool os_barrier_all_threads(void) {
  return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

#endif
