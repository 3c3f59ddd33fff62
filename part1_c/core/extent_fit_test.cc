#include "part1_c/core/extent_fit.h"

#include <gtest/gtest.h>

#include <random>
#include <tuple>
#include <vector>

#include "part1_c/core/extent_model.h"

namespace {

// Which policies take turns, and the longest request.
using Mix = std::tuple<std::vector<extent_policy>, size_t>;
class ExtentFitTest : public testing::TestWithParam<Mix> {};

TEST_P(ExtentFitTest, AgreesWithAList) {
  const auto &[policies, longest] = GetParam();
  std::mt19937 random(longest);
  extent_fit fit = {};
  heapkit::ExtentModel model;
  std::vector<extent> taken;
  uintptr_t top = EXTENT_GRANULE;
  const size_t steps = 24000;
  for (size_t step = 0; step < steps; step++) {
    // The second policy joins late, when there is an index to build.
    extent_policy policy = policies[step < steps / 3 ? 0 : random() % policies.size()];
    ASSERT_TRUE(extent_fit_reserve(&fit, policy, extent_fit_count(&fit) + 1));
    size_t length = align_up(1 + random() % (random() % 3 ? 200 : longest), EXTENT_GRANULE);
    if (!taken.empty() && random() % 10 < (step / 4000 % 2 ? 7 : 3)) {
      std::swap(taken[random() % taken.size()], taken.back());
      extent range = taken.back();
      taken.pop_back();
      bool would_return = extent_fit_would_return(&fit, policy, range.start, range.length);
      extent_fit_give(&fit, range.start, range.length);
      model.Give(range);
      if (would_return) {
        extent again = heapkit::ExtentModel(model).Take(policy, range.length, 32);
        ASSERT_EQ(again.start, range.start);
        ASSERT_EQ(again.length, range.length);
      }
    } else {
      extent range = extent_fit_take(&fit, policy, length, 32);
      extent expected = model.Take(policy, length, 32);
      ASSERT_EQ(range.length, expected.length);
      ASSERT_EQ(range.start, expected.start);
      taken.push_back(range.length ? range : extent{top, length});
      if (!range.length) top += length;
    }
    ASSERT_EQ(extent_fit_length_below(&fit, top), model.LengthBelow(top));
    ASSERT_TRUE(step % 200 || extent_fit_check(&fit));
  }
  extent_fit_destroy(&fit);
}

using Policies = std::vector<extent_policy>;
INSTANTIATE_TEST_SUITE_P(
    Mixes, ExtentFitTest,
    testing::Combine(testing::Values(Policies{EXTENT_FIRST_FIT}, Policies{EXTENT_BEST_FIT},
                                     Policies{EXTENT_FIRST_FIT, EXTENT_BEST_FIT},
                                     Policies{EXTENT_BEST_FIT, EXTENT_FIRST_FIT}),
                     testing::Values(200, 3000, 70000)));

TEST(ExtentFitTest, HandsOutManyEqualRangesInAddressOrder) {
  const size_t count = 200000;
  extent_fit fit = {};
  ASSERT_TRUE(extent_fit_reserve(&fit, EXTENT_BEST_FIT, count));
  for (size_t i = 0; i < count; i++) extent_fit_give(&fit, 64 * (1 + i * 7919 % count), 32);
  EXPECT_TRUE(extent_fit_check(&fit));
  EXPECT_EQ(extent_fit_take(&fit, EXTENT_BEST_FIT, SIZE_MAX - 15, 1).length, 0);
  for (size_t i = 1; i <= count; i++) {
    ASSERT_EQ(extent_fit_take(&fit, EXTENT_BEST_FIT, 32, 1).start, 64 * i);
  }
  EXPECT_EQ(extent_fit_count(&fit), 0);
  extent_fit_destroy(&fit);
}

}  // namespace
