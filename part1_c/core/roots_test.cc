#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "part1_c/core/roots_solo.h"

namespace {

// Each test hides a number of its own, and names it only inverted.
struct Search {
  uintptr_t inverted;
  bool found;
};

void Look(void *context, const void *start, const void *end) {
  auto *search = static_cast<Search *>(context);
  EXPECT_EQ(uintptr_t(start) % sizeof(void *), 0u);
  for (auto *at = static_cast<const uintptr_t *>(start); at + 1 <= end; at++) {
    search->found |= ~load_word(at) == search->inverted;
  }
}

NOINLINE void Hide(volatile uintptr_t *place, uintptr_t inverted) {
  volatile uintptr_t opaque = inverted;  // or the compiler could keep the true value in the caller
  *place = ~opaque;
}

bool IsRoot(uintptr_t inverted) {
  Search search = {inverted, false};
  roots_with_registers_saved(
      [](void *context, const void *stack) { roots_each_solo(stack, nullptr, Look, context); },
      &search);
  return search.found;
}

volatile uintptr_t global;
thread_local volatile uintptr_t per_thread;

TEST(Roots, IncludeGlobalsThreadLocalsAndLocals) {
  volatile uintptr_t local;
  uintptr_t inverted = 0x5eed0001;
  for (volatile uintptr_t *place : {&global, &per_thread, &local}) {
    EXPECT_FALSE(IsRoot(++inverted));
    Hide(place, inverted);
    EXPECT_TRUE(IsRoot(inverted));
  }
}

TEST(Roots, LeaveOutMallocsMemory) {
  std::vector<uintptr_t> elsewhere(1);
  Hide(elsewhere.data(), 0x5eed0010);
  EXPECT_FALSE(IsRoot(0x5eed0010));
}

TEST(Roots, IncludeKeysBeyondTheFirstBlock) {
  pthread_key_t key;
  do ASSERT_EQ(pthread_key_create(&key, nullptr), 0);
  while (key < 40);
  std::vector<uintptr_t> value(1);
  Hide(value.data(), 0x5eed0020);
  pthread_setspecific(key, reinterpret_cast<void *>(value[0]));
  EXPECT_TRUE(IsRoot(0x5eed0020));
}

constexpr size_t kFrameWords = 160000;  // a frame of more than a megabyte
volatile bool found_outer, found_inner;

void SearchFromAnotherStack(int) {
  volatile uintptr_t inner[kFrameWords];  // a stale mark must not end the search, however far down
  Hide(&inner[0], roots_inverted_context_mark());
  Hide(&inner[kFrameWords - 1], 0x5eed0031);
  found_inner = IsRoot(0x5eed0031);
  found_outer = IsRoot(0x5eed0030);
  inner[0] = 0;
  inner[kFrameWords - 1] = 0;
}

NOINLINE void SwitchTo(char *stack, size_t size, bool by_signal) {
  volatile uintptr_t outer;
  Hide(&outer, 0x5eed0030);
  found_outer = false;
  found_inner = false;
  if (by_signal) {
    stack_t on = {stack, 0, size}, before;
    struct sigaction action = {};
    action.sa_handler = SearchFromAnotherStack;
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGUSR1, &action, nullptr);
    sigaltstack(&on, &before);
    raise(SIGUSR1);
    sigaltstack(&before, nullptr);
  } else {
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = {stack, 0, size};
    there.uc_link = &here;
    makecontext(&there, reinterpret_cast<void (*)()>(SearchFromAnotherStack), 1, 0);
    swapcontext(&here, &there);
  }
  outer = 0;
  EXPECT_TRUE(found_inner && found_outer) << "by signal: " << by_signal;
}

void TryOtherStacks() {
  char in_frame[3 << 19];
  std::vector<char> apart(sizeof in_frame);
  for (bool by_signal : {false, true}) {
    SwitchTo(apart.data(), apart.size(), by_signal);
    SwitchTo(in_frame, sizeof in_frame, by_signal);
  }
}

TEST(Roots, IncludeBothStacksOfACoroutineOrSignalHandler) {
  if (OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER) GTEST_SKIP() << "sanitizers track the stack";
  TryOtherStacks();
  std::thread(TryOtherStacks).join();
}

TEST(Roots, OtherThreadsCountUntilTheyAreJoined) {
  if (OS_THREAD_SANITIZER) GTEST_SKIP() << "it has a thread of its own";
  EXPECT_EQ(os_other_threads(), 0u);
  std::thread worker([] {
    volatile uintptr_t local;
    Hide(&local, 0x5eed0040);
    EXPECT_TRUE(IsRoot(0x5eed0040));
    EXPECT_EQ(os_other_threads(), 1u);
    std::thread([] { EXPECT_GE(os_other_threads(), 2u); }).join();
  });
  EXPECT_GE(os_other_threads(), 1u);
  worker.join();
  EXPECT_EQ(os_other_threads(), 0u);
}

}  // namespace
