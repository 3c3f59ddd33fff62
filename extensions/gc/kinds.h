/* A kind says how to find the pointers in its objects. Clients can add kinds of their own. */
#ifndef HEAPKIT_GC_KINDS_H
#define HEAPKIT_GC_KINDS_H

#include <stdint.h>

#include "extensions/gc/include/gc_mark.h"

enum scan {
  SCAN_NONE,      /* no pointers: the collector never touches the object */
  SCAN_ALL,       /* any word may be a pointer */
  SCAN_DESCRIBED, /* a descriptor says which are; see gc_mark.h */
};

/* Programs hard-code the first four. */
enum {
  KIND_ATOMIC,
  KIND_NORMAL,
  KIND_UNCOLLECTABLE,
  KIND_ATOMIC_UNCOLLECTABLE,
  KIND_TYPED,
  KIND_TYPED_ARRAY,
  KIND_FIRST_FREE,
  KIND_LIMIT = 32,
};

/* Mark procedures of typed.c, among the reserved numbers. */
enum { PROCEDURE_LONG_BITMAP = 1, PROCEDURE_TYPED_ARRAY };

struct kind {
  GC_word descriptor;
  bool add_size; /* the object's size is added to the descriptor */
  bool zeroed, pinned;
  uint8_t scan;
};

extern struct kind kinds[KIND_LIMIT] __attribute__((visibility("hidden")));
extern GC_mark_proc mark_procedures[GC_MAX_MARK_PROCS] __attribute__((visibility("hidden")));

#endif
