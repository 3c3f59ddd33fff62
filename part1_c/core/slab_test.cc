#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <random>
#include <thread>
#include <vector>

extern "C" {
#include "part1_c/core/slab.h"
#include "part1_c/core/slab_retention.h"
}

namespace {

using Blocks = std::map<char *, size_t>;  // usable sizes, by address

Blocks Walk() {
  Blocks found;
  slab_walk(
      [](void *start, size_t size, void *blocks) {
        (*static_cast<Blocks *>(blocks))[static_cast<char *>(start)] = size;
      },
      &found);
  return found;
}

void ExpectHeapHolds(const Blocks &model) {
  slab_lock();
  slab_settle();
  EXPECT_TRUE(slab_check());
  EXPECT_TRUE(Walk() == model);
  for (auto [start, size] : model) {
    for (char *address : {start - 1, start, start + size / 2, start + size - 1, start + size}) {
      auto above = model.upper_bound(address);
      auto holder = above == model.begin() ? model.end() : std::prev(above);
      bool held = holder != model.end() && address < holder->first + holder->second;
      size_t found_size = 0;
      EXPECT_EQ(slab_block_of(address, &found_size),
                held ? static_cast<void *>(holder->first) : nullptr);
      EXPECT_TRUE(!held || found_size == holder->second);
    }
  }
  slab_unlock();
}

size_t RandomSize(std::mt19937 &random, unsigned most_bits) {
  unsigned bits = random() % 8 ? random() % 10 : random() % (most_bits + 1);
  return random() % (size_t{1} << bits);
}

bool AllAre(const char *bytes, size_t size, char value) {
  return size == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0);
}

TEST(Slab, TheTablesAgreeWithTheFormulas) {
  EXPECT_EQ(slab_class_of(0), 0u);
  for (unsigned c = 0; c < SLAB_CLASSES; c++)
    EXPECT_EQ(slab_reciprocals[c + 1], UINT64_MAX / size_class_bytes(c) + 1);
  for (size_t size = 1; size <= SLAB_CLASS_MAX; size++)
    ASSERT_EQ(slab_class_of(size), size_class_of(size));
}

TEST(Slab, BehavesLikeAMapOfBlocks) {
  std::mt19937 random(1);
  Blocks model;
  std::vector<char *> slots(1500);
  for (int step = 1; step <= 30000; step++) {
    size_t slot = random() % slots.size(), size = RandomSize(random, 21);
    size_t alignment = 16, old_size = 0;
    char *&block = slots[slot], fill = static_cast<char>(slot | 1);
    if (block) {
      old_size = model.extract(block).mapped();
      ASSERT_TRUE(AllAre(block, old_size, fill));
    }
    unsigned action = random() % 8;
    if (block && action < 3) {
      if (action == 0) size = old_size + random() % 64;
      block = static_cast<char *>(slab_resize(block, size));
      ASSERT_TRUE(AllAre(block, std::min(size, old_size), fill));
    } else {
      slab_free(block);
      if (action == 3) alignment = size_t{1} << random() % 20;
      block = static_cast<char *>(action == 3   ? slab_allocate_aligned(size, alignment)
                                  : action == 4 ? slab_allocate_zeroed(size)
                                                : slab_allocate(size));
      ASSERT_TRUE(action != 4 || AllAre(block, size, 0));
    }
    ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % std::max<size_t>(alignment, 16), 0u);
    size_t usable = slab_usable_size(block);
    ASSERT_GE(usable, size);
    ASSERT_TRUE(model.emplace(block, usable).second);
    memset(block, fill, usable);
    if (step % 7000 == 0) slab_trim();
    if (step % 3000 == 0) ExpectHeapHolds(model);
  }
  for (char *block : slots) slab_free(block);
  ExpectHeapHolds({});
}

TEST(Slab, ABlockKeepsItsContentsThroughEveryLayer) {
  char *block = static_cast<char *>(slab_allocate(16));
  memset(block, 7, 16);
  std::vector<void *> obstacles;
  size_t kept = 16;
  for (size_t size :
       std::initializer_list<size_t>{300, 90000, 5 * SLAB_MIB, 9 * SLAB_MIB, 40 * SLAB_MIB,
                                     70 * SLAB_MIB, 20 * SLAB_MIB, SLAB_MIB, 70000, 20}) {
    block = static_cast<char *>(slab_resize(block, size));
    ASSERT_TRUE(AllAre(block, std::min(kept, size), 7)) << size;
    memset(block, 7, kept = std::min(size, 6 * SLAB_MIB));
    obstacles.push_back(slab_allocate(size));
    Blocks model = {{block, slab_usable_size(block)}};
    for (void *other : obstacles) model[static_cast<char *>(other)] = slab_usable_size(other);
    ExpectHeapHolds(model);
  }
  slab_free(block);
  for (void *other : obstacles) slab_free(other);
}

TEST(Slab, ZeroesALargeBlockThatWasUsedBefore) {
  for (size_t stride : {size_t{512}, SLAB_MIB}) {
    char *block = static_cast<char *>(slab_allocate(8 * SLAB_MIB));
    for (size_t at = 0; at < 8 * SLAB_MIB; at += stride) block[at] = 1;
    slab_free(block);
    block = static_cast<char *>(slab_allocate_zeroed(8 * SLAB_MIB - 5));
    EXPECT_TRUE(AllAre(block, 8 * SLAB_MIB - 5, 0));
    slab_free(block);
  }
}

