#include "extensions/gc/links.h"

#include "extensions/gc/address_table.h"
#include "extensions/gc/heap.h"
#include "extensions/gc/report.h"

struct link {
  void **place;
  const void *target;
};

static struct address_table tables[] = {{.entry_size = sizeof(struct link)},
                                        {.entry_size = sizeof(struct link)}};

/* White, or freed by the client. An address outside the heap never dies. */
static bool is_dead(const void *address) {
  struct slot slot;
  if (!pages_contain(&heap.pages, address)) return false;
  return !heap_find(address, &slot) || bitmap_test(heap.white, slot.bit);
}

static bool clear_if_target_is_dead(void *entry) {
  struct link *link = entry;
  if (!is_dead(link->target)) return true;
  /* A freed holder's memory is no longer the client's. */
  struct slot holder;
  if (!pages_contain(&heap.pages, link->place) || heap_find(link->place, &holder)) {
    *link->place = NULL;
  }
  return false;
}

static bool holder_lives(void *entry) {
  return !is_dead(((struct link *)entry)->place);
}

void links_clear_dead(enum link_length length, bool full) {
  address_table_filter(&tables[length], full, clear_if_target_is_dead);
}

void links_drop_dead_holders(bool full) {
  for (int length = LINK_SHORT; length <= LINK_LONG; length++) {
    address_table_filter(&tables[length], full, holder_lives);
    address_table_age(&tables[length]);
  }
}

static int record(struct address_table *table, void **place, const void *target) {
  if (!place || (uintptr_t)place % sizeof *place) report_fatal("a link must be an aligned word");
  size_t count = table->count;
  struct link *link = address_table_insert(table, (uintptr_t)place);
  if (!link) return GC_NO_MEMORY;
  link->target = target;
  if (heap_is_white(target) || heap_is_white(place)) {
    address_table_note_recent(table, (uintptr_t)place);
  }
  return table->count == count ? GC_DUPLICATE : GC_SUCCESS;
}

static int add(struct address_table *table, void **place, const void *target) {
  heap_lock();
  int result = record(table, place, target);
  heap_unlock();
  return result;
}

static int move(struct address_table *table, void **from, void **to) {
  heap_lock();
  struct link *link = address_table_find(table, (uintptr_t)from);
  int result = link ? GC_SUCCESS : GC_NOT_FOUND;
  if (link && from != to) {
    const void *target = link->target;
    if (address_table_find(table, (uintptr_t)to)) {
      result = GC_DUPLICATE;
    } else {
      address_table_remove(table, link);
      result = record(table, to, target);
    }
  }
  heap_unlock();
  return result;
}

static int forget(struct address_table *table, void **place) {
  heap_lock();
  struct link *link = address_table_find(table, (uintptr_t)place);
  if (link) address_table_remove(table, link);
  heap_unlock();
  return link != NULL;
}

int GC_general_register_disappearing_link(void **place, const void *target) {
  return add(&tables[LINK_SHORT], place, target);
}

int GC_register_disappearing_link(void **place) {
  void *holder = GC_base(place);
  if (!holder) report_fatal("GC_register_disappearing_link needs a word inside an object");
  return add(&tables[LINK_SHORT], place, holder);
}

int GC_move_disappearing_link(void **from, void **to) {
  return move(&tables[LINK_SHORT], from, to);
}

int GC_unregister_disappearing_link(void **place) {
  return forget(&tables[LINK_SHORT], place);
}

int GC_register_long_link(void **place, const void *target) {
  return add(&tables[LINK_LONG], place, target);
}

int GC_move_long_link(void **from, void **to) {
  return move(&tables[LINK_LONG], from, to);
}

int GC_unregister_long_link(void **place) {
  return forget(&tables[LINK_LONG], place);
}
