#include <filesystem>
#include <regex>
#include <set>
#include <sstream>
#include <vector>

#include "extensions/gc/tests/clients.h"

namespace heapkit {
namespace {

std::vector<std::string> Words(const std::string &text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

class Case : public testing::TestWithParam<std::string> {};

TEST_P(Case, ByDefault) {
  ExpectSilentPass(RunCase(GetParam()));
}

TEST_P(Case, WithCheckedMinorCollections) {
  ExpectSilentPass(RunCase(GetParam(), kMinor));
}

TEST_P(Case, WithoutUserfaultfd) {
  ExpectSilentPass(RunCase(GetParam(), "HEAPKIT_GC_MINOR=always " + kNoUserfaultfd));
}

INSTANTIATE_TEST_SUITE_P(Every, Case, testing::ValuesIn(Words(RunCase("").out)),
                         [](const auto &info) { return info.param; });

std::set<std::string> Exports() {
  auto names = Words(Shell("nm -D --defined-only -j extensions/gc/libgc.so.1").out);
  return {names.begin(), names.end()};
}

TEST(Library, ExportsAllThatDebiansPackagesImport) {
  auto exports = Exports();
  auto imports = Words(ReadFile("extensions/gc/tests/debian_imports.txt"));
  ASSERT_GT(imports.size(), 100u);
  for (const auto &name : imports) EXPECT_TRUE(exports.contains(name)) << name;
}

TEST(Library, ExportsOnlyItsApi) {
  for (const auto &name : Exports()) EXPECT_EQ(name.substr(0, 3), "GC_") << name;
}

TEST(Library, IsTheOneThatTheClientsLoad) {
  auto listing = RunClient("", "ldd extensions/gc/tests/cases_client").out;
  EXPECT_TRUE(listing.contains(Runfile("extensions/gc/libgc.so.1"))) << listing;
}

TEST(Library, LoadsLateInAThreadedProcess) {
  ExpectSilentPass(RunClient("", "extensions/gc/tests/late_load extensions/gc/libgc.so.1"));
}

TEST(Library, ServesStandardContainers) {
  ExpectSilentPass(RunClient("", "extensions/gc/tests/containers"));
  ExpectSilentPass(RunClient(kMinor, "extensions/gc/tests/containers"));
}

TEST(HardCase, ClientBuiltWithAddressSanitizer) {
  std::string client = Quote(ScratchFolder() + "/client");
  auto build = Shell("gcc -O1 -fsanitize=address -I. -Iextensions/gc/include -o " + client +
                     " extensions/gc/tests/cases/main.c extensions/gc/tests/cases/support.c"
                     " extensions/gc/tests/cases/stacks.c extensions/gc/libgc.so.1");
  ASSERT_EQ(build.status, 0) << build.err;
  ExpectSilentPass(RunClient("ASAN_OPTIONS=detect_stack_use_after_return=1:detect_leaks=0",
                             client + " locals_on_a_fake_stack"));
}

TEST(HardCase, DroppedLiveSetLeavesMemory) {
  ExpectSilentPass(RunCase("dropped_live_set_leaves_memory"));
  ExpectSilentPass(RunCase("dropped_live_set_leaves_memory", "HEAPKIT_GC_MINOR=always"));
}

TEST(HardCase, HugeBlocksAmongRandomIntegers) {
  ExpectSilentPass(RunCase("huge_blocks_among_random_integers"));
}

TEST(Footprint, HugeObjectsReuseTheirPages) {
  ExpectSilentPass(RunCase("huge_objects_reuse_their_pages"));
}

TEST(HardCase, SmallHeapStartsNoMarkerThreads) {
  ExpectSilentPass(RunCase("small_heap_starts_no_marker_threads"));
}

TEST(HardCase, NewHelpersAreNotStopped) {
  ExpectSilentPass(RunCase("new_helpers_are_not_stopped", "HEAPKIT_GC_VERIFY=1 GC_MARKERS=4"));
}

TEST(HardCase, AnyNumberOfMarkers) {
  for (std::string markers : {"1", "2", "16"})
    ExpectSilentPass(RunCase("comb_that_fills_the_mark_stack", "GC_MARKERS=" + markers));
}

TEST(HardCase, ManyMarkersOnOneProcessor) {
  std::string pin = "taskset -c " + std::to_string(sched_getcpu());
  ExpectSilentPass(RunCase("comb_that_fills_the_mark_stack", "GC_MARKERS=16 " + pin));
}

TEST(HardCase, AddressSpaceLimit) {
  ExpectSilentPass(RunCase("process_limit_is_200_mb", "ulimit -v 204800;"));
}

TEST(HardCase, DataLimit) {
  ExpectSilentPass(RunCase("process_limit_is_200_mb", "ulimit -d 204800;"));
}

TEST(HardCase, FailureOfEachMapping) {
  for (int call = 0;; call++) {
    auto outcome = RunClient("", "extensions/gc/tests/failing_mmap " + std::to_string(call));
    ASSERT_EQ(outcome.status, 0) << "at call " << call << ": " << outcome.err;
    if (outcome.out != "0\n") continue;
    EXPECT_GT(call, 20);
    break;
  }
}

// The limit is a mock: files of our own over the cgroup tree, in a private mount namespace.
TEST(HardCase, CgroupLimit) {
  if (Shell("unshare -rm true").status != 0) GTEST_SKIP() << "needs user namespaces";
  std::string tree = ScratchFolder();
  std::filesystem::create_directory(tree + "/memory");
  WriteFile(tree + "/memory.max", "209715200\n");
  WriteFile(tree + "/memory/memory.limit_in_bytes", "209715200\n");
  std::string mount_and_run = R"(mount --bind "$0" /sys/fs/cgroup && exec "$@")";
  ExpectSilentPass(RunCase("process_limit_is_200_mb",
                           "unshare -rm sh -c " + Quote(mount_and_run) + " " + Quote(tree)));
}

TEST(Api, ExpandedHeapPutsOffCollection) {
  ExpectSilentPass(RunCase("expanded_heap_puts_off_collection"));
}

TEST(Api, AbortOnOutOfMemoryEndsTheProcessWithAMessage) {
  auto outcome = RunCase("abort_on_out_of_memory");
  EXPECT_NE(outcome.status, 0);
  EXPECT_TRUE(outcome.err.contains("memory")) << outcome.err;
}

// One figure from a run that allocates 40 MB of garbage beside 8 MB that it keeps.
long Figure(const std::string &name, const std::string &prefix) {
  auto outcome = RunCase("describe_a_run", prefix);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return std::stol(outcome.out.substr(outcome.out.find(name) + name.size()));
}

TEST(Environment, InitialHeapSize) {
  EXPECT_LT(Figure("initial_mb", ""), 8);
  for (std::string size : {"104857600", "102400k", "100M"})
    EXPECT_NEAR(Figure("initial_mb", "GC_INITIAL_HEAP_SIZE=" + size), 100, 4) << size;
  EXPECT_LE(Figure("collections", "GC_INITIAL_HEAP_SIZE=1G"), 1);
}

TEST(Environment, MaximumHeapSize) {
  ExpectSilentPass(RunCase("heap_limit_is_16_mb", "GC_MAXIMUM_HEAP_SIZE=16M"));
}

TEST(Environment, FreeSpaceDivisor) {
  EXPECT_EQ(Figure("divisor", "GC_FREE_SPACE_DIVISOR=20"), 20);
  EXPECT_GT(Figure("collections", "HEAPKIT_GC_MINOR=never GC_FREE_SPACE_DIVISOR=20"),
            Figure("collections", "HEAPKIT_GC_MINOR=never GC_FREE_SPACE_DIVISOR=1"));
}

TEST(Environment, DontCollect) {
  EXPECT_GT(Figure("collections", ""), 0);
  EXPECT_EQ(Figure("collections", "GC_DONT_GC=1"), 0);
}

TEST(Environment, Interval) {
  EXPECT_GT(Figure("collections", "HEAPKIT_GC_INTERVAL=400000"), 80);
}

TEST(Environment, NonsenseLeavesTheDefaults) {
  for (std::string value : {"", "many", "-1", "0", "99999999999999999999999G"}) {
    std::string prefix;
    for (const char *name : {"GC_FREE_SPACE_DIVISOR", "GC_INITIAL_HEAP_SIZE", "GC_MARKERS",
                             "GC_MAXIMUM_HEAP_SIZE", "HEAPKIT_GC_INTERVAL", "HEAPKIT_GC_MINOR"})
      prefix.append(name).append("=").append(value).append(" ");
    EXPECT_EQ(Figure("divisor", prefix), 3) << value;
  }
}

long LoggedCollections(const std::string &kind, const std::string &prefix) {
  std::string log = RunCase("describe_a_run", "GC_PRINT_STATS=1 " + prefix).err;
  std::regex line("heapkit gc: #[0-9]+ +" + kind + " .*pause .*live .*heap .*\n");
  return std::distance(std::sregex_iterator(log.begin(), log.end(), line), {});
}

TEST(Environment, LogHasALineForEachCollection) {
  std::string full = "HEAPKIT_GC_MINOR=never HEAPKIT_GC_INTERVAL=1000000";
  EXPECT_NEAR(LoggedCollections("full", full), Figure("collections", full), 1);
  EXPECT_EQ(LoggedCollections("minor", full), 0);
}

TEST(Environment, MinorCollectionsCanBeForced) {
  EXPECT_GT(LoggedCollections("minor", kMinor), 0);
}

// Otherwise the cases' three settings would not differ as they claim to.
TEST(Environment, UserfaultfdIsUsedUnlessRefused) {
  EXPECT_NE(RunCase("kernel_tracks_writes", kNoUserfaultfd).status, 0);
  if (RunCase("kernel_tracks_writes").status != 0) GTEST_SKIP() << "needs Linux 6.7's userfaultfd";
  ExpectSilentPass(RunCase("writes_are_tracked", kMinor));
}

void ExpectStressPasses(const std::string &seed, const std::string &prefix) {
  auto outcome = RunClient(prefix, "extensions/gc/tests/stress --rounds=6 " + seed);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST(Stress, ByDefault) {
  ExpectStressPasses("1", "");
}

TEST(Stress, WithFrequentCheckedMinorCollections) {
  ExpectStressPasses("2", kMinor + "HEAPKIT_GC_INTERVAL=500000");
}

TEST(Stress, WithFrequentFullCollectionsAndFourMarkers) {
  ExpectStressPasses("3", "HEAPKIT_GC_MINOR=never GC_MARKERS=4 HEAPKIT_GC_INTERVAL=500000");
}

// Checking wakes the helpers for every collection, so they arrive at all moments of its end.
TEST(Stress, MarkersThatComeLate) {
  ExpectSilentPass(RunCase("many_short_marks", "HEAPKIT_GC_VERIFY=1 GC_MARKERS=4"));
}

TEST(Stress, WithoutUserfaultfd) {
  ExpectStressPasses("4", kMinor + "HEAPKIT_GC_INTERVAL=500000 " + kNoUserfaultfd);
}

}  // namespace
}  // namespace heapkit
