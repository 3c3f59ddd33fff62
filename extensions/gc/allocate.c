/* The calls that allocate, resize and free. */
#include "extensions/gc/allocate.h"

#include <wchar.h>

#include "extensions/gc/finalizers.h"
#include "extensions/gc/include/gc_inline.h"
#include "extensions/gc/large.h"
#include "extensions/gc/mutator.h"
#include "extensions/gc/report.h"
#include "part1_c/core/world.h"

enum { WIPED_WORDS = 65 }; /* odd, so that no padding lies between them and the return address */

/* By requested size: where its cursor is in a row, in bytes. That saves the fast path all
 * arithmetic. */
static uint16_t cursor_offsets[SMALL_LIMIT + 1];

void allocate_init(bool interior_pointers) {
  heap.padding = interior_pointers;
  size_t size = 0;
  for (unsigned i = 0; i < CLASS_COUNT; i++) {
    size_t largest = size_class_bytes(i) - heap.padding;
    while (size <= largest) cursor_offsets[size++] = (uint16_t)(i * sizeof(struct cursor));
  }
}

static unsigned class_of(size_t size) {
  return cursor_offsets[size] / sizeof(struct cursor);
}

static size_t padded(size_t size) {
  return size == SIZE_MAX ? size : size + heap.padding;
}

static void *try_allocate(size_t size, unsigned kind, size_t filled) {
  struct mutator *self = mutator_get();
  if (unlikely(!self)) return NULL;
  if (padded(size) <= SMALL_LIMIT) return mutator_refill(self, kind, class_of(size));
  return large_allocate(self, kind, padded(size), filled);
}

static NOINLINE void *allocate_or_fail(size_t size, unsigned kind, size_t filled) {
  void *object = try_allocate(size, kind, filled);
  /* Finalized objects are freed only by the next collection. */
  for (int retries = 0; unlikely(!object) && retries < 2 && finalizers_ever_ran(); retries++) {
    object = try_allocate(size, kind, filled);
  }
  return likely(object) ? object : report_out_of_memory(size);
}

/* Our frames have saved the client's registers. Left behind, such a copy becomes the padding of
 * some later frame, where it can keep a whole dead structure alive. As a tail call, this wipes them
 * all. */
static NOINLINE void *wipe_frames_and_return(void *object) {
  volatile uintptr_t frames[WIPED_WORDS];
#pragma GCC unroll 128
  for (size_t i = 0; i < WIPED_WORDS; i++) frames[i] = 0;
  (void)frames;
  return object;
}

static NOINLINE void *allocate_with_care(size_t size, unsigned kind, size_t filled) {
  return wipe_frames_and_return(allocate_or_fail(size, kind, filled));
}

static NOINLINE void *allocate_after_window(size_t size, unsigned kind, struct cursor *cursor) {
  void *object = cursor->slot_size ? mutator_take(mutator_self, cursor, kind) : NULL;
  return likely(object) ? object : allocate_with_care(size, kind, 0);
}

static ALWAYS_INLINE void *allocate(size_t size, unsigned kind, size_t filled) {
  if (unlikely(size >= SMALL_LIMIT)) return allocate_with_care(size, kind, filled);
  /* NOLINTBEGIN(clang-analyzer-core.Null*): see mutator_none */
  struct cursor *cursor =
      (struct cursor *)((char *)mutator_self->cursors[kind] + cursor_offsets[size]);
  return likely(cursor->ready) ? cursor_take(cursor) : allocate_after_window(size, kind, cursor);
  /* NOLINTEND(clang-analyzer-core.Null*) */
}

void *GC_malloc(size_t size) {
  return allocate(size, KIND_NORMAL, 0);
}

void *GC_malloc_atomic(size_t size) {
  return allocate(size, KIND_ATOMIC, 0);
}

void *GC_malloc_uncollectable(size_t size) {
  return allocate(size, KIND_UNCOLLECTABLE, 0);
}

void *GC_malloc_atomic_uncollectable(size_t size) {
  return allocate(size, KIND_ATOMIC_UNCOLLECTABLE, 0);
}

void *GC_generic_malloc(size_t size, int kind) {
  return allocate(size, (unsigned)kind, 0);
}

/* `ignore_off_page` is a promise by the client that we do not need. */
#define SAME_AS(function) __attribute__((alias(#function)))
void *GC_malloc_ignore_off_page(size_t) SAME_AS(GC_malloc);
void *GC_malloc_stubborn(size_t) SAME_AS(GC_malloc);
void *GC_malloc_atomic_ignore_off_page(size_t) SAME_AS(GC_malloc_atomic);
void *GC_malloc_kind(size_t, int) SAME_AS(GC_generic_malloc);
void *GC_malloc_kind_global(size_t, int) SAME_AS(GC_generic_malloc);
void *GC_generic_malloc_ignore_off_page(size_t, int) SAME_AS(GC_generic_malloc);
void *GC_generic_malloc_uncollectable(size_t, int) SAME_AS(GC_generic_malloc);
void *GC_generic_or_special_malloc(size_t, int) SAME_AS(GC_generic_malloc);

