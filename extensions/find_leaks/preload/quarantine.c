/* Each thread fills a batch without a lock. Full batches join one queue, and push the oldest out.
 */
#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/quarantine.h"

#include <pthread.h>

#include "extensions/find_leaks/preload/thread.h"

enum {
  QUEUE_BYTES = 20 << 20, /* about what valgrind holds back */
  BATCH_BYTES = 32 << 10,
  BATCH_BLOCKS = 124,
};

struct batch {
  struct batch *newer;
  size_t count, bytes;
  struct block blocks[BATCH_BLOCKS];
};

static struct {
  pthread_mutex_t lock;
  struct batch *oldest, *newest;
  size_t bytes;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER};

void quarantine_lock(void) {
  pthread_mutex_lock(&queue.lock);
}

void quarantine_unlock(void) {
  pthread_mutex_unlock(&queue.lock);
}

static bool release_oldest_above(size_t bytes) {
  quarantine_lock();
  struct batch *batch = queue.bytes > bytes ? queue.oldest : NULL;
  if (batch) {
    queue.oldest = batch->newer;
    queue.bytes -= batch->bytes;
  }
  quarantine_unlock();
  if (!batch) return false;
  for (size_t i = 0; i < batch->count; i++) {
    __builtin_prefetch(batch->blocks[i].start, 1);
    __builtin_prefetch(batch->blocks[i].tail, 1);
  }
  for (size_t i = 0; i < batch->count; i++) block_release(batch->blocks[i]);
  block_release(block_at(batch));
  return true;
}

void quarantine_hand_in(void) {
  struct batch *batch = this_thread.batch;
  if (!batch) return;
  this_thread.batch = NULL;
  quarantine_lock();
  *(queue.oldest ? &queue.newest->newer : &queue.oldest) = batch;
  queue.newest = batch;
  size_t bytes = queue.bytes += batch->bytes;
  quarantine_unlock();
  while (bytes > QUEUE_BYTES && release_oldest_above(QUEUE_BYTES)) continue;
}

static NOINLINE struct batch *start_batch(void) {
  struct batch *batch = this_thread.batch = thread_allocate(sizeof *batch, false);
  if (batch) memset(batch, 0, offsetof(struct batch, blocks));
  return batch;
}

void quarantine_add(struct block block) {
  struct batch *batch = likely(this_thread.batch) ? this_thread.batch : start_batch();
  if (unlikely(!batch || block_room(block) > QUEUE_BYTES)) {
    block_release(block);
    return;
  }
  block.tail->state = BLOCK_IGNORED;
  batch->blocks[batch->count++] = block;
  batch->bytes += block_room(block) + sizeof *block.tail;
  if (unlikely(batch->count == BATCH_BLOCKS || batch->bytes > BATCH_BYTES)) quarantine_hand_in();
}

bool quarantine_empty(void) {
  bool released = false;
  quarantine_hand_in();
  while (release_oldest_above(0)) released = true;
  return released;
}
