#define _GNU_SOURCE 1
#include "slab_shard.h"

#include "bitmap.h"

/* A shard with threads keeps this many spans of a class for itself. */
enum { PRIVATE_SPANS = 8, FEW_SPANS = 8 };

struct slab_shard slab_shards[SLAB_SHARDS];
static uint32_t shards_used;

#define GLANCE(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define PUBLISH(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

unsigned slab_shard_join(unsigned best) {
  for (unsigned i = 0; i < SLAB_SHARDS && slab_shards[best].threads; i++) {
    if (slab_shards[i].threads < slab_shards[best].threads) best = i;
  }
  PUBLISH(slab_shards[best].threads, slab_shards[best].threads + 1);
  if (best >= shards_used) PUBLISH(shards_used, best + 1);
  return best;
}

void slab_shard_leave(unsigned shard) {
  PUBLISH(slab_shards[shard].threads, slab_shards[shard].threads - 1);
}

/* At the back, which gives the span time to gather more free blocks before its turn. */
static void enqueue(struct slab_shard *shard, struct slab_span *span) {
  struct slab_span **queue = &shard->queue[span->size_class];
  if (!*queue) *queue = span->previous = span;
  span->previous = (*queue)->previous;
  span->previous->next = span;
  span->next = *queue;
  (*queue)->previous = span;
  PUBLISH(shard->queue_length[span->size_class], shard->queue_length[span->size_class] + 1);
}

static void dequeue(struct slab_shard *shard, struct slab_span *span) {
  struct slab_span **queue = &shard->queue[span->size_class];
  span->previous->next = span->next;
  span->next->previous = span->previous;
  if (*queue == span) *queue = span->next == span ? NULL : span->next;
  PUBLISH(shard->queue_length[span->size_class], shard->queue_length[span->size_class] - 1);
}

/* Long enough to be worth a trip to the heap, and short enough that one surviving block pins
 * little; then longer until little is left over. A class's first few spans are as short as can be,
 * since most classes in most threads never fill more. */
static size_t span_pages(size_t bytes, bool first_few) {
  size_t count =
      slab_pages_for(first_few ? bytes : max_size(bytes, min_size(256 * bytes, 64 << 10)));
  size_t tolerance = first_few ? 8 : 128;
  while ((count << SLAB_PAGE_SHIFT) % bytes > (count << SLAB_PAGE_SHIFT) / tolerance) count++;
  return count;
}

static void describe_pages(const struct slab_span *span, struct slab_page page,
                           struct slab_span *owner) {
  struct slab_page *entries = slab_page_of(slab_span_start(span));
  struct slab_run *runs = slab_run_at(span->first_page);
  for (size_t i = 0, count = span->pages; i < count; i++) {
    entries[i] = page;
    runs[i].span = owner;
  }
}

static struct slab_span *new_span(const struct slab_shard *shard, unsigned size_class) {
  size_t bytes = size_class_bytes(size_class),
         count = span_pages(bytes, shard->spans[size_class] < FEW_SPANS);
  size_t capacity = (count << SLAB_PAGE_SHIFT) / bytes;
  struct slab_span *span = slab_heap_take_span(count, capacity, bytes <= SLAB_SMALL_BLOCK);
  if (!span) return NULL;
  span->size_class = (uint8_t)size_class;
  span->free_count = span->capacity;
  for (size_t word = 0; word * 64 < capacity; word++) {
    span->free_bits[word] = bitmap_low_bits(capacity - word * 64);
  }
  struct slab_page page = {.first = (uint32_t)(uintptr_t)slab_span_start(span),
                           .class_plus_one = (uint16_t)(size_class + 1),
                           .granules = (uint16_t)(bytes / SIZE_CLASS_GRANULE)};
  describe_pages(span, page, span);
  return span;
}

/* Moves a span over from a shard that has no threads, or more spans than it seems to need. */
static struct slab_span *steal_span(unsigned thief, unsigned size_class) {
  for (unsigned i = 0; i < GLANCE(shards_used); i++) {
    struct slab_shard *shard = &slab_shards[i];
    uint32_t length = GLANCE(shard->queue_length[size_class]);
    if (!length || (length <= PRIVATE_SPANS && GLANCE(shard->threads))) continue;
    /* Waiting here, with the thief's lock held, could deadlock. */
    if (!slab_mutex_try(&shard->mutex)) continue;
    struct slab_span *span = shard->queue[size_class];
    if (span) {
      dequeue(shard, span);
      shard->free_bytes -= span->free_count * size_class_bytes(size_class);
      shard->spans[size_class]--;
      PUBLISH(span->shard, thief);
    }
    slab_mutex_unlock(&shard->mutex);
    if (span) return span;
  }
  return NULL;
}

