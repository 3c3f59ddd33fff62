// A segment never shrinks, so each test runs in a child process with a new one.
#include "my_malloc.h"

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <functional>
#include <random>
#include <thread>
#include <vector>

#include "part1_c/core/extent_model.h"

namespace {

constexpr size_t kHeader = 16;

struct Calls {
  const char *name;
  void *(*allocate)(size_t);
  void (*release)(void *);
  extent_policy policy;
};

const Calls kFirst = {"ff_free", ff_malloc, ff_free, EXTENT_FIRST_FIT};
const Calls kBest = {"bf_free", bf_malloc, bf_free, EXTENT_BEST_FIT};
const Calls kLock = {"ts_free_lock", ts_malloc_lock, ts_free_lock, EXTENT_BEST_FIT};
const Calls kNoLock = {"ts_free_nolock", ts_malloc_nolock, ts_free_nolock, EXTENT_BEST_FIT};

void InChild(const std::function<void()> &body) {
  fflush(stdout);
  pid_t child = fork();
  if (!child) {
    body();
    fflush(stdout);
    _exit(testing::Test::HasFailure());
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

uintptr_t Break() {
  return reinterpret_cast<uintptr_t>(sbrk(0));
}

void ExpectAllFree() {
  EXPECT_EQ(get_data_segment_free_space_size(), get_data_segment_size());
}

// Predicts every address, the break and both sizes, while others move the break too.
void Replay(const std::vector<Calls> &choices, size_t largest) {
  std::mt19937 random(largest);
  heapkit::ExtentModel model;
  std::vector<extent> live;
  std::vector<std::vector<char>> from_libc;
  size_t segment = 0, repeat = 0;
  for (int step = 0; step < 12000; step++) {
    const Calls &calls = choices[random() % choices.size()];
    if (random() % 300 == 0) sbrk(static_cast<intptr_t>(1 + random() % 100));
    if (random() % 300 == 0) from_libc.emplace_back(100000);

    if (!live.empty() && random() % 10 < (step / 2000 % 2 ? 6 : 4)) {
      if (random() % 2) std::swap(live[random() % live.size()], live.back());
      extent block = live.back();
      live.pop_back();
      char *payload = reinterpret_cast<char *>(block.start + kHeader);
      repeat = block.length - kHeader;
      ASSERT_EQ(std::count(payload, payload + repeat, static_cast<char>(block.start / 16)), repeat);
      calls.release(payload);
      model.Give(block);
    } else {
      size_t size = random() % 3 ? random() % (random() % 2 ? 100 : largest) : repeat;
      size_t length = kHeader + align_up(max_size(size, 1), 16);
      uintptr_t old_break = Break();
      void *payload = calls.allocate(size);
      uintptr_t new_break = Break(), expected_break = old_break;
      extent block = model.Take(calls.policy, length, 2 * kHeader);
      if (!block.length) {
        extent added = {align_up(old_break, 16), length - model.LengthBelow(old_break)};
        model.Give(added);
        segment += added.length;
        expected_break = added.start + added.length;
        block = model.Take(calls.policy, length, 2 * kHeader);
      }
      ASSERT_EQ(reinterpret_cast<uintptr_t>(payload), block.start + kHeader) << "step " << step;
      ASSERT_EQ(new_break, expected_break);
      memset(payload, static_cast<char>(block.start / 16), block.length - kHeader);
      live.push_back(block);
    }
    ASSERT_EQ(get_data_segment_size(), segment);
    ASSERT_EQ(get_data_segment_free_space_size(), model.Total());
  }
}

TEST(MyMallocTest, PoliciesShareOneHeap) {
  InChild([] { Replay({kFirst, kBest, kLock}, 3000); });
}

class EachPair : public testing::TestWithParam<Calls> {};

INSTANTIATE_TEST_SUITE_P(Of, EachPair, testing::Values(kFirst, kBest, kLock, kNoLock),
                         [](const auto &info) { return info.param.name; });

TEST_P(EachPair, AgreesWithAList) {
  for (size_t largest : {100, 1500, 20000}) InChild([&] { Replay({GetParam()}, largest); });
}

TEST_P(EachPair, ImpossibleSizesGiveNull) {
  InChild([calls = GetParam()] {
    calls.release(nullptr);
    void *block = calls.allocate(100);
    calls.release(block);
    for (size_t size : {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX - 40, SIZE_MAX / 2 + 1, SIZE_MAX / 2,
                        SIZE_MAX / 2 - 100, size_t{1} << 60}) {
      errno = 0;
      EXPECT_EQ(calls.allocate(size), nullptr) << size;
      EXPECT_EQ(errno, ENOMEM);
    }
    EXPECT_EQ(get_data_segment_size(), 128);
    EXPECT_EQ(calls.allocate(100), block);
  });
}

// Page by page, the limit stops sbrk or each of the index's mappings in turn.
TEST_P(EachPair, OutlivesRunningOutOfMemoryAnywhere) {
  if (OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER) GTEST_SKIP() << "the limit would hit the tool";
  for (size_t spare_pages = 0; spare_pages < 150; spare_pages++) {
    InChild([&, calls = GetParam()] {
      std::vector<void *> blocks;
      blocks.reserve(1 << 20);
      size_t pages = 0;
      std::ifstream("/proc/self/statm") >> pages;
      rlimit usual;
      getrlimit(RLIMIT_AS, &usual);
      rlimit tight = {(pages + spare_pages) * os_page_size(), usual.rlim_max};
      setrlimit(RLIMIT_AS, &tight);
      while (void *block = calls.allocate(blocks.size() % 50 ? 16 : 2000)) blocks.push_back(block);
      int cause = errno;
      for (size_t odd :
           {0, 1}) {  // as many separate holes as there can be, with no memory to spare
        for (size_t i = odd; i < blocks.size(); i += 2) calls.release(blocks[i]);
      }
      void *again = blocks.empty() ? nullptr : calls.allocate(16);
      setrlimit(RLIMIT_AS, &usual);
      EXPECT_EQ(cause, ENOMEM);
      EXPECT_EQ(again == nullptr, blocks.empty());
      calls.release(again);
      ExpectAllFree();
      EXPECT_NE(calls.allocate(1 << 20), nullptr);
    });
  }
}

TEST_P(EachPair, MisuseStopsTheProgram) {
  const Calls calls = GetParam();
  const std::string twice = calls.name + std::string(": double free");
  const std::string foreign = calls.name + std::string(": the pointer is not from my_malloc");
  auto after_two_blocks = [&](const std::function<void *(char *first, char *second)> &pick) {
    char *first = static_cast<char *>(memset(calls.allocate(64), 0, 64));
    sbrk(64);
    calls.release(pick(first, static_cast<char *>(calls.allocate(64))));
  };
  EXPECT_DEATH(after_two_blocks([&](char *a, char *) { return calls.release(a), a; }), twice);
  EXPECT_DEATH(
      {
        void *a = calls.allocate(8);
        void *b = calls.allocate(8);
        calls.release(a);
        calls.release(b);
        calls.allocate(5000);  // merges them, and puts b's header inside a payload
        calls.release(b);
      },
      twice);
  EXPECT_DEATH(after_two_blocks([](char *a, char *) { return a + 1; }), foreign);
  EXPECT_DEATH(after_two_blocks([](char *a, char *) { return a + 32; }), foreign);
  EXPECT_DEATH(after_two_blocks([](char *, char *b) { return b - 48; }), foreign);
  EXPECT_DEATH(after_two_blocks([](char *, char *b) { return b + (1 << 30); }), foreign);
  EXPECT_DEATH(after_two_blocks([](char *a, char *) { return a[-15]++, a; }), foreign);
  EXPECT_DEATH(after_two_blocks([](char *, char *) { return new char[64]; }), foreign);
  alignas(16) char local[32];
  EXPECT_DEATH(calls.release(local + 16), foreign);
  EXPECT_DEATH(calls.release(reinterpret_cast<void *>(16)), foreign);
}

TEST(MyMallocTest, AnyFreeTakesAnyBlock) {
  InChild([] {
    void *shared = ff_malloc(100), *own = ts_malloc_nolock(100);
    ts_free_nolock(shared);
    bf_free(own);
    ExpectAllFree();
    EXPECT_EQ(ff_malloc(100), shared);
    EXPECT_EQ(ts_malloc_nolock(100), own);
  });
}

TEST(NoLockTest, AnotherThreadsFreeMergesAtTheOwnersNextCall) {
  InChild([] {
    void *blocks[] = {ts_malloc_nolock(112), ts_malloc_nolock(112), ts_malloc_nolock(112)};
    ts_free_nolock(blocks[1]);
    std::thread([&] {
      ts_free_nolock(blocks[2]);
      ts_free_nolock(blocks[0]);
    }).join();
    ExpectAllFree();
    EXPECT_EQ(ts_malloc_nolock(3 * 128 - kHeader), blocks[0]);
  });
}

TEST(NoLockTest, AnEndedThreadsRegionsAreAdopted) {
  InChild([] {
    ASSERT_NE(ts_malloc_nolock(16), nullptr);
    void *block = nullptr;
    std::thread([&] { block = ts_malloc_nolock(1000); }).join();
    const size_t size = get_data_segment_size();
    for (int i = 0; i < 300; i++) {  // by the next thread,
      ts_free_nolock(block);
      std::thread([&] { block = ts_malloc_nolock(1000); }).join();
    }
    ts_free_nolock(block);
    EXPECT_EQ(ts_malloc_nolock(1000), block);  // and by one that is running
    EXPECT_EQ(get_data_segment_size(), size);
  });
}

class ThreadSafePair : public EachPair {};

INSTANTIATE_TEST_SUITE_P(Of, ThreadSafePair, testing::Values(kLock, kNoLock),
                         [](const auto &info) { return info.param.name; });

// Each word of a block holds the block's count of words, so an overlap shows.
void SwapBlocks(const Calls &calls, std::atomic<size_t *> (&slots)[256], unsigned seed, int steps) {
  std::minstd_rand random(seed);
  while (steps--) {
    size_t words = 1 + random() % 300;
    auto *block = static_cast<size_t *>(calls.allocate(words * sizeof words));
    std::fill_n(block, words, words);
    block = slots[random() % 256].exchange(block);
    if (!block) continue;
    ASSERT_EQ(std::count(block, block + *block, *block), *block);
    calls.release(block);
  }
}

TEST_P(ThreadSafePair, ThreadsComeAndGoAndFreeEachOthersBlocks) {
  InChild([calls = GetParam()] {
    // The C library must not move the break at the same moment, so it gets all it needs now.
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    std::vector<std::string>(10, std::string(100000, 'x')).clear();
    static std::atomic<size_t *> slots[256];
    std::vector<std::thread> parents;
    parents.reserve(4);
    for (unsigned id = 0; id < 4; id++) {
      parents.emplace_back([&, id] {
        for (unsigned round = 1; round <= 20; round++) {
          std::thread child([&] { SwapBlocks(calls, slots, 100 * id + round, 300); });
          SwapBlocks(calls, slots, 1000 + 100 * id + round, 300);
          get_data_segment_free_space_size();
          child.join();
        }
      });
    }
    for (std::thread &parent : parents) parent.join();
    for (auto &slot : slots) calls.release(slot);
    ExpectAllFree();
  });
}

TEST_P(ThreadSafePair, AChildOfForkCanAllocate) {
  InChild([calls = GetParam()] {
    std::atomic<bool> stop = false;
    std::thread grower([&] {
      for (int i = 0; !stop; i++) calls.release(calls.allocate(16 * std::min(i, 1 << 20)));
    });
    while (!get_data_segment_size()) std::this_thread::yield();
    for (int i = 0; i < 30; i++) {
      InChild([&] {
        alarm(20);
        EXPECT_NE(calls.allocate(32 << 20), nullptr);
      });
    }
    stop = true;
    grower.join();
  });
}

}  // namespace
