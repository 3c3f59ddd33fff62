#include <filesystem>
#include <future>
#include <regex>
#include <string>
#include <vector>

#include "tools/testing.h"

namespace heapkit {
namespace {

std::string Built(const std::string &name) {
  return Quote(Runfile("extensions/find_leaks/" + name));
}

std::string Case(const std::string &name, const std::string &level = "O2") {
  bool plugin = name.starts_with("plugin");
  return Built("tests/cases_" + level) + " " + name +
         (plugin ? " " + Built("tests/libplugin.so") : "");
}

struct Report : Outcome {
  std::string json;

  // A number at the top level, or -1 for null.
  long Number(const std::string &key) const {
    size_t at = json.find("\n  \"" + key + "\": ");
    if (at == std::string::npos) return -2;
    std::string value = json.substr(at + key.size() + 7, 20);
    return value[0] == 'n' ? -1 : std::stol(value);
  }

  bool Says(const std::string &text) const { return err.contains(text); }
};

Report Check(const std::string &arguments, const std::string &before = "") {
  std::string json = ScratchFolder() + "/report.json";
  Report report{Shell(before + Built("find_leaks") + " --json " + Quote(json) + " " + arguments),
                ""};
  if (std::filesystem::exists(json)) report.json = ReadFile(json);
  return report;
}

size_t Count(const std::string &text, const std::string &part) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; at++) count++;
  return count;
}

bool InOrder(const std::string &text, const std::vector<std::string> &parts) {
  size_t at = 0;
  for (const std::string &part : parts) at = text.find(part, at);
  return at != std::string::npos;
}

struct Expected {
  const char *name;
  long bytes, blocks;
  bool ask_valgrind = false;
};

const Expected kCases[] = {
    {"clean", 0, 0},
    {"returned", 2010, 2, true},
    {"exits", 30, 1, true},
    {"in_constructor", 17, 1},
    {"list 1000", 16000, 1000, true},
    {"cycles", 135, 9, true},
    {"tree", 4095 * 16, 4095},
    {"every_function", 492, 10, true},
    {"large", 3000005, 2},
    {"interior", 0, 0, true},
    {"past_the_end", 256, 8, true},
    {"dangling", 48, 1, true},
    {"leftovers", 24, 2},
    {"own_mappings", 1, 1},
    {"protected_and_vast", 1, 1},
    {"overruns", 80, 2},
    {"out_of_memory", 3, 1},
    {"odd_frames", 140, 4},
    {"live_threads", 4, 4, true},
    {"waiting_threads", 4, 4, true},
    {"joined_threads", 3222, 12, true},
    {"unjoined_threads", 2, 2},
    {"busy_threads", 0, 0},
    {"main_ends_first", 3, 2},
    {"exits_in_coroutine", 0, 0},
    {"exits_in_handler", 0, 0},
    {"exit_handlers", 8, 1},
    {"forks", 21, 2},
    {"forks_among_threads", 0, 0},
    {"execs clean", 0, 0},
    {"execs returned", 2010, 2},
    {"spawns", 0, 0},
    {"plugin_holds", 0, 0},
    {"plugin_unloaded", 30, 3},
    {"no_descriptors_left", 1, 1},
    {"ends_abruptly leaking", 1, 1},
};

TEST(Totals, AreExactWithAndWithoutOptimisation) {
  for (const Expected &expected : kCases) {
    auto unoptimised = std::async([&] { return Check(Case(expected.name, "O0")); });
    for (const Report &report : {Check(Case(expected.name, "O2")), unoptimised.get()}) {
      SCOPED_TRACE(expected.name + ("\n" + report.err));
      EXPECT_EQ(report.Number("leaked_bytes"), expected.bytes);
      EXPECT_EQ(report.Number("leaked_blocks"), expected.blocks);
      EXPECT_EQ(report.Number("unchecked_children"), 0);
      EXPECT_EQ(report.status, expected.blocks ? 23 : 0);
      EXPECT_EQ(report.out, std::string(expected.name) == "exit_handlers" ? "late" : "");
    }
  }
}

TEST(Totals, LeaveOutTheCheckersOwnBlocks) {
  EXPECT_EQ(Check(Case("clean")).Number("reachable_bytes"), 3 * 16);
}

TEST(Totals, AreTheSameOnEveryRunDespiteStaleStackSlots) {
  for (int run = 0; run < 10; run++) {
    for (const char *level : {"O0", "O2"}) {
      for (auto [name, blocks] : {std::pair{"returned", 2}, {"exits", 1}, {"waiting_threads", 4}}) {
        // Without libc's frames, there is less debugging information to read.
        EXPECT_EQ(Check("--depth 1 " + Case(name, level)).Number("leaked_blocks"), blocks) << name;
      }
    }
  }
}

