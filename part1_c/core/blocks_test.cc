#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "part1_c/core/blocks_collect.h"

namespace {

TEST(BlocksMap, FindsTheNearestEdgesAtEveryDistance) {
  const size_t units = size_t{1} << 28;
  blocks_map map = {};
  ASSERT_TRUE(blocks_map_reserve(&map, units + 1));
  std::set<size_t> model = {0, units};
  for (size_t unit : model) blocks_map_set(&map, unit, BLOCKS_FREE);
  std::mt19937_64 random(1);
  auto any_unit = [&] { return 1 + random() % ((units >> random() % 24) - 1); };
  for (int step = 0; step < 20000; step++) {
    auto victim = model.lower_bound(any_unit());
    if (step % 400 >= 150 && *victim != units) {
      blocks_map_set(&map, *victim, BLOCKS_NO_EDGE);
      model.erase(victim);
    } else if (step % 400 < 150) {
      blocks_map_set(&map, *model.insert(any_unit()).first, blocks_edge(1 + random() % 3));
    }
    size_t unit = any_unit();
    ASSERT_EQ(blocks_map_next(&map, unit), *model.upper_bound(unit));
    ASSERT_EQ(blocks_map_floor(&map, unit), *--model.upper_bound(unit));
  }
  blocks_map_destroy(&map);
}

// The parameter is the shift: units of one byte, as in gc_lib, or of 16, as in hw4.
class Blocks : public testing::TestWithParam<unsigned> {
 protected:
  void SetUp() override { ASSERT_TRUE(blocks_open(&heap_, GetParam(), 0)); }
  void TearDown() override { blocks_close(&heap_); }

  char *Address(size_t unit) { return blocks_address(&heap_, unit); }
  size_t Stride() { return GetParam() ? sizeof(void *) : 1; }

  // The model is a map from start to end, searched from the bottom.
  size_t ModelFit(size_t length) {
    size_t from = 0;
    for (auto [start, end] : model_) {
      if (start - from >= length) break;
      from = end;
    }
    return from + length <= heap_.size ? from : SIZE_MAX;
  }

  void ModelMark(const char *start, const char *end, std::set<size_t> *marked) {
    for (const char *at = start; at + sizeof(void *) <= end; at += Stride()) {
      uintptr_t word = load_word(at), base = uintptr_t(Address(0));
      if (word < base) continue;
      auto above = model_.upper_bound((word - base) >> GetParam());
      if (above == model_.begin() || word >= uintptr_t(Address((--above)->second))) continue;
      if (marked->insert(above->first).second) {
        ModelMark(Address(above->first), Address(above->second), marked);
      }
    }
  }

  block AnyBlock() {
    auto chosen = std::next(model_.begin(), random_() % model_.size());
    return {chosen->first, chosen->second};
  }

  // Into a block, just past one, or into free space.
  char *AnyAddress() { return Address(0) + random_() % ((heap_.size << GetParam()) + 2); }

  void Allocate() {
    size_t length = 1 + random_() % (random_() % 8 ? 24 : 400), expected = ModelFit(length);
    block taken;
    ASSERT_EQ(blocks_allocate(&heap_, length, &taken), expected != SIZE_MAX);
    if (expected == SIZE_MAX) return;
    ASSERT_EQ(taken.start, expected);
    ASSERT_EQ(std::count(Address(taken.start), Address(taken.end), 0), length << GetParam());
    model_[taken.start] = taken.end;
  }

  void Resize() {
    block old = AnyBlock();
    size_t end = old.start + 1 + random_() % 40;
    auto next = model_.upper_bound(old.start);
    bool fits = end <= (next == model_.end() ? heap_.size : next->first);
    ASSERT_EQ(blocks_resize(&heap_, old, end), fits);
    if (fits) model_[old.start] = end;
  }

  void DropFront() {
    block old = AnyBlock();
    size_t start = old.start + random_() % (old.end - old.start);
    blocks_drop_front(&heap_, old, start);
    model_.erase(old.start);
    model_[start] = old.end;
  }

  void Link() {
    block from = AnyBlock();
    size_t bytes = (from.end - from.start) << GetParam();
    if (bytes < sizeof(void *)) return;
    char *target = AnyAddress();
    memcpy(Address(from.start) + random_() % (bytes - 7) / Stride() * Stride(), &target, 8);
  }

  // With few roots the sweep rebuilds the free ranges; with many it merges into them.
  void Collect() {
    std::vector<char *> roots(random_() % 2 ? 20 : 3000);
    for (char *&root : roots) root = AnyAddress();
    const char *start = reinterpret_cast<char *>(roots.data()), *end = start + 8 * roots.size();
    std::set<size_t> marked;
    ModelMark(start, end, &marked);
    blocks_trace(&heap_, start, end);
    ASSERT_TRUE(blocks_check(&heap_));
    ASSERT_EQ(blocks_sweep(&heap_), model_.size() - marked.size());
    for (auto at = model_.begin(); at != model_.end();) {
      at = marked.contains(at->first) ? std::next(at) : model_.erase(at);
    }
  }

