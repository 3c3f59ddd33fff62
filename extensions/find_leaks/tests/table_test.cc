#include <gtest/gtest.h>
#include <sys/resource.h>

#include <atomic>
#include <map>
#include <random>
#include <thread>

extern "C" {
#include "extensions/find_leaks/preload/table.h"
}

namespace {

TEST(Table, AgreesWithAMap) {
  std::mt19937_64 random(8);
  std::map<uint64_t, uint64_t> model;
  table subject{};
  for (int step = 0; step < 30000; step++) {
    uint64_t key = 2 + random() % 20000 * 7, value = 0;
    bool found = table_find(&subject, key, &value);
    ASSERT_EQ(found, model.contains(key));
    if (found) {
      ASSERT_EQ(value, model[key]);
    } else {
      ASSERT_TRUE(table_add(&subject, key, model[key] = random()));
    }
    if (step % 1000 == 0) {
      table_remove_range(&subject, key, key + 9000);
      model.erase(model.lower_bound(key), model.lower_bound(key + 9000));
      ASSERT_TRUE(table_check(&subject));
    }
  }
}

TEST(Table, CanBeReadWhileItGrows) {
  constexpr uint64_t kLast = 50000;
  table subject{};
  std::atomic<uint64_t> newest{0};
  std::thread writer([&] {
    for (uint64_t key = 2; key <= kLast; key++) {
      table_add(&subject, key, ~key);
      newest = key;
    }
  });
  for (uint64_t key = 0, value = 0; key != kLast;) {
    if (!(key = newest)) continue;
    EXPECT_TRUE(table_find(&subject, key, &value) && value == ~key);
  }
  writer.join();
}

TEST(Table, SurvivesALackOfMemory) {
  if (OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER) return;  // they need address space themselves
  table subject{};
  ASSERT_TRUE(table_add(&subject, 2, 2));
  rlimit before;
  getrlimit(RLIMIT_AS, &before);
  rlimit none{0, before.rlim_max};
  setrlimit(RLIMIT_AS, &none);
  uint64_t key = 3;
  while (table_add(&subject, key, key)) key++;
  setrlimit(RLIMIT_AS, &before);
  EXPECT_TRUE(table_add(&subject, key, key));
  EXPECT_TRUE(table_check(&subject));
}

}  // namespace
