#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "tools/testing.h"

namespace heapkit {
namespace {

using Verse = std::vector<std::vector<std::string>>;

// The words of each line that has any.
Verse Spoken(std::string text) {
  std::replace_if(text.begin(), text.end(), [](char c) { return c != '\n' && !isalpha(c); }, ' ');
  Verse verse;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream stream(line);
    std::vector<std::string> words;
    for (std::string word; stream >> word;) words.push_back(word);
    if (!words.empty()) verse.push_back(words);
  }
  return verse;
}

Verse BodyOfMain() {
  std::string source = ReadFile("extensions/haiku/haiku.c");
  return Spoken(source.substr(source.find('{', source.find("int main"))));
}

// Builds without optimisation, which would remove the malloc.
Outcome BuildAndRun(const std::string &compiler, const std::string &runner) {
  std::string program = Quote(ScratchFolder() + "/haiku");
  return Shell(compiler +
               " -std=c99 -Wall -Wextra -Wpedantic -Werror extensions/haiku/haiku.c -o " + program +
               " && " + runner + " " + program);
}

TEST(Haiku, IsFiveSevenFive) {
  const std::map<std::string, int> syllables = {
      {"void", 1},   {"leaves", 1},   {"malloc", 2}, {"spring", 1}, {"while", 1},
      {"summer", 2}, {"remember", 3}, {"free", 1},   {"return", 2}, {"snow", 1}};
  std::vector<int> counts;
  for (const auto &line : BodyOfMain()) {
    counts.push_back(0);
    for (const auto &word : line) counts.back() += syllables.at(word);
  }
  EXPECT_EQ(counts, (std::vector{5, 7, 5}));
}

TEST(Haiku, RecitesItself) {
  Outcome outcome = Shell("extensions/haiku/haiku");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(Spoken(outcome.out), BodyOfMain());
}

TEST(Haiku, CompilesCleanlyAndLeaksNothing) {
  REQUIRE_PROGRAM("valgrind", "valgrind");
  Outcome outcome = BuildAndRun("gcc", "valgrind --error-exitcode=1");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(outcome.err.contains("All heap blocks were freed")) << outcome.err;
}

TEST(Haiku, CompilesCleanlyWithClang) {
  REQUIRE_PROGRAM("clang", "clang");
  Outcome outcome = BuildAndRun("clang", "");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

}  // namespace
}  // namespace heapkit
