#define _GNU_SOURCE 1
#include "os_process.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { LINE_SIZE = 1024 };

/* Longer lines are cut short. */
static bool each_line(const char *path, void (*visit)(void *context, char *line), void *context) {
  int file = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  char block[LINE_SIZE], line[LINE_SIZE];
  size_t length = 0;
  long count;
  while ((count = syscall(SYS_read, file, block, sizeof block)) > 0) {
    for (long i = 0; i < count; i++) {
      if (block[i] == '\n') {
        line[length] = '\0';
        visit(context, line);
        length = 0;
      } else if (length < sizeof line - 1) {
        line[length++] = block[i];
      }
    }
  }
  syscall(SYS_close, file);
  return count == 0;
}

struct mapping_visit {
  void (*visit)(void *context, const struct os_mapping *);
  void *context;
};

/* "start-end rwxp offset device inode   name" */
static void parse_mapping(void *context, char *line) {
  struct mapping_visit *to = context;
  struct os_mapping mapping;
  mapping.start = strtoull(line, &line, 16);
  mapping.end = strtoull(line + 1, &line, 16);
  mapping.readable = line[1] == 'r';
  mapping.writable = line[2] == 'w';
  mapping.shared = line[4] == 's';
  for (int field = 0; field < 4; field++) {
    line += strspn(line, " ");
    line += strcspn(line, " ");
  }
  mapping.name = line + strspn(line, " ");
  to->visit(to->context, &mapping);
}

bool os_each_mapping(void (*visit)(void *context, const struct os_mapping *), void *context) {
  struct mapping_visit to = {visit, context};
  return each_line("/proc/thread-self/maps", parse_mapping, &to);
}

NO_SANITIZE bool os_read_safely(void *to, uintptr_t from, size_t size) {
  struct iovec local = {to, size}, remote = {(void *)from, size};
  long copied = syscall(SYS_process_vm_readv, gettid(), &local, 1, &remote, 1, 0);
  if (copied >= 0 || errno == EFAULT) return copied == (long)size;
  /* A sandbox refuses the call. Looking first is nearly as good. */
  for (size_t i = 0; i < size; i++) {
    if ((i == 0 || (from + i) % 4096 == 0) && !os_is_readable(from + i)) return false;
    ((char *)to)[i] = ((volatile char *)from)[i];
  }
  return true;
}

/* Up to two numbers. A word such as "max" reads as 0. */
static void parse_numbers(void *context, char *line) {
  long long *numbers = context;
  numbers[0] = strtoll(line, &line, 10);
  numbers[1] = strtoll(line, &line, 10);
}

struct cgroup_query {
  const char *controller; /* version 1 keeps each in a tree of its own; "" means version 2 */
  const char *file;
  size_t least;
};

/* "id:controllers:/path". A limit anywhere up the path holds. Two numbers are a ratio. */
static void query_cgroup(void *context, char *line) {
  struct cgroup_query *query = context;
  strsep(&line, ":");
  char *controllers = strsep(&line, ":");
  if (!line || strcmp(controllers, query->controller) != 0) return;
  char path[LINE_SIZE + 64];
  char *root = stpcpy(stpcpy(path, "/sys/fs/cgroup/"), controllers);
  for (char *end = stpcpy(root, line); end; end = memrchr(root, '/', (size_t)(end - root))) {
    long long numbers[2] = {0, 0};
    stpcpy(stpcpy(end, "/"), query->file);
    each_line(path, parse_numbers, numbers);
    if (numbers[0] <= 0) continue;
    size_t limit = (size_t)(numbers[1] > 0 ? numbers[0] / numbers[1] : numbers[0]);
    query->least = min_size(query->least, limit);
  }
}

static size_t cgroup_limit(const char *controller, const char *file) {
  struct cgroup_query query = {controller, file, SIZE_MAX};
  each_line("/proc/self/cgroup", query_cgroup, &query);
  return query.least;
}

unsigned os_processor_count(void) {
  cpu_set_t allowed;
  size_t count = sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
  return (unsigned)max_size(1, min_size(count, cgroup_limit("", "cpu.max")));
}

size_t os_memory_limit(void) {
  return min_size(cgroup_limit("", "memory.max"), cgroup_limit("memory", "memory.limit_in_bytes"));
}

size_t os_resident_bytes(void) {
  long long pages[2] = {0, 0};
  each_line("/proc/thread-self/statm", parse_numbers, pages);
  return (size_t)pages[1] * os_page_size();
}

bool os_address_space_is_limited(void) {
  struct rlimit all, data;
  return !getrlimit(RLIMIT_AS, &all) && !getrlimit(RLIMIT_DATA, &data) &&
         (all.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY);
}

struct pin_status {
  long long pinned, mapped, private_data; /* kilobytes */
  bool uncounted;
};

static void parse_pin_status(void *context, char *line) {
  struct pin_status *status = context;
  const char *name = strsep(&line, ":");
  if (strcmp(name, "VmPin") == 0) status->pinned = strtoll(line, NULL, 10);
  if (strcmp(name, "VmSize") == 0) status->mapped = strtoll(line, NULL, 10);
  if (strcmp(name, "VmData") == 0) status->private_data = strtoll(line, NULL, 10);
  if (strcmp(name, "CapEff") == 0) status->uncounted = strtoull(line, NULL, 16) >> CAP_IPC_LOCK & 1;
}

static void find_ring(void *found, const struct os_mapping *mapping) {
  *(bool *)found |= strstr(mapping->name, "[io_uring]") != NULL;
}

bool os_may_have_pinned_pages(void) {
  struct pin_status status = {0};
  each_line("/proc/thread-self/status", parse_pin_status, &status);
  if (status.pinned || !status.uncounted) return status.pinned;
  /* io_uring does not count a privileged process's pins, so its rings have to tell. They are
   * shared mappings, and the long list is read again only when the sum of those may have changed.
   */
  static long long searched_at;
  static bool has_ring;
  if (searched_at != status.mapped - status.private_data) {
    searched_at = status.mapped - status.private_data;
    has_ring = false;
    os_each_mapping(find_ring, &has_ring);
  }
  return has_ring;
}

void os_wait(uint32_t *word, uint32_t expected, uint64_t nanoseconds) {
  struct timespec timeout = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected,
          nanoseconds == OS_FOREVER ? NULL : &timeout, NULL, 0);
}

void os_wake_all(uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
