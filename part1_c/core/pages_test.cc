#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "part1_c/core/bitmap.h"
#include "part1_c/core/os_slot.h"
#include "part1_c/core/size_class.h"
extern "C" {
#include "part1_c/core/pages.h"
}

namespace {

constexpr size_t kPage = 4096, kEntrySize = 8;

class Pages : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(pages_init(&heap_, 12, &kEntrySize, 1)); }
  void TearDown() override { pages_destroy(&heap_); }
  pages heap_;
};

TEST_F(Pages, MatchesANaiveLowestFit) {
  std::mt19937 random(1);
  std::vector<char> taken(1 << 16);
  std::vector<std::pair<size_t, size_t>> runs;
  for (int step = 0; step < 4000; step++) {
    size_t count = 1 + random() % (step % 50 ? 8 : 700), first = 0;
    unsigned choice = runs.empty() ? 0 : random() % 20;
    auto &run = runs.empty() ? runs.emplace_back(0, 0) : runs[random() % runs.size()];
    bool zeroed = false;
    if (choice < 8) {
      first = std::search_n(taken.begin(), taken.end(), count, 0) - taken.begin();
      ASSERT_EQ(pages_take(&heap_, count, &zeroed), pages_address(&heap_, first));
      runs.emplace_back(first, count);
    } else if (choice < 10 && run.second) {
      first = run.first + run.second;
      bool free = std::count(&taken[first], &taken[first + count], 1) == 0;
      ASSERT_EQ(pages_take_at(&heap_, pages_address(&heap_, first), count, &zeroed), free);
      if (!free) continue;
      run.second += count;
    } else if (choice < 18 && run.second) {
      pages_give(&heap_, pages_address(&heap_, run.first), run.second);
      std::fill_n(&taken[run.first], run.second, 0);
      run = runs.back();
      runs.pop_back();
      count = 0;
    } else {
      size_t keep = random() % 40, idle = heap_.idle;
      pages_trim(&heap_, keep);
      ASSERT_EQ(heap_.idle, std::min(keep, idle));
      pages_shrink(&heap_);
      count = 0;
    }
    for (size_t page = first; page < first + count; page++) {
      char *byte = pages_address(&heap_, page) + kPage - 1;
      ASSERT_TRUE(pages_contain(&heap_, byte) && (!zeroed || *byte == 0));
      *byte = taken[page] = 1;
      static_cast<uint64_t *>(heap_.tables[0].entries)[page]++;
    }
    ASSERT_TRUE(pages_check(&heap_)) << step;
  }
}

TEST_F(Pages, GrowsPastSomeoneElsesMapping) {
  bool zeroed;
  char *foreign = heap_.base + OS_HUGE_PAGE_SIZE;
  ASSERT_TRUE(os_map_at(foreign, kPage));
  EXPECT_GT(static_cast<char *>(pages_take(&heap_, 1000, &zeroed)), foreign);
  EXPECT_TRUE(pages_check(&heap_));
}

TEST_F(Pages, RefusesAnImpossibleRunAndStaysUsable) {
  bool zeroed;
  EXPECT_EQ(pages_take(&heap_, SIZE_MAX, &zeroed), nullptr);
  EXPECT_EQ(pages_take(&heap_, 1, &zeroed), heap_.base);
}

// AddressSanitizer and some runtimes reserve terabytes, which can end anywhere in a slot.
TEST(Slot, IsPassedOverIfAnyPartIsMapped) {
  char *first = os_claim_slot(kPage);
  ASSERT_NE(first, nullptr);
  os_unmap(first, kPage);
  for (size_t offset : {kPage, OS_SLOT_SIZE / 3 / kPage * kPage, OS_SLOT_SIZE - kPage}) {
    ASSERT_TRUE(os_map_at(first + offset, kPage));
    char *next = os_claim_slot(kPage);
    EXPECT_TRUE(next && next != first) << offset;
    os_unmap(next, kPage);
    os_unmap(first + offset, kPage);
  }
}

TEST(Bitmap, MatchesAVectorOfBools) {
  std::mt19937 random(2);
  uint64_t bits[5] = {};
  std::vector<char> model(320);
  for (int step = 0; step < 20000; step++) {
    size_t start = random() % 320, end = start + random() % (321 - start);
    bool value = random() % 2;
    auto from = model.begin() + start, to = model.begin() + end;
    ASSERT_EQ(bitmap_count(bits, start, end), size_t(std::count(from, to, 1)));
    ASSERT_EQ(bitmap_find(bits, start, end, value),
              size_t(std::find(from, to, value) - model.begin()));
    auto last = std::find(std::reverse_iterator(to), std::reverse_iterator(from), value);
    ASSERT_EQ(bitmap_find_back(bits, start, end, value), size_t(last.base() - model.begin()));
    ASSERT_EQ(bitmap_test(bits, start), model[start] == 1);
    if (step % 4 == 0) {
      bitmap_fill(bits, start, end, value);
      std::fill(from, to, value);
    } else {
      (value ? bitmap_set : bitmap_clear)(bits, start);
      model[start] = value;
    }
  }
}

TEST(SizeClass, IsTheSmallestThatFitsAndDividesExactly) {
  for (size_t size = 1; size <= 1 << 16; size++) {
    unsigned size_class = size_class_of(size);
    size_t bytes = size_class_bytes(size_class);
    ASSERT_TRUE(bytes >= size && bytes % 16 == 0 && bytes - size < std::max(size / 8, size_t{16}));
    ASSERT_TRUE(size_class == 0 || size_class_bytes(size_class - 1) < size);
    for (size_t offset : {size - 1, 65535 / bytes * bytes, 65536 / bytes * bytes - 1}) {
      ASSERT_EQ(size_class_divide(offset, size_class_reciprocal(bytes)), offset / bytes);
    }
  }
  EXPECT_EQ(size_class_of(1 << 13) + 1, unsigned{SIZE_CLASS_COUNT(13)});
}

}  // namespace
