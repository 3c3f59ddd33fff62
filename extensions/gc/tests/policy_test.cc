// Plays made-up programs to the policy. Their costs are formulas, not measurements.
#include <gtest/gtest.h>

#include <algorithm>

extern "C" {
#include "extensions/gc/policy.h"
}

namespace {

constexpr size_t kMb = 1 << 20;

struct Program {
  size_t live;
  double surviving;       // the share of new objects that outlives a minor collection
  double minor_cost = 0;  // beside the survivors', as a share of a full collection's
};

// Runs `cycles` cycles, and returns how many ended in a minor collection.
int Play(policy &plan, Program program, int cycles) {
  int minors = 0;
  for (int i = 0; i < cycles; i++) {
    cycle next = {};
    next.full = !plan.minor;
    size_t room = plan.heap_limit - std::min(plan.live, plan.heap_limit);
    next.allocated = std::min(std::max(room, plan.least_allocation), plan.most_allocation);
    size_t survivors = next.allocated * program.surviving;
    next.live_scanned = next.full ? program.live : plan.live + survivors;
    next.cost_ns = (next.full ? program.live : survivors + program.live * program.minor_cost) / 4;
    next.total_ns = next.cost_ns + next.allocated / 4;
    next.divisor = 3;
    policy_update(&plan, &next);
    EXPECT_GT(next.allocated, 0u);
    minors += !next.full;
  }
  return minors;
}

TEST(Policy, HeapStaysInProportionToTheLiveData) {
  for (size_t live : {size_t{0}, kMb, 100 * kMb, 10000 * kMb}) {
    policy plan = policy_start();
    Play(plan, {live, 0.1}, 200);
    EXPECT_GE(plan.heap_limit, live * 1.5 + kMb);
    EXPECT_LE(plan.heap_limit, live * 1.85 + 2 * kMb);
  }
}

TEST(Policy, CollectionsAreMinorWhileObjectsDieYoung) {
  policy plan = policy_start();
  EXPECT_GT(Play(plan, {100 * kMb, 0.001}, 200), 180);
}

TEST(Policy, CollectionsAreFullWhileMinorOnesDoNotPay) {
  for (Program program : {Program{100 * kMb, 0.9}, Program{100 * kMb, 0.01, 1.5}}) {
    policy plan = policy_start();
    EXPECT_LT(Play(plan, program, 200), 30);
    program.surviving = program.minor_cost = 0.001;
    EXPECT_GT(Play(plan, program, 200), 140) << "they must come back";
  }
}

TEST(Policy, HeapShrinksAtTheSecondFullCollectionAfterADrop) {
  policy plan = policy_start();
  Play(plan, {1000 * kMb, 0.9}, 20);
  cycle after_drop = {};
  after_drop.full = true;
  after_drop.divisor = 3;
  policy_update(&plan, &after_drop);
  EXPECT_GT(plan.heap_limit, 1000 * kMb);
  policy_update(&plan, &after_drop);
  EXPECT_LT(plan.heap_limit, 2 * kMb);
}

}  // namespace
