#include <csignal>
#include <regex>

#include "tools/single_file_testing/single_file_testing.h"

namespace heapkit {
namespace {

std::string Source(const std::string &name) {
  return ReadFile("part1_c/malloc_gc/" + name);
}

// The first group of each match, each followed by a space.
std::string Matches(const std::string &text, const std::string &pattern) {
  std::string found;
  std::regex expression(pattern);
  for (std::sregex_iterator at(text.begin(), text.end(), expression), end; at != end; ++at) {
    found += at->str(1) + " ";
  }
  return found;
}

void ExpectTheCoursesCounts(const Outcome &outcome) {
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(Matches(outcome.out, "inuse +(\\d+)"),
            "0 4000 4000 0 4000 4000 0 4000 4000 0 101 52 0 101 101 0 ");
  EXPECT_EQ(Matches(outcome.out, "free (\\d+)"), "0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 ");
  EXPECT_EQ(Matches(outcome.out, "heap +(\\d+)").substr(0, 2), "0 ");
}

TEST(Drivers, MainGivesTheCoursesCounts) {
  ExpectTheCoursesCounts(Shell("part1_c/malloc_gc/malloc_gc"));
}

TEST(Drivers, DebugDescribesEveryChunk) {
  Outcome outcome = Shell("part1_c/malloc_gc/debug");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(Matches(outcome.err, "allocated.* (\\d+) bytes"),
            "128 130 132 134 136 138 140 142 144 146 ");
  EXPECT_EQ(Matches(outcome.err, "freed.* (\\d+) bytes"), "138 ");
  EXPECT_EQ(Matches(outcome.err, "swept.* (\\d+) bytes"), "128 130 132 134 136 140 142 144 146 ");
  EXPECT_EQ(Matches(outcome.out, "inuse (\\d+)"), "9 0 ");
}

class Hw4 : public SingleFileTest {
 public:
  Hw4() : SingleFileTest("part1_c/malloc_gc") {}

 protected:
  void Build(const std::string &name, const std::string &flags = "") {
    BuildClient(name, Source("clients/" + name + ".c"), "-I" + Quote(Runfile(".")) + " " + flags);
  }

  void RunCases(const std::string &client) {
    for (const std::string &name : Cases(client)) {
      Outcome outcome = Run("./" + client + " " + name);
      EXPECT_EQ(outcome.status, 0) << name;
      EXPECT_EQ(outcome.out + outcome.err, "") << name;
    }
  }
};
INSTANTIATE_SINGLE_FILE_TESTS(Hw4);

TEST_P(Hw4, ExportsItsHeadersAndTheMallocFamily) {
  EXPECT_EQ(ExportedSymbols(Folder() + "/hw4.o"),
            (std::set<std::string>{"aligned_alloc", "calloc", "free", "free_chunks", "gc",
                                   "heap_size", "init_gc", "inuse_chunks", "is_pointer", "malloc",
                                   "malloc_usable_size", "memalign", "posix_memalign", "pvalloc",
                                   "realloc", "sweep", "valloc", "walk_region_and_mark"}));
}

TEST_P(Hw4, GivesTheCoursesCountsHoweverItIsLinked) {
  ExpectTheCoursesCounts(RunClient(Source("main.c"), Optimised() ? "-O0 -no-pie" : "-O0"));
}

TEST_P(Hw4, LetsADriverDefineItsOwnCounters) {
  EXPECT_EQ(RunClient(Source("clients/own_counters.c")).status, 42);
}

TEST_P(Hw4, PassesTheHeapCases) {
  Build("heap");
  RunCases("heap");
}

TEST_P(Hw4, ABadFreeEndsTheProgram) {
  Build("heap");
  for (std::string kind : {"twice", "swept", "inside", "foreign"}) {
    Outcome outcome = Run("ulimit -c 0; ./heap " + kind);
    EXPECT_EQ(outcome.status, 128 + SIGABRT) << kind;
    EXPECT_EQ(outcome.err.find("free: not a block in use"), 0u) << kind;
  }
}

TEST_P(Hw4, IsSafeUnderTheCLibrary) {
  for (std::string plugin : {"plugin", "fixed_plugin"}) {
    std::string source = Quote(Runfile("part1_c/malloc_gc/clients/" + plugin + ".c"));
    ASSERT_EQ(Run(Compiler() + " -shared -fPIC " + source + " -o " + plugin + ".so").status, 0);
  }
  Build("libc");
  RunCases("libc");
}

TEST_P(Hw4, ThreadsAllocateSafelyAndStopCollectionsUntilJoined) {
  Build("libc");
  Outcome outcome = Run("./libc threads");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "gc: nothing is collected while a second thread exists; join it first\n");
}

}  // namespace
}  // namespace heapkit