TEST(Totals, AreRightOrWithheldUnderAnyLimitOnMemory) {
  int right = 0, withheld = 0;
  for (int kib = 3000; kib < 200000; kib += kib / 8) {
    Report report = Check("--depth 1 sh -c 'ulimit -c 0; ulimit -v " + std::to_string(kib) +
                          "; exec \"$@\"' sh " + Case("list 1000"));
    bool known = report.Number("leaked_blocks") != -1;
    (known ? right : withheld)++;
    EXPECT_TRUE(known ? report.Number("leaked_blocks") == 1000 : report.Says("NOT CHECKED"))
        << kib << report.err;
    EXPECT_NE(report.status, 0);
  }
  EXPECT_GT(right, 0);
  EXPECT_GT(withheld, 0);
}

// Below 4 GiB, valgrind takes some integers for pointers.
void ExpectValgrindAgrees(const std::string &command) {
  std::string log = Shell("valgrind --aspace-minaddr=0x200000000 " + command).err;
  ASSERT_TRUE(log.contains("HEAP SUMMARY")) << log;
  log = std::regex_replace(log, std::regex(","), "");
  const std::regex lost("(?:definitely|indirectly) lost: (\\d+) bytes in (\\d+) blocks");
  long bytes = 0, blocks = 0;
  for (std::sregex_iterator line(log.begin(), log.end(), lost), end; line != end; ++line) {
    bytes += std::stol((*line)[1]);
    blocks += std::stol((*line)[2]);
  }
  Report report = Check(command);
  EXPECT_EQ(report.Number("leaked_bytes"), bytes) << command << report.err;
  EXPECT_EQ(report.Number("leaked_blocks"), blocks) << command;
}

void ExpectValgrindAgrees(const std::vector<std::string> &commands) {
  auto take_every_other = [&](size_t first) {
    for (size_t i = first; i < commands.size(); i += 2) ExpectValgrindAgrees(commands[i]);
  };
  auto half = std::async(std::launch::async, take_every_other, 1);
  take_every_other(0);
  half.get();
}

TEST(Valgrind, AgreesOnOurPrograms) {
  REQUIRE_PROGRAM("valgrind", "valgrind");
  std::vector<std::string> commands = {Built("tests/cpp_program")};
  for (const Expected &expected : kCases) {
    if (expected.ask_valgrind) commands.push_back(Case(expected.name));
  }
  ExpectValgrindAgrees(commands);
}

TEST(Valgrind, AgreesOnDebianPrograms) {
  REQUIRE_PROGRAM("valgrind", "valgrind");
  REQUIRE_PROGRAM("git", "git");
  REQUIRE_PACKAGE(std::filesystem::exists("/usr/bin/python3"), "python3");
  ExpectValgrindAgrees({"/usr/bin/python3 -I -S -c 'print(1)'", "perl -e 'print 1'",
                        "sort /etc/passwd", "git --version", "sed s/a/b/ /etc/passwd",
                        "tar cf /dev/null /etc/passwd"});
}

TEST(Report, TellsTheKindsApart) {
  Report report = Check(Case("cycles"));
  EXPECT_EQ(report.Number("direct_blocks"), 1);
  EXPECT_EQ(report.Number("cycle_blocks"), 4);
  EXPECT_EQ(report.Number("indirect_bytes"), 7);
  EXPECT_EQ(report.Number("indirect_cycle_blocks"), 3);
  EXPECT_EQ(report.Number("cycles"), 3);
  EXPECT_TRUE(report.Says("16 bytes in 1 block lost directly, and through that 48 bytes in 3"));
}

TEST(Report, GivesWholeStacksLargestFirst) {
  std::string source = ReadFile(Runfile("extensions/find_leaks/tests/heap_cases.c"));
  size_t line = 1 + Count(source.substr(0, source.find("the line of inlined")), "\n");
  for (const char *level : {"O0", "O2"}) {
    std::string text = Check(Case("odd_frames", level)).err;
    EXPECT_TRUE(InOrder(
        text, {"Leak 1: 50 bytes", "compare_and_lose at", "with_variable_frame", "odd_frames",
               "main at", "Leak 2: 40 bytes", "lose_in_handler", "odd_frames", "main at",
               "Leak 3: 30 bytes", "with_huge_frame", "odd_frames", "main at", "Leak 4: 20 bytes",
               "inlined at", "heap_cases.c:" + std::to_string(line) + "\n    odd_frames", "main"}))
        << text;
  }
  EXPECT_EQ(Count(Check("--depth 1 " + Case("returned")).err, " at "), 1);
}

