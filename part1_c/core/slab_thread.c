#define _GNU_SOURCE 1
#include "slab_thread.h"

#include <sched.h>

enum {
  UNCACHED_FREES = 16,
  /* So many small caches of threads that have ended keep their blocks for the next threads. */
  WARM_CACHES = 8,
  WARM_BYTES = 1 << 20,
};

static struct slab_bin no_bins[SLAB_CLASSES];
FAST_THREAD_LOCAL struct slab_bin *slab_bins = no_bins;
FAST_THREAD_LOCAL bool slab_holds_every_lock;
static FAST_THREAD_LOCAL bool thread_has_ended;
static FAST_THREAD_LOCAL uint8_t uncached_frees;

static pthread_mutex_t caches_mutex = PTHREAD_MUTEX_INITIALIZER;
struct slab_cache *slab_caches;
static struct slab_cache *spare_caches, *warm_caches[WARM_CACHES];
static size_t warm_count;
static pthread_key_t exit_key;
static bool has_exit_key;

static bool try_cache(struct slab_cache *cache) {
  return !__atomic_exchange_n(&cache->locked, true, __ATOMIC_ACQUIRE);
}

/* Only slab_lock competes with the owner, and it holds the list's mutex for as long. */
static void lock_cache(struct slab_cache *cache) {
  if (slab_needs_no_lock()) return;
  while (unlikely(!try_cache(cache))) {
    pthread_mutex_lock(&caches_mutex);
    pthread_mutex_unlock(&caches_mutex);
  }
}

static void unlock_cache(struct slab_cache *cache) {
  if (!slab_holds_every_lock) __atomic_store_n(&cache->locked, false, __ATOMIC_RELEASE);
}

static void make_spare(struct slab_cache *cache) {
  slab_cache_empty(cache);
  cache->next_spare = spare_caches;
  spare_caches = cache;
}

void slab_thread_empty(void) {
  slab_mutex_lock(&caches_mutex);
  while (warm_count) make_spare(warm_caches[--warm_count]);
  if (slab_bins != no_bins) slab_cache_empty((struct slab_cache *)slab_bins);
  slab_mutex_unlock(&caches_mutex);
}

static void end_thread(void *value) {
  struct slab_cache *cache = value;
  thread_has_ended = true; /* later destructors may still allocate */
  slab_bins = no_bins;
  bool small = slab_cache_bytes(cache) <= WARM_BYTES;
  slab_mutex_lock(&caches_mutex);
  slab_shard_leave(cache->shard);
  if (small && warm_count < WARM_CACHES) {
    warm_caches[warm_count++] = cache;
  } else {
    make_spare(cache);
  }
  slab_mutex_unlock(&caches_mutex);
}

/* As early as can be: setting one of the first keys never allocates. */
__attribute__((constructor(101))) static void make_exit_key(void) {
  slab_mutex_lock(&caches_mutex);
  if (!has_exit_key) has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
  slab_mutex_unlock(&caches_mutex);
}

static NOINLINE struct slab_cache *begin_thread(void) {
  make_exit_key(); /* the loader allocates before any constructor runs */
  slab_mutex_lock(&caches_mutex);
  struct slab_cache *cache = spare_caches;
  if (warm_count) {
    cache = warm_caches[--warm_count];
  } else if (cache) {
    spare_caches = cache->next_spare;
  } else if (has_exit_key && (cache = os_map(sizeof *cache))) {
    cache->next = slab_caches;
    slab_caches = cache;
  }
  if (cache) cache->shard = slab_shard_join(cache->shard);
  slab_mutex_unlock(&caches_mutex);
  if (!cache) return NULL;
  slab_bins = cache->bins; /* first, because the next call may allocate */
  if (pthread_setspecific(exit_key, cache) == 0) return cache;
  end_thread(cache);
  return NULL;
}

/* NULL if the thread has to do without. */
static struct slab_cache *own_cache(void) {
  if (likely(slab_bins != no_bins)) return (struct slab_cache *)slab_bins;
  return thread_has_ended ? NULL : begin_thread();
}

void *slab_thread_refill(unsigned size_class) {
  void *block = NULL;
  struct slab_cache *cache = own_cache();
  if (unlikely(!cache)) {
    if (slab_shard_take(0, size_class, &block + 1, 1)) *slab_stamp_place(block) = 0;
  } else if (!slab_pop(size_class, &block)) {
    lock_cache(cache);
    block = slab_cache_refill(cache, size_class);
    unlock_cache(cache);
  }
  return block;
}

void slab_thread_overflow(unsigned size_class, void *block) {
  /* The C library frees a few blocks after a thread's destructors have run. A cache made for those
   * would never be given back. */
  bool too_soon = slab_bins == no_bins && uncached_frees < UNCACHED_FREES;
  struct slab_cache *cache = too_soon ? NULL : own_cache();
  if (unlikely(!cache)) {
    uncached_frees += too_soon;
    slab_shard_give(&block, 1);
    return;
  }
  lock_cache(cache);
  slab_cache_overflow(cache, size_class, block);
  unlock_cache(cache);
}

void slab_lock(void) {
  pthread_mutex_lock(&caches_mutex);
  for (struct slab_cache *cache = slab_caches; cache; cache = cache->next) {
    while (!try_cache(cache)) sched_yield();
  }
  for (unsigned i = 0; i < SLAB_SHARDS; i++) pthread_mutex_lock(&slab_shards[i].mutex);
  pthread_mutex_lock(&slab_heap_mutex);
  slab_holds_every_lock = true;
}

void slab_unlock(void) {
  slab_holds_every_lock = false;
  pthread_mutex_unlock(&slab_heap_mutex);
  for (unsigned i = 0; i < SLAB_SHARDS; i++) pthread_mutex_unlock(&slab_shards[i].mutex);
  for (struct slab_cache *cache = slab_caches; cache; cache = cache->next) unlock_cache(cache);
  pthread_mutex_unlock(&caches_mutex);
}

/* As with glibc, a lone thread may fork from a signal handler, even one that interrupted us. */
static FAST_THREAD_LOCAL bool locked_for_fork;

static void before_fork(void) {
  locked_for_fork = !slab_needs_no_lock();
  if (locked_for_fork) slab_lock();
}

static void after_fork(void) {
  if (locked_for_fork) slab_unlock();
}

/* The handlers registered first lock last, after those of libraries whose threads allocate while
 * they hold locks of their own. A child never uses the caches of the threads that it has lost: they
 * were copied in mid-stride. */
__attribute__((constructor(101))) static void guard_fork(void) {
  pthread_atfork(before_fork, after_fork, after_fork);
}
