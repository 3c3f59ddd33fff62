#define _GNU_SOURCE 1
#include "slab_giant.h"

#include "pages_huge.h"
#include "slab_heap.h"

/* Each is tens of megabytes at least, so there are few, and a plain array will do. */
static struct giant {
  char *start;
  size_t size;
} *giants;
static size_t count, capacity;
static size_t
    dense_size; /* of the last one freed, if it was full; a like one then gets huge pages */

static struct giant *find(const void *block) {
  for (size_t i = 0; i < count; i++) {
    if (giants[i].start == block) return &giants[i];
  }
  return NULL;
}

/* Judges by samples from all but the last quarter, which may be room to grow. */
static bool is_dense(const struct giant *giant) {
  bool dense = giant->size >= 8 * OS_HUGE_PAGE_SIZE;
  for (size_t i = 0; dense && i < 6; i++) {
    dense = pages_huge_is_dense(giant->start + giant->size / 8 * i);
  }
  return dense;
}

static char *map_aligned(size_t size, size_t alignment) {
  size_t spare = alignment > os_page_size() ? alignment - os_page_size() : 0;
  char *mapped = os_map(size + spare);
  if (!mapped) return NULL;
  char *start = (char *)align_up((uintptr_t)mapped, alignment);
  if (start > mapped) os_unmap(mapped, (size_t)(start - mapped));
  if (start < mapped + spare) os_unmap(start + size, (size_t)(mapped + spare - start));
  return start;
}

void *slab_giant_take(size_t size, size_t alignment) {
  if (size > PTRDIFF_MAX || alignment > PTRDIFF_MAX) return NULL;
  size = align_up(max_size(size, 1), os_page_size());
  slab_mutex_lock(&slab_heap_mutex);
  bool listable = os_grow_array(&giants, &capacity, count + 1, sizeof *giants);
  char *start = listable ? map_aligned(size, alignment) : NULL;
  if (start) {
    giants[count++] = (struct giant){start, size};
    /* All or nothing, since mremap cannot take a mapping that advice has split. */
    if (size / 2 <= dense_size) os_prefer_huge_pages(start, size, true);
    dense_size = 0;
  }
  slab_mutex_unlock(&slab_heap_mutex);
  return start;
}

bool slab_giant_give(void *block) {
  slab_mutex_lock(&slab_heap_mutex);
  struct giant *giant = find(block);
  size_t size = giant ? giant->size : 0;
  if (giant) {
    dense_size = is_dense(giant) ? size : 0;
    *giant = giants[--count];
  }
  slab_mutex_unlock(&slab_heap_mutex);
  if (size) os_unmap(block, size);
  return size;
}

size_t slab_giant_size(const void *block) {
  slab_mutex_lock(&slab_heap_mutex);
  struct giant *giant = find(block);
  size_t size = giant ? giant->size : 0;
  slab_mutex_unlock(&slab_heap_mutex);
  return size;
}

void *slab_giant_resize(void *block, size_t size) {
  /* The kernel aligns a mapping of whole huge pages, and can then move them intact. */
  size = align_up(size, OS_HUGE_PAGE_SIZE);
  slab_mutex_lock(&slab_heap_mutex);
  struct giant *giant = find(block);
  bool dense = is_dense(giant);
  char *start = os_remap(block, giant->size, size);
  if (start) {
    *giant = (struct giant){start, size};
    os_prefer_huge_pages(start, size, dense);
  }
  slab_mutex_unlock(&slab_heap_mutex);
  return start;
}

void slab_giant_walk(slab_visitor *visit, void *context) {
  for (size_t i = 0; i < count; i++) visit(giants[i].start, giants[i].size, context);
}

void slab_giant_own_mapping(slab_visitor *visit, void *context) {
  if (giants) visit(giants, capacity * sizeof *giants, context);
}
