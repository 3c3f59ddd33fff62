/* An object's life, from hk_new to its last release. */
#define _GNU_SOURCE 1
#define HK_PRIVATE_INLINE /* compiles the exported copies of hk_retain and hk_release */
#include "extensions/refcount/object.h"

#include "extensions/refcount/collect.h"
#include "part1_c/core/slab.h"

FAST_THREAD_LOCAL struct object_thread object_self;
FAST_THREAD_LOCAL void *hk_private_last_retained;

enum { GRANULE = 16, SMALL_SIZE = 64 };

static const hk_type plain_bytes = {.name = "bytes"};

static ALWAYS_INLINE void *initialise(struct header *header, const hk_type *type) {
  *header = (struct header){.type = type,
                            .colour = type->visit ? UNREACHED : UNTRACED,
                            .needs_destroy = type->destroy != NULL,
                            .count = 1};
  gate_tally(&gate_self.made);
  return object_of(header);
}

static void *allocate(const hk_type *type, size_t size) {
  gate_enter();
  /* Or a spare of a size that is no longer in use would keep its place for ever. */
  if (gate_self.spare) slab_free(gate_self.spare);
  gate_self.spare = NULL;
  struct header *header = slab_allocate_zeroed(sizeof *header + size);
  void *object = header ? initialise(header, type) : NULL;
  gate_leave();
  return object;
}

static NOINLINE void *new_slowly(const hk_type *type, size_t size) {
  void *object = NULL;
  if (size <= PTRDIFF_MAX / 2) {
    object_self.until_poll -= (ptrdiff_t)(sizeof(struct header) + size);
    if (object_self.until_poll < 0) collect_if_due(size);
    object = allocate(type, size);
    if (!object && collect_for_room()) object = allocate(type, size);
  }
  if (!object) errno = ENOMEM;
  return object;
}

static ALWAYS_INLINE bool take_small_block(size_t size, void **block) {
  struct header *spare = gate_self.spare;
  if (likely(spare && spare->small_size == size)) {
    gate_self.spare = NULL;
    *block = spare;
    return true;
  }
  object_self.until_poll -= (ptrdiff_t)size;
  return slab_try_allocate(size, block);
}

/* The fast path. Unless it gives NULL, the caller is inside the gate, and has the bytes to fill. */
static ALWAYS_INLINE char *enter_and_start_object(const hk_type *type, size_t size) {
  if (unlikely(size > SMALL_SIZE || object_self.until_poll < 0 || !gate_enter_quickly())) {
    return NULL;
  }
  size_t block_size = align_up(sizeof(struct header) + size, GRANULE);
  void *block;
  if (unlikely(!take_small_block(block_size, &block))) {
    gate_leave_quickly();
    return NULL;
  }
  char *object = initialise(block, type);
  header_of(object)->small_size = (uint8_t)block_size;
  return object;
}

void *hk_new(const hk_type *type, size_t size) {
  if (!type) type = &plain_bytes;
  char *object = enter_and_start_object(type, size);
  if (unlikely(!object)) return new_slowly(type, size);
  /* Unrolled into a few stores, where memset of a variable size would be a call. */
#pragma GCC unroll 4
  for (size_t at = 0; at < SMALL_SIZE; at += GRANULE) {
    if (at < size) memset(object + at, 0, GRANULE);
  }
  gate_leave_quickly();
  return object;
}

/* The collector reads counts one at a time. A thread that retained a child and then released its
 * parent could slip between two readings, so a retain does not return until the reading is over. */
void hk_private_retain_slowly(unsigned old_count) {
  if (old_count == 0) misuse("hk_retain of an object that was already freed");
  if (old_count >= HK_PRIVATE_MAX_COUNT) misuse("too many references to one object");
  gate_enter();
  gate_leave();
}

/* Inside the gate. */
static ALWAYS_INLINE void free_block(struct header *header) {
  gate_tally(&gate_self.freed);
  if (likely(!gate_self.spare && header->small_size && gate_self.listed)) {
    header->colour = UNTRACED;
    gate_self.spare = header;
  } else {
    slab_free(header);
  }
}

void object_dispose(struct header *header) {
  if (header->type->dispose) header->type->dispose(object_of(header));
  gate_enter();
  free_block(header);
  gate_leave();
}

static void release_reference(void *reference, void *context) {
  (void)context;
  hk_release(reference);
}

