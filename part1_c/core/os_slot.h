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

/* Maps nothing: the kernel looks for an overlap before it rejects a request that is neither private
 * nor shared. Valgrind may call every slot occupied. */
static inline bool os_slot_is_occupied(char *slot) {
  int flags = MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  return mmap(slot, OS_SLOT_SIZE, PROT_NONE, flags, -1, 0) == MAP_FAILED && errno == EEXIST;
}

/* Tries the slots near number `busy`. Fails with EEXIST if none will do. */
static inline char *os_claim_slot_near(uintptr_t busy, size_t size, bool must_be_empty) {
  for (uintptr_t distance = 1; distance <= 64; distance++) {
    /* Valgrind hands out low addresses, which leaves room only above. */
    uintptr_t number = busy > distance + 1 ? busy - distance - 1 : busy + distance;
    char *slot = (char *)(number * OS_SLOT_SIZE);
    if (must_be_empty && os_slot_is_occupied(slot)) continue;
    if (os_map_at(slot, size)) return slot;
    if (errno != EEXIST) break;
  }
  return NULL;
}

/* Returns the start of a slot, with its first `size` bytes mapped. A slot with another mapping in
 * it is the last resort, because the heap may have little room there. */
static inline char *os_claim_slot(size_t size) {
  int saved_errno = errno;
  char *probe = (char *)os_map(1);
  if (!probe) return NULL;
  os_unmap(probe, 1);
  uintptr_t busy = (uintptr_t)probe / OS_SLOT_SIZE;
  char *slot = os_claim_slot_near(busy, size, true);
  if (!slot && errno == EEXIST) slot = os_claim_slot_near(busy, size, false);
  if (slot) errno = saved_errno;
  return slot;
}

#endif
