#define _GNU_SOURCE 1
#include "slab_cache.h"

/* A bin's capacity is so many bytes, within bounds on the number of blocks. */
struct capacity_rule {
  size_t bytes, least, most;
};

static const struct capacity_rule at_first = {1 << 10, 1, SLAB_FEW_SLOTS};
static const struct capacity_rule one_way = {128 << 10, 2, 1024};
static const struct capacity_rule two_way = {512 << 10, 4, 4096};
/* A large block that the program fills costs real memory while it waits, and next to filling it a
 * trip to the heap is nothing. One that it barely touches is the opposite case. */
static const struct capacity_rule two_way_sparse = {1 << 20, 64, 256};

enum {
  /* The capacity of all bins: each thread's own, and what the threads share beyond that. */
  OWN_BYTES = 2 << 20,
  SHARED_BYTES = 32 << 20,
  SHARED_BYTES_SPARSE = 256 << 20,

  /* Between searches for idle bins: growth of the heap, or refills and overflows. */
  SWEEP_BYTES = 1 << 20,
  SWEEP_EVENTS = 2048,

  SCATTERED_BYTES = 16 << 20, /* of holes in a shard's spans */
  ONE_WAY_STREAK = 4,
  /* Refills and overflows before any bin grows: most of a server's threads allocate little. */
  YOUNG_EVENTS = 256,
};

static size_t shared_bytes_used;

static size_t fill_of(const struct slab_cache *cache, unsigned bin) {
  return (size_t)(cache->bins[bin].top - cache->bins[bin].floor);
}

static size_t capacity_of(const struct slab_cache *cache, unsigned bin) {
  return (size_t)(cache->bins[bin].limit - cache->bins[bin].floor);
}

static bool is_sparse(unsigned bin) {
  return bin > size_class_of(SLAB_SMALL_BLOCK) && slab_heap_is_sparse();
}

static size_t beyond_own(size_t bytes) {
  return bytes > OWN_BYTES ? bytes - OWN_BYTES : 0;
}

static bool make_room(struct slab_cache *cache, unsigned bin, size_t capacity) {
  size_t room =
      cache->room[bin] ? max_size(capacity, 4 * (size_t)cache->room[bin]) : SLAB_FEW_SLOTS;
  void **floor = cache->few[bin];
  if (cache->room[bin]) {
    /* The extra cache line keeps bins from competing for one set of the processor's cache. */
    floor = arena_take(&cache->arena, room * sizeof *floor + 64, os_map);
    if (!floor) return false;
    memcpy(floor, cache->bins[bin].floor, fill_of(cache, bin) * sizeof *floor);
  }
  cache->bins[bin].top = floor + fill_of(cache, bin);
  cache->bins[bin].limit = floor + capacity_of(cache, bin);
  cache->bins[bin].floor = floor;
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
    size_t budget = is_sparse(bin) ? SHARED_BYTES_SPARSE : SHARED_BYTES;
    if (old && capacity > old && used + change > budget) return;
    __atomic_fetch_add(&shared_bytes_used, change, __ATOMIC_RELAXED);
  }
  cache->capacity_bytes = bytes;
  cache->bins[bin].limit = cache->bins[bin].floor + capacity;
}

/* Gives back all but the `keep` newest blocks. Returns as slab_shard_give does. */
static size_t drain(struct slab_cache *cache, unsigned bin, size_t keep) {
  size_t fill = fill_of(cache, bin);
  if (fill <= keep) return 0;
  void **floor = cache->bins[bin].floor;
  size_t holes = slab_shard_give(floor, fill - keep);
  if (keep) memmove(floor, floor + fill - keep, keep * sizeof *floor);
  cache->bins[bin].top = floor + keep;
  return holes;
}

static void close_bin(struct slab_cache *cache, unsigned bin) {
  drain(cache, bin, 0);
  set_capacity(cache, bin, 0);
  cache->history[bin] = (struct slab_bin_history){0};
}

size_t slab_cache_bytes(const struct slab_cache *cache) {
  size_t bytes = 0;
  for (unsigned bin = 0; bin < SLAB_CLASSES; bin++)
    bytes += fill_of(cache, bin) * size_class_bytes(bin);
  return bytes;
}

void slab_cache_empty(struct slab_cache *cache) {
  for (unsigned bin = 0; bin < SLAB_CLASSES; bin++) {
    if (capacity_of(cache, bin)) close_bin(cache, bin);
  }
  cache->age = 0;
}

/* Bins that the thread seems to have stopped using give up half of their blocks and their room. */
static void sweep(struct slab_cache *cache) {
  cache->swept_growth = slab_heap_growth();
  cache->events = 0;
  for (unsigned bin = 0; bin < SLAB_CLASSES; bin++) {
    struct slab_bin_history *history = &cache->history[bin];
    size_t fill = fill_of(cache, bin), capacity = capacity_of(cache, bin);
    if (capacity > 1 && !history->busy && fill == history->swept_fill) {
      drain(cache, bin, fill / 2);
      set_capacity(cache, bin, capacity / 2);
    }
    history->busy = false;
    history->swept_fill = (uint16_t)fill_of(cache, bin);
  }
}

static size_t slots_for(unsigned bin, struct capacity_rule rule) {
  return max_size(rule.least, min_size(rule.bytes / size_class_bytes(bin), rule.most));
}

/* Notes a refill (-1) or an overflow (1), and returns the capacity that the bin should have. One
 * that swings between the two would be spared both by more room. One-way traffic passes through a
 * bin of any size, and needs only batches large enough to pay for the lock. */
static size_t learn(struct slab_cache *cache, unsigned bin, int direction) {
  struct slab_bin_history *history = &cache->history[bin];
  bool turned = history->streak * direction < 0;
  if (turned) history->streak = 0;
  if (abs(history->streak) < ONE_WAY_STREAK)
    history->streak = (int8_t)(history->streak + direction);
  history->busy = true;
  if (++cache->events > SWEEP_EVENTS || slab_heap_growth() - cache->swept_growth > SWEEP_BYTES) {
    sweep(cache);
  }

  size_t capacity = capacity_of(cache, bin);
  if (!capacity) return slots_for(bin, at_first);
  if (cache->age < YOUNG_EVENTS) {
    cache->age++;
    return capacity;
  }
  if (turned)
    return min_size(2 * capacity, slots_for(bin, is_sparse(bin) ? two_way_sparse : two_way));
  size_t batch = slots_for(bin, one_way);
  if (capacity <= batch) return min_size(2 * capacity, batch);
  return history->streak == ONE_WAY_STREAK ? max_size(capacity / 2, batch) : capacity;
}

void *slab_cache_refill(struct slab_cache *cache, unsigned bin) {
  set_capacity(cache, bin, learn(cache, bin, -1));
  size_t wanted = capacity_of(cache, bin);
  if (cache->history[bin].streak > -ONE_WAY_STREAK) wanted = (wanted + 1) / 2;
  void **floor = cache->bins[bin].floor;
  size_t taken = slab_shard_take(cache->shard, bin, floor + wanted, wanted);
  if (taken < wanted) memmove(floor, floor + wanted - taken, taken * sizeof *floor);
  cache->bins[bin].top = floor + taken;
  void *block = NULL;
  if (taken) cache->bins[bin].newest = floor[taken - 1];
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
  if (cache->bins[bin].top == cache->bins[bin].limit) drain(cache, bin, old / 2);
  *cache->bins[bin].top++ = cache->bins[bin].newest = block;
}
