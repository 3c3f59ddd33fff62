/* What we know of a block is in the last word of its slot. That word also keeps a pointer just past
 * the end of one block from being a pointer to the next. */
#ifndef HEAPKIT_FIND_LEAKS_BLOCK_H
#define HEAPKIT_FIND_LEAKS_BLOCK_H

#include "part1_c/core/slab.h"

/* Bytes that text and small numbers rarely hold, so that an overrun shows. */
enum block_state {
  BLOCK_IN_USE = 0xF5,
  BLOCK_REACHED,
  BLOCK_LOST,    /* from here on, `stack` is the block's number among the lost */
  BLOCK_IGNORED, /* freed and in quarantine, or our own */
};

struct __attribute__((may_alias)) block_tail {
  uint8_t spare; /* takes the commonest overrun, a string's NUL, without harm */
  uint8_t state;
  uint16_t slack; /* unused bytes before the tail; at BLOCK_FAR, the word before holds the size */
  uint32_t stack;
};

enum { BLOCK_FAR = UINT16_MAX };

struct block {
  char *start;
  struct block_tail *tail;
};

/* The slot that `size` bytes need. On overflow, a size that the allocator refuses. */
static ALWAYS_INLINE size_t block_slot_for(size_t size) {
  return min_size(size, PTRDIFF_MAX) + sizeof(struct block_tail);
}

static ALWAYS_INLINE struct block block_in(void *start, size_t slot) {
  return (struct block){start, (struct block_tail *)((char *)start + slot) - 1};
}

/* Stops the program if `start` did not come from the allocator. */
static ALWAYS_INLINE struct block block_at(void *start) {
  if (likely(pages_contain(&slab_index.pages, start))) {
    const struct slab_page *page = slab_page_of(start);
    if (likely(slab_starts_block(page, start) && *slab_stamp_place(start) != slab_stamp(start))) {
      return block_in(start, (size_t)page->granules * SIZE_CLASS_GRANULE);
    }
  }
  return block_in(start, slab_usable_size(start));
}

/* For a block that the allocator has just returned, and that needs no such test. */
static ALWAYS_INLINE struct block block_just_allocated(void *start) {
  size_t granules = pages_contain(&slab_index.pages, start) ? slab_page_of(start)->granules : 0;
  return block_in(start,
                  likely(granules) ? granules * SIZE_CLASS_GRANULE : slab_usable_size(start));
}

static ALWAYS_INLINE size_t block_room(struct block block) {
  return (size_t)((char *)block.tail - block.start);
}

static ALWAYS_INLINE void block_label(struct block block, size_t size, uint32_t stack) {
  size_t slack = min_size(block_room(block) - size, BLOCK_FAR);
  if (unlikely(slack == BLOCK_FAR)) memcpy(block.tail - 1, &size, sizeof size);
  *block.tail = (struct block_tail){0, BLOCK_IN_USE, (uint16_t)slack, stack};
}

/* The size that the program asked for. Within the slot, even if the tail has been overwritten. */
static ALWAYS_INLINE size_t block_size(struct block block) {
  size_t room = block_room(block), slack = block.tail->slack;
  if (unlikely(block.tail->state < BLOCK_IN_USE || slack > room)) return room;
  return slack == BLOCK_FAR ? min_size(load_word(block.tail - 1), room) : room - slack;
}

/* The next block to end here must not pass for ignored before it is labelled. */
static ALWAYS_INLINE void block_release(struct block block) {
  block.tail->state = 0;
  slab_free(block.start);
}

#endif
