#include "part1_c/gc_lib/gc_lib.h"

#include <cstring>

#include "tools/single_file_testing/single_file_testing.h"

namespace heapkit {
namespace {

std::string Client(const std::string &name) {
  return ReadFile("part1_c/gc_lib/clients/" + name);
}

// A client prints what it gets, a line of dashes, and what it expects.
void ExpectAgreement(const Outcome &outcome) {
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  if (outcome.out.empty()) return;
  size_t dashes = outcome.out.find("----\n");
  ASSERT_NE(dashes, std::string::npos) << outcome.out;
  EXPECT_EQ(outcome.out.substr(0, dashes), outcome.out.substr(dashes + 5));
}

TEST(Course, ItsOwnCommandGivesOneRootOfEleven) {
  std::string folder = CopyOfSingleFiles("part1_c/gc_lib");
  WriteFile(folder + "/test.c", Client("course.c"));
  Outcome outcome =
      Shell("cd " + Quote(folder) + " && gcc test.c gc_lib.c -o simple -std=gnu99 && ./simple");
  EXPECT_NE(outcome.out, "");
  ExpectAgreement(outcome);
}

void RunOneCase(const std::string &name, const std::string &flags) {
  std::string folder = CopyOfSingleFiles("part1_c/gc_lib");
  WriteFile(folder + "/test.c", Client("cases.c"));
  ExpectAgreement(Shell("cd " + Quote(folder) + " && gcc test.c gc_lib.c -I" + Quote(Runfile(".")) +
                        " " + flags + " && ./a.out " + name));
}

// The form that processors other than x86-64 get.
TEST(Builds, PortableEntryPointsFreeNothingReachable) {
  RunOneCase("nothing_reachable_is_freed", "-O1 -DOS_ENTRY_PORTABLE");
}

TEST(Builds, AHardenedOneLeavesNoCopies) {
  RunOneCase("no_call_leaves_a_copy", "-O1 -D_FORTIFY_SOURCE=2 -fstack-protector-all");
}

TEST(Demo, RunsToItsEnd) {
  Outcome outcome = Shell("part1_c/gc_lib/gc_lib");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(outcome.out.contains(" 100 free\nRoots:\n")) << outcome.out;
}

TEST(Course, IsCleanUnderValgrind) {
  REQUIRE_PROGRAM("valgrind", "valgrind");
  std::string folder = CopyOfSingleFiles("part1_c/gc_lib");
  WriteFile(folder + "/test.c", Client("course.c"));
  ExpectAgreement(Shell("cd " + Quote(folder) + " && gcc test.c gc_lib.c && valgrind -q ./a.out"));
}

// This is the copy that the sanitizers see.
TEST(Library, KeepsAListWhileItCollects) {
  ASSERT_TRUE(gc_init(1 << 16, nullptr, true));
  char *list = nullptr;
  for (int i = 0; i < 500; i++) {
    char *node = static_cast<char *>(gc_malloc(9 + i % 70));
    ASSERT_TRUE(node && gc_malloc(1000));
    memcpy(node + 1, &list, sizeof list);
    list = node;
  }
  int length = 0;
  for (char *node; (node = list); length++) {
    memcpy(&list, node + 1, sizeof list);
    gc_free(node);
  }
  EXPECT_EQ(length, 500);
  gc_shutdown();
}

class GcLib : public SingleFileTest {
 public:
  GcLib() : SingleFileTest("part1_c/gc_lib") {}

 protected:
  void BuildCases(const std::string &flags = "") {
    BuildClient("cases", Client("cases.c"), "-I" + Quote(Runfile(".")) + " " + flags);
  }

  void RunCases() {
    for (const std::string &name : Cases("cases")) {
      SCOPED_TRACE(name);
      ExpectAgreement(Run("./cases " + name));
    }
  }
};
INSTANTIATE_SINGLE_FILE_TESTS(GcLib);

TEST_P(GcLib, ExportsItsHeaderAndNothingElse) {
  EXPECT_EQ(ExportedSymbols(Folder() + "/gc_lib.o"),
            (std::set<std::string>{"collect_garbage", "gc_free", "gc_init", "gc_malloc",
                                   "gc_shutdown", "print_heap", "print_roots"}));
}

TEST_P(GcLib, PassesEveryCase) {
  BuildCases();
  RunCases();
}

TEST_P(GcLib, ABadFreeEndsTheProgram) {
  BuildCases();
  for (std::string kind : {"twice", "inside", "past", "foreign", "closed"}) {
    Outcome outcome = Run("./cases " + kind);
    EXPECT_EQ(outcome.status, 1) << kind;
    EXPECT_TRUE(outcome.err.contains("is not the start of a block in use")) << kind;
  }
}

TEST_P(GcLib, ASecondThreadStopsCollections) {
  BuildCases();
  Outcome outcome = Run("./cases thread");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "gc_lib: nothing is collected while a second thread exists\n");
}

TEST_P(GcLib, IsExactForAnUnoptimisedClientHoweverItIsBuilt) {
  if (!Optimised()) return;  // PassesEveryCase has shown it
  BuildCases("-O0");
  RunCases();
}

}  // namespace
}  // namespace heapkit
