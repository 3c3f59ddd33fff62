#include "part1_c/core/mark.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <random>
#include <set>
#include <vector>

namespace {

// Word n + 1 refers to node n. A node's edges lie anywhere in its bytes, at the stride.
struct Graph {
  std::vector<std::vector<char>> bytes;
  std::vector<bool> marked;
};

bool Hook(void *context, uintptr_t word, mark_range *children) {
  auto *graph = static_cast<Graph *>(context);
  if (word - 1 >= graph->bytes.size() || graph->marked[word - 1]) return false;
  graph->marked[word - 1] = true;
  const std::vector<char> &node = graph->bytes[word - 1];
  *children = {node.data(), node.data() + node.size()};
  return true;
}

// The "heap" starts at 1.
bool ClaimByOffset(void *graph, uintptr_t offset, mark_range *children) {
  EXPECT_LT(offset, static_cast<Graph *>(graph)->bytes.size());
  return Hook(graph, offset + 1, children);
}

bool IsUnmarked(void *graph, uintptr_t offset) {
  return !static_cast<Graph *>(graph)->marked.at(offset);
}

void NaiveMark(const Graph &graph, uintptr_t word, size_t stride, std::set<size_t> &seen) {
  if (word - 1 >= graph.bytes.size() || !seen.insert(word - 1).second) return;
  const std::vector<char> &node = graph.bytes[word - 1];
  for (size_t at = 0; at + 8 <= node.size(); at += stride) {
    NaiveMark(graph, load_word(&node[at]), stride, seen);
  }
}

TEST(Mark, MatchesRecursiveMarkingAtBothStridesAndAnyBudget) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; round++) {
    size_t stride = round % 2 ? MARK_ALIGNED : MARK_UNALIGNED, nodes = 1 + random() % 200;
    Graph graph{{}, std::vector<bool>(nodes)};
    for (size_t i = 0; i < nodes; i++) {
      std::vector<char> node(8 + random() % (i % 8 ? 40 : 3000), '\xff');
      for (int edges = random() % 4; edges > 0; edges--) {
        uintptr_t word = 1 + random() % nodes;
        memcpy(&node[random() % (node.size() - 7) / stride * stride], &word, 8);
      }
      graph.bytes.push_back(node);
    }
    uintptr_t root = 1;
    mark_stack stack = {};
    mark_push(&stack, &root, &root + 1);
    while (stack.count) {
      mark_some(&stack, stride, {1, nodes, IsUnmarked, ClaimByOffset}, &graph, 1 + random() % 3);
      ASSERT_TRUE(mark_stack_check(&stack));
    }
    std::set<size_t> expected;
    NaiveMark(graph, root, stride, expected);
    for (size_t i = 0; i < nodes; i++) ASSERT_EQ(graph.marked[i], expected.contains(i)) << round;
    mark_stack_destroy(&stack);
  }
}

TEST(Mark, FindsAWordAtEveryOffsetOfALongRange) {
  for (size_t at = 0; at <= 600 - 8; at++) {
    Graph graph{{std::vector<char>(1)}, {false}};
    std::vector<char> range(600, '\xff');
    uintptr_t word = 1;
    memcpy(&range[at], &word, 8);
    mark_stack stack = {};
    mark_push(&stack, range.data(), range.data() + range.size());
    mark_drain(&stack, MARK_UNALIGNED, Hook, &graph);
    EXPECT_TRUE(graph.marked[0]) << at;
    mark_stack_destroy(&stack);
  }
}

TEST(Mark, SaysWhenItDroppedARange) {
  if (OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER) return;  // they cannot run without mmap
  auto push_without_memory = [] {
    rlimit none = {0, 0};
    setrlimit(RLIMIT_AS, &none);
    mark_stack stack = {};
    mark_push(&stack, &none, &none + 1);
    _exit(stack.overflowed && stack.count == 0 ? 0 : 1);
  };
  EXPECT_EXIT(push_without_memory(), testing::ExitedWithCode(0), "");
}

}  // namespace