TEST(Report, KeepsCachedStacksApart) {
  for (const char *level : {"O0", "O2"}) {
    Report report = Check(Case("many_paths", level));
    EXPECT_EQ(Count(report.err, "Leak "), 8) << report.err;
    for (int size = 1; size <= 8; size++) {
      EXPECT_TRUE(report.Says(": " + std::to_string(size) + "000 bytes in 1000 blocks")) << size;
    }
  }
}

TEST(Report, NamesCppFunctionsAndUnloadedLibraries) {
  Report report = Check(Built("tests/cpp_program"));
  EXPECT_TRUE(report.Says("family::Forget(int) at")) << report.err;
  EXPECT_EQ(report.Number("cycle_blocks"), 2);
  report = Check(Case("plugin_unloaded"));
  EXPECT_TRUE(InOrder(report.err, {"30 bytes in 3", "plugin_keep_global at", "plugin.c:7"}))
      << report.err;
}

TEST(Report, FoldsRecursion) {
  Report report = Check(Case("tree"));
  EXPECT_LE(Count(report.err, "Leak "), 4) << report.err;
  EXPECT_TRUE(report.Says("only in recursion"));
}

TEST(Report, KeepsOddNamesAsText) {
  std::string copy = Quote(ScratchFolder() + "/a\"b\\c<d>\033\xFF");
  ASSERT_EQ(Shell("strip -o " + copy + " " + Built("tests/cases_O2")).status, 0);
  Report report = Check(copy + " returned");
  EXPECT_TRUE(InOrder(report.err, {"??? in ", "/a\"b\\c<d>??+0x"})) << report.err;
  EXPECT_EQ(Count(report.json, R"(/a\"b\\c<d>\u001b\ufffd")") > 0, true) << report.json;
}

TEST(Drawing, StaysSmallForAMillionNodes) {
  std::string path = ScratchFolder() + "/list.svg";
  Report report = Check("--draw " + Quote(path) + " " + Case("list 1000000"));
  EXPECT_EQ(report.Number("leaked_blocks"), 1000000);
  std::string picture = ReadFile(path);
  EXPECT_LT(picture.size(), 10000);
  EXPECT_TRUE(InOrder(picture, {"<svg", "999", "new_node"})) << picture;
}

TEST(Drawing, ShowsFewBlocksOneByOneWithTheirCycles) {
  std::string path = ScratchFolder() + "/cycles.dot";
  Check("--draw " + Quote(path) + " " + Case("cycles"));
  std::string dot = ReadFile(path);
  EXPECT_EQ(Count(dot, "Leak "), 9);
  EXPECT_EQ(Count(dot, "->"), 9);
  EXPECT_EQ(Count(dot, "cycle 3") - Count(dot, "cycle 4"), 1) << dot;
}

Report Suppress(const std::string &lines, const std::string &name) {
  std::string path = ScratchFolder() + "/known.supp";
  WriteFile(path, lines);
  return Check("--suppressions " + Quote(path) + " " + Case(name));
}

TEST(Suppressions, MatchFunctionsFilesAndModules) {
  for (const char *lines : {"leak:^lose$", "leak:tests/cases.c", "leak:cases_O*\n",
                            "\xEF\xBB\xBF# old\r\n\r\n Leak : returned # why\r\n"}) {
    Report report = Suppress(lines, "returned");
    EXPECT_EQ(report.status, 0) << lines;
    EXPECT_EQ(report.Number("suppressed_bytes"), 2010) << lines;
  }
  EXPECT_EQ(Suppress("leak:^ose\nleak:los$\nleak:l[o]se\nleak:l?se", "returned").status, 23);
}

TEST(Suppressions, CoverWhatIsLostThroughAMatch) {
  Report report = Suppress("leak:new_node", "cycles");
  EXPECT_EQ(report.Number("leaked_blocks"), 0);
  EXPECT_EQ(Suppress("leak:new_ring", "cycles").Number("leaked_blocks"), 3);
}

TEST(Suppressions, NameTheBadLine) {
  EXPECT_TRUE(Suppress("\r\nlose", "clean").Says("known.supp:2: expected leak:PATTERN"));
  EXPECT_TRUE(Suppress("{\n", "clean").Says("valgrind"));
  EXPECT_TRUE(Suppress(std::string("\xFF\xFEl\0", 4), "clean").Says("UTF-16"));
  EXPECT_EQ(Suppress("leak:", "clean").status, 125);
}

TEST(Program, KeepsItsStreamsArgumentsAndStatus) {
  Report report = Check("-q cat - --squeeze-blank", "echo in | ");
  EXPECT_EQ(report.out + report.err, "in\n");
  EXPECT_EQ(Check(Case("fails")).status, 7);
  EXPECT_EQ(Check("sh -c true").status, 0);
  EXPECT_EQ(Check("no-such-program").status, 127);
  EXPECT_EQ(Check("/etc/passwd").status, 126);
}

TEST(Program, KeepsItsEnvironment) {
  EXPECT_EQ(Check("/usr/bin/env", "env -i A=1 ").out, "A=1\n");
  EXPECT_EQ(Check("/usr/bin/env /usr/bin/env", "env -i LD_PRELOAD=libm.so.6 A=1 ").out,
            "LD_PRELOAD=libm.so.6\nA=1\n");
}

TEST(Program, GetsTheSignalsThatAreSentToUs) {
  // The subshell is the sender, since the program's own signals are not sent back to it.
  Report report = Check("sh -c '(kill $PPID); exec sleep 20'");
  EXPECT_TRUE(report.Says("signal 15"));
  EXPECT_TRUE(Check("sh -c '(kill -40 $PPID); exec sleep 20'").Says("signal 40"));
}

TEST(Program, HasItsChildrenCheckedOnRequest) {
  Report report = Check("--children " + Case("spawns"));
  EXPECT_EQ(report.Number("leaked_bytes"), 2010);
  EXPECT_TRUE(report.Says("by a child process"));
  EXPECT_TRUE(Check(Case("child_crashes")).Says("1 child process was not checked"));

  report = Check("--children " + Case("spawns_with_own_environment"));
  EXPECT_EQ(report.Number("leaked_bytes"), 2010);
  EXPECT_EQ(report.Number("unchecked_children"), 0);
}

TEST(Unchecked, ChildrenAreNamedEvenWhenQuiet) {
  std::string fixed = Built("tests/static_program");
  for (const std::string &command : {Case("child_crashes"), "bash -c '\"$0\"; true' " + fixed,
                                     Case("spawns_with_own_environment") + " " + fixed}) {
    EXPECT_TRUE(Check("--quiet --children " + command).Says("1 child process was not")) << command;
  }
}

TEST(Program, MayEndFromAHandlerThatInterruptsMalloc) {
  for (int run = 0; run < 20; run++) {
    EXPECT_EQ(Check(Case("ends_inside_malloc"), "timeout -s KILL 20 ").status, 14);
  }
}

TEST(Unchecked, IsNeverCalledClean) {
  const std::tuple<std::string, int, const char *> runs[] = {
      {Built("tests/static_program"), 125, "statically linked"},
      {"env " + Built("tests/static_program"), 125, "statically linked"},
      {Built("tests/own_malloc"), 125, "its own malloc"},
      {Case("ends_by_system_call"), 125, "without calling exit"},
      {"sh -c 'ulimit -f 1; exec \"$@\"' sh " + Case("returned"), 125, "could not write"},
      {Case("ends_abruptly"), 0, "_exit"},
      {Case("calls_glibcs_malloc"), 0, "past ours"},
      {Case("crashes"), 139, "signal 11"},
      {Case("frees_twice"), 134, "freed block"},
  };
  for (const auto &[command, status, cause] : runs) {
    Report report = Check(command, "ulimit -c 0; ");
    SCOPED_TRACE(command + report.err);
    EXPECT_EQ(report.status, status);
    EXPECT_TRUE(report.Says("NOT CHECKED") && report.Says(cause) && !report.Says("no leaks"));
    EXPECT_EQ(report.Number("leaked_bytes"), -1);
  }
}

TEST(Command, RefusesBadOptionsAndReportsFailedWrites) {
  for (const char *arguments : {"", "--depth 0 true", "--draw x.gif true", "-s /no/such true",
                                "--json /etc/passwd/x true"}) {
    Report report = Check(arguments);
    EXPECT_EQ(report.status, 125) << arguments;
    EXPECT_TRUE(report.Says("find_leaks: "));
  }
}

TEST(Command, WorksFromAPrefixWithASpaceAndLeavesNoFiles) {
  std::string folder = ScratchFolder(), prefix = Quote(folder + "/my tools:1");
  Outcome outcome =
      Shell("mkdir -p " + prefix + "/bin " + prefix + "/lib/heapkit " + prefix + "/tmp && cp " +
            Built("find_leaks") + " " + prefix + "/bin && cp " + Built("libfind_leaks.so") + " " +
            prefix + "/lib/heapkit && TMPDIR=" + prefix + "/tmp " + prefix + "/bin/find_leaks " +
            Case("execs returned"));
  EXPECT_EQ(outcome.status, 23) << outcome.err;
  EXPECT_TRUE(std::filesystem::is_empty(folder + "/my tools:1/tmp"));
}

}  // namespace
}  // namespace heapkit
