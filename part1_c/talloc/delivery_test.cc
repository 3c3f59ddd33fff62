// talloc as it reaches a student: the single files, under memory checkers and with another value.h.
#include "tools/single_file_testing/single_file_testing.h"

namespace {

using heapkit::Outcome;
using testing::IsSubstring;

const std::string kValgrind =
    "valgrind -q --error-exitcode=9 --leak-check=full --show-leak-kinds=all "
    "--errors-for-leak-kinds=all ";

class Talloc : public heapkit::SingleFileTest {
 public:
  Talloc() : SingleFileTest("part1_c/talloc") {}
};
INSTANTIATE_SINGLE_FILE_TESTS(Talloc);

TEST_P(Talloc, ExportsOnlyItsApi) {
  using Names = std::set<std::string>;
  EXPECT_EQ(heapkit::ExportedSymbols(Folder() + "/talloc.o"),
            Names({"talloc", "tfree", "texit", "tallocMemoryCount"}));
  EXPECT_EQ(heapkit::ExportedSymbols(Folder() + "/linkedlist.o"),
            Names({"makeNull", "cons", "reverse", "car", "cdr", "isNull", "length", "display"}));
}

TEST_P(Talloc, OutlivesMallocFailing) {
  Outcome outcome = RunClient(R"(
    #include "linkedlist.h"
    #include "talloc.h"
    void *__real_malloc(size_t);
    static int failing;
    void *__wrap_malloc(size_t size) { return failing ? NULL : __real_malloc(size); }
    int main(void) {
      Value *end = makeNull(), *deep = end;
      for (int i = 0; i < 300; i++) deep = cons(deep, end);
      failing = 1;
      while (talloc(1)) continue;
      if (makeNull() || cons(end, end) || reverse(deep)) return 1;
      display(deep);
      failing = 0;
      texit(length(reverse(deep)) != 1);
    })",
                              "-Wl,--wrap=malloc");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, std::string(256, '(') + "#<out of memory>" + std::string(256, ')') + "\n");
}

// Builds the files with `main` in a new folder, and returns the path of the program.
std::string Build(const std::string &main, const std::string &flags,
                  const std::string &value_h = "") {
  std::string folder = heapkit::CopyOfSingleFiles("part1_c/talloc");
  heapkit::WriteFile(folder + "/main.c", main);
  if (!value_h.empty()) {
    remove((folder + "/value.h").c_str());
    heapkit::WriteFile(folder + "/value.h", value_h);
  }
  Outcome built = heapkit::Shell("cd " + heapkit::Quote(folder) + " && gcc -std=gnu99 -Wall " +
                                 "-Wextra -Werror " + flags + " *.c -o main");
  EXPECT_EQ(built.status, 0) << built.err;
  return heapkit::Quote(folder + "/main");
}

TEST(StudentTest, BringsTheirOwnValues) {
  std::string program = Build(R"(
    #include <string.h>
    #include "linkedlist.h"
    #include "talloc.h"
    int main(void) {
      Value *closure = makeNull(), *number = makeNull();
      closure->type = CLOSURE_TYPE;
      memset(&closure->cl, 0xff, sizeof closure->cl);
      number->type = INT_TYPE;
      number->i = 7;
      display(reverse(cons(closure, cons(number, makeNull()))));
      car(number);
    })",
                              "-O2 -DNDEBUG", R"(
    #pragma once
    typedef enum { PTR_TYPE, CLOSURE_TYPE, NULL_TYPE, CONS_TYPE, STR_TYPE, DOUBLE_TYPE, INT_TYPE,
                   SYMBOL_TYPE } valueType;
    struct Value {
      valueType type;
      union {
        int i; double d; char *s; void *p;
        struct ConsCell { struct Value *car, *cdr; } c;
        struct Closure { void *parts[9]; } cl;
      };
    };
    typedef struct Value Value;
  )");
  Outcome outcome = heapkit::Shell("stdbuf -o0 " + program);
  EXPECT_EQ(outcome.out, "(7 #<type 1>)\n");
  EXPECT_PRED_FORMAT2(IsSubstring, "Assertion", outcome.err);
}

const char kFaulty[] = R"(
  #include "talloc.h"
  int main(int argc, char **argv) {
    volatile char *first = talloc(16), *second = talloc(16);
    char fault = argc > 1 ? argv[1][0] : 0;
    if (fault == 'o') first[16] = 1;
    if (fault == 'u') second[-1] = 1;
    if (fault == 'l') return 0;
    if (talloc(-(size_t)argc) || tallocMemoryCount() < 32) return 2;
    tfree();
    if (fault == 'a') *second = 1;
    texit(tallocMemoryCount());
  })";

TEST(CheckerTest, ValgrindSeesEachBlock) {
  REQUIRE_PROGRAM("valgrind", "valgrind");
  std::string run = kValgrind + Build(kFaulty, "-O0");
  EXPECT_EQ(heapkit::Shell(run).status, 0);
  EXPECT_PRED_FORMAT2(IsSubstring, "0 bytes after a block of size 16",
                      heapkit::Shell(run + " overrun").err);
  EXPECT_PRED_FORMAT2(IsSubstring, "size 16 free'd", heapkit::Shell(run + " after").err);
  EXPECT_PRED_FORMAT2(IsSubstring, "still reachable", heapkit::Shell(run + " leak").err);
}

TEST(CheckerTest, AddressSanitizerSeesEachBlock) {
  std::string run = "ASAN_OPTIONS=detect_leaks=0 " + Build(kFaulty, "-O1 -fsanitize=address");
  EXPECT_EQ(heapkit::Shell(run).status, 0);
  EXPECT_PRED_FORMAT2(IsSubstring, "heap-buffer-overflow", heapkit::Shell(run + " overrun").err);
  EXPECT_PRED_FORMAT2(IsSubstring, "heap-buffer-overflow", heapkit::Shell(run + " underrun").err);
  EXPECT_PRED_FORMAT2(IsSubstring, "heap-use-after-free", heapkit::Shell(run + " after").err);
}

TEST(CheckerTest, ValgrindFindsNothingInTheLinkedlistProgram) {
  REQUIRE_PROGRAM("valgrind", "valgrind");
  Outcome outcome =
      heapkit::Shell(kValgrind + heapkit::Quote(heapkit::Runfile("part1_c/talloc/linkedlist")));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_PRED_FORMAT2(IsSubstring, "length 3  (three 2.5 1)\n", outcome.out);
}

}  // namespace
