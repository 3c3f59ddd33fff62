#include <algorithm>
#include <filesystem>
#include <numeric>
#include <random>
#include <vector>

#include "part1_c/heap_graph/cycles.h"
#include "part1_c/heap_graph/drawing.h"
#include "part1_c/heap_graph/picture.h"
#include "tools/testing.h"

namespace heapkit {
namespace {

using testing::IsSubstring;

TEST(Cycles, AgreeWithTheTransitiveClosure) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; round++) {
    uint32_t count = random() % 14;
    std::vector<size_t> first_edge = {0};
    std::vector<uint32_t> targets;
    bool leads[14][14] = {};
    for (uint32_t node = 0; node < count; node++) {
      for (uint32_t edges = random() % 4; edges; edges--) {
        targets.push_back(random() % count);
        leads[node][targets.back()] = true;
      }
      first_edge.push_back(targets.size());
    }
    for (uint32_t via = 0; via < count; via++) {
      for (uint32_t a = 0; a < count; a++) {
        for (uint32_t b = 0; b < count; b++) leads[a][b] |= leads[a][via] && leads[via][b];
      }
    }
    heap_graph graph = {count, first_edge.data(), targets.data()};
    heap_groups groups;
    ASSERT_TRUE(heap_groups_find(&graph, &groups));
    ASSERT_TRUE(heap_groups_check(&graph, &groups));
    for (uint32_t a = 0; a < count; a++) {
      ASSERT_EQ(groups.is_cycle[groups.group_of[a]], leads[a][a]);
      for (uint32_t b = 0; b < a; b++) {
        ASSERT_EQ(groups.group_of[a] == groups.group_of[b], leads[a][b] && leads[b][a]);
      }
    }
    heap_groups_destroy(&groups);
  }
}

TEST(Cycles, ARingOfAMillionNeedsNoRecursion) {
  const uint32_t count = 1000000;
  std::vector<size_t> first_edge(count + 1);
  std::vector<uint32_t> targets(count);
  std::iota(first_edge.begin(), first_edge.end(), 0);
  std::iota(targets.begin(), targets.end() - 1, 1);
  heap_graph graph = {count, first_edge.data(), targets.data()};
  heap_groups groups;
  ASSERT_TRUE(heap_groups_find(&graph, &groups));
  EXPECT_EQ(groups.count, 1);
  EXPECT_TRUE(groups.is_cycle[0]);
  heap_groups_destroy(&groups);
}

// A folded cycle, with `text` in every place that takes text.
std::string Dot(const char *text) {
  heap_node nodes[] = {{text, text, HEAP_GARBAGE, 1, 1000000, false},
                       {nullptr, nullptr, HEAP_HELD, 1, 0, true}};
  heap_arrow arrows[] = {{0, 1, 7}, {1, 0, 1}};
  heap_root roots[] = {{text, 0}, {"", HEAP_NO_NODE}};
  heap_drawing drawing = {text, nodes, arrows, roots, 2, 2, 2, true, true};
  char *dot = heap_drawing_dot(&drawing);
  std::string copy = dot;
  free(dot);
  return copy;
}

std::string Svg(const char *text) {
  std::string path = ScratchFolder() + "/new folder/heap.SVG";
  picture_error error;
  EXPECT_TRUE(picture_save(Dot(text).c_str(), path.c_str(), &error)) << error.message;
  return ReadFile(path);
}

TEST(Drawing, ShowsCyclesAndRepeats) {
  REQUIRE_PROGRAM("dot", "graphviz");
  std::string svg = Svg("list");
  for (const char *text : {">cycle 1<", ">list × 1000000<", "× 7<", ">null<", "dasharray"}) {
    EXPECT_PRED_FORMAT2(IsSubstring, text, svg);
  }
}

TEST(Drawing, TextStaysText) {
  REQUIRE_PROGRAM("dot", "graphviz");
  EXPECT_PRED_FORMAT2(IsSubstring, R"(>&lt;b&gt;&quot;\N\\&amp;lt;&amp;]]&gt;{|}é\<)",
                      Svg(R"(<b>"\N\\&lt;&]]>{|}é\)"));
  EXPECT_PRED_FORMAT2(IsSubstring, ">a\uFFFD\uFFFD\uFFFDz<", Svg("a\x01\xFF\xEF\xBF\xBFz"));
  EXPECT_PRED_FORMAT2(IsSubstring, "xx…<", Svg(std::string(100000, 'x').c_str()));
  EXPECT_PRED_FORMAT2(IsSubstring, ">second<", Svg("\n\nsecond\n"));
}

TEST(Picture, AFailureNamesItsCauseAndLeavesNothing) {
  REQUIRE_PROGRAM("dot", "graphviz");
  std::string folder = ScratchFolder();
  std::filesystem::create_directory(folder + "/taken.svg");
  auto failure = [&](const char *dot, const char *name) {
    picture_error error;
    EXPECT_FALSE(picture_save(dot, (folder + name).c_str(), &error));
    return std::string(error.message);
  };
  EXPECT_PRED_FORMAT2(IsSubstring, "syntax error", failure("digraph {", "/a.svg"));
  EXPECT_PRED_FORMAT2(IsSubstring, "ends in .svg", failure("digraph {}", "/a.jpg"));
  EXPECT_PRED_FORMAT2(IsSubstring, "Is a directory", failure("digraph {}", "/taken.svg"));
  EXPECT_EQ(Shell("ls -A " + Quote(folder)).out, "taken.svg\n");
}

TEST(Picture, WritesThroughALink) {
  std::string link = ScratchFolder() + "/link.dot";
  std::filesystem::create_symlink("target", link);
  picture_error error;
  EXPECT_TRUE(picture_save("digraph {}", link.c_str(), &error));
  EXPECT_TRUE(std::filesystem::is_symlink(link));
  EXPECT_EQ(ReadFile(link), "digraph {}");
}

}  // namespace
}  // namespace heapkit