/* Stores 64 blocks in a row, two at a time. */
static ALWAYS_INLINE void fill_downwards(void **end, const char *start, size_t bytes) {
  typedef uintptr_t __attribute__((vector_size(2 * sizeof(uintptr_t)))) two_blocks;
  two_blocks pair = {(uintptr_t)start + bytes, (uintptr_t)start};
#pragma GCC unroll 32
  for (size_t i = 1; i <= 32; i++, pair += 2 * bytes) memcpy(end - 2 * i, &pair, sizeof pair);
}

/* Stores the span's `count` lowest free blocks downwards from `end`. */
static void take_from_span(struct slab_span *span, size_t bytes, void **end, size_t count) {
  span->free_count -= (uint16_t)count;
  char *start = slab_span_start(span);
  for (uint64_t *word = span->free_bits; count; word++, start += 64 * bytes) {
    uint64_t bits = *word;
    if (bits == UINT64_MAX && count >= 64) {
      fill_downwards(end, start, bytes);
      end -= 64;
      count -= 64;
      bits = 0;
    }
    for (; bits && count; bits &= bits - 1, count--) {
      *--end = start + (size_t)__builtin_ctzll(bits) * bytes;
    }
    *word = bits;
  }
}

size_t slab_shard_take(unsigned number, unsigned size_class, void **end, size_t wanted) {
  struct slab_shard *shard = &slab_shards[number];
  size_t bytes = size_class_bytes(size_class), taken = 0;
  slab_mutex_lock(&shard->mutex);
  while (taken < wanted) {
    struct slab_span *span = shard->queue[size_class];
    if (!span) {
      span = steal_span(number, size_class);
      /* The heap grows only for a block that is needed now. */
      if (!span && (taken || !(span = new_span(shard, size_class)))) break;
      PUBLISH(span->shard, number);
      shard->spans[size_class]++;
      shard->free_bytes += span->free_count * bytes;
      enqueue(shard, span);
    }
    size_t count = min_size(wanted - taken, span->free_count);
    take_from_span(span, bytes, end - taken, count);
    taken += count;
    if (!span->free_count) dequeue(shard, span);
  }
  shard->free_bytes -= taken * bytes;
  slab_mutex_unlock(&shard->mutex);
  return taken;
}

static struct slab_span *span_of(const void *block) {
  struct slab_span *span = slab_run_at(slab_page_number(block))->span;
  if (unlikely(!span)) os_die("heapkit", "free(): double free detected");
  return span;
}

/* Whether the blocks begin with all those of the span that are not free yet. */
static ALWAYS_INLINE bool completes_span(const struct slab_span *span, size_t bytes,
                                         void *const *blocks, size_t count) {
  uintptr_t start = (uintptr_t)slab_span_start(span);
  size_t length = span->capacity * bytes, missing = (size_t)span->capacity - span->free_count;
  if (missing > count) return false;
#pragma GCC unroll 4
  for (void *const *block = blocks + missing; block-- != blocks;) {
    if ((uintptr_t)*block - start >= length) return false;
  }
  return true;
}

/* Frees the first of the blocks, and those after it that lie in the same span. Returns how many.
 * Neighbours tend to be freed together, so their bits are gathered in a register. */
static ALWAYS_INLINE size_t give_to_span(struct slab_span *span, size_t bytes, uint64_t reciprocal,
                                         void *const *blocks, size_t count) {
  uintptr_t start = (uintptr_t)slab_span_start(span);
  size_t length = span->capacity * bytes, given = 0, offset;
  while (given < count && (offset = (uintptr_t)blocks[given] - start) < length) {
    size_t index = slab_block_index(offset, reciprocal), word = index / 64;
    size_t word_start = word * 64 * bytes, word_length = min_size(64 * bytes, length - word_start);
    uint64_t bits = bitmap_bit(index);
    while (++given < count &&
           (offset = (uintptr_t)blocks[given] - (start + word_start)) < word_length) {
      bits |= bitmap_bit(slab_block_index(offset, reciprocal));
    }
    /* The stamp misses a second free if the program wrote to the block in between. */
    if (unlikely(span->free_bits[word] & bits)) os_die("heapkit", "free(): double free detected");
    span->free_bits[word] |= bits;
  }
  return given;
}

