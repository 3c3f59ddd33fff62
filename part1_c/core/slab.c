/* Sends each request to the layer for its size: a thread's bins, the heap, or a mapping. */
#define _GNU_SOURCE 1
#include "slab.h"

#include "pages_huge.h"
#include "slab_giant.h"
#include "slab_retention.h"
#include "slab_thread.h"

/* What the heap would not keep once freed gains nothing from being in it. */
#define GIANT SLAB_KEEP_MOST
/* A block of this size that has to move once will probably move again. */
#define GIANT_IF_MOVED (32 * SLAB_MIB)
/* From here up, a block is worth whole pages if they let it grow in place, or come zeroed. */
#define WORTH_PAGES ((size_t)64 << 10)
/* From here up, the kernel should clear a block, or take back the old copy of one. */
#define WORTH_DISCARDING (4 * SLAB_MIB)

/* size_class_bytes in granules, as a constant expression. */
#define GRANULES(c) ((c) < 8 ? (c) + 1 : (9 + (c) % 8) << (c) / 8 >> 1)
#define FOUR(f, c) f(c), f((c) + 1), f((c) + 2), f((c) + 3)
#define SIXTEEN(f, c) FOUR(f, c), FOUR(f, (c) + 4), FOUR(f, (c) + 8), FOUR(f, (c) + 12)
#define EACH_CLASS(f) \
  SIXTEEN(f, 0), SIXTEEN(f, 16), SIXTEEN(f, 32), SIXTEEN(f, 48), SIXTEEN(f, 64), SIXTEEN(f, 80)

#define SIZES(c) [GRANULES((c) - 1) + 1 ... GRANULES(c)] = (c)
const uint8_t slab_class_of_granules[] = {EACH_CLASS(SIZES)};

#define RECIPROCAL(c) (UINT64_MAX / SIZE_CLASS_GRANULE / GRANULES(c) + 1)
const uint64_t slab_reciprocals[] = {0, EACH_CLASS(RECIPROCAL)};

enum place { IN_CLASS, IN_PAGES, IN_MAPPING };

static enum place place_for(size_t size, size_t alignment, size_t class_max) {
  if (size > GIANT || alignment > GIANT) return IN_MAPPING;
  /* The heap gives memory back, but keeps the addresses. */
  if (size >= GIANT_IF_MOVED && os_address_space_is_limited()) return IN_MAPPING;
  return size <= class_max && alignment <= SLAB_PAGE_SIZE ? IN_CLASS : IN_PAGES;
}

static ALWAYS_INLINE void *try_place(enum place place, size_t size, size_t alignment,
                                     bool *zeroed) {
  *zeroed = place == IN_MAPPING;
  if (place == IN_CLASS) return slab_thread_refill(slab_class_of(size));
  if (place == IN_PAGES) return slab_heap_take_large(size, alignment, zeroed);
  return slab_giant_take(size, alignment);
}

static void *allocate(enum place place, size_t size, size_t alignment, bool *zeroed) {
  int saved_errno = errno;
  void *block = try_place(place, size, alignment, zeroed);
  if (unlikely(!block) && size <= PTRDIFF_MAX) {
    slab_trim();
    block = try_place(place, size, alignment, zeroed);
  }
  errno = block ? saved_errno : ENOMEM;
  return block;
}

void *slab_allocate_slowly(size_t size) {
  bool zeroed;
  return allocate(place_for(size, 1, SLAB_CLASS_MAX), size, 1, &zeroed);
}

static NOINLINE void *allocate_zeroed_slowly(size_t size) {
  bool zeroed;
  void *block = allocate(place_for(size, 1, WORTH_PAGES), size, 1, &zeroed);
  if (!block || zeroed) return block;
  if (size < WORTH_DISCARDING || pages_huge_is_dense((char *)block + size / 2)) {
    return memset(block, 0, size);
  }
  int saved_errno = errno;
  os_discard(block, size);
  errno = saved_errno;
  return block;
}

void *slab_allocate_zeroed(size_t size) {
  void *block;
  if (unlikely(size > WORTH_PAGES || !slab_try_allocate(size, &block))) {
    return allocate_zeroed_slowly(size);
  }
  return memset(block, 0, size);
}

void *slab_allocate_aligned(size_t size, size_t alignment) {
  enum place place = place_for(size, alignment, SLAB_CLASS_MAX);
  /* The class of a multiple of the alignment is itself one, and spans start on a page. */
  if (place == IN_CLASS) return slab_allocate(align_up(max_size(size, 1), alignment));
  bool zeroed;
  return allocate(place, size, alignment, &zeroed);
}

static ALWAYS_INLINE bool is_in_class(const void *block) {
  return pages_contain(&slab_index.pages, block) && slab_starts_block(slab_page_of(block), block);
}

static bool is_stamped(const void *block) {
  return *slab_stamp_place(block) == slab_stamp(block);
}

