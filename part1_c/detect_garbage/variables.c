/* The simulated stack. A hash table finds a variable by name. It has two buckets for each place on
 * the stack, and a collision moves on to the next bucket. */
#define _GNU_SOURCE 1
#include <stdint.h>

#include "part1_c/detect_garbage/simulator.h"

struct NameBucket {
  uint32_t hash;
  int position; /* on the stack, from 1; 0 in an empty bucket */
};

/* FNV-1a. Its upper bits are the better ones. */
static uint32_t hash_name(const char *name) {
  uint64_t hash = 0xcbf29ce484222325;
  for (; *name; name++) hash = (hash ^ (unsigned char)*name) * 0x100000001b3;
  return (uint32_t)(hash ^ hash >> 32);
}

static size_t bucket_count(const ProgramState *state) {
  return 2 * (size_t)state->stack_capacity;
}

/* The bucket that holds the name, or else the empty one where it belongs. */
static struct NameBucket *bucket_for(const ProgramState *state, const char *name, uint32_t hash) {
  for (size_t i = hash;; i++) {
    struct NameBucket *bucket = &state->name_index[i & (bucket_count(state) - 1)];
    if (!bucket->position) return bucket;
    if (bucket->hash == hash && strcmp(state->stack[bucket->position - 1].name, name) == 0) {
      return bucket;
    }
  }
}

Var *findVariable(const ProgramState *state, const char *name) {
  if (!name || !state->name_index) return NULL;
  int position = bucket_for(state, name, hash_name(name))->position;
  return position ? &state->stack[position - 1] : NULL;
}

static bool grow_stack(ProgramState *state) {
  int capacity = state->stack_capacity;
  if (!make_room(&state->stack, &capacity, state->num_vars_on_stack, sizeof(Var))) return false;
  struct NameBucket *old = state->name_index, *index = calloc(2 * (size_t)capacity, sizeof *index);
  if (!index) return false;
  size_t old_count = bucket_count(state);
  state->name_index = index;
  state->stack_capacity = capacity;
  for (size_t i = 0; i < old_count; i++) {
    if (!old[i].position) continue;
    *bucket_for(state, state->stack[old[i].position - 1].name, old[i].hash) = old[i];
  }
  free(old);
  return true;
}

bool tryUpdateStack(ProgramState *state, const char *name, HeapChunk *chunk) {
  if (!name || (chunk && chunk->state != state)) {
    errno = EINVAL;
    return false;
  }
  /* Growing first keeps the bucket valid, so that one search serves both cases. */
  if (state->num_vars_on_stack == state->stack_capacity && !grow_stack(state)) return false;
  uint32_t hash = hash_name(name);
  struct NameBucket *bucket = bucket_for(state, name, hash);
  if (bucket->position) {
    state->stack[bucket->position - 1].reference = chunk;
    return true;
  }
  char *copy = strdup(name);
  if (!copy) return false;
  state->stack[state->num_vars_on_stack++] = (Var){copy, chunk};
  *bucket = (struct NameBucket){hash, state->num_vars_on_stack};
  return true;
}

void updateStack(ProgramState *state, const char *name, HeapChunk *chunk) {
  if (!tryUpdateStack(state, name, chunk)) {
    fail_in("updateStack", name ? "the chunk belongs to another state" : "the name is NULL");
  }
}
