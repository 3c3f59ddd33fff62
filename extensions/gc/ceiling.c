#include "extensions/gc/ceiling.h"

#include "extensions/gc/heap.h"
#include "part1_c/core/os_process.h"

/* Reading the cgroup's files would double the start-up time of a small program. */
#define CGROUP_MATTERS_FROM ((size_t)4 << 20)

static size_t maximum = SIZE_MAX, cgroup_room = SIZE_MAX;
static size_t cgroup_limit;                         /* 0 until read */
static size_t until_measured = CGROUP_MATTERS_FROM; /* bytes of requests */

void ceiling_set_maximum(size_t bytes) {
  maximum = bytes ? bytes : SIZE_MAX;
}

/* The kernel kills a process at its cgroup's limit, so we must refuse before that. Untouched heap
 * hides the memory of others from this sum, and so it is taken again before the margin can be used
 * up. The margin also covers page tables. */
static void measure_cgroup_room(void) {
  if (!cgroup_limit) cgroup_limit = os_memory_limit();
  until_measured = cgroup_limit / 64;
  if (cgroup_limit > SIZE_MAX / 4) return;
  size_t resident = os_resident_bytes(), others = resident - min_size(resident, heap_footprint());
  size_t reserved = others + cgroup_limit / 16 + 2 * OS_HUGE_PAGE_SIZE;
  cgroup_room = cgroup_limit - min_size(reserved, cgroup_limit);
}

void ceiling_note_request(size_t bytes) {
  until_measured -= min_size(bytes, until_measured);
  if (!until_measured) measure_cgroup_room();
}

size_t ceiling_bytes(void) {
  return min_size(maximum, cgroup_room);
}
