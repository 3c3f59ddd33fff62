/* The two bets that the heap makes on a program: how much freed memory it will want again, and
 * whether it will fill huge pages. Both follow what the program has done so far. */
#ifndef HEAPKIT_CORE_SLAB_POLICY_H
#define HEAPKIT_CORE_SLAB_POLICY_H

#include <sys/single_threaded.h>

#include "os_populate.h"
#include "os_touched.h"

#define SLAB_MIB ((size_t)1 << 20)
#define SLAB_SMALL_HEAP (8 * SLAB_MIB)
#define SLAB_KEEP_LEAST (64 * SLAB_MIB)
#define SLAB_KEEP_MOST (512 * SLAB_MIB)
#define SLAB_RELEASE_STEP (16 * SLAB_MIB)
#define SLAB_USUAL_FILL_COST 800000 /* nanoseconds, for 512 ordinary pages */
#ifndef SLAB_STALL_SHARE
#define SLAB_STALL_SHARE 50 /* stalls may take one part in so many of the time */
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

/* Asks for huge pages, unless they have lately been slow to come. Timing the first is the only way
 * to know. */
static inline bool slab_density_try_huge(struct slab_density *policy, char *start, size_t length) {
  uint64_t began = os_nanoseconds();
  bool stalls = policy->huge_cost > 2 * max_size(policy->ordinary_cost, SLAB_USUAL_FILL_COST);
  if (stalls && began < policy->retry_at) return false;
  os_prefer_huge_pages(start, length, true);
  os_populate(start, os_page_size());
  policy->huge_cost = os_nanoseconds() - began;
  policy->retry_at = began + SLAB_STALL_SHARE * policy->huge_cost;
  return true;
}

/* One call is cheaper than 512 faults, and the kernel can make a huge page of them at leisure. */
static inline void slab_density_fill(struct slab_density *policy, char *start) {
  uint64_t began = os_nanoseconds();
  os_populate(start, OS_HUGE_PAGE_SIZE);
  policy->ordinary_cost = os_nanoseconds() - began;
  os_prefer_huge_pages(start, OS_HUGE_PAGE_SIZE, true);
}

/* Chooses the page size for the bytes from `start` to `end`, which are about to be first used. */
static inline void slab_density_advise(struct slab_density *policy, char *base, size_t start,
                                       size_t end, bool small_blocks) {
  size_t from = max_size(policy->decided, align_up(start, OS_HUGE_PAGE_SIZE));
  if (end <= from) return;
  policy->decided = align_up(end, OS_HUGE_PAGE_SIZE);
  if (!small_blocks && start >= policy->huge_end + OS_HUGE_PAGE_SIZE) {
    bool dense = slab_is_dense(base + start - OS_HUGE_PAGE_SIZE);
    __atomic_store_n(&policy->sparse, !dense, __ATOMIC_RELAXED);
    policy->credit = dense ? align_up(2 * start, OS_HUGE_PAGE_SIZE) : 0;
  }
  from = max_size(from, SLAB_SMALL_HEAP);
  if (end <= from) return;
  size_t length = policy->decided - from;
  if (!small_blocks) {
    length = min_size(length, policy->credit);
    policy->credit -= length;
  }
  if (length && slab_density_try_huge(policy, base + from, length)) {
    policy->huge_end = from + length;
  } else if (small_blocks && __libc_single_threaded) { /* or others would wait for the heap's lock */
    slab_density_fill(policy, base + from);
    policy->huge_end = from + length;
  }
}

#endif
