#include "part1_c/core/extent.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace {

// The naive model: one flag for each integer.
struct Model {
  std::vector<char> is_free;

  bool All(size_t start, size_t length, char value) const {
    return start + length <= is_free.size() &&
           std::all_of(&is_free[start], &is_free[start] + length,
                       [&](char flag) { return flag == value; });
  }

  void Fill(size_t start, size_t length, char value) {
    std::fill_n(&is_free[start], length, value);
  }

  bool FindFrom(size_t at, extent *range) const {
    while (at < is_free.size() && !is_free[at]) at++;
    if (at >= is_free.size()) return false;
    while (at && is_free[at - 1]) at--;
    *range = {at, 0};
    while (at + range->length < is_free.size() && is_free[at + range->length]) range->length++;
    return true;
  }

  bool Lowest(size_t length, uintptr_t *start) const {
    extent range = {0, 0};
    while (FindFrom(range.start + range.length, &range)) {
      *start = range.start;
      if (range.length >= length) return true;
    }
    return false;
  }
};

class ExtentModelTest : public testing::TestWithParam<size_t> {};

TEST_P(ExtentModelTest, AgreesWithAnArrayOfFlags) {
  const size_t size = GetParam();
  std::mt19937 random(size);
  Model model = {std::vector<char>(size)};
  extent_set set = {};
  for (int step = 0; step < 120000; step++) {
    ASSERT_TRUE(extent_reserve(&set, set.count + 1));
    size_t at = random() % size, length = 1 + random() % (step % 3 ? 2 : 9);
    bool filling = step / 20000 % 2 == 0;  // so that the tree grows and shrinks
    if (random() % 10 < (filling ? 9 : 1)) {
      if (!model.All(at, length, false)) continue;
      extent_give(&set, at, length);
      model.Fill(at, length, true);
    } else if (random() % 4) {
      ASSERT_EQ(extent_take_at(&set, at, length), model.All(at, length, true));
      if (model.All(at, length, true)) model.Fill(at, length, false);
    } else {
      uintptr_t start = 0, expected = 0;
      bool found = model.Lowest(length, &expected);
      ASSERT_EQ(extent_take_lowest(&set, length, &start), found);
      if (!found) continue;
      ASSERT_EQ(start, expected);
      model.Fill(start, length, false);
    }
    extent range = {}, expected = {};
    ASSERT_EQ(extent_find_from(&set, at, &range), model.FindFrom(at, &expected));
    ASSERT_EQ(range.start, expected.start);
    ASSERT_EQ(range.length, expected.length);
    if (step % 500) continue;
    ASSERT_TRUE(extent_check(&set));
    ASSERT_EQ(set.total, std::count(model.is_free.begin(), model.is_free.end(), true));
  }
  extent_destroy(&set);
}

INSTANTIATE_TEST_SUITE_P(Sizes, ExtentModelTest, testing::Values(40, 300, 3000, 20000));

TEST(ExtentTest, AllZeroIsEmpty) {
  extent_set set = {};
  extent range;
  EXPECT_FALSE(extent_take_lowest(&set, 1, &range.start));
  EXPECT_FALSE(extent_take_at(&set, 0, 1));
  EXPECT_FALSE(extent_find_from(&set, 0, &range));
  EXPECT_FALSE(extent_last(&set, &range));
  extent_clear(&set);
  EXPECT_TRUE(extent_check(&set));
  extent_destroy(&set);
}

TEST(ExtentTest, HoldsWhatWasReservedAndMergesBackIntoOne) {
  const size_t count = 300000;
  extent_set set = {};
  ASSERT_TRUE(extent_reserve(&set, count));
  for (size_t i = 0; i < count; i++) extent_give(&set, 2 * i, 1);
  EXPECT_TRUE(extent_check(&set));
  EXPECT_LT(set.tree.used, set.tree.capacity);
  for (size_t i = 0; i < count; i++) extent_give(&set, 2 * (i * 7919 % count) + 1, 1);
  extent range = {};
  ASSERT_TRUE(extent_last(&set, &range));
  EXPECT_EQ(range.start, 0);
  EXPECT_EQ(range.length, 2 * count);
  EXPECT_TRUE(extent_check(&set));
  extent_destroy(&set);
}

TEST(ExtentTest, RefusesTheImpossibleAndStaysUsable) {
  extent_set set = {};
  ASSERT_TRUE(extent_reserve(&set, 1));
  extent_give(&set, 10, 5);
  extent range;
  EXPECT_FALSE(extent_reserve(&set, SIZE_MAX));
  EXPECT_FALSE(extent_take_at(&set, 12, SIZE_MAX));
  EXPECT_FALSE(extent_take_at(&set, UINTPTR_MAX, 1));
  EXPECT_FALSE(extent_take_lowest(&set, SIZE_MAX, &range.start));
  EXPECT_FALSE(extent_find_from(&set, UINTPTR_MAX, &range));
  EXPECT_TRUE(extent_take_at(&set, 10, 5));
  EXPECT_TRUE(extent_check(&set));
  extent_destroy(&set);
}

}  // namespace
