// Installs to a path with a space, and uses each part as the manual says.
#include <filesystem>

#include "tools/testing.h"

namespace heapkit {
namespace {

const std::string &Prefix() {
  static const std::string prefix = [] {
    std::string folder = ScratchFolder() + "/my prefix";
    auto outcome = Shell("./install " + Quote(folder));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return folder;
  }();
  return prefix;
}

// Runs a line in a new folder that holds `source` as client.c, far from the runfiles.
Outcome WithClient(const std::string &source, const std::string &line) {
  std::string folder = ScratchFolder();
  WriteFile(folder + "/client.c", source);
  return Shell("cd " + Quote(folder) + " && env -i PATH=\"$PATH\" PREFIX=" + Quote(Prefix()) +
               " PKG_CONFIG_PATH=" + Quote(Prefix() + "/lib/pkgconfig") + " sh -c " + Quote(line));
}

// pkg-config escapes spaces, and it takes an eval to read them. -H lists the headers used.
std::string BuildWith(const std::string &package) {
  return "eval gcc -H -Wall -Werror client.c $(pkg-config --cflags --libs " + package + ") && ";
}

void ExpectPrints(const Outcome &outcome, const std::string &text) {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(outcome.out.contains(text)) << outcome.out;
}

TEST(Install, LeavesNoLinkToTheCheckout) {
  for (const auto &entry : std::filesystem::recursive_directory_iterator(Prefix())) {
    EXPECT_FALSE(entry.is_symlink()) << entry.path();
  }
}

TEST(Install, CollectorThroughPkgConfig) {
  REQUIRE_PROGRAM("pkg-config", "pkg-config");
  for (std::string header : {"gc.h", "gc/gc.h", "heapkit/gc.h"}) {
    std::string source = "#include <" + header + R"(>
int main(void) {
  GC_INIT();
  for (int i = 0; i < 1000000; i++) GC_MALLOC(100);
  return GC_get_heap_size() > 20000000;
})";
    auto outcome = WithClient(source, BuildWith("heapkit-gc") + "./a.out && ldd a.out");
    ExpectPrints(outcome, Prefix() + "/lib/heapkit/libgc.so.1");
    EXPECT_TRUE(outcome.err.contains(Prefix() + "/include/heapkit/")) << header;
  }
}

TEST(Install, MallocThroughPkgConfig) {
  REQUIRE_PROGRAM("pkg-config", "pkg-config");
  ExpectPrints(WithClient("int main(void) { return 0; }",
                          BuildWith("heapkit-malloc") + "./a.out && ldd a.out"),
               Prefix() + "/lib/libheapkit_malloc.so");
}

TEST(Install, RefcountThroughPkgConfig) {
  REQUIRE_PROGRAM("pkg-config", "pkg-config");
  ExpectPrints(WithClient("#include <refcount.h>\nint main(void) { return (int)hk_collect(); }",
                          BuildWith("heapkit-refcount") + "./a.out && ldd a.out"),
               Prefix() + "/lib/libheapkit_refcount.so");
}

TEST(Install, MyMallocLibrary) {
  ExpectPrints(WithClient("#include <my_malloc.h>\nint main(void) { return !ff_malloc(1); }",
                          R"(gcc client.c -I"$PREFIX/include/heapkit" -L"$PREFIX/lib" -lmymalloc &&
                             LD_LIBRARY_PATH="$PREFIX/lib" ./a.out && echo ran)"),
               "ran");
}

TEST(Install, SingleFiles) {
  const char *calls[][2] = {{"gc_lib", "!gc_init(100, 0, 1) || !gc_malloc(100)"},
                            {"hw4", "init_gc(), gc(), 0"},
                            {"my_malloc", "!bf_malloc(1)"},
                            {"talloc", "!talloc(1)"}};
  for (auto [task, call] : calls) {
    std::string name = task;
    std::string source = "#include \"" + name + ".h\"\nint main(void) { return " + call + "; }";
    ExpectPrints(WithClient(source, "cp \"$PREFIX\"/share/heapkit/single-file/" + name +
                                        "/* . && gcc -std=gnu99 *.c && ./a.out && echo ran"),
                 "ran");
  }
}

TEST(Install, DetectGarbage) {
  ExpectPrints(WithClient("", R"(echo 'a = new' | "$PREFIX/bin/detect_garbage" -)"), "reachable");
}

TEST(Install, FindLeaks) {
  auto outcome = WithClient("#include <stdlib.h>\nint main(void) { return !malloc(1234); }",
                            R"(gcc -g client.c && "$PREFIX/bin/find_leaks" ./a.out)");
  EXPECT_EQ(outcome.status, 23);
  EXPECT_TRUE(outcome.err.contains("client.c:2")) << outcome.err;
}

}  // namespace
}  // namespace heapkit
