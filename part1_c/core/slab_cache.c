#define _GNU_SOURCE 1
#include "slab_cache.h"

#ifndef P1
#define P1 4
#endif
#ifndef P2
#define P2 4096
#endif
#ifndef P3
#define P3 512
#endif
#ifndef P4
#define P4 256
#endif
enum {
  /* A bin's capacity in bytes: at first, while blocks flow one way, and while they come and go. */
  FIRST_BYTES = 4 << 10,
  ONE_WAY_BYTES = 128 << 10,
  TWO_WAY_BYTES = 1 << 20,
  /* The capacity of all bins: each thread's own, and what they share beyond that. */
  OWN_BYTES = 2 << 20,
  SHARED_BYTES = P4 << 20,

  SWEEP_BYTES = 1 << 20,      /* of heap growth, between searches for idle bins */
  SCATTERED_BYTES = 16 << 20, /* of holes in a shard's spans */
  ONE_WAY_STREAK = 4,
};

static size_t shared_bytes_used;

static size_t fill_of(const struct slab_cache *cache, unsigned bin) {
  return (size_t)(cache->bins.top[bin] - cache->bins.floor[bin]);
}

static size_t capacity_of(const struct slab_cache *cache, unsigned bin) {
  return (size_t)(cache->bins.limit[bin] - cache->bins.floor[bin]);
}

static size_t beyond_own(size_t bytes) {
  return bytes > OWN_BYTES ? bytes - OWN_BYTES : 0;
}

static bool make_room(struct slab_cache *cache, unsigned bin, size_t capacity) {
  size_t room = cache->room[bin] ? max_size(capacity, 4 * (size_t)cache->room[bin]) : SLAB_FEW_SLOTS;
  void **floor = cache->few[bin];
  if (cache->room[bin]) {
    /* The extra cache line keeps bins from competing for one set of the processor's cache. */
    floor = arena_take(&cache->arena, room * sizeof *floor + 64, os_map);
    if (!floor) return false;
    memcpy(floor, cache->bins.floor[bin], fill_of(cache, bin) * sizeof *floor);
  }
  cache->bins.top[bin] = floor + fill_of(cache, bin);
  cache->bins.limit[bin] = floor + capacity_of(cache, bin);
  cache->bins.floor[bin] = floor;
  cache->room[bin] = (uint16_t)room;
  return true;
}

/* The bin must hold no more than `capacity`. It does not grow if the budget is spent. */
static void set_capacity(struct slab_cache *cache, unsigned bin, size_t capacity) {
  size_t old = capacity_of(cache, bin);
  if (capacity == old || (capacity > cache->room[bin] && !make_room(cache, bin, capacity))) return;
  size_t bytes = cache->capacity_bytes + (capacity - old) * size_class_bytes(bin);
  size_t change = beyond_own(bytes) - beyond_own(cache->capacity_bytes);
  if (change) {
    size_t used = __atomic_load_n(&shared_bytes_used, __ATOMIC_RELAXED);
    if (old && capacity > old && used + change > SHARED_BYTES) return;
    __atomic_fetch_add(&shared_bytes_used, change, __ATOMIC_RELAXED);
  }
  cache->capacity_bytes = bytes;
  cache->bins.limit[bin] = cache->bins.floor[bin] + capacity;
}

/* Gives back all but the `keep` newest blocks. Returns as slab_shard_give does. */
static size_t drain(struct slab_cache *cache, unsigned bin, size_t keep) {
  size_t fill = fill_of(cache, bin);
  if (fill <= keep) return 0;
  void **floor = cache->bins.floor[bin];
  size_t holes = slab_shard_give(floor, fill - keep);
  if (keep) memmove(floor, floor + fill - keep, keep * sizeof *floor);
  cache->bins.top[bin] = floor + keep;
  return holes;
}

static void close_bin(struct slab_cache *cache, unsigned bin) {
  drain(cache, bin, 0);
  set_capacity(cache, bin, 0);
  cache->history[bin] = (struct slab_bin_history){0};
}

