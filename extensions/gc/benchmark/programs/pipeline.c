/* Two threads: one builds batches of messages, the other turns them into replies and keeps the
 * latest in a log. */
#include "extensions/gc/benchmark/client.h"

#include <semaphore.h>

enum { QUEUE = 16, BATCH = 2000, LOG = 1 << 15 };

struct message {
  struct message *next;
  long id;
  char *body;
};

static struct message *queue[QUEUE];
static sem_t filled, empty;

/* A collector's signal may interrupt the wait. */
static void wait_for(sem_t *semaphore) {
  while (sem_wait(semaphore) != 0) continue;
}

static struct message *compose(struct message *next, long id, char letter) {
  struct message *message = GC_NEW(struct message);
  size_t length = 16 + id % 7 * 16;
  *message = (struct message){next, id, memset(GC_MALLOC_ATOMIC(length), letter, length)};
  return message;
}

static void *produce(void *steps) {
  for (long step = 0; step < *(long *)steps; step++) {
    struct message *batch = NULL;
    for (long i = 0; i < BATCH; i++) batch = compose(batch, step + i, (char)('a' + i % 26));
    wait_for(&empty);
    queue[step % QUEUE] = batch;
    sem_post(&filled);
  }
  return NULL;
}

static uint64_t pipeline(long steps) {
  sem_init(&filled, 0, 0);
  sem_init(&empty, 0, QUEUE);
  pthread_t producer;
  if (pthread_create(&producer, NULL, produce, &steps)) return 0;
  struct message **log = GC_MALLOC(LOG * sizeof *log);
  uint64_t sum = 0, replies = 0;
  for (long step = 0; step < steps; step++) {
    wait_for(&filled);
    struct message *batch = queue[step % QUEUE];
    queue[step % QUEUE] = NULL;
    sem_post(&empty);
    for (; batch; batch = batch->next) {
      struct message **slot = &log[replies++ % LOG];
      if (*slot) sum = checksum_add(sum, (*slot)->id + (*slot)->body[15]);
      *slot = compose(NULL, batch->id + 1, batch->body[0]);
    }
  }
  pthread_join(producer, NULL);
  return sum;
}
PROGRAM("pipeline", pipeline, 2000);
