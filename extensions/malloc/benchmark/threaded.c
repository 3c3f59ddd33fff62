#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "extensions/malloc/benchmark/patterns.h"

enum { MOST_THREADS = 8 };

struct worker {
  pthread_t thread;
  size_t number, scale;
  void *shared;
  uint64_t sum;
};

static uint64_t run_threads(size_t count, void *(*body)(void *), size_t scale, void *shared) {
  struct worker workers[MOST_THREADS];
  for (size_t i = 0; i < count; i++) {
    workers[i] = (struct worker){.number = i, .scale = scale, .shared = shared};
    if (pthread_create(&workers[i].thread, NULL, body, &workers[i]))
      errx(1, "cannot start a thread");
  }
  uint64_t sum = 0;
  for (size_t i = 0; i < count; i++) {
    pthread_join(workers[i].thread, NULL);
    sum += workers[i].sum;
  }
  return sum;
}

static void *churn_privately(void *argument) {
  struct worker *self = argument;
  self->sum = churn_alone(5000, 1024, self->scale * 2000000, self->number);
  return NULL;
}

static uint64_t parallel(size_t scale) {
  return run_threads(4, churn_privately, scale, NULL);
}

/* A queue from one thread to one other. It moves in batches, so that it costs little itself. */
enum { BATCH = 256, BATCHES = 32 };

struct ring {
  alignas(128) atomic_size_t written;
  alignas(128) atomic_size_t read;
  alignas(128) size_t *blocks[BATCHES][BATCH];
};

struct channel {
  size_t producers, batches;
  uint32_t most;
  struct ring rings[MOST_THREADS - 1];
};

static void produce(struct channel *channel, size_t number) {
  struct ring *ring = &channel->rings[number];
  uint64_t seed = number;
  for (size_t batch = 0; batch < channel->batches; ring->written = ++batch) {
    while (batch - ring->read == BATCHES) sched_yield();
    for (size_t i = 0; i < BATCH; i++) {
      ring->blocks[batch % BATCHES][i] = new_block(size_between(&seed, 16, channel->most));
    }
  }
}

static uint64_t consume(struct channel *channel) {
  uint64_t sum = 0;
  for (size_t left = channel->producers * channel->batches; left;) {
    size_t before = left;
    for (struct ring *ring = channel->rings; ring < channel->rings + channel->producers; ring++) {
      size_t batch = ring->read;
      if (batch == ring->written) continue;
      for (size_t i = 0; i < BATCH; i++) sum += drop_block(ring->blocks[batch % BATCHES][i]);
      ring->read = batch + 1;
      left--;
    }
    if (left == before) sched_yield();
  }
  return sum;
}

static void *produce_or_consume(void *argument) {
  struct worker *self = argument;
  struct channel *channel = self->shared;
  if (self->number == channel->producers) {
    self->sum = consume(channel);
  } else {
    produce(channel, self->number);
  }
  return NULL;
}

static uint64_t pass_blocks(size_t producers, size_t batches, uint32_t most) {
  static struct channel channel;
  channel.producers = producers;
  channel.batches = batches;
  channel.most = most;
  return run_threads(producers + 1, produce_or_consume, 0, &channel);
}

static uint64_t handoff(size_t scale) {
  return pass_blocks(1, scale * 8000, 256);
}

static uint64_t funnel(size_t scale) {
  return pass_blocks(4, scale * 1000, 4096);
}

static void *live_briefly(void *argument) {
  struct worker *self = argument;
  self->sum = churn_alone(200, 2048, 1000, self->scale + self->number);
  return NULL;
}

static uint64_t short_threads(size_t scale) {
  uint64_t sum = 0;
  for (size_t i = 0; i < scale * 300; i++) sum += run_threads(4, live_briefly, 4 * i, NULL);
  return sum;
}

enum { HEIRS = 4, ESTATE = 10000 };

static void *inherit(void *argument) {
  struct worker *self = argument;
  size_t **estate = (size_t **)self->shared + (self->number + self->scale) % HEIRS * ESTATE;
  self->sum = churn(estate, ESTATE, 512, 5 * ESTATE, self->scale * HEIRS + self->number);
  return NULL;
}

static uint64_t heirs(size_t scale) {
  size_t **slots = new_slots(HEIRS * ESTATE);
  uint64_t sum = 0;
  for (size_t i = 0; i < scale * 20; i++) sum += run_threads(HEIRS, inherit, i, slots);
  return sum + drop_slots(slots, HEIRS * ESTATE);
}

enum { SHARED_SLOTS = 1 << 16 };

static void *swap_blocks(void *argument) {
  struct worker *self = argument;
  size_t **slots = self->shared;
  uint64_t seed = self->number, sum = 0;
  for (size_t step = 0; step < self->scale * 600000; step++) {
    size_t *block = new_block(size_of_any_order(&seed, 4, 12));
    size_t **slot = &slots[random_below(&seed, SHARED_SLOTS)];
    sum += drop_block(__atomic_exchange_n(slot, block, __ATOMIC_SEQ_CST));
  }
  self->sum = sum;
  return NULL;
}

static uint64_t shared(size_t scale) {
  size_t **slots = new_slots(SHARED_SLOTS);
  uint64_t sum = run_threads(2, swap_blocks, scale, slots);
  return sum + drop_slots(slots, SHARED_SLOTS);
}

const struct pattern threaded_patterns[] = {
    {"parallel", "four threads, each replacing its own blocks", parallel},
    {"handoff", "one thread allocates, another frees", handoff},
    {"funnel", "four threads allocate up to 4 KiB, one frees", funnel},
    {"short_threads", "1,200 threads that each allocate 1,000 blocks", short_threads},
    {"heirs", "new threads take over the blocks of those that ended", heirs},
    {"shared", "two threads replace the blocks in one table", shared},
    {0},
};
