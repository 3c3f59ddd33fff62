#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/table.h"

#include <pthread.h>

enum { FIRST_SLOTS = 2048 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void table_lock(void) {
  pthread_mutex_lock(&lock);
}

void table_unlock(void) {
  pthread_mutex_unlock(&lock);
}

bool table_try_lock(void) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec++;
  return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

/* A slot's value never changes once its key shows, so a removed slot is not used again. */
static void place(struct table_slots *slots, struct table_slot entry) {
  size_t i = entry.key & slots->mask;
  while (slots->slot[i].key != TABLE_EMPTY) i = (i + 1) & slots->mask;
  slots->slot[i].value = entry.value;
  __atomic_store_n(&slots->slot[i].key, entry.key, __ATOMIC_RELEASE);
  slots->used++;
}

/* The old slots stay mapped, since some thread may be reading them. */
static bool grow(struct table *table) {
  const struct table_slots *old = table->slots;
  size_t count = old ? 2 * (old->mask + 1) : FIRST_SLOTS;
  size_t bytes = sizeof *old + count * sizeof *old->slot;
  struct table_slots *slots = os_map(bytes);
  if (!slots) return false;
  if (bytes > OS_HUGE_PAGE_SIZE) os_prefer_huge_pages(slots, bytes, true);
  slots->mask = count - 1;
  for (size_t i = 0; old && i <= old->mask; i++) {
    if (old->slot[i].key > TABLE_REMOVED) place(slots, old->slot[i]);
  }
  __atomic_store_n(&table->slots, slots, __ATOMIC_RELEASE);
  return true;
}

bool table_add(struct table *table, uint64_t key, uint64_t value) {
  bool crowded = !table->slots || table->slots->used > table->slots->mask / 3;
  if (crowded && !grow(table)) return false;
  place(table->slots, (struct table_slot){key, value});
  return true;
}

void table_remove_range(struct table *table, uint64_t low, uint64_t high) {
  for (size_t i = 0; table->slots && i <= table->slots->mask; i++) {
    uint64_t *key = &table->slots->slot[i].key;
    if (*key > TABLE_REMOVED && *key >= low && *key < high) {
      __atomic_store_n(key, TABLE_REMOVED, __ATOMIC_RELAXED);
    }
  }
}

bool table_check(const struct table *table) {
  size_t used = 0;
  if (!table->slots) return true;
  for (size_t i = 0; i <= table->slots->mask; i++) {
    struct table_slot slot = table->slots->slot[i];
    uint64_t value;
    used += slot.key != TABLE_EMPTY;
    if (slot.key <= TABLE_REMOVED) continue;
    if (!table_find(table, slot.key, &value) || value != slot.value) return false;
  }
  return used == table->slots->used && used <= table->slots->mask;
}
