// my_malloc as it reaches a student: the shared library and the single files.
#include "tools/single_file_testing/single_file_testing.h"

namespace {

const std::set<std::string> kApi = {"ff_malloc",
                                    "ff_free",
                                    "bf_malloc",
                                    "bf_free",
                                    "ts_malloc_lock",
                                    "ts_free_lock",
                                    "ts_malloc_nolock",
                                    "ts_free_nolock",
                                    "get_data_segment_size",
                                    "get_data_segment_free_space_size"};

TEST(LibraryTest, ExportsOnlyItsApi) {
  EXPECT_EQ(heapkit::ExportedSymbols(heapkit::Runfile("part1_c/my_malloc/libmymalloc.so")), kApi);
}

class MyMalloc : public heapkit::SingleFileTest {
 public:
  MyMalloc() : SingleFileTest("part1_c/my_malloc") {}
};
INSTANTIATE_SINGLE_FILE_TESTS(MyMalloc);

TEST_P(MyMalloc, ExportsOnlyItsApi) {
  EXPECT_EQ(heapkit::ExportedSymbols(Folder() + "/my_malloc.o"), kApi);
}

TEST_P(MyMalloc, EachPolicyPicksItsHole) {
  heapkit::Outcome outcome = RunClient(R"(
    #include <stdio.h>
    #include "my_malloc.h"
    int main(void) {
      char *start = sbrk(0), *wide = ff_malloc(200), *spacer = ff_malloc(1), *snug = ff_malloc(100);
      ts_free_nolock(ts_malloc_nolock(1));
      ff_free(wide);
      ff_free(snug);
      int best = bf_malloc(100) == snug, first = ff_malloc(100) == wide;
      long grown = (char *)sbrk(0) - start;
      printf("%d %d %ld %lu %lu", best, first, grown / 16 * 16, get_data_segment_size(),
             get_data_segment_free_space_size());
      return !spacer;
    })");
  EXPECT_EQ(outcome.out, "1 1 416 416 128");
}

// Another sbrk comes between our look at the break and our move of it.
TEST_P(MyMalloc, TrustsOnlyWhatSbrkReturns) {
  heapkit::Outcome outcome = RunClient(R"(
    #include <stdint.h>
    #include <string.h>
    #include "my_malloc.h"
    void *__real_sbrk(intptr_t);
    static char *theirs;
    static int intrude;
    void *__wrap_sbrk(intptr_t size) {
      if (size && intrude-- > 0) theirs = memset(__real_sbrk(intrude + 1), 7, intrude + 1);
      return __real_sbrk(size);
    }
    int main(void) {
      for (int size = 100; size < 2000; size += 16) {
        intrude = size % 5;
        char *block = memset(bf_malloc(size), 0, size);
        if ((uintptr_t)block % 16 || (theirs && *theirs != 7)) return 1;
        bf_free(block);
      }
      return get_data_segment_size() != get_data_segment_free_space_size();
    })",
                                       "-Wl,--wrap=sbrk");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

}  // namespace
