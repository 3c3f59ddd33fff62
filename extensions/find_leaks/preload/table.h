/* A hash table from one word to another. Any thread may read it at any time, without a lock;
 * changes need table_lock. Keys are not 0 or 1, and their low bits must vary. */
#ifndef HEAPKIT_FIND_LEAKS_TABLE_H
#define HEAPKIT_FIND_LEAKS_TABLE_H

#include "part1_c/core/os.h"

enum { TABLE_EMPTY, TABLE_REMOVED };

struct table_slot {
  uint64_t key, value;
};

struct table_slots {
  size_t mask; /* their number, less one */
  size_t used;
  struct table_slot slot[];
};

/* All zero is empty. */
struct table {
  struct table_slots *slots;
};

/* One lock serves all tables, and the arrays that their values index. */
void table_lock(void);
void table_unlock(void);

/* Gives up after a second, for a caller that may have interrupted the lock's holder. */
bool table_try_lock(void);

static ALWAYS_INLINE bool table_find(const struct table *table, uint64_t key, uint64_t *value) {
  const struct table_slots *slots = __atomic_load_n(&table->slots, __ATOMIC_ACQUIRE);
  if (unlikely(!slots)) return false;
  for (size_t i = key;; i++) {
    const struct table_slot *slot = &slots->slot[i & slots->mask];
    uint64_t found = __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE);
    if (unlikely(found == TABLE_EMPTY)) return false;
    if (likely(found == key)) {
      *value = slot->value;
      return true;
    }
  }
}

/* The key must be absent. False for lack of memory. */
bool table_add(struct table *table, uint64_t key, uint64_t value);

/* Removes the keys from `low` up to, but not including, `high`. */
void table_remove_range(struct table *table, uint64_t low, uint64_t high);

bool table_check(const struct table *table);

#endif
