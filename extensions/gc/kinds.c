#include "extensions/gc/kinds.h"

#include "extensions/gc/report.h"

struct kind kinds[KIND_LIMIT] = {
    [KIND_ATOMIC] = {.scan = SCAN_NONE},
    [KIND_NORMAL] = {.add_size = true, .zeroed = true, .scan = SCAN_ALL},
    [KIND_UNCOLLECTABLE] = {.add_size = true, .zeroed = true, .pinned = true, .scan = SCAN_ALL},
    [KIND_ATOMIC_UNCOLLECTABLE] = {.pinned = true, .scan = SCAN_NONE},
    /* The descriptor is in the object's last word. */
    [KIND_TYPED] = {.descriptor = -sizeof(GC_word) | GC_DS_PER_OBJECT,
                    .add_size = true,
                    .zeroed = true,
                    .scan = SCAN_DESCRIBED},
    [KIND_TYPED_ARRAY] = {.descriptor = GC_MAKE_PROC(PROCEDURE_TYPED_ARRAY, 0),
                          .zeroed = true,
                          .scan = SCAN_DESCRIBED},
};

GC_mark_proc mark_procedures[GC_MAX_MARK_PROCS];

/* Claiming a number takes no lock, so the `_inner` calls, made under the lock, are the same. */
static unsigned claim_number(unsigned *next, unsigned limit, const char *complaint) {
  unsigned number = __atomic_fetch_add(next, 1, __ATOMIC_RELAXED);
  if (number >= limit) report_fatal(complaint);
  return number;
}

unsigned GC_new_kind(void **free_list, GC_word descriptor, int add_size, int clear) {
  (void)free_list;
  static unsigned next = KIND_FIRST_FREE;
  unsigned kind = claim_number(&next, KIND_LIMIT, "too many kinds");
  enum scan scan = descriptor ? SCAN_DESCRIBED : add_size ? SCAN_ALL : SCAN_NONE;
  kinds[kind] = (struct kind){.descriptor = descriptor,
                              .add_size = add_size,
                              .zeroed = clear || scan != SCAN_NONE,
                              .scan = (uint8_t)scan};
  return kind;
}

unsigned GC_new_proc(GC_mark_proc procedure) {
  static unsigned next = GC_RESERVED_MARK_PROCS;
  unsigned number = claim_number(&next, GC_MAX_MARK_PROCS, "too many mark procedures");
  mark_procedures[number] = procedure;
  return number;
}

/* There are no free lists here. Clients only pass this on to GC_new_kind. */
void **GC_new_free_list(void) {
  static void *empty[129];
  return empty;
}

void **GC_new_free_list_inner(void) {
  return GC_new_free_list();
}

unsigned GC_new_kind_inner(void **free_list, GC_word descriptor, int add_size, int clear) {
  return GC_new_kind(free_list, descriptor, add_size, clear);
}

unsigned GC_new_proc_inner(GC_mark_proc procedure) {
  return GC_new_proc(procedure);
}
