#include "extensions/gc/tests/cases/cases.h"

enum { WITNESS_BYTE = 0xA5, GARBAGE_BYTE = 0xEE };

NOINLINE static struct witness *make_witness(char **slot, size_t offset) {
  struct witness *witness = malloc(sizeof *witness);
  char *object = GC_MALLOC(WITNESS_SIZE);
  assert(witness && object);
  memset(object, WITNESS_BYTE, WITNESS_SIZE);
  witness->hidden = GC_HIDE_POINTER(object);
  assert(GC_general_register_disappearing_link((void **)&witness->hidden, object) == GC_SUCCESS);
  *slot = object + offset;
  return witness;
}

struct witness *plant_at(void *slot, size_t offset) {
  struct witness *witness = make_witness(slot, offset);
  scrub_stack();
  return witness;
}

struct witness *plant(void *slot) {
  return plant_at(slot, 0);
}

NOINLINE static bool is_intact(const struct witness *witness) {
  return witness->hidden &&
         is_filled(GC_REVEAL_POINTER(witness->hidden), WITNESS_BYTE, WITNESS_SIZE);
}

/* A collector need not track writes in a tiny heap, but the cases should test that it does so. */
static void add_ballast(void) {
  static atomic_int calls;
  if (calls++ == 0) assert(GC_MALLOC_UNCOLLECTABLE(3 * MB));
}

/* The first collections are the collector's own choice, and so may be minor ones. */
static void collect_in_every_way(void) {
  add_ballast();
  scrub_stack();
  for (GC_word goal = GC_get_gc_no() + 2; GC_get_gc_no() < goal;) churn(MB / 16);
  collect();
  churn(MB / 4);
}

bool survives(const struct witness *witness) {
  collect_in_every_way();
  bool intact = is_intact(witness);
  scrub_stack();
  return intact;
}

bool is_reclaimed(const struct witness *witness) {
  collect_in_every_way();
  return !witness->hidden;
}

NOINLINE void churn(size_t bytes) {
  static const size_t sizes[] = {WITNESS_SIZE, 8, 24, WITNESS_SIZE, 200, 1000};
  for (size_t done = 0, i = 0; done < bytes; i++) {
    size_t size = sizes[i % 6];
    void *garbage = i % 5 ? GC_MALLOC(size) : GC_MALLOC_ATOMIC(size);
    assert(garbage);
    keep_alive(memset(garbage, GARBAGE_BYTE, size));
    done += size;
  }
}

NOINLINE __attribute__((no_sanitize_address)) void scrub_stack(void) {
  volatile uintptr_t dead[4096];
  for (size_t i = 0; i < sizeof dead / sizeof *dead; i++) dead[i] = 0;
}

void collect(void) {
  add_ballast();
  scrub_stack();
  GC_gcollect();
}

NOINLINE bool is_filled(const void *memory, int byte, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (((const unsigned char *)memory)[i] != byte) return false;
  return true;
}

pthread_t start_thread(void *(*body)(void *), void *argument) {
  pthread_t thread;
  assert(pthread_create(&thread, NULL, body, argument) == 0);
  return thread;
}

static atomic_int step_reached;

void reach_step(int step) {
  step_reached = step;
}

void await_step(int step) {
  while (step_reached < step) usleep(200);
}

size_t process_status(const char *field) {
  FILE *status = fopen("/proc/self/status", "r");
  assert(status);
  char line[256];
  do assert(fgets(line, sizeof line, status));
  while (strncmp(line, field, strlen(field)) != 0);
  fclose(status);
  return strtoul(line + strlen(field) + 1, NULL, 10);
}

void *collect_while_holding(void *unused) {
  void *mine;
  assert(survives(plant(&mine)));
  return unused;
}
