/* Finds the pages of a range that the process has stored something in. Reading the others would be
 * slow in a large reservation, and fatal beyond the end of a mapped file. */
#ifndef HEAPKIT_CORE_OS_TOUCHED_H
#define HEAPKIT_CORE_OS_TOUCHED_H

#include <fcntl.h>

#include "os.h"

enum { OS_TOUCHED_BATCH = 1024 }; /* pages that one call covers at most */

/* For os_touched_private. Negative if the kernel has none, or keeps it from this process. */
static inline int os_open_pagemap(void) {
  return open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
}

/* Pages of a shared mapping that are in memory, whichever process wrote them. */
static inline bool os_touched_shared(uintptr_t start, size_t pages, unsigned char *touched) {
  if (mincore((void *)start, pages * os_page_size(), touched) != 0) return false;
  for (size_t i = 0; i < pages; i++) touched[i] &= 1;
  return true;
}

/* Pages of a private mapping that are in memory or in swap, and no longer the file's own. */
static inline bool os_touched_private(int pagemap, uintptr_t start, size_t pages,
                                      unsigned char *touched) {
  enum { FILE_BIT = 61, SWAPPED_BIT = 62 }; /* bit 63 is "present" */
  uint64_t entries[OS_TOUCHED_BATCH];
  if (pagemap < 0) return os_touched_shared(start, pages, touched);
  ssize_t bytes = (ssize_t)(pages * sizeof *entries);
  off_t offset = (off_t)(start / os_page_size() * sizeof *entries);
  if (pread(pagemap, entries, (size_t)bytes, offset) != bytes) return false;
  for (size_t i = 0; i < pages; i++) {
    touched[i] = entries[i] >> SWAPPED_BIT && !(entries[i] >> FILE_BIT & 1);
  }
  return true;
}

#endif
