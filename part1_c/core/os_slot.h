/* Finds a heap a large range of addresses to grow into, without reserving it: a reservation would
 * count against `ulimit -v`.
 *
 * The address space is cut into aligned slots. A heap claims one by mapping its first bytes, and
 * grows upwards. The kernel places other mappings from the top of the address space down, so it
 * reaches our end of a slot last. No earlier mapping was there either, so no stale pointer is. */
#ifndef HEAPKIT_CORE_OS_SLOT_H
#define HEAPKIT_CORE_OS_SLOT_H

#include "os.h"

/* ThreadSanitizer leaves a program little address space. */
#define OS_SLOT_SIZE ((size_t)1 << (OS_THREAD_SANITIZER ? 35 : 40))

/* Returns the start of a slot, with its first `size` bytes mapped. */
static inline char *os_claim_slot(size_t size) {
  char *probe = (char *)os_map(1);
  if (!probe) return NULL;
  os_unmap(probe, 1);
  uintptr_t busy = (uintptr_t)probe / OS_SLOT_SIZE;
  for (uintptr_t distance = 1; distance <= 64; distance++) {
    /* Valgrind hands out low addresses, which leaves room only above. */
    uintptr_t slot = busy > distance + 1 ? busy - distance - 1 : busy + distance;
    if (os_map_at((char *)(slot * OS_SLOT_SIZE), size)) return (char *)(slot * OS_SLOT_SIZE);
    if (errno != EEXIST) break;
  }
  return NULL;
}

#endif