void slab_free_slowly(void *block) {
  if (!block) return;
  int saved_errno = errno;
  if (is_in_class(block)) {
    if (is_stamped(block)) os_die("heapkit", "free(): double free detected");
    *slab_stamp_place(block) = slab_stamp(block);
    slab_thread_overflow((unsigned)slab_page_class(slab_page_of(block)), block);
  } else if (!(pages_contain(&slab_index.pages, block) && slab_heap_give_large(block)) &&
             !slab_giant_give(block)) {
    os_die("heapkit", "free(): invalid pointer or double free");
  }
  errno = saved_errno;
}

/* The size of the large block that starts there, or 0. */
static ALWAYS_INLINE size_t large_size(const void *block) {
  if (!pages_contain(&slab_index.pages, block) || (uintptr_t)block % SLAB_PAGE_SIZE) return 0;
  return (size_t)slab_run_at(slab_page_number(block))->large_pages << SLAB_PAGE_SHIFT;
}

/* The size of the block of a size class that starts there and is in use, or 0. */
static ALWAYS_INLINE size_t class_size(const void *block) {
  if (!is_in_class(block) || is_stamped(block)) return 0;
  return (size_t)slab_page_of(block)->granules * SIZE_CLASS_GRANULE;
}

static ALWAYS_INLINE size_t usable_size(const void *block, enum place *place, const char *fault) {
  size_t size = class_size(block);
  *place = IN_CLASS;
  if (likely(size)) return size;
  *place = IN_PAGES;
  if ((size = large_size(block))) return size;
  *place = IN_MAPPING;
  if ((size = slab_giant_size(block))) return size;
  os_die("heapkit", fault);
}

size_t slab_usable_size(const void *block) {
  enum place place;
  return usable_size(block, &place, "malloc_usable_size(): invalid or freed pointer");
}

/* A block that can give back its end does so sooner than one that would have to move. */
static bool still_fits(size_t usable, size_t size) {
  return usable - size < usable / 4 && size <= usable;
}

/* Resizes without copying, or returns NULL. */
static void *stretch(void *block, enum place place, size_t size) {
  if (place == IN_PAGES && size > WORTH_PAGES / 2 && slab_heap_resize_large(block, size))
    return block;
  if (place != IN_MAPPING || size < GIANT_IF_MOVED / 2) return NULL;
  void *moved = slab_giant_resize(block, size);
  if (moved) return moved;
  slab_trim();
  return slab_giant_resize(block, size);
}

/* Room to spare makes growth by small steps cost linear time in all. While the heap is small,
 * memory is cheaper than copying. */
static size_t with_headroom(size_t usable, size_t size) {
  bool small_heap =
      __atomic_load_n(&slab_index.pages.size, __ATOMIC_RELAXED) <= PAGES_HUGE_SMALL_HEAP;
  return size > usable ? max_size(size, usable + (small_heap ? usable : usable / 4)) : size;
}

static NOINLINE __attribute__((nonnull)) void *resize_any(void *block, size_t size) {
  enum place place;
  size_t usable = usable_size(block, &place, "realloc(): invalid or freed pointer");
  if (still_fits(usable, size)) return block;
  if (size > PTRDIFF_MAX) return slab_allocate_slowly(size); /* which fails */
  int saved_errno = errno;
  bool zeroed = false;
  size_t ample = with_headroom(usable, size);
  void *moved = stretch(block, place, size);
  if (!moved) {
    enum place target = size >= GIANT_IF_MOVED ? IN_MAPPING : place_for(ample, 1, WORTH_PAGES);
    moved = try_place(target, ample, 1, &zeroed);
    if (!moved) moved = allocate(place_for(size, 1, SLAB_CLASS_MAX), size, 1, &zeroed);
    if (!moved && size > usable) return NULL;
    size_t kept = min_size(usable, size);
    if (!moved) {
      moved = block;
    } else if (place == IN_PAGES && zeroed && kept >= WORTH_DISCARDING) {
      slab_heap_move_large(block, moved, kept);
    } else {
      memcpy(moved, block, kept);
      slab_free(block);
    }
  }
  errno = saved_errno;
  return moved;
}

static NOINLINE void *move_between_bins(void *block, size_t usable, size_t size) {
  size_t ample = with_headroom(usable, size);
  void *moved;
  if (ample > WORTH_PAGES || !slab_try_allocate(ample, &moved)) return resize_any(block, size);
  memcpy(moved, block, min_size(usable, size));
  slab_free(block);
  return moved;
}

void *slab_resize_slowly(void *block, size_t size) {
  size_t usable = class_size(block);
  if (usable) return move_between_bins(block, usable, size);
  return still_fits(large_size(block), size) ? block : resize_any(block, size);
}

bool slab_trim(void) {
  int saved_errno = errno;
  slab_thread_empty();
  bool any = slab_shard_trim();
  any |= slab_heap_trim();
  errno = saved_errno;
  return any;
}