/* Frees the blocks that belong to this shard, moves the others to the front, and counts those. */
static size_t give_to_shard(unsigned number, void **blocks, size_t count) {
  struct slab_shard *shard = &slab_shards[number];
  struct slab_page page = *slab_page_of(blocks[0]);
  size_t bytes = (size_t)page.granules * SIZE_CLASS_GRANULE, left = 0;
  for (size_t i = 0; i < count;) {
    struct slab_span *span = span_of(blocks[i]);
    if (GLANCE(span->shard) != number) {
      blocks[left++] = blocks[i++];
      continue;
    }
    /* A span that is about to go has no use for its bitmap. */
    size_t given =
        completes_span(span, bytes, blocks + i, count - i)
            ? (size_t)span->capacity - span->free_count
            : give_to_span(span, bytes, slab_page_reciprocal(&page), blocks + i, count - i);
    i += given;
    if (!span->free_count) enqueue(shard, span);
    span->free_count += (uint16_t)given;
    if (span->free_count == span->capacity) {
      dequeue(shard, span);
      shard->free_bytes -= span->capacity * bytes;
      shard->spans[span->size_class]--;
      describe_pages(span, (struct slab_page){0}, NULL);
      slab_heap_give_span(span);
    }
  }
  shard->free_bytes += (count - left) * bytes;
  return left;
}

size_t slab_shard_give(void **blocks, size_t count) {
  size_t most_free = 0;
  while (count) {
    unsigned number = GLANCE(span_of(blocks[0])->shard);
    slab_mutex_lock(&slab_shards[number].mutex);
    count = give_to_shard(number, blocks, count);
    most_free = max_size(most_free, slab_shards[number].free_bytes);
    slab_mutex_unlock(&slab_shards[number].mutex);
  }
  return most_free;
}

static bool trim_span(const struct slab_span *span) {
  size_t bytes = size_class_bytes(span->size_class), page = os_page_size();
  bool any = false;
  for (size_t at = 0;
       (at = bitmap_find(span->free_bits, at, span->capacity, true)) < span->capacity;) {
    size_t start = align_up(at * bytes, page);
    at = bitmap_find(span->free_bits, at, span->capacity, false);
    size_t end = align_down(at * bytes, page);
    if (start < end) os_discard(slab_span_start(span) + start, end - start);
    any |= start < end;
  }
  return any;
}

bool slab_shard_trim(void) {
  bool any = false;
  for (struct slab_shard *shard = slab_shards; shard < slab_shards + SLAB_SHARDS; shard++) {
    slab_mutex_lock(&shard->mutex);
    for (unsigned size_class = 0; shard->free_bytes && size_class < SLAB_CLASSES; size_class++) {
      const struct slab_span *span = shard->queue[size_class];
      for (size_t left = shard->queue_length[size_class]; left; left--, span = span->next) {
        any |= trim_span(span);
      }
    }
    slab_mutex_unlock(&shard->mutex);
  }
  return any;
}

static bool check_queue(unsigned number, unsigned size_class, size_t *free_bytes) {
  const struct slab_span *first = slab_shards[number].queue[size_class];
  size_t length = 0;
  for (const struct slab_span *span = first; span && (span != first || !length); length++) {
    if (span->shard != number || span->size_class != size_class || span->next->previous != span ||
        slab_run_at(span->first_page)->span != span || span->free_count == 0 ||
        span->free_count >= span->capacity ||
        span->free_count != bitmap_count(span->free_bits, 0, span->capacity)) {
      return false;
    }
    *free_bytes += span->free_count * size_class_bytes(size_class);
    span = span->next;
  }
  return length == slab_shards[number].queue_length[size_class];
}

bool slab_shard_check(void) {
  for (unsigned number = 0; number < SLAB_SHARDS; number++) {
    size_t free_bytes = 0;
    for (unsigned size_class = 0; size_class < SLAB_CLASSES; size_class++) {
      if (!check_queue(number, size_class, &free_bytes)) return false;
    }
    if (free_bytes != slab_shards[number].free_bytes) return false;
  }
  return true;
}
