#define _GNU_SOURCE 1
#include "os_writes.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* The kernel's interface, under our own names because older headers lack it. */
enum {
  USER_MODE_ONLY = 1, /* needs no privilege */
  PROTECT_UNPOPULATED = 1 << 13,
  PROTECT_ASYNCHRONOUSLY = 1 << 15,
  SCAN_FAILS_IF_UNWATCHED = 1 << 1,
  CATEGORY_WRITTEN = 1 << 1,
};
struct scan_region {
  uint64_t start, end, categories;
};
struct scan_request {
  uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
  uint64_t inverted, required, any_of, reported;
};
#define SCAN_PAGEMAP _IOWR('f', 16, struct scan_request)

/* Above what programs expect to be theirs, and below 64, where the kernel would stall to grow the
 * table of a threaded process. */
enum { LOWEST_DESCRIPTOR = 56 };

static struct os_file adopt(long descriptor) {
  struct os_file file = {.descriptor = -1};
  if (descriptor < 0) return file;
  file.descriptor = fcntl((int)descriptor, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
  syscall(SYS_close, descriptor);
  struct stat status = {0};
  fstat(file.descriptor, &status);
  file.device = status.st_dev;
  file.inode = status.st_ino;
  return file;
}

static bool is_ours(const struct os_file *file) {
  struct stat status;
  return file->descriptor >= 0 && fstat(file->descriptor, &status) == 0 &&
         status.st_dev == file->device && status.st_ino == file->inode;
}

bool os_writes_open(struct os_writes *writes) {
  writes->owner = getpid();
  writes->faults = adopt(syscall(SYS_userfaultfd, O_CLOEXEC | USER_MODE_ONLY));
  writes->pagemap = adopt(syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_CLOEXEC));
  struct uffdio_api api = {.api = UFFD_API,
                           .features = PROTECT_UNPOPULATED | PROTECT_ASYNCHRONOUSLY};
  if (os_writes_intact(writes) && ioctl(writes->faults.descriptor, UFFDIO_API, &api) == 0) {
    return true;
  }
  os_writes_close(writes);
  return false;
}

void os_writes_close(struct os_writes *writes) {
  if (!writes->owner) return;
  if (is_ours(&writes->faults)) syscall(SYS_close, writes->faults.descriptor);
  if (is_ours(&writes->pagemap)) syscall(SYS_close, writes->pagemap.descriptor);
  writes->owner = 0;
}

bool os_writes_intact(const struct os_writes *writes) {
  return writes->owner == getpid() && is_ours(&writes->faults) && is_ours(&writes->pagemap);
}

bool os_writes_watch(struct os_writes *writes, void *start, size_t size) {
  struct uffdio_register request = {.range = {(uintptr_t)start, size},
                                    .mode = UFFDIO_REGISTER_MODE_WP};
  return ioctl(writes->faults.descriptor, UFFDIO_REGISTER, &request) == 0;
}

bool os_writes_guard(struct os_writes *writes, void *start, size_t size, bool guarded) {
  struct uffdio_writeprotect request = {.range = {(uintptr_t)start, size},
                                        .mode = guarded ? UFFDIO_WRITEPROTECT_MODE_WP : 0};
  return ioctl(writes->faults.descriptor, UFFDIO_WRITEPROTECT, &request) == 0;
}

bool os_writes_each(struct os_writes *writes, void *start, size_t size,
                    void (*visit)(void *context, uintptr_t start, uintptr_t end), void *context) {
  struct scan_region regions[64];
  struct scan_request request = {.size = sizeof request,
                                 .flags = SCAN_FAILS_IF_UNWATCHED,
                                 .start = (uintptr_t)start,
                                 .end = (uintptr_t)start + size,
                                 .regions = (uintptr_t)regions,
                                 .region_count = sizeof regions / sizeof *regions,
                                 .required = CATEGORY_WRITTEN,
                                 .reported = CATEGORY_WRITTEN};
  for (; request.start < request.end; request.start = request.walk_end) {
    int count = ioctl(writes->pagemap.descriptor, SCAN_PAGEMAP, &request);
    if (count < 0) return false;
    for (int i = 0; i < count; i++) visit(context, regions[i].start, regions[i].end);
  }
  return true;
}
