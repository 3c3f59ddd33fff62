#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

extern "C" {
#include "extensions/gc/address_table.h"
}

namespace {

struct Entry {
  uintptr_t key, value;
};

std::set<uintptr_t> visited;

bool KeepOddValues(void *entry) {
  visited.insert(static_cast<Entry *>(entry)->key);
  return static_cast<Entry *>(entry)->value % 2;
}

TEST(AddressTable, MatchesAMap) {
  std::mt19937 random(1);
  address_table table = {};
  table.entry_size = sizeof(Entry);
  std::map<uintptr_t, uintptr_t> model;
  std::set<uintptr_t> recent;
  for (int step = 1; step <= 60000; step++) {
    // The range of keys swings, so that the table both grows and shrinks.
    uintptr_t key = 16 * (1 + random() % (step / 10000 % 2 ? 20 : 3000));
    auto *found = static_cast<Entry *>(address_table_find(&table, key));
    ASSERT_EQ(found != nullptr, model.contains(key));
    ASSERT_EQ(found ? found->value : 0, found ? model[key] : 0);
    if (found && random() % 2) {
      address_table_remove(&table, found);
      model.erase(key);
    } else {
      static_cast<Entry *>(address_table_insert(&table, key))->value = model[key] = random();
      address_table_note_recent(&table, key);
      recent.insert(key);
    }
    if (random() % 100) continue;

    bool all = random() % 4 == 0;
    visited.clear();
    address_table_filter(&table, all, KeepOddValues);
    for (auto at = model.begin(); at != model.end();) {
      bool seen = visited.contains(at->first);
      ASSERT_TRUE(seen || (!all && !recent.contains(at->first)));
      at = seen && at->second % 2 == 0 ? model.erase(at) : std::next(at);
    }
    address_table_age(&table);
    recent.clear();
    ASSERT_EQ(table.count, model.size());
    ASSERT_TRUE(address_table_check(&table));
  }
  address_table_destroy(&table);
}

}  // namespace
