#include <gtest/gtest.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <random>
#include <thread>
#include <vector>

extern "C" {
#include "part1_c/core/world.h"
}

namespace {

// Tokens are stored inverted everywhere but in the place under test.
constexpr uintptr_t kToken = 0x5eed5eed00000000;

class World : public testing::Test {
 protected:
  static void SetUpTestSuite() { world_init(); }
};

// Bit n of the result says whether kToken + n is among the roots.
uint64_t TokensInRoots() {
  uint64_t found = 0;
  auto body = [](void *result) {
    auto visit = [](void *bits, const void *start, const void *end) {
      for (auto *at = static_cast<const uintptr_t *>(start); at + 1 <= end; at++) {
        uintptr_t number = load_word(at) - kToken;
        if (number < 64) *static_cast<uint64_t *>(bits) |= uint64_t{1} << number;
      }
    };
    world_each_root(visit, result);
  };
  EXPECT_TRUE(world_run_stopped(body, &found));
  return found;
}

TEST_F(World, NoThreadMovesDuringAStopWhileThreadsComeAndGo) {
  static std::atomic<long> progress;
  std::atomic<bool> done{false};
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (int seed = 0; seed < 3; seed++) {
    threads.emplace_back([&done, seed] {
      std::mt19937 random(seed);
      while (!done) {
        progress++;
        unsigned choice = random() % 3;
        if (choice == 0) std::thread([] { progress++; }).join();
        if (choice == 1) world_call_blocking([](void *) -> void * { return nullptr; }, nullptr);
        world_defer_stop();
        progress++;
        world_allow_stop();
      }
    });
  }
  for (int round = 0; round < 100; round++) {
    long moved = 0;
    auto watch = [](void *result) {
      long before = progress;
      usleep(200);
      *static_cast<long *>(result) = progress - before;
    };
    EXPECT_TRUE(world_run_stopped(watch, &moved));
    EXPECT_EQ(moved, 0);
    usleep(100);
  }
  done = true;
  for (std::thread &thread : threads) thread.join();
}

// The creator of a thread blocks signals, so it can start one after it has been told to stop.
TEST_F(World, AThreadStartedByALatecomerIsStoppedToo) {
  static std::atomic<bool> stopping, stopped, ran_while_stopped;
  std::atomic<bool> done{false};
  std::thread creator([&done] {
    while (!done) {
      std::thread([] {
        while (stopping) ran_while_stopped = ran_while_stopped || stopped;
      }).join();
    }
  });
  auto watch = [](void *) {
    stopped = true;
    usleep(100);
    stopping = stopped = false;
  };
  for (int round = 0; round < 300; round++) {
    usleep(50 + round);
    stopping = true;
    EXPECT_TRUE(world_run_stopped(watch, nullptr));
  }
  done = true;
  creator.join();
  EXPECT_FALSE(ran_while_stopped);
}

thread_local volatile uintptr_t thread_token;

TEST_F(World, FindsWhatAThreadWithBlockedSignalsHolds) {
  std::vector<pthread_key_t> keys(40);
  for (pthread_key_t &key : keys) pthread_key_create(&key, nullptr);
  std::atomic<int> step{0};
  std::thread holder([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    volatile uintptr_t on_stack = kToken + 1;
    thread_token = kToken + 2;
    pthread_setspecific(keys.front(), reinterpret_cast<void *>(kToken + 3));
    pthread_setspecific(keys.back(), reinterpret_cast<void *>(kToken + 4));
    step = 1;
    while (step != 2) usleep(100);
    EXPECT_EQ(on_stack, kToken + 1);
  });
  while (step != 1) usleep(100);
  EXPECT_EQ(TokensInRoots() & 0x3e, 0x1eU);
  step = 2;
  holder.join();
}

TEST_F(World, SetuidStillReachesEveryThread) {
  std::atomic<bool> done{false};
  std::thread other([&done] {
    while (!done) usleep(100);
  });
  TokensInRoots();
  EXPECT_EQ(setuid(getuid()), 0);
  done = true;
  other.join();
}

}  // namespace