  void ExpectSameBlocks() {
    ASSERT_TRUE(blocks_check(&heap_));
    std::map<size_t, size_t> found;
    block at = {0, 0};
    for (blocks_edge edge; (edge = blocks_step(&heap_, &at));) {
      if (edge == BLOCKS_USED) found[at.start] = at.end;
    }
    ASSERT_EQ(found, model_);
  }

  blocks heap_ = {};
  std::map<size_t, size_t> model_;
  std::mt19937_64 random_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Shift, Blocks, testing::Values(0, 4));

TEST_P(Blocks, AgreeWithANaiveModel) {
  ASSERT_TRUE(blocks_grow(&heap_, 1000));
  for (int step = 1; step <= 40000 && !HasFatalFailure(); step++) {
    unsigned choice = random_() % 16;
    if (choice < 6 || model_.empty()) {
      Allocate();
    } else if (choice < 9) {
      block victim = AnyBlock(), found;
      ASSERT_TRUE(blocks_find(&heap_, uintptr_t(Address(victim.end)) - 1, &found));
      ASSERT_EQ(found.start, victim.start);
      blocks_free(&heap_, found);
      model_.erase(victim.start);
    } else if (choice < 11) {
      choice == 9 ? Resize() : DropFront();
    } else {
      Link();
    }
    if (step % 400 == 0) Collect();
    if (step % 1000 == 0) {
      ASSERT_TRUE(blocks_grow(&heap_, 1 + random_() % 300));
    }
    if (step % 20 == 0) ExpectSameBlocks();
  }
}

TEST_P(Blocks, AHugeBlockIsZeroedForItsNextOwner) {
  size_t length = (BLOCKS_DISCARD_BYTES >> GetParam()) + 3;
  block first, huge;
  ASSERT_TRUE(blocks_grow(&heap_, length + 1));
  ASSERT_TRUE(blocks_allocate(&heap_, 1, &first));
  for (int owner = 0; owner < 2; owner++) {
    ASSERT_TRUE(blocks_allocate(&heap_, length, &huge));
    for (char *at : {Address(huge.start), Address(length / 2), Address(huge.end) - 1}) {
      EXPECT_EQ((*at)++, 0);
    }
    blocks_free(&heap_, huge);
  }
}

TEST_P(Blocks, RefuseToGrowPastTheirSlot) {
  EXPECT_FALSE(blocks_grow(&heap_, SIZE_MAX));
  EXPECT_FALSE(blocks_grow(&heap_, (BLOCKS_MAX_BYTES >> GetParam()) + 1));
  EXPECT_TRUE(blocks_grow(&heap_, 1));
  EXPECT_TRUE(blocks_check(&heap_));
}

TEST_P(Blocks, AreAllMarkedWhenTheMarkStackCannotGrow) {
  if (OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER) GTEST_SKIP() << "sanitizers need to map memory";
  // A comb: each node of the spine points at many leaves, short and long, and last at the next.
  const size_t count = 12000, fan_out = 120;
  ASSERT_TRUE(blocks_grow(&heap_, count * 8 * fan_out));
  std::vector<char *> nodes(count);
  for (size_t i = count; i--;) {
    block node;
    size_t bytes = i % fan_out == 0 ? 8 * fan_out : i % 2 ? 16 : 64;
    ASSERT_TRUE(blocks_allocate(&heap_, bytes >> GetParam(), &node));
    nodes[i] = Address(node.start);
    for (size_t at = 0; at < bytes; at += 8) memcpy(nodes[i] + at, &nodes[i], 8);  // slow to search
  }
  for (size_t i = 0; i + 1 < count; i++) {
    memcpy(nodes[i - i % fan_out] + i % fan_out * 8, &nodes[i + 1], 8);
  }

  rlimit before, none;
  getrlimit(RLIMIT_AS, &before);
  none = {0, before.rlim_max};
  auto room = [&] { return heap_.pending.capacity + heap_.pending_long.capacity; };
  size_t first_room = room();
  setrlimit(RLIMIT_AS, &none);
  blocks_trace(&heap_, &nodes[0], &nodes[1]);
  size_t freed = blocks_sweep(&heap_);
  setrlimit(RLIMIT_AS, &before);
  EXPECT_EQ(room(), first_room);
  EXPECT_EQ(freed, 0u);
  EXPECT_TRUE(blocks_check(&heap_));
  blocks_trace(&heap_, &nodes[0], &nodes[1]);
  EXPECT_GT(room(), first_room) << "the comb never filled a stack";
}

}  // namespace
