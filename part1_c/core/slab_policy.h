/* The two bets that the heap makes on a program: how much freed memory it will want again, and
 * whether it will fill huge pages. Both follow what the program has done so far. */
#ifndef HEAPKIT_CORE_SLAB_POLICY_H
#define HEAPKIT_CORE_SLAB_POLICY_H

#include "os_populate.h"
#include "os_touched.h"

#define SLAB_MIB ((size_t)1 << 20)
#define SLAB_KEEP_LEAST (64 * SLAB_MIB)
#define SLAB_KEEP_MOST (512 * SLAB_MIB)
#define SLAB_RELEASE_STEP (16 * SLAB_MIB)
#define SLAB_USUAL_FILL_COST 800000 /* nanoseconds, for 512 ordinary pages */
#ifndef SLAB_STALL_SHARE
#define SLAB_STALL_SHARE 20 /* stalls may take one part in so many of the time */
#endif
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

/* A huge page takes one fault and one TLB entry in place of 512, but is resident as a whole. Small
 * blocks fill their pages. Large ones may be barely touched, so they get huge pages only on credit,
 * earned when a stretch of them in ordinary pages turns out to be full. Offsets are in the heap. */
struct slab_density {
  size_t decided;  /* the page size has been chosen up to here */
  size_t huge_end; /* of the last stretch of huge pages */
  size_t credit;
  bool sparse; /* the last stretch looked at was not full */
  /* A huge page is usually ten times cheaper to fill. It can also be far dearer, when the kernel
   * must compact memory first, or a virtual machine's host has taken its free huge pages away. */
  uint64_t huge_cost, ordinary_cost; /* nanoseconds for one huge page's worth, when last tried */
  uint64_t retry_at;
};

/* Whether the program has touched nearly all of a huge page's worth of memory. */
static inline bool slab_is_dense(const char *stretch) {
  unsigned char touched[OS_HUGE_PAGE_SIZE / 4096];
  size_t count = OS_HUGE_PAGE_SIZE / os_page_size(), resident = 0;
  if (!os_touched_shared(align_down((uintptr_t)stretch, os_page_size()), count, touched)) return false;
  for (size_t i = 0; i < count; i++) resident += touched[i];
  return resident >= count - count / 8;
}

/* Chooses the page size for the bytes from `start` to `end`, which are about to be first used. */
static inline void slab_density_advise(struct slab_density *policy, char *base, size_t start,
                                       size_t end, bool small_blocks) {
  size_t from = max_size(policy->decided, align_up(start, OS_HUGE_PAGE_SIZE));
  if (end <= from) return;
  policy->decided = align_up(end, OS_HUGE_PAGE_SIZE);
  size_t length = policy->decided - from;
  if (from < 2 * OS_HUGE_PAGE_SIZE) return; /* a small program stays small */
  if (!small_blocks) {
    if (start >= policy->huge_end + OS_HUGE_PAGE_SIZE) {
      bool dense = slab_is_dense(base + start - OS_HUGE_PAGE_SIZE);
      __atomic_store_n(&policy->sparse, !dense, __ATOMIC_RELAXED);
      policy->credit = dense ? align_up(2 * start, OS_HUGE_PAGE_SIZE) : 0;
    }
    length = min_size(length, policy->credit);
    policy->credit -= length;
  }
  if (!length) return;

  uint64_t began = os_nanoseconds();
  bool stalls = policy->huge_cost > 2 * max_size(policy->ordinary_cost, SLAB_USUAL_FILL_COST);
  if (!stalls || began >= policy->retry_at) {
    os_prefer_huge_pages(base + from, length, true);
    policy->huge_end = from + length;
    os_populate(base + from, os_page_size());
    policy->huge_cost = os_nanoseconds() - began;
    policy->retry_at = began + SLAB_STALL_SHARE * policy->huge_cost;
  } else if (small_blocks) {
    os_populate(base + from, OS_HUGE_PAGE_SIZE);
    policy->ordinary_cost = os_nanoseconds() - began;
  }
}

#endif
