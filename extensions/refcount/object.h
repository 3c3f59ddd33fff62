/* The header in front of every object, and what the library's files do with it. */
#ifndef HEAPKIT_REFCOUNT_OBJECT_H
#define HEAPKIT_REFCOUNT_OBJECT_H

#include "extensions/refcount/gate.h"

enum colour {
  UNTRACED,  /* it has no references to visit */
  UNREACHED, /* every other object, between collections */
  REACHED,
  GARBAGE,   /* the present collection has found it dead */
  CONDEMNED, /* some collection is running its destructor; other collections leave it alone */
};

struct header {
  /* The collector's own word, which is why it needs no memory. Zero between collections. */
  union {
    size_t inner_count; /* references from traced objects */
    struct header *next;
    void *survey_value;
  };
  const hk_type *type;
  union {
    hk_weak *weak;             /* owned; all weak references to an object are this one */
    struct header *next_dying; /* once the count is zero */
  };
  uint8_t colour;
  bool locked;
  bool needs_destroy;
  uint8_t small_size; /* of its block, if hk_new's fast path made it; otherwise 0 */
  unsigned count;     /* last, where refcount.h finds it */
};

static_assert(sizeof(struct header) == 32, "objects are aligned to 16, just after their count");

struct object_thread {
  struct header *dying; /* a stack of objects whose count is zero */
  struct header *locked;
  ptrdiff_t until_poll; /* bytes that it may allocate before it asks whether to collect */
  size_t freed_bytes;   /* of dying objects, counted only while it collects */
  size_t kept_at_poll;  /* objects made less objects freed, when it last measured the heap */
  unsigned polls_skipped;
  bool draining, collecting;
};

static inline struct header *header_of(const void *object) {
  return (struct header *)object - 1;
}

static inline void *object_of(struct header *header) {
  return header + 1;
}

#pragma GCC visibility push(hidden)
extern FAST_THREAD_LOCAL struct object_thread object_self;

/* Destroys and frees this thread's dying objects, unless a caller further up will. */
void object_drain(void);

/* Outside the gate: the end of an object whose references have been released. */
void object_dispose(struct header *header);

/* The rest are called inside the gate. */
void object_lock(struct header *header);
void weak_clear(struct header *target);

/* What a weak reference refers to, and NULL for any other object. */
void *weak_target(struct header *header);
#pragma GCC visibility pop

static inline void object_unlock(struct header *header) {
  __atomic_store_n(&header->locked, false, __ATOMIC_RELEASE);
}

/* A count of zero is final: the thread that brought it there is on its way to weak_clear. */
static inline bool object_retain_unless_dying(struct header *header) {
  unsigned count = __atomic_load_n(&header->count, __ATOMIC_RELAXED);
  do {
    if (count == 0) return false;
    if (count >= HK_PRIVATE_MAX_COUNT) hk_private_retain_slowly(count);
  } while (!__atomic_compare_exchange_n(&header->count, &count, count + 1, true, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED));
  return true;
}

#endif
