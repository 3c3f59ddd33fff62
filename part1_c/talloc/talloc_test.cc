#include "talloc.h"

#include <gtest/gtest.h>
#include <malloc.h>

#include <climits>
#include <cstring>
#include <set>
#include <string>

#include "linkedlist.h"
#include "part1_c/core/os_compiler.h"

namespace {

// A sanitizer makes each cell many times dearer.
constexpr int kMany = OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER ? 300000 : 10000000;

class TallocTest : public testing::Test {
  void TearDown() override { tfree(); }
};

Value *Atom(valueType type) {
  Value *value = makeNull();
  value->type = type;
  return value;
}

Value *Int(int number) {
  Value *value = Atom(INT_TYPE);
  value->i = number;
  return value;
}

std::string Displayed(Value *value) {
  testing::internal::CaptureStdout();
  display(value);
  return testing::internal::GetCapturedStdout();
}

TEST_F(TallocTest, BlocksAreAlignedDistinctAndCounted) {
  for (int round = 0; round < 2; round++) {
    ASSERT_EQ(tallocMemoryCount(), 0);
    std::set<void *> seen;
    for (int size = 0; size < 3000; size++) {
      int before = tallocMemoryCount();
      void *block = memset(talloc(size), 1, size);
      ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % alignof(max_align_t), 0);
      ASSERT_TRUE(seen.insert(block).second);
      ASSERT_GE(tallocMemoryCount() - before, size);
      ASSERT_LE(tallocMemoryCount() - before, size + 32);
    }
    tfree();
  }
}

TEST_F(TallocTest, TfreeReturnsEverythingToMalloc) {
  auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  size_t before = in_use();
  for (int i = 0; i < 100000; i++) talloc(i % 1000 ? 24 : 100000);
  tfree();
  EXPECT_EQ(in_use(), before);
}

TEST_F(TallocTest, TheCountStopsAtIntMax) {
  if (OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER) GTEST_SKIP() << "the tool would touch it all";
  for (int i = 0; i < 33; i++) ASSERT_NE(talloc(128 << 20), nullptr);
  EXPECT_EQ(tallocMemoryCount(), INT_MAX);
}

TEST_F(TallocTest, AnImpossibleSizeGivesNull) {
  ASSERT_NE(talloc(8), nullptr);
  int before = tallocMemoryCount();
  for (size_t size : {SIZE_MAX, SIZE_MAX - 8, SIZE_MAX - 40, SIZE_MAX / 2, size_t{1} << 60}) {
    if (OS_THREAD_SANITIZER && size < SIZE_MAX / 2) continue;  // its malloc would abort
    errno = 0;
    EXPECT_EQ(talloc(size), nullptr);
    EXPECT_EQ(errno, ENOMEM);
  }
  EXPECT_EQ(tallocMemoryCount(), before);
  EXPECT_NE(talloc(8), nullptr);
}

TEST_F(TallocTest, TexitPassesItsStatusOn) {
  EXPECT_EXIT((talloc(1), texit(3)), testing::ExitedWithCode(3), "");
}

TEST_F(TallocTest, ReverseMakesNewCellsThatShareTheItems) {
  Value *list = cons(Int(1), cons(Int(2), makeNull())), *reversed = reverse(list);
  EXPECT_EQ(Displayed(list), "(1 2)\n");
  EXPECT_EQ(Displayed(reversed), "(2 1)\n");
  EXPECT_EQ(car(cdr(reversed)), car(list));
  EXPECT_NE(cdr(reversed), list);
  EXPECT_TRUE(isNull(reverse(makeNull())));
  EXPECT_NE(makeNull(), makeNull());
}

TEST_F(TallocTest, DisplaysEveryKindOfValue) {
  Value *text = Atom(STR_TYPE), *pointer = Atom(PTR_TYPE), *real = Atom(DOUBLE_TYPE);
  text->s = const_cast<char *>("100%s");
  pointer->p = reinterpret_cast<void *>(0x10);
  Value *nested = cons(cons(makeNull(), makeNull()), cons(cons(Int(1), Int(2)), makeNull()));
  EXPECT_EQ(Displayed(cons(text, cons(pointer, cons(nullptr, nested)))),
            "(100%s #<pointer 0x10> #<NULL> (()) (1 . 2))\n");
  EXPECT_EQ(Displayed(makeNull()), "()\n");
  for (std::string number : {"2.5", "-3.0", "0.1", "0.30000000000000004", "1e+100", "inf"}) {
    real->d = std::stod(number);
    EXPECT_EQ(Displayed(real), number + "\n");
  }
}

TEST_F(TallocTest, CallsThatMakeNoSenseFailAnAssertion) {
  EXPECT_DEATH(car(makeNull()), "Assertion");
  EXPECT_DEATH(cdr(Int(1)), "Assertion");
  EXPECT_DEATH(car(nullptr), "Assertion");
  EXPECT_DEATH(isNull(nullptr), "Assertion");
  EXPECT_DEATH(length(nullptr), "Assertion");
  EXPECT_DEATH(length(cons(Int(1), Int(2))), "Assertion");
  EXPECT_DEATH(reverse(Int(1)), "Assertion");
}

TEST_F(TallocTest, HandlesTenMillionCells) {
  Value *list = cons(Int(2), makeNull()), *one = Int(1);
  for (int i = 1; i < kMany; i++) list = cons(one, list);
  list = reverse(list);
  EXPECT_EQ(length(list), kMany);
  std::string text = Displayed(list);
  EXPECT_EQ(text.size(), 2 * kMany + 2);
  EXPECT_EQ(text.substr(0, 6), "(2 1 1");
}

TEST_F(TallocTest, DisplaysDeepNesting) {
  const int depth = 500000;
  Value *end = makeNull(), *list = end;
  for (int i = 1; i < depth; i++) list = cons(list, end);
  EXPECT_TRUE(Displayed(list) == std::string(depth, '(') + std::string(depth, ')') + "\n");
}

}  // namespace