/* Chains the cursor's ready objects behind `first`. */
static void chain_ready(struct cursor *cursor, void **first, void **result) {
  void **last = first;
  for (uint64_t ready = cursor->ready; ready; ready &= ready - 1) {
    last = *last = cursor->window + (unsigned)__builtin_ctzll(ready) * cursor->slot_size;
  }
  *last = NULL;
  *result = first;
  cursor->ready = 0;
}

void GC_generic_malloc_many(size_t size, int kind, void **result) {
  /* This size includes the padding already. */
  size_t unpadded = mutator_get() && size ? size - heap.padding : 0;
  void **first = try_allocate(unpadded, (unsigned)kind, 0);
  if (first && size <= SMALL_LIMIT) {
    world_defer_stop(); /* until the client can see the chain, which may not be traced otherwise */
    chain_ready(&mutator_self->cursors[kind][class_of(unpadded)], first, result);
    world_allow_stop();
    return;
  }
  if (first) *first = NULL;
  *result = first;
}

void *GC_malloc_many(size_t size) {
  void *result = NULL;
  if (mutator_get()) GC_generic_malloc_many(padded(size), KIND_NORMAL, &result);
  return result;
}

static ALWAYS_INLINE void free_object(void *object, struct slot slot) {
  struct mutator *self = mutator_get();
  if (unlikely(!self)) return;
  if (likely(slot.page->slot_size)) {
    mutator_free(self, slot);
  } else {
    large_free(self, slot.page->span);
  }
  GC_reachable_here(object); /* or a collection could free it first; see heap_find */
}

void GC_free(void *object) {
  struct slot slot;
  if (likely(heap_find(object, &slot))) {
    free_object(object, slot);
  } else if (object) {
    report_warning("GC Warning: GC_free ignores %p, which is no object\n", (GC_word)object);
  }
}

void *GC_realloc(void *object, size_t size) {
  if (!object) return GC_malloc(size);
  if (!size) {
    GC_free(object);
    return NULL;
  }
  struct slot slot;
  if (!heap_find(object, &slot)) report_fatal("GC_realloc was given a pointer to no object");
  unsigned kind = slot.page->kind;
  size_t span = slot.page->span;
  size_t room = (size_t)(slot.start + heap_slot_size(span) - (char *)object);
  if (padded(size) <= room) {
    if (size >= room / 2 || room == SIZE_CLASS_GRANULE) {
      /* What is cut off must keep nothing alive, and read as zero if the object grows again. */
      if (kinds[kind].zeroed) memset((char *)object + size, 0, room - size);
      return object;
    }
  } else if (!slot.page->slot_size && object == slot.start && mutator_get() &&
             large_extend(mutator_self, span, padded(size))) {
    return object;
  }
  size_t kept = min_size(size, room);
  void *moved = allocate(size, kind, kept);
  if (!moved) return NULL;
  memcpy(moved, object, kept);
  free_object(object, slot);
  return moved;
}

void *GC_memalign(size_t alignment, size_t size) {
  if (alignment <= SIZE_CLASS_GRANULE) return GC_malloc(size);
  if (!mutator_get() || alignment & (alignment - 1) || size > SIZE_MAX / 2 - alignment / 2) {
    return GC_oom_fn(size);
  }
  /* Spans start on a page, and a multiple of a power of two is in a class that is one too. */
  if (alignment <= PAGE_BYTES) {
    return GC_malloc(align_up(max_size(padded(size), 1), alignment) - heap.padding);
  }
  if (!heap.padding) return GC_oom_fn(size); /* the result would not keep its object alive */
  return (void *)align_up((uintptr_t)GC_malloc(size + alignment), alignment);
}

int GC_posix_memalign(void **result, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || alignment & (alignment - 1)) return EINVAL;
  void *object = GC_memalign(alignment, size);
  if (!object) return ENOMEM;
  *result = object;
  return 0;
}

char *GC_strndup(const char *text, size_t limit) {
  size_t length = strnlen(text, limit);
  char *copy = GC_malloc_atomic(length + 1);
  if (copy) *(char *)mempcpy(copy, text, length) = '\0';
  return copy;
}

char *GC_strdup(const char *text) {
  return text ? GC_strndup(text, PTRDIFF_MAX) : NULL;
}

wchar_t *GC_wcsdup(const wchar_t *text) {
  size_t size = (wcslen(text) + 1) * sizeof *text;
  wchar_t *copy = GC_malloc_atomic(size);
  return copy ? memcpy(copy, text, size) : NULL;
}
