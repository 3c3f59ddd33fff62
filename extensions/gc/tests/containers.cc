// Standard containers on the allocators of gc_allocator.h.
#include <gc_allocator.h>

#include <cassert>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace {

using String = std::basic_string<char, std::char_traits<char>, gc_allocator<char>>;
using Row = std::vector<String, gc_allocator<String>>;
using Table = std::map<int, Row, std::less<>, gc_allocator<std::pair<const int, Row>>>;

String Text(int key) {
  String text(20 + key % 300, static_cast<char>('a' + key % 26));
  return text;
}

void CollectAndReuse() {
  GC_gcollect();
  for (int i = 0; i < 100000; i++) assert(!Text(i + 1).empty() && GC_MALLOC(16 + i % 100));
}

void NestedContainersSurvive() {
  Table table;
  for (int i = 0; i < 20000; i++) table[i % 1000].push_back(Text(i % 1000));
  CollectAndReuse();
  for (const auto &[key, row] : table) assert(row == Row(20, Text(key)));
}

// The vector itself is in memory from new, which the collector does not scan.
void TraceableMemoryIsARoot() {
  auto rows = std::make_unique<std::vector<String, traceable_allocator<String>>>();
  for (int i = 0; i < 5000; i++) rows->push_back(Text(i));
  CollectAndReuse();
  for (int i = 0; i < 5000; i++) assert((*rows)[i] == Text(i));
}

void IgnoreOffPageVectorSurvives() {
  std::vector<String, gc_allocator_ignore_off_page<String>> rows(5000, Text(7));
  CollectAndReuse();
  for (const String &text : rows) assert(text == Text(7));
}

void UndestroyedContainersAreCollected() {
  for (int i = 0; i < 2000; i++) new (GC_MALLOC(sizeof(Row))) Row(500, Text(i));
  assert(GC_get_heap_size() < 64 << 20);
}

}  // namespace

int main() {
  GC_INIT();
  assert(gc_allocator<int>() == gc_allocator<char>());
  NestedContainersSurvive();
  TraceableMemoryIsARoot();
  IgnoreOffPageVectorSurvives();
  UndestroyedContainersAreCollected();
  std::puts("passed");
}