static NOINLINE void *new_from_slowly(const hk_type *type, const void *initial, size_t size) {
  void *object = hk_new(type, size);
  if (likely(object)) {
    gate_enter();
    memcpy(object, initial, size);
    gate_leave();
  } else if (type && type->visit) {
    type->visit((void *)initial, release_reference, NULL);
    errno = ENOMEM;
  }
  return object;
}

void *hk_new_from(const hk_type *type, const void *initial, size_t size) {
  char *object = type && size % sizeof(void *) == 0 ? enter_and_start_object(type, size) : NULL;
  if (unlikely(!object)) return new_from_slowly(type, initial, size);
  /* Word by word, as the caller has just stored them: a wider load would stall. */
#pragma GCC unroll 8
  for (size_t at = 0; at < SMALL_SIZE; at += sizeof(void *)) {
    if (at < size) memcpy(object + at, (const char *)initial + at, sizeof(void *));
  }
  gate_leave_quickly();
  return object;
}

static void push_dying(struct header *header) {
  header->next_dying = object_self.dying;
  object_self.dying = header;
}

/* Inside the gate. Nobody can gain a reference to an object that has one owner and no weak
 * reference, so it needs no atomic subtraction, which costs more than all the rest of a release. */
static ALWAYS_INLINE bool drop_only_reference(struct header *header) {
  if (__atomic_load_n(&header->count, __ATOMIC_ACQUIRE) != 1) return false;
  if (unlikely(__atomic_load_n(&header->weak, __ATOMIC_RELAXED))) return false;
  __atomic_store_n(&header->count, 0, __ATOMIC_RELAXED);
  return true;
}

static void release_child(void *child, void *context) {
  if (!child) return;
  if (drop_only_reference(header_of(child))) {
    push_dying(header_of(child));
  } else {
    release_reference(child, context);
  }
}

/* Inside the gate. Children that die here only join the stack of the dying. */
static ALWAYS_INLINE void dismantle(struct header *header) {
  const hk_type *type = header->type;
  if (unlikely(object_self.collecting)) object_self.freed_bytes += slab_usable_size(header);
  if (type->visit) type->visit(object_of(header), release_child, NULL);
  if (unlikely(type->dispose)) {
    header->colour = UNTRACED;
    gate_leave();
    type->dispose(object_of(header));
    gate_enter();
  }
  free_block(header);
}

/* Inside the gate. The destructor borrows a reference of ours. If that is still the only one
 * afterwards, the object comes round again; if not, it has been resurrected. */
static void destroy(struct header *header) {
  header->needs_destroy = false;
  __atomic_store_n(&header->count, 1, __ATOMIC_RELAXED);
  gate_leave();
  header->type->destroy(object_of(header));
  hk_release(object_of(header));
  gate_enter();
}

void object_drain(void) {
  if (object_self.draining || gate_self.depth) return;
  object_self.draining = true;
  gate_enter();
  for (struct header *header; (header = object_self.dying);) {
    object_self.dying = header->next_dying;
    header->weak = NULL;
    if (header->needs_destroy) {
      destroy(header);
    } else {
      dismantle(header);
    }
    gate_give_way();
  }
  gate_leave();
  object_self.draining = false;
}

void hk_private_release_last(void *object, unsigned old_count) {
  if (unlikely(old_count == 0)) misuse("hk_release of an object that was already freed");
  gate_enter();
  if (header_of(object)->weak) weak_clear(header_of(object));
  push_dying(header_of(object));
  gate_leave();
  object_drain();
}

static NOINLINE void release_atomically(void *object) {
  unsigned old = __atomic_fetch_sub(&header_of(object)->count, 1, __ATOMIC_ACQ_REL);
  if (old <= 1) hk_private_release_last(object, old);
}

/* The count was 1 a moment ago. */
void hk_private_release_only(void *object) {
  struct header *header = header_of(object);
  const hk_type *type = header->type;
  bool entered = gate_enter_quickly();
  if (unlikely(!entered || !drop_only_reference(header))) {
    if (entered) gate_leave_quickly();
    release_atomically(object);
    return;
  }
  if (likely(!header->needs_destroy && !type->dispose && !object_self.collecting)) {
    if (type->visit) type->visit(object, release_child, NULL);
    free_block(header);
  } else {
    push_dying(header);
  }
  gate_leave_quickly();
  if (object_self.dying) object_drain();
}

size_t hk_count(const void *object) {
  return __atomic_load_n(&header_of(object)->count, __ATOMIC_RELAXED);
}

const hk_type *hk_type_of(const void *object) {
  const hk_type *type = header_of(object)->type;
  return type == &plain_bytes ? NULL : type;
}
