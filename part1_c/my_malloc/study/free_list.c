#define _GNU_SOURCE 1

#include "part1_c/my_malloc/study/free_list.h"

#include "part1_c/core/os.h"

struct header {
  size_t length; /* header included */
  struct header *next;
};

static struct header *first;
static size_t segment_size;

static char *end_of(struct header *block) {
  return (char *)block + block->length;
}

static void *cut(struct header **link, size_t length) {
  struct header *block = *link;
  *link = block->next;
  if (block->length - length >= 2 * sizeof *block) {
    *link = (struct header *)((char *)block + length);
    **link = (struct header){block->length - length, block->next};
    block->length = length;
  }
  return block + 1;
}

/* `last` leads to the highest free block, if there is one. */
static void *grow(struct header **last, size_t length) {
  size_t present = *last && end_of(*last) == os_grow_break(0) ? (*last)->length : 0;
  char *added = os_grow_break(length - present);
  if (!added) return NULL;
  segment_size += length - present;
  if (present) *last = NULL;
  struct header *block = (struct header *)(added - present);
  block->length = length;
  return block + 1;
}

static ALWAYS_INLINE void *allocate(size_t size, bool first_will_do) {
  size_t length = align_up(size + sizeof(struct header), 16);
  struct header **best = NULL, **last = &first;
  for (struct header **link = &first; *link; link = &(*link)->next) {
    last = link;
    if ((*link)->length < length) continue;
    if (first_will_do || (*link)->length == length) return cut(link, length);
    if (!best || (*link)->length < (*best)->length) best = link;
  }
  return best ? cut(best, length) : grow(last, length);
}

void *list_first_fit(size_t size) {
  return allocate(size, true);
}

void *list_best_fit(size_t size) {
  return allocate(size, false);
}

static void merge_with_next(struct header *block) {
  if (!block->next || end_of(block) != (char *)block->next) return;
  block->length += block->next->length;
  block->next = block->next->next;
}

void list_free(void *payload) {
  struct header *block = (struct header *)payload - 1, *below = NULL, **link = &first;
  for (; *link && *link < block; link = &below->next) below = *link;
  block->next = *link;
  *link = block;
  merge_with_next(block);
  if (below) merge_with_next(below);
}

unsigned long list_segment_size(void) {
  return segment_size;
}

unsigned long list_free_size(void) {
  size_t total = 0;
  for (struct header *block = first; block; block = block->next) total += block->length;
  return total;
}
