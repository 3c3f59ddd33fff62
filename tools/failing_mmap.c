#define _GNU_SOURCE 1
#include "tools/failing_mmap.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

volatile long mmap_calls_left = -1, mmap_failures;

static bool must_fail(void) {
  if (mmap_calls_left) {
    mmap_calls_left--;
    return false;
  }
  mmap_failures++;
  errno = ENOMEM;
  return true;
}

void *mmap(void *hint, size_t size, int protection, int flags, int file, off_t offset) {
  if (must_fail()) return MAP_FAILED;
  return (void *)syscall(SYS_mmap, hint, size, protection, flags, file, offset);
}

void *mremap(void *start, size_t old_size, size_t size, int flags, ...) {
  return must_fail() ? MAP_FAILED : (void *)syscall(SYS_mremap, start, old_size, size, flags);
}
