/* Asks the kernel which pages were written. A guarded page costs one minor fault at its first
 * write, by the program or by a system call, and neither notices. Needs Linux 6.7: asynchronous
 * userfaultfd write protection, and PAGEMAP_SCAN. */
#ifndef HEAPKIT_CORE_OS_WRITES_H
#define HEAPKIT_CORE_OS_WRITES_H

#include <sys/types.h>

#include "os.h"

/* A program may close our descriptors and reuse their numbers, so each use checks the file. */
struct os_file {
  int descriptor;
  dev_t device;
  ino_t inode;
};

struct os_writes {
  pid_t owner; /* 0 while closed. A forked child's descriptors still mean its parent's memory */
  struct os_file faults, pagemap;
};

/* Returns false where the kernel lacks or refuses the feature. */
bool os_writes_open(struct os_writes *writes);

/* Ends all watching and guarding. */
void os_writes_close(struct os_writes *writes);

/* If this is false, every guard may be lost. Ask before the calls below, with no other thread
 * running in between. */
bool os_writes_intact(const struct os_writes *writes);

/* Mapped memory must be watched before it can be guarded. */
bool os_writes_watch(struct os_writes *writes, void *start, size_t size);

bool os_writes_guard(struct os_writes *writes, void *start, size_t size, bool guarded);

/* Visits the runs of watched pages that have no guard, or have lost it to a write. */
bool os_writes_each(struct os_writes *writes, void *start, size_t size,
                    void (*visit)(void *context, uintptr_t start, uintptr_t end), void *context);

#endif
