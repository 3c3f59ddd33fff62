/* A chunk's array of references. Removing from a long one goes through an index by target, or
 * emptying it would take quadratic time. */
#define _GNU_SOURCE 1
#include <stdint.h>

#include "part1_c/detect_garbage/simulator.h"

enum { LONGEST_WITHOUT_INDEX = 64, NOWHERE = -1 };

/* A hash table of circular lists. links[p] belongs to references[p], and the list heads follow. It
 * is only a hint, because a client may have assigned to `references`. */
struct ReferenceIndex {
  int capacity; /* of references, and also the number of lists; a power of two */
  int linked;   /* references from here on are newer than the last removal */
  struct Link {
    int previous, next;
  } links[];
};

bool tryAddReference(HeapChunk *source, HeapChunk *target) {
  if (!source || (target && target->state != source->state)) {
    errno = EINVAL;
    return false;
  }
  if (!make_room(&source->references, &source->reference_capacity, source->num_references,
                 sizeof *source->references)) {
    return false;
  }
  source->references[source->num_references++] = target;
  return true;
}

void addReference(HeapChunk *source, HeapChunk *target) {
  if (!tryAddReference(source, target)) {
    fail_in("addReference", source ? "the chunks belong to two states" : "the source is NULL");
  }
}

static int list_head(const struct ReferenceIndex *index, const HeapChunk *target) {
  uint64_t hash = (uintptr_t)target * UINT64_C(0x9e3779b97f4a7c15) >> 33;
  return index->capacity + (int)(hash & (uint64_t)(index->capacity - 1));
}

static void link_position(struct ReferenceIndex *index, int position, const HeapChunk *target) {
  int head = list_head(index, target), next = index->links[head].next;
  index->links[position] = (struct Link){head, next};
  index->links[head].next = index->links[next].previous = position;
}

static void unlink_position(struct ReferenceIndex *index, int position) {
  struct Link link = index->links[position];
  index->links[link.previous].next = link.next;
  index->links[link.next].previous = link.previous;
}

/* Brings the index up to date. NULL if the chunk needs none, or there is no memory for one. */
static struct ReferenceIndex *refresh_index(HeapChunk *chunk) {
  struct ReferenceIndex *index = chunk->reference_index;
  int capacity = chunk->reference_capacity;
  if (!index && chunk->num_references <= LONGEST_WITHOUT_INDEX) return NULL;
  if (!index || index->capacity != capacity || index->linked > chunk->num_references) {
    free(index);
    index = calloc(1, sizeof *index + 2 * (size_t)capacity * sizeof(struct Link));
    chunk->reference_index = index;
    if (!index) return NULL;
    index->capacity = capacity;
    for (int i = 0; i < capacity; i++) {
      index->links[capacity + i] = (struct Link){capacity + i, capacity + i};
    }
  }
  for (; index->linked < chunk->num_references; index->linked++) {
    link_position(index, index->linked, chunk->references[index->linked]);
  }
  return index;
}

static int position_of(const HeapChunk *source, const HeapChunk *target) {
  const struct ReferenceIndex *index = source->reference_index;
  if (index) {
    int head = list_head(index, target);
    for (int at = index->links[head].next; at != head; at = index->links[at].next) {
      if (source->references[at] == target) return at;
    }
  }
  for (int at = 0; at < source->num_references; at++) {
    if (source->references[at] == target) return at;
  }
  return NOWHERE;
}

bool removeReference(HeapChunk *source, const HeapChunk *target) {
  if (!source) return false;
  struct ReferenceIndex *index = refresh_index(source);
  int position = position_of(source, target);
  if (position == NOWHERE) return false;
  int last = --source->num_references;
  source->references[position] = source->references[last];
  if (!index) return true;
  unlink_position(index, --index->linked);
  if (position != last) {
    unlink_position(index, position);
    link_position(index, position, source->references[position]);
  }
  return true;
}
