#include <gtest/gtest.h>

extern "C" {
#include "part1_c/core/pages_huge.h"
}

namespace {

constexpr size_t kMiB = 1 << 20;

TEST(PagesHuge, LargeBlocksEarnHugePagesByBeingFilled) {
  for (bool filled : {false, true}) {
    char *heap = static_cast<char *>(os_map(16 * kMiB));
    os_prefer_huge_pages(heap, 16 * kMiB, false);
    for (size_t at = 0; at < 10 * kMiB; at += filled ? 4096 : kMiB) heap[at] = 1;
    pages_huge_policy policy{};
    pages_huge_advise(&policy, heap, 10 * kMiB, 13 * kMiB, false);
    EXPECT_EQ(policy.huge_end > 0, filled);  // how many depends on how fast the first came
    EXPECT_EQ(policy.sparse, !filled);
    os_unmap(heap, 16 * kMiB);
  }
}

TEST(PagesHuge, WaitsAfterAStall) {
  char *heap = static_cast<char *>(os_map(OS_HUGE_PAGE_SIZE));
  pages_huge_policy policy{};
  policy.huge_cost = 10 * PAGES_HUGE_USUAL_FILL_COST;
  policy.retry_at = UINT64_MAX;
  EXPECT_FALSE(pages_huge_try(&policy, heap, OS_HUGE_PAGE_SIZE));
  policy.retry_at = 0;
  EXPECT_TRUE(pages_huge_try(&policy, heap, OS_HUGE_PAGE_SIZE));
  os_unmap(heap, OS_HUGE_PAGE_SIZE);
}

}  // namespace
