#include "tools/testing.h"

namespace heapkit {
namespace {

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

std::string Program(const std::string &name) {
  return Quote(Runfile("part1_c/detect_garbage/" + name));
}

class Command : public testing::Test {
 protected:
  // Runs a line of sh in the test's folder, where in.heap holds the scenario. "$dg" is the command.
  Outcome Run(const std::string &scenario, const std::string &line) {
    WriteFile(folder + "/in.heap", scenario);
    return Shell("cd " + Quote(folder) + "; dg=" + Program("detect_garbage") + "\n" + line);
  }
  Outcome With(const std::string &scenario, const std::string &flags = "") {
    return Run(scenario, "\"$dg\" in.heap " + flags);
  }
  std::string Files() { return Run("", "find . -type f ! -name in.heap | LC_ALL=C sort").out; }

  std::string folder = ScratchFolder();
};

TEST_F(Command, RunsOurCycleByDefault) {
  EXPECT_HAS(Run("", "\"$dg\"").out,
             "Mark and sweep freed: chunks 2, 3, 4, 5\n"
             "Reference counting alone would have freed: chunk 5\n"
             "Reference counting alone would have leaked: chunks 2, 3, 4\n"
             "Unreachable cycle 1: chunks 2, 3\n");
}

TEST_F(Command, EachExampleAgreesWithItsCProgram) {
  for (auto [name, garbage] : {std::pair<std::string, std::string>{"reassignment", "[0]"},
                               {"reachable_cycle", "[2]"},
                               {"cycle", "[2, 3, 4, 5]"}}) {
    EXPECT_HAS(Run("", "\"$dg\" -f json -e " + name).out, "\"garbage\": " + garbage);
    EXPECT_EQ(Run("", "\"$dg\" -e " + name + " | grep ^Chunk").out,
              Shell(Program("example_" + name)).out);
  }
}

TEST_F(Command, JsonCoversEveryCollection) {
  // Chunk 0 is on no cycle, but the cycle that counting leaked first still refers to it.
  Outcome outcome =
      Run("a = new\nb = new\nb -> b\nb -> a\nb = new\ncollect\na = null\n\"\\é = new\n\"\\é = b\n",
          "\"$dg\" - --format json <in.heap");
  EXPECT_EQ(outcome.out, R"({
  "garbage": [0, 1, 3],
  "reachable": [2],
  "reference_counting": {"freed": [3], "leaked": [0, 1]},
  "cycles": [[1]],
  "collections": [[1], [0, 3]],
  "variables": {"a": null, "b": 2, "\"\\é": 2}
}
)");
}

TEST_F(Command, ReadsAScenarioAsPeopleSaveIt) {
  std::string expected = With("a = new\nb = new\na -> b\nb = null\ncollect\n", "-f json").out;
  EXPECT_HAS(expected, "\"reachable\": [0, 1]");
  for (const char *scenario :
       {"\uFEFFa = new\r\nb = new\r\n\r\na -> b\r\nb = null\r\n", "a=new\rb=new\ra->b\rb=null",
        "a = NEW#\xE9\nb = New\na -> b\nb = NULL\nCollect",
        "\ta\u00A0=\u00A0new  \n b\t= new\na ->b\nb = null\n# end"}) {
    EXPECT_EQ(With(scenario, "-f json").out, expected) << scenario;
  }
  EXPECT_HAS(With("", "-f json").out, "\"garbage\": []");
}

TEST_F(Command, AMistakeGivesFileLineAndCause) {
  for (auto [line, cause] : {std::pair<std::string, std::string>{"b = c", "unknown variable \"c\""},
                             {"b = A", "unknown variable \"A\"; did you mean \"a\"?"},
                             {"b = new;", "unknown variable \"new;\": a statement ends without"},
                             {"n -> a", "\"n\" is null"},
                             {"a -/> a", "\"a\" has no reference"},
                             {"a ->", "a name is missing after ->"},
                             {"int b = a", "expected one word before ="},
                             {"a->next = a", "\"a->next = a\" has more than one operator"},
                             {"free a", "\"free a\" is not a statement"},
                             {"null = a", "\"null\" is a keyword"},
                             {"a -> new", "a new chunk needs a variable"},
                             {"\xE9 = a", "this is not UTF-8"},
                             {{'b', '\0'}, "this is not UTF-8"},
                             {"\x1B = a", "the character U+001B"},
                             {std::string(2 << 20, 'x'), "a statement may have at most"}}) {
    Outcome outcome = With("a = new\r\n\r\nn = null\n" + line, "--steps steps --draw a.dot");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_HAS(outcome.err, "in.heap:4: " + cause);
    EXPECT_EQ(outcome.out + Files(), "");
  }
  EXPECT_HAS(Run("", "\"$dg\" absent").err, "cannot open absent");
  EXPECT_HAS(Run("", "\"$dg\" .").err, "Is a directory");
  EXPECT_EQ(With("", "--format xml").status, 2);
  EXPECT_EQ(With("", "--draw heap.jpg").status, 2);
}

TEST_F(Command, DrawsTheGarbageOfAFinalCollect) {
  REQUIRE_PROGRAM("dot", "graphviz");
  const char *scenario = "<a&\\N> = new\nb = new\nb -> b\nb -> b\nb = null\ncollect\n";
  std::string svg = With(scenario, "--draw heap.svg >/dev/null && cat heap.svg").out;
  for (const char *text : {">&lt;a&amp;\\N&gt;<", ">live<", ">garbage<", ">cycle 1<", "× 2<",
                           ">marked: 0<", ">num_references: 2<", ">heap array<"}) {
    EXPECT_HAS(svg, text);
  }
  EXPECT_HAS(With(scenario, "--format dot | dot -Tsvg").out, ">cycle 1<");
  EXPECT_EQ(With(scenario, "--draw heap.png >/dev/null && head -c 4 heap.png").out, "\x89PNG");
}

TEST_F(Command, StepsShowEachStatementAndMarkAndReplaceAnOlderRun) {
  With("a = new\na = new\na = new\na = new\na = new\na = new\n", "-s s --steps-format dot");
  With("a = new\nb = new\nb -> a\na = null\n", "-s s --steps-format dot");
  EXPECT_EQ(Run("", "cat s/* | sed -n 's/^  label=<\\(.*\\)<br.*/\\1/p'").out,
            "Line 1:  a = new\nLine 2:  b = new\nLine 3:  b -&gt; a\nLine 4:  a = null\n"
            "Marking reaches chunk 1\nMarking reaches chunk 0\nAfter marking\nAfter the sweep\n");
  EXPECT_EQ(Run("", "grep -c 'marked: 1' s/step-00[4-6].dot | cut -d: -f2").out, "0\n1\n2\n");
}

TEST_F(Command, PathsAreRelativeToWhereBazelWasTyped) {
  Run("a = new", "export BUILD_WORKING_DIRECTORY=\"$PWD\"; cd /; \"$dg\" in.heap -d new/a.dot");
  EXPECT_EQ(Files(), "./new/a.dot\n");
}

TEST_F(Command, RunsButDoesNotDrawALongChain) {
  std::string chain = "head = null\n";
  for (int i = 0; i < 200000; i++) chain += "n = new\nn -> head\nhead = n\n";
  EXPECT_HAS(With(chain + "collect\nn = null\nhead = null", "| tail -n 2").out,
             "would have freed: chunks 0-199999\n");
  for (const char *flags : {"--draw a.svg", "--steps steps"}) {
    Outcome outcome = With(chain, flags);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_HAS(outcome.err, "too large to draw");
    EXPECT_EQ(outcome.out + Files(), "");
  }
}

TEST_F(Command, AFailureToWriteNamesItsCauseAndLeavesNothing) {
  for (auto [line, cause] :
       {std::pair{"PATH=/absent \"$dg\" --draw a.svg", "apt-get install graphviz"},
        {"\"$dg\" --draw in.heap/a.dot", "cannot write in.heap/a.dot: Not a directory"},
        {"trap '' XFSZ; ulimit -f 1; \"$dg\" --draw a.dot", "File too large"},
        {"\"$dg\" --format json >/dev/full", "No space left"}}) {
    Outcome outcome = Run("", line);
    EXPECT_EQ(outcome.status, 1) << line;
    EXPECT_HAS(outcome.err, cause);
    EXPECT_EQ(Files(), "");
  }
}

TEST_F(Command, AnInterruptedDrawingLeavesTheOldFile) {
  // This dot stops the command halfway through its picture.
  WriteFile(folder + "/dot", "#!/bin/sh\necho '<svg'; kill -TERM $PPID\n");
  Outcome outcome = Run("", "chmod +x dot; echo old >a.svg; PATH=\"$PWD\" \"$dg\" --draw a.svg");
  EXPECT_NE(outcome.status, 0);
  EXPECT_EQ(ReadFile(folder + "/a.svg"), "old\n");
  EXPECT_EQ(Files(), "./a.svg\n./dot\n");
}

}  // namespace
}  // namespace heapkit
