/* Reading and changing the references inside an object. */
#define _GNU_SOURCE 1
#include <sched.h>

#include "extensions/refcount/object.h"

/* Holders do not block, so a waiter need only let them run. */
void object_lock(struct header *header) {
  while (unlikely(__atomic_exchange_n(&header->locked, true, __ATOMIC_ACQUIRE))) sched_yield();
}

static ALWAYS_INLINE void lock(struct header *owner) {
  /* With one lock a thread, there is no order of locks to get wrong. */
  if (unlikely(object_self.locked)) misuse("a second lock was taken before hk_unlock");
  gate_enter();
  object_lock(owner);
}

static ALWAYS_INLINE void unlock(struct header *owner) {
  object_unlock(owner);
  gate_leave();
}

void hk_lock(void *owner) {
  lock(header_of(owner));
  object_self.locked = header_of(owner);
}

void hk_unlock(void *owner) {
  if (object_self.locked != header_of(owner)) misuse("hk_unlock without hk_lock");
  object_self.locked = NULL;
  unlock(header_of(owner));
  if (object_self.dying) object_drain();
}

static ALWAYS_INLINE void replace(struct header *owner, void *field, void *value) {
  bool held = object_self.locked == owner;
  if (!held) lock(owner);
  void *old = (void *)load_word(field);
  memcpy(field, &value, sizeof value);
  if (!held) unlock(owner);
  hk_release(old);
}

void hk_set(void *owner, void *field, void *value) {
  replace(header_of(owner), field, hk_retain(value));
}

void hk_give(void *owner, void *field, void *value) {
  replace(header_of(owner), field, value);
}

void *hk_get(void *owner, const void *field) {
  bool held = object_self.locked == header_of(owner);
  if (!held) lock(header_of(owner));
  void *value = hk_retain((void *)load_word(field));
  if (!held) unlock(header_of(owner));
  return value;
}
