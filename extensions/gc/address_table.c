#include "extensions/gc/address_table.h"

#include "part1_c/core/os.h"

enum { LEAST_CAPACITY = 256 };

static uintptr_t *entry_at(const struct address_table *table, size_t index) {
  return (uintptr_t *)(table->entries + index * table->entry_size);
}

static size_t home_of(const struct address_table *table, uintptr_t key) {
  uint64_t mixed = key * 0x9e3779b97f4a7c15u;
  return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15u >> 32 & (table->capacity - 1);
}

/* The key's entry, or the empty one where it belongs. */
static uintptr_t *probe(const struct address_table *table, uintptr_t key) {
  for (size_t index = home_of(table, key);; index = (index + 1) & (table->capacity - 1)) {
    uintptr_t *entry = entry_at(table, index);
    if (*entry == key || !*entry) return entry;
  }
}

void *address_table_find(const struct address_table *table, uintptr_t key) {
  uintptr_t *entry = table->count ? probe(table, key) : NULL;
  return entry && *entry ? entry : NULL;
}

static bool resize(struct address_table *table, size_t capacity) {
  struct address_table old = *table;
  char *entries = os_map_apart(table, capacity * table->entry_size);
  if (!entries) return false;
  os_prefer_huge_pages(entries, capacity * table->entry_size, true);
  table->entries = entries;
  table->capacity = capacity;
  uintptr_t *entry;
  for (size_t at = 0; (entry = address_table_next(&old, &at));) {
    memcpy(probe(table, *entry), entry, table->entry_size);
  }
  os_unmap(old.entries, old.capacity * old.entry_size);
  return true;
}

void *address_table_insert(struct address_table *table, uintptr_t key) {
  if (table->count >= table->capacity / 4 * 3 &&
      !resize(table, max_size(2 * table->capacity, LEAST_CAPACITY))) {
    return address_table_find(table, key);
  }
  uintptr_t *entry = probe(table, key);
  table->count += !*entry;
  *entry = key;
  return entry;
}

/* Later entries move back into the hole where they may, so no probe ever meets a gap too early. */
void address_table_remove(struct address_table *table, void *entry) {
  size_t mask = table->capacity - 1;
  size_t hole = (size_t)((char *)entry - table->entries) / table->entry_size;
  for (size_t next = (hole + 1) & mask; *entry_at(table, next); next = (next + 1) & mask) {
    size_t displaced = (next - home_of(table, *entry_at(table, next))) & mask;
    if (displaced < ((next - hole) & mask)) continue;
    memcpy(entry_at(table, hole), entry_at(table, next), table->entry_size);
    hole = next;
  }
  memset(entry_at(table, hole), 0, table->entry_size);
  table->count--;
}

void *address_table_next(const struct address_table *table, size_t *at) {
  while (table->count && *at < table->capacity) {
    uintptr_t *entry = entry_at(table, (*at)++);
    if (*entry) return entry;
  }
  return NULL;
}

void address_table_note_recent(struct address_table *table, uintptr_t key) {
  table->all_recent |=
      table->recent_count > table->capacity / 8 ||
      !os_grow_array(&table->recent, &table->recent_capacity, table->recent_count + 1, sizeof key);
  if (!table->all_recent) table->recent[table->recent_count++] = key;
}

void address_table_filter(struct address_table *table, bool all, bool (*keep)(void *entry)) {
  void *entry;
  if (all || table->all_recent) {
    for (size_t at = 0; (entry = address_table_next(table, &at));) {
      if (keep(entry)) continue;
      address_table_remove(table, entry);
      at--;
    }
    return;
  }
  for (size_t i = 0; i < table->recent_count; i++) {
    entry = address_table_find(table, table->recent[i]);
    if (entry && !keep(entry)) address_table_remove(table, entry);
  }
}

void address_table_age(struct address_table *table) {
  /* A table that filled and emptied in this cycle will do so again. */
  if (!table->all_recent && table->capacity > LEAST_CAPACITY &&
      table->count < table->capacity / 16) {
    resize(table, table->capacity / 2);
  }
  table->recent_count = 0;
  table->all_recent = false;
}

void address_table_destroy(struct address_table *table) {
  os_unmap(table->entries, table->capacity * table->entry_size);
  os_unmap(table->recent, table->recent_capacity * sizeof *table->recent);
  *table = (struct address_table){.entry_size = table->entry_size};
}

bool address_table_check(const struct address_table *table) {
  size_t count = 0;
  for (size_t i = 0; i < table->capacity; i++) {
    uintptr_t *entry = entry_at(table, i);
    if (*entry && probe(table, *entry) != entry) return false;
    count += *entry != 0;
  }
  return count == table->count && count <= table->capacity / 4 * 3;
}