// realloc copies bytes that the program never wrote. A stamp among them could come back to its
// address, and make a block in use look freed.
TEST(Slab, NoNewBlockCarriesAnOldStamp) {
  slab_trim();
  for (size_t size : {size_t{SLAB_CLASS_MAX}, size_t{SLAB_CLASS_MAX} + 1, size_t{16}}) {
    std::vector<void *> blocks(40);
    for (void *&block : blocks) {
      block = slab_allocate(size);
      EXPECT_NE(*slab_stamp_place(block), slab_stamp(block)) << size;
    }
    for (void *block : blocks) slab_free(block);
  }
}

// Each block is filled from its own address, so an overlap or a stray write shows when it is freed.
void SwapBlocks(std::vector<std::atomic<char *>> &slots, unsigned seed, int steps) {
  auto fill_for = [](char *block) {
    return static_cast<char>(reinterpret_cast<uintptr_t>(block) / 16 % 251);
  };
  std::mt19937 random(seed);
  while (steps--) {
    size_t size = RandomSize(random, 19);
    char *block = static_cast<char *>(random() % 8 ? slab_allocate(size)
                                                   : slab_resize(slab_allocate(size / 3), size));
    memset(block, fill_for(block), slab_usable_size(block));
    char *old = slots[random() % slots.size()].exchange(block);
    ASSERT_TRUE(!old || AllAre(old, slab_usable_size(old), fill_for(old)));
    slab_free(old);
    if (random() % 5000 == 0) slab_trim();
  }
}

TEST(Slab, ThreadsThatComeAndGoShareBlocksWithoutOverlap) {
  std::vector<std::atomic<char *>> slots(3000);
  for (unsigned round = 0; round < 4; round++) {
    std::vector<std::thread> threads;
    // The last round has more threads than there are shards.
    unsigned count = round < 3 ? 4 : 40;
    for (unsigned i = 0; i < count; i++)
      threads.emplace_back(SwapBlocks, std::ref(slots), 100 * round + i, 40000 / count);
    for (int i = 0; i < 20; i++) {
      slab_usage usage = slab_measure();
      EXPECT_LE(usage.used, usage.held);
    }
    for (std::thread &thread : threads) thread.join();
  }
  Blocks model;
  for (char *block : slots) model[block] = slab_usable_size(block);
  ExpectHeapHolds(model);
  for (char *block : slots) slab_free(block);
  slab_trim();
  EXPECT_EQ(slab_measure().held, 0u);
}

TEST(Slab, ServesAThreadAfterItsCacheHasGone) {
  slab_free(slab_allocate(1));  // so that the allocator's key comes first
  pthread_key_t key;
  pthread_key_create(&key, [](void *block) { slab_free(slab_resize(block, 5000)); });
  std::thread([&] { pthread_setspecific(key, slab_allocate(100)); }).join();
  pthread_key_delete(key);
  ExpectHeapHolds({});
}

TEST(Slab, TheHolderOfTheLockMayAllocate) {
  std::thread([] {
    slab_lock();
    for (size_t size : {size_t{1}, SLAB_MIB, 600 * SLAB_MIB}) slab_free(slab_allocate(size));
    slab_unlock();
    slab_free(slab_allocate(3000));
  }).join();
  ExpectHeapHolds({});
}

TEST(Slab, ListsTheMappingsThatHoldBlocks) {
  for (size_t size : {size_t{1}, SLAB_MIB, 600 * SLAB_MIB}) {
    void *block = slab_allocate(size);
    Blocks mappings;
    slab_lock();
    slab_each_mapping(
        [](void *start, size_t length, void *all) {
          (*static_cast<Blocks *>(all))[static_cast<char *>(start)] = length;
        },
        &mappings);
    slab_unlock();
    EXPECT_TRUE(std::any_of(mappings.begin(), mappings.end(), [&](auto mapping) {
      return mapping.first <= block &&
             static_cast<char *>(block) + size <= mapping.first + mapping.second;
    }));
    slab_free(block);
  }
}

TEST(SlabRetention, KeepsASmallSurplusAndReleasesAllOfALargeOne) {
  slab_retention policy{};
  EXPECT_EQ(slab_retention_keep(&policy, SLAB_KEEP_LEAST, 0), SLAB_KEEP_LEAST);
  EXPECT_EQ(slab_retention_keep(&policy, SLAB_KEEP_LEAST + 1, 0), 0u);
  EXPECT_EQ(slab_retention_keep(&policy, SLAB_RELEASE_STEP + 1, 0), 0u);
}

TEST(SlabRetention, LearnsACycleUnlessItIsTooLargeOrTooSlow) {
  struct Cycle {
    size_t bytes;
    uint64_t pause;
    bool kept;
  };
  for (Cycle cycle : {Cycle{200 * SLAB_MIB, 0, true},
                      {1024 * SLAB_MIB, 0, false},
                      {200 * SLAB_MIB, 2 * SLAB_PATIENCE, false}}) {
    slab_retention policy{};
    ASSERT_EQ(slab_retention_keep(&policy, cycle.bytes, 0), 0u);
    policy.released_at -= cycle.pause;
    slab_retention_grew(&policy, cycle.bytes);
    EXPECT_EQ(slab_retention_keep(&policy, cycle.bytes, 0), cycle.kept ? cycle.bytes : 0);
  }
}

TEST(SlabRetention, DropsWhatStayedIdleThroughAWholeWindow) {
  slab_retention policy{};
  EXPECT_EQ(slab_retention_age(&policy, 50 * SLAB_MIB, SLAB_PATIENCE), 50 * SLAB_MIB);
  policy.least_idle = 40 * SLAB_MIB;
  EXPECT_EQ(slab_retention_age(&policy, 50 * SLAB_MIB, 2 * SLAB_PATIENCE - 1), 50 * SLAB_MIB);
  EXPECT_EQ(slab_retention_age(&policy, 50 * SLAB_MIB, 2 * SLAB_PATIENCE), 10 * SLAB_MIB);
}

}  // namespace
