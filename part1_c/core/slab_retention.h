/* The heap's bet on how much freed memory a program will want again. */
#ifndef HEAPKIT_CORE_SLAB_RETENTION_H
#define HEAPKIT_CORE_SLAB_RETENTION_H

#include "os.h"

#define SLAB_MIB ((size_t)1 << 20)
#define SLAB_KEEP_LEAST (128 * SLAB_MIB)
#define SLAB_KEEP_MOST (512 * SLAB_MIB)
#define SLAB_RELEASE_STEP (16 * SLAB_MIB)
#define SLAB_PATIENCE ((uint64_t)2000000000) /* nanoseconds */

/* There is no background thread, so memory can only go back during a call, and the last `free`
 * before a program idles looks like any other. Idle memory is kept up to an allowance, which grows
 * when the program takes back what was just released. Past the allowance, all of it goes. */
struct slab_retention {
  size_t extra;    /* the allowance beyond SLAB_KEEP_LEAST */
  bool shrinking;  /* the allowance was passed, and the heap has not grown since */
  size_t released; /* since then, less what was taken back */
  uint64_t released_at;
  size_t least_idle; /* since `window_start`: this much was never needed */
  uint64_t window_start;
};

/* After a free: how many of the `idle` bytes to keep. */
static inline size_t slab_retention_keep(struct slab_retention *policy, size_t idle, size_t taken) {
  size_t allowance = SLAB_KEEP_LEAST + policy->extra + taken / 4;
  if (idle <= (policy->shrinking ? SLAB_RELEASE_STEP : allowance)) return idle;
  if (!policy->shrinking) policy->released = 0;
  policy->shrinking = true;
  policy->released += idle;
  policy->released_at = os_nanoseconds();
  return 0;
}

/* The heap has had to take `bytes` from the kernel. */
static inline void slab_retention_grew(struct slab_retention *policy, size_t bytes) {
  policy->shrinking = false;
  if (!policy->released) return;
  if (policy->released > SLAB_KEEP_MOST || os_nanoseconds() - policy->released_at > SLAB_PATIENCE) {
    policy->released = policy->extra = 0;
    return;
  }
  size_t regretted = min_size(bytes, policy->released);
  policy->released -= regretted;
  policy->extra = min_size(policy->extra + regretted, SLAB_KEEP_MOST - SLAB_KEEP_LEAST);
}

/* Now and then: how many of the `idle` bytes to keep, dropping those long unused. */
static inline size_t slab_retention_age(struct slab_retention *policy, size_t idle, uint64_t now) {
  if (now - policy->window_start < SLAB_PATIENCE) return idle;
  size_t unused = policy->least_idle > SLAB_RELEASE_STEP ? min_size(policy->least_idle, idle) : 0;
  policy->extra -= min_size(policy->extra, unused);
  policy->window_start = now;
  policy->least_idle = idle - unused;
  return idle - unused;
}

#endif
