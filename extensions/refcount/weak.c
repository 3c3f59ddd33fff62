/* A weak reference is a small object that points at its target without counting. The target owns a
 * reference to it, and clears it on dying. Its lock keeps the target's memory in place meanwhile.
 */
#define _GNU_SOURCE 1
#include "extensions/refcount/object.h"

struct hk_weak {
  void *target;
};

/* It owns nothing, but must be traced for hk_survey to see it. */
static void visit_nothing(void *weak, hk_visitor *visitor, void *context) {
  (void)weak, (void)visitor, (void)context;
}

static const hk_type weak_type = {.name = "weak reference", .visit = visit_nothing};

hk_weak *hk_weak_new(void *target) {
  if (!target) return NULL;
  hk_weak **shared = &header_of(target)->weak;
  gate_enter();
  hk_weak *weak = hk_retain(__atomic_load_n(shared, __ATOMIC_ACQUIRE));
  gate_leave();
  if (weak) return weak;

  hk_weak *fresh = hk_new(&weak_type, sizeof *fresh);
  if (!fresh) return NULL;
  gate_enter();
  fresh->target = target;
  if (__atomic_compare_exchange_n(shared, &weak, fresh, false, __ATOMIC_ACQ_REL,
                                  __ATOMIC_ACQUIRE)) {
    weak = fresh;
    fresh = NULL;
  } else {
    fresh->target = NULL; /* another thread was quicker */
  }
  hk_retain(weak);
  gate_leave();
  hk_release(fresh);
  return weak;
}

void *hk_weak_get(hk_weak *weak) {
  if (!weak) return NULL;
  gate_enter();
  object_lock(header_of(weak));
  void *target = weak->target;
  if (target && !object_retain_unless_dying(header_of(target))) target = NULL;
  object_unlock(header_of(weak));
  gate_leave();
  return target;
}

void weak_clear(struct header *target) {
  hk_weak *weak = target->weak;
  target->weak = NULL;
  object_lock(header_of(weak));
  weak->target = NULL;
  object_unlock(header_of(weak));
  hk_release(weak);
}

void *weak_target(struct header *header) {
  return header->type == &weak_type ? ((hk_weak *)object_of(header))->target : NULL;
}
