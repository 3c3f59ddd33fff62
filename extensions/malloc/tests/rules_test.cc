// glibc's and C++'s rules, in a program that is linked with the library.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <thread>
#include <vector>

// NOLINTBEGIN(bugprone-*): the calls here are wrong on purpose.
namespace {

constexpr size_t kMiB = 1 << 20;
// One from each layer: a small class, a large class, pages, and a mapping.
constexpr size_t kSizes[] = {24, 100000, 3 * kMiB, 600 * kMiB};

// Hides a value from the compiler, which would otherwise warn of the call, or remove it.
template <typename T>
T Opaque(T value) {
  asm volatile("" : "+r"(value) : : "memory");
  return value;
}

bool IsAligned(const void *block, size_t alignment) {
  return block && reinterpret_cast<uintptr_t>(Opaque(block)) % alignment == 0;
}

#define EXPECT_FAILS(call, error)     \
  do {                                \
    errno = 0;                        \
    EXPECT_EQ(Opaque(call), nullptr); \
    EXPECT_EQ(errno, error);          \
  } while (false)

TEST(Rules, EveryFunctionIsOurs) {
  for (const char *name :
       {"malloc", "free", "calloc", "realloc", "reallocarray", "aligned_alloc", "memalign",
        "posix_memalign", "valloc", "pvalloc", "malloc_usable_size", "cfree", "free_sized",
        "free_aligned_sized", "malloc_trim", "mallinfo2", "_Znwm", "_ZdlPv"}) {
    Dl_info origin{};
    ASSERT_TRUE(dladdr(dlsym(RTLD_DEFAULT, name), &origin)) << name;
    EXPECT_TRUE(strstr(origin.dli_fname, "libheapkit_malloc")) << name;
  }
}

TEST(Rules, ZeroSizesGiveDistinctBlocks) {
  std::vector<void *> blocks = {malloc(0),         malloc(0),           calloc(0, 5),
                                calloc(5, 0),      realloc(nullptr, 0), aligned_alloc(64, 0),
                                memalign(kMiB, 0), memalign(kMiB, 0)};
  for (void *block : blocks) {
    EXPECT_TRUE(IsAligned(block, 16));
    EXPECT_EQ(std::count(blocks.begin(), blocks.end(), block), 1);
  }
  for (void *block : blocks) EXPECT_EQ(realloc(block, 0), nullptr);
  EXPECT_EQ(malloc_usable_size(nullptr), 0u);
}

TEST(Rules, ImpossibleSizesFailAndLeaveTheOldBlock) {
  for (size_t size : {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX - 4096, SIZE_MAX / 2 + 1, SIZE_MAX / 2,
                      size_t{1} << 60}) {
    size = Opaque(size);
    EXPECT_FAILS(malloc(size), ENOMEM);
    EXPECT_FAILS(calloc(1, size), ENOMEM);
    EXPECT_FAILS(calloc(size, 16), ENOMEM);
    EXPECT_FAILS(aligned_alloc(kMiB, size), ENOMEM);
    EXPECT_FAILS(pvalloc(size), ENOMEM);
    for (size_t old_size : kSizes) {
      char *block = strcpy(static_cast<char *>(malloc(old_size)), "kept");
      EXPECT_FAILS(realloc(Opaque(block), size), ENOMEM);
      EXPECT_FAILS(reallocarray(Opaque(block), size, 16), ENOMEM);
      EXPECT_STREQ(block, "kept");
      free(block);
    }
  }
}

TEST(Rules, EveryAlignmentIsMet) {
  for (size_t alignment = sizeof(void *); alignment <= 1024 * kMiB; alignment *= 2) {
    for (size_t size : {size_t{1}, size_t{5000}, alignment + 1}) {
      void *blocks[] = {aligned_alloc(alignment, size), memalign(alignment - 1, size), nullptr};
      ASSERT_EQ(posix_memalign(&blocks[2], alignment, size), 0);
      for (void *block : blocks) {
        EXPECT_TRUE(IsAligned(block, alignment)) << alignment;
        EXPECT_GE(malloc_usable_size(block), size);
        free(block);
      }
    }
  }
}

TEST(Rules, PvallocGivesWholePages) {
  size_t page = getpagesize();
  for (size_t size : {size_t{0}, size_t{1}, page + 1, 9 * page + 1, 100 * page + 1}) {
    void *block = pvalloc(size);
    EXPECT_TRUE(IsAligned(block, page));
    EXPECT_GE(malloc_usable_size(block), (size / page + 1) * page);
    free(block);
  }
}

TEST(Rules, BadAlignmentsAreRefused) {
  void *untouched = &untouched;
  for (size_t alignment : {0, 1, 4, 24})
    EXPECT_EQ(posix_memalign(&untouched, alignment, 8), EINVAL);
  EXPECT_EQ(posix_memalign(&untouched, 16, Opaque(SIZE_MAX)), ENOMEM);
  EXPECT_EQ(posix_memalign(&untouched, SIZE_MAX / 2 + 1, 1), ENOMEM);
  EXPECT_EQ(untouched, &untouched);
  EXPECT_FAILS(aligned_alloc(Opaque(24), 48), EINVAL);
  EXPECT_FAILS(memalign(Opaque(SIZE_MAX), 8), EINVAL);
}

TEST(Rules, SuccessLeavesErrnoAlone) {
  for (size_t size : kSizes) {
    errno = EDOM;
    free(Opaque(realloc(Opaque(calloc(1, size)), 2 * size)));
    free(Opaque<void *>(nullptr));
    EXPECT_EQ(*Opaque(&errno), EDOM);
  }
}

TEST(Rules, StatisticsFollowTheHeap) {
  size_t before = mallinfo2().uordblks;
  void *block = Opaque(malloc(10 * kMiB));
  EXPECT_EQ(mallinfo2().uordblks, before + 10 * kMiB);
  free(block);
  EXPECT_EQ(mallinfo2().uordblks, before);
  EXPECT_EQ(malloc_trim(0), 1);
  EXPECT_LT(mallinfo2().fordblks, 5 * kMiB);
  EXPECT_EXIT((malloc_stats(), malloc_info(0, stderr), _exit(0)), testing::ExitedWithCode(0),
              "in use bytes.*</malloc>");
}

#define EXPECT_ABORTS(statement, message) \
  EXPECT_EXIT(statement, testing::KilledBySignal(SIGABRT), message)

TEST(MisuseDeathTest, APointerThatIsNotOursStopsTheProgram) {
  static char global[64];
  char local[64];
  void *mapped = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (void *pointer :
       std::initializer_list<void *>{global, local, mapped, reinterpret_cast<void *>(16)}) {
    EXPECT_ABORTS(free(Opaque(pointer)), "free.*invalid pointer");
    EXPECT_ABORTS(Opaque(realloc(Opaque(pointer), 10)), "realloc.*invalid");
    EXPECT_ABORTS(Opaque(malloc_usable_size(Opaque(pointer))), "malloc_usable_size.*invalid");
  }
}

TEST(MisuseDeathTest, APointerIntoABlockStopsTheProgram) {
  for (size_t size : kSizes) {
    char *block = static_cast<char *>(malloc(size));
    for (size_t offset : {1, 16, 16384}) {
      if (offset >= size) continue;
      EXPECT_ABORTS(free(Opaque(block + offset)), "invalid pointer");
    }
    free(block);
  }
}

TEST(MisuseDeathTest, ASecondFreeStopsTheProgram) {
  for (size_t size : kSizes) {
    void *block = malloc(size), *other = malloc(size);
    auto free_it = [=] { free(Opaque(block)); };
    EXPECT_ABORTS((free_it(), free_it()), "double free");
    EXPECT_ABORTS((free_it(), free(Opaque(other)), free_it()), "double free");
    EXPECT_ABORTS((free_it(), malloc_trim(0), free_it()), "double free");
    EXPECT_ABORTS((free_it(), Opaque(realloc(Opaque(block), size))), "freed pointer");
    EXPECT_ABORTS(std::thread([=] { free_it(), std::thread(free_it).join(); }).join(),
                  "double free");
    free(block);
    free(other);
  }
}

struct alignas(256) Wide {
  char bytes[300];
};

TEST(Cxx, EveryFormOfNewPairsWithDelete) {
  size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 100000; i++) {
    delete Opaque(new long);
    delete Opaque(new (std::nothrow) long);
    delete[] Opaque(new std::string[3]);
    delete[] Opaque(new (std::nothrow) char[30]);
    Wide *ones[] = {new Wide, new (std::nothrow) Wide};
    Wide *arrays[] = {new Wide[2], new (std::nothrow) Wide[2]};
    for (int j = 0; j < 2; j++) {
      ASSERT_TRUE(IsAligned(ones[j], 256) && IsAligned(arrays[j], 256));
      delete ones[j];
      delete[] arrays[j];
    }
  }
  EXPECT_LT(mallinfo2().uordblks, before + kMiB);
}

TEST(Cxx, FailureCallsTheHandlerAndThenThrowsOrGivesNull) {
  static int calls;
  const std::align_val_t wide{64};
  for (size_t size : {Opaque(SIZE_MAX / 4), Opaque(SIZE_MAX)}) {
    calls = 0;
    std::set_new_handler([] {
      if (++calls % 2 == 0) throw std::bad_alloc();
    });
    EXPECT_THROW(Opaque(operator new(size)), std::bad_alloc);
    EXPECT_THROW(Opaque(operator new[](size, wide)), std::bad_alloc);
    EXPECT_EQ(operator new[](size, std::nothrow), nullptr);
    EXPECT_EQ(operator new(size, wide, std::nothrow), nullptr);
    EXPECT_EQ(calls, 8);
    std::set_new_handler(nullptr);
    EXPECT_THROW(Opaque(operator new[](size)), std::bad_alloc);
    EXPECT_EQ(operator new(size, std::nothrow), nullptr);
  }
}

}  // namespace
// NOLINTEND(bugprone-*)
