/* Chooses between huge and ordinary pages for a heap, as it grows.
 *
 * A huge page takes one fault and one TLB entry in place of 512, but is resident as a whole. Small
 * blocks fill their pages. Large ones may be barely touched, so they get huge pages only on credit,
 * earned when a stretch of them in ordinary pages turns out to be full. */
#ifndef HEAPKIT_CORE_PAGES_HUGE_H
#define HEAPKIT_CORE_PAGES_HUGE_H

#include <sys/single_threaded.h>

#include "os_populate.h"
#include "os_touched.h"

#define PAGES_HUGE_SMALL_HEAP ((size_t)8 << 20) /* so much always comes in ordinary pages */
#define PAGES_HUGE_USUAL_FILL_COST 800000       /* nanoseconds, for 512 ordinary pages */
#define PAGES_HUGE_STALL_SHARE 50 /* stalls may take one part in so many of the time */

/* All zero to begin with. Offsets are in the heap. */
struct pages_huge_policy {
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
static inline bool pages_huge_is_dense(const char *stretch) {
  unsigned char touched[OS_HUGE_PAGE_SIZE / 4096];
  size_t count = OS_HUGE_PAGE_SIZE / os_page_size(), resident = 0;
  if (!os_touched_shared(align_down((uintptr_t)stretch, os_page_size()), count, touched))
    return false;
  for (size_t i = 0; i < count; i++) resident += touched[i];
  return resident >= count - count / 8;
}

static inline bool pages_huge_stalled(const struct pages_huge_policy *policy) {
  return policy->huge_cost > 2 * max_size(policy->ordinary_cost, PAGES_HUGE_USUAL_FILL_COST);
}

/* Asks for huge pages, unless they have lately been slow to come. Timing the first is the only way
 * to know. Returns how many bytes it asked for. */
static inline size_t pages_huge_try(struct pages_huge_policy *policy, char *start, size_t length) {
  uint64_t began = os_nanoseconds();
  if (pages_huge_stalled(policy) && began < policy->retry_at) return 0;
  os_prefer_huge_pages(start, OS_HUGE_PAGE_SIZE, true);
  os_populate(start, os_page_size());
  policy->huge_cost = os_nanoseconds() - began;
  policy->retry_at = began + PAGES_HUGE_STALL_SHARE * policy->huge_cost;
  if (length == OS_HUGE_PAGE_SIZE || pages_huge_stalled(policy)) return OS_HUGE_PAGE_SIZE;
  os_prefer_huge_pages(start, length, true);
  return length;
}

/* One call is cheaper than 512 faults, and the kernel can make a huge page of them at leisure. */
static inline void pages_huge_fill(struct pages_huge_policy *policy, char *start) {
  uint64_t began = os_nanoseconds();
  os_populate(start, OS_HUGE_PAGE_SIZE);
  policy->ordinary_cost = os_nanoseconds() - began;
  os_prefer_huge_pages(start, OS_HUGE_PAGE_SIZE, true);
}

/* Chooses the page size for the bytes from `start` to `end`, which are about to be first used. */
static inline void pages_huge_advise(struct pages_huge_policy *policy, char *base, size_t start,
                                     size_t end, bool small_blocks) {
  size_t from = max_size(policy->decided, align_up(start, OS_HUGE_PAGE_SIZE));
  if (end <= from) return;
  policy->decided = align_up(end, OS_HUGE_PAGE_SIZE);
  if (!small_blocks && start >= policy->huge_end + OS_HUGE_PAGE_SIZE) {
    bool dense = pages_huge_is_dense(base + start - OS_HUGE_PAGE_SIZE);
    __atomic_store_n(&policy->sparse, !dense, __ATOMIC_RELAXED);
    policy->credit = dense ? align_up(start + PAGES_HUGE_SMALL_HEAP, OS_HUGE_PAGE_SIZE) : 0;
  }
  from = max_size(from, PAGES_HUGE_SMALL_HEAP);
  if (end <= from) return;
  size_t length = policy->decided - from;
  if (!small_blocks) {
    length = min_size(length, policy->credit);
    policy->credit -= length;
  }
  if (length) length = pages_huge_try(policy, base + from, length);
  /* Other threads would wait for the heap's lock, when they could be taking faults of their own. */
  if (!length && small_blocks && __libc_single_threaded) {
    pages_huge_fill(policy, base + from);
    length = OS_HUGE_PAGE_SIZE;
  }
  if (length) policy->huge_end = from + length;
}

#endif