void slab_cache_empty(struct slab_cache *cache) {
  for (unsigned bin = 0; bin < SLAB_CLASSES; bin++) {
    if (capacity_of(cache, bin)) close_bin(cache, bin);
  }
}

/* While the heap grows, bins that the thread has stopped using give up their blocks. */
static void sweep(struct slab_cache *cache) {
  cache->swept_growth = slab_heap_growth();
  for (unsigned bin = 0; bin < SLAB_CLASSES; bin++) {
    struct slab_bin_history *history = &cache->history[bin];
    size_t fill = fill_of(cache, bin);
    if (fill > 1 && !history->busy && fill == history->swept_fill) drain(cache, bin, fill / 2);
    history->busy = false;
    history->swept_fill = (uint16_t)fill_of(cache, bin);
  }
}

static size_t slots_for(unsigned bin, size_t bytes, size_t least, size_t most) {
  return max_size(least, min_size(bytes / size_class_bytes(bin), most));
}

/* Notes a refill (-1) or an overflow (1), and returns the capacity that the bin should have. One
 * that swings between the two would be spared both by more room. One-way traffic passes through a
 * bin of any size, and needs only batches large enough to pay for the lock. */
static size_t learn(struct slab_cache *cache, unsigned bin, int direction) {
  struct slab_bin_history *history = &cache->history[bin];
  bool turned = history->streak * direction < 0;
  if (turned) history->streak = 0;
  if (abs(history->streak) < ONE_WAY_STREAK) history->streak = (int8_t)(history->streak + direction);
  history->busy = true;

  size_t capacity = capacity_of(cache, bin);
  if (!capacity) return slots_for(bin, FIRST_BYTES, 1, SLAB_FEW_SLOTS);
  if (turned) {
    /* A large block that the program fills costs real memory while it waits, and next to filling it
     * a trip to the heap is nothing. One that it barely touches is the opposite case. */
    size_t most = slab_heap_is_sparse() ? slots_for(bin, TWO_WAY_BYTES, 64, P2) : slots_for(bin, TWO_WAY_BYTES / 2, P1, P2);
    return min_size(2 * capacity, most);
  }
  size_t one_way = slots_for(bin, ONE_WAY_BYTES, 2, P3);
  if (capacity <= one_way) return min_size(2 * capacity, one_way);
  return history->streak == ONE_WAY_STREAK ? max_size(capacity / 2, one_way) : capacity;
}

void *slab_cache_refill(struct slab_cache *cache, unsigned bin) {
  if (slab_heap_growth() - cache->swept_growth > SWEEP_BYTES) sweep(cache);
  set_capacity(cache, bin, learn(cache, bin, -1));
  size_t wanted = capacity_of(cache, bin);
  if (cache->history[bin].streak > -ONE_WAY_STREAK) wanted = (wanted + 1) / 2;
  void **floor = cache->bins.floor[bin];
  size_t taken = slab_shard_take(cache->shard, bin, floor + wanted, wanted);
  if (taken < wanted) memmove(floor, floor + wanted - taken, taken * sizeof *floor);
  cache->bins.top[bin] = floor + taken;
  void *block = NULL;
  slab_pop(bin, &block);
  return block;
}

void slab_cache_overflow(struct slab_cache *cache, unsigned bin, void *block) {
  size_t old = capacity_of(cache, bin), capacity = learn(cache, bin, 1);
  if (cache->history[bin].streak == ONE_WAY_STREAK) {
    /* When a large heap is freed in random order, each block left in a bin pins a whole span. */
    if (drain(cache, bin, 0) > SCATTERED_BYTES) capacity = min_size(capacity, SLAB_FEW_SLOTS);
  } else if (capacity <= old) {
    drain(cache, bin, capacity / 2);
  }
  set_capacity(cache, bin, capacity);
  if (cache->bins.top[bin] == cache->bins.limit[bin]) drain(cache, bin, old / 2);
  *cache->bins.top[bin]++ = block;
}
