/* A hash table keyed by address, with linear probing. It lives outside the collected heap and is no
 * root, so what it mentions can die. */
#ifndef HEAPKIT_GC_ADDRESS_TABLE_H
#define HEAPKIT_GC_ADDRESS_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* An entry starts with its key, a uintptr_t that is not 0. Set `entry_size`; the rest starts zero.
 */
struct address_table {
  size_t entry_size;
  char *entries;
  size_t count, capacity;

  /* The keys that a minor collection must look at. If they get too many, it looks at all. */
  uintptr_t *recent;
  size_t recent_count, recent_capacity;
  bool all_recent;
};

void *address_table_find(const struct address_table *table, uintptr_t key);

/* The key's entry; a new one is otherwise zero. NULL if there is no memory. */
void *address_table_insert(struct address_table *table, uintptr_t key);

/* Other entries may move. */
void address_table_remove(struct address_table *table, void *entry);

/* Iterates from `*at` = 0. After removing the entry just returned, take 1 from `*at`. */
void *address_table_next(const struct address_table *table, size_t *at);

void address_table_note_recent(struct address_table *table, uintptr_t key);

/* Visits all entries or the recent ones, some perhaps twice, and removes those not to be kept. */
void address_table_filter(struct address_table *table, bool all, bool (*keep)(void *entry));

/* Makes no entry recent, and shrinks a table that is mostly empty. */
void address_table_age(struct address_table *table);

void address_table_destroy(struct address_table *table);
bool address_table_check(const struct address_table *table);

#endif
