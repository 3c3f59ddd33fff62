// The library under LD_PRELOAD: the hard cases, and real programs.
#include <filesystem>

#include "tools/testing.h"

namespace heapkit {
namespace {

std::string Library() {
  return Runfile("extensions/malloc/libheapkit_malloc.so");
}

// LD_PRELOAD cannot hold a path with a space, but LD_LIBRARY_PATH can.
Outcome Preloaded(const std::string &line) {
  return Shell("export LD_LIBRARY_PATH=" + Quote(std::filesystem::path(Library()).parent_path()) +
               " LD_PRELOAD=libheapkit_malloc.so; " + line);
}

std::string Client(const std::string &name) {
  return Quote(Runfile("extensions/malloc/tests/" + name)) + " ";
}

void ExpectPasses(const std::string &hard_case) {
  Outcome outcome = Preloaded(Client("hard_cases") + hard_case);
  EXPECT_EQ(outcome.status, 0) << hard_case << "\n" << outcome.err;
}

void ExpectSameOutput(const std::string &line) {
  auto in_new_folder = [&] { return "cd " + Quote(ScratchFolder()) + " && " + line; };
  Outcome plain = Shell(in_new_folder()), ours = Preloaded(in_new_folder());
  EXPECT_EQ(plain.status, 0) << plain.err;
  EXPECT_NE(plain.out, "");
  EXPECT_EQ(ours.status, 0);
  EXPECT_EQ(ours.err, plain.err);
  EXPECT_EQ(ours.out, plain.out);
}

TEST(Preload, TakesOverMallocWithoutLoadingTheCxxRuntime) {
  std::string maps = Preloaded("cat /proc/self/maps").out;
  EXPECT_TRUE(maps.contains("libheapkit_malloc.so"));
  EXPECT_FALSE(maps.contains("libstdc++"));
}

TEST(Preload, LeavesAProgramItsOwnOperatorNew) {
  EXPECT_EQ(Preloaded(Client("own_new")).out, "3 3\n");
}

TEST(Preload, SurvivesAFailureOfEachMapping) {
  for (int call = 0;; call++) {
    Outcome outcome = Preloaded(Client("failing_mmap") + std::to_string(call));
    ASSERT_EQ(outcome.status, 0) << "at call " << call << ": " << outcome.err;
    if (outcome.out != "0\n") continue;
    EXPECT_GT(call, 10);
    break;
  }
}

TEST(HardCase, OneConsumerKeepsRssFlat) {
  ExpectPasses("one_consumer");
}

TEST(HardCase, RssFallsAfterAGigabyteIsFreed) {
  for (std::string most : {"1000", "400000"}) ExpectPasses("free_and_idle " + most);
}

TEST(HardCase, TrimReturnsPagesBetweenSurvivors) {
  ExpectPasses("trim_among_survivors");
}

TEST(HardCase, SparseGiantsStaySparse) {
  ExpectPasses("sparse_giants");
}

TEST(HardCase, AddressesComeBackUnderALimit) {
  ExpectPasses("addresses_come_back_under_a_limit");
}

TEST(HardCase, ForksDuringThreadedChurn) {
  ExpectPasses("forks");
}

TEST(HardCase, ForksWhileOtherThreadsUseStreams) {
  ExpectPasses("forks_among_streams");
}

TEST(HardCase, ForksFromASignalHandler) {
  ExpectPasses("forks_in_a_signal_handler");
}

TEST(HardCase, ReallocIsLinearAndKeepsOneCopy) {
  ExpectPasses("grow_by_eight");
  ExpectPasses("grow_by_eight obstructed");
  ExpectPasses("double_a_gigabyte");
}

// Page faults stand for both the time and the memory.
TEST(HardCase, StartsAboutAsCheaplyAsGlibc) {
  std::string line = "ulimit -v 12000; " + Client("hard_cases") + "trivial";
  Outcome plain = Shell(line), ours = Preloaded(line);
  ASSERT_EQ(ours.status, 0) << ours.err;
  EXPECT_LT(std::stoi(ours.out), std::stoi(plain.out) + 50);
}

TEST(HardCase, ALimitedAddressSpaceCanBeUsedUpAndReused) {
  ExpectPasses("exhaust");
}

TEST(HardCase, UntouchedBlocksCostNoMemory) {
  ExpectPasses("untouched_blocks");
}

TEST(HardCase, TheMemoryOfEndedThreadsIsReused) {
  ExpectPasses("passing_threads");
}

TEST(HardCase, ThreadsThatAllocateLittleKeepSmallCaches) {
  ExpectPasses("quiet_threads");
}

TEST(HardCase, LoadsLateWithNoSpareStaticTls) {
  Outcome outcome = Shell("GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0:glibc.rtld.nns=1 " +
                          Client("hard_cases") + "load_late " + Quote(Library()));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(Command, RunsAProgramOnEachMallocAndComparesTheOutput) {
  std::string command = Quote(Runfile("extensions/malloc/malloc"));
  EXPECT_NE(Shell(command + " seq 5").out.find("the same output"), std::string::npos);
  EXPECT_NE(Shell(command + " printenv LD_PRELOAD").out.find("outputs differ"), std::string::npos);
  Outcome missing = Shell(command + " no-such-program");
  EXPECT_EQ(missing.status, 1);
  EXPECT_TRUE(missing.err.contains("no-such-program: No such file")) << missing.err;
}

TEST(Program, Python) {
  ExpectSameOutput("PYTHONMALLOC=malloc python3 " +
                   Quote(Runfile("extensions/malloc/benchmark/workload.py")) + " 1");
}

TEST(Program, Perl) {
  REQUIRE_PROGRAM("perl", "perl");
  ExpectSameOutput("perl " + Quote(Runfile("extensions/malloc/benchmark/workload.pl")) + " 1");
}

TEST(Program, Git) {
  REQUIRE_PROGRAM("git", "git");
  ExpectSameOutput(
      "export HOME=. && git init -q -b main && for i in $(seq 50); do seq $i 9000 >$i; done && "
      "git add . && git -c user.name=test -c user.email=test@example.org commit -qm test && "
      "git gc -q && git fsck && git grep -c 77 && git rev-parse HEAD^{tree}");
}

TEST(Program, Gcc) {
  REQUIRE_PROGRAM("gcc", "gcc");
  ExpectSameOutput(
      "printf '#include <stdio.h>\\nint main(void) { return puts(\"hello\") < 0; }' >a.c && "
      "gcc -O2 a.c && ./a.out && cksum a.out");
}

TEST(Program, Sort) {
  ExpectSameOutput("seq 300000 | sort --parallel=2 -r | cksum");
}

TEST(Program, Node) {
  REQUIRE_PROGRAM("node", "nodejs");
  ExpectSameOutput(
      "node -e 'const rows = Array.from({length: 50000}, (_, i) => Buffer.alloc(i % 999, i));"
      "zlib.gzip(Buffer.concat(rows), (_, packed) => console.log(packed.length))'");
}

}  // namespace
}  // namespace heapkit
