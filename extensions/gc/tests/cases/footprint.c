/* How much memory the default policy takes, and how often it asks the kernel for it. */
#include "extensions/gc/tests/cases/cases.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

static void do_nothing(void *object, void *data) {
  (void)object, (void)data;
}

CASE(garbage_with_finalizers_does_not_grow_the_heap) {
  for (int i = 0; i < 300000; i++) {
    void **handle = GC_MALLOC(sizeof *handle);
    *handle = GC_MALLOC_ATOMIC(200);
    GC_REGISTER_FINALIZER(handle, do_nothing, NULL, NULL, NULL);
  }
  assert(GC_get_heap_size() < 8 * MB);
}

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

SPECIAL_CASE(huge_objects_reuse_their_pages) {
  static void *volatile newest;
  enum { ROUNDS = 60, PAGES = 2048 };
  for (int i = 0; i < ROUNDS; i++) newest = memset(GC_MALLOC_ATOMIC(PAGES * 4096), 1, PAGES * 4096);
  assert(newest && page_faults() < ROUNDS * PAGES / 6);
}

static int finalized;

static void count(void *object, void *data) {
  (void)object, (void)data;
  finalized++;
}

static void drop_finalizable_objects(void) {
  for (int i = 0; i < 1000; i++) GC_REGISTER_FINALIZER(GC_MALLOC(8), count, NULL, NULL, NULL);
}

/* The kernel puts a new mapping right below the last, which may be the table of finalizers. */
CASE(search_of_a_coroutine_stack_stays_out_of_our_tables) {
  drop_finalizable_objects();
  scrub_stack();
  for (size_t size = 32 << 10; size <= 16 * MB; size *= 2) {
    ucontext_t caller, coroutine;
    assert(getcontext(&coroutine) == 0);
    void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, GC_gcollect, 0);
    assert(swapcontext(&caller, &coroutine) == 0);
    assert(finalized > 900);
  }
}

/* Whether the dead stack just below the caller's frame holds the inverse of `hidden`. */
NOINLINE static bool lies_below(uintptr_t hidden) {
  volatile uintptr_t dead[48];
  keep_alive((void *)dead);
  bool found = false;
  /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): leftovers are the subject */
  for (size_t i = 0; i < 48; i++) found |= ~dead[i] == hidden;
  return found;
}

#if defined(__x86_64__)
CASE(allocation_leaves_no_saved_register_on_the_stack) {
  GC_INIT();
  scrub_stack();
  register uintptr_t held __asm__("r15") = 0x5eed5eed5eed;
  __asm__ volatile("" : "+r"(held));
  keep_alive(GC_MALLOC(MB));
  __asm__ volatile("" : : "r"(held));
  assert(!lies_below(~(uintptr_t)0x5eed5eed5eed));
}
#endif
