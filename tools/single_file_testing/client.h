/* For C clients that hold many cases. The program's argument picks the one to run. */
#ifndef HEAPKIT_TOOLS_SINGLE_FILE_TESTING_CLIENT_H
#define HEAPKIT_TOOLS_SINGLE_FILE_TESTING_CLIENT_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define CHECK(condition)                                    \
  do {                                                      \
    if (condition) break;                                   \
    fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
    exit(99);                                               \
  } while (0)

/* What holds only for a client built at -O0. The condition is evaluated in any case. */
#ifdef __OPTIMIZE__
#define CHECK_EXACT(condition) (void)(condition)
#else
#define CHECK_EXACT(condition) CHECK(condition)
#endif

#define SEPARATE __attribute__((noinline))

/* Runs its body if the program's argument is `name`; with "list", prints the name. */
#define CASE(name)                                                              \
  static SEPARATE void name(void);                                              \
  __attribute__((constructor)) static void pick_##name(int argc, char **argv) { \
    if (argc > 1 && strcmp(argv[1], "list") == 0) puts(#name);                  \
    if (argc > 1 && strcmp(argv[1], #name) == 0) picked_case = name;            \
  }                                                                             \
  static void name(void)

static void (*picked_case)(void);

/* Makes a pointer and all that it leads to matter at this point. */
static inline __attribute__((always_inline)) void use(const void *pointer) {
  __asm__ volatile("" : : "r"(pointer) : "memory");
}

/* Lets the address space grow by `spare` bytes; RLIM_INFINITY lifts the limit. */
static inline void limit_address_space(rlim_t spare) {
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_AS, &limit);
  if (spare == RLIM_INFINITY) return;
  char pages[32] = "";
  FILE *status = fopen("/proc/self/statm", "r");
  CHECK(status && fgets(pages, sizeof pages, status));
  fclose(status);
  limit.rlim_cur = strtoul(pages, NULL, 10) * 4096 + spare;
  CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
}

#if defined(__x86_64__) && !defined(OS_ENTRY_PORTABLE)
/* Calls `function(first, second)` below a zeroed stack, and counts the words in the 32 KiB under
 * it, and in the scratch registers, that share their top half with `sample`. It is all one piece of
 * assembly, so that this client makes no copies of its own. */
static SEPARATE __attribute__((unused)) int copies_left_by(void *function, uintptr_t first,
                                                           uintptr_t second, uintptr_t sample,
                                                           void **result) {
  static uintptr_t in[3], out, seen[4096 + 8 + 32];
  in[0] = first, in[1] = second, in[2] = (uintptr_t)function;
  /* Static, since the call may change registers that the list below cannot name. */
  static volatile uint32_t top;
  static void **volatile destination;
  top = sample >> 32, destination = result;
  __asm__ volatile(
      "mov %%rsp, %%rbx; sub $33024, %%rsp; and $-16, %%rsp\n"
      "mov %%rsp, %%rdi; mov $4096, %%ecx; xor %%eax, %%eax; rep stosq; mov %%rdi, %%rsp\n"
      ".irp r, r12, r13, r14, r15; xor %%\\r, %%\\r; .endr\n"
      "mov %[first], %%rdi; mov %[second], %%rsi; call *%[function]; mov %%rax, %[out]\n"
      "lea %[seen], %%rax\n"
      ".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov %%\\r, (%%rax); add $8, %%rax; .endr\n"
      ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
      "movups %%xmm\\n, (%%rax); add $16, %%rax; .endr\n"
      "mov %%rax, %%rdi; lea -32768(%%rsp), %%rsi; mov $4096, %%ecx; rep movsq; mov %%rbx, %%rsp"
      : [out] "=m"(out), [seen] "=m"(seen)
      : [first] "m"(in[0]), [second] "m"(in[1]), [function] "m"(in[2])
      : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
        "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
        "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
  if (destination) *destination = (void *)out;
  int copies = 0;
  for (size_t i = 0; i < sizeof seen / sizeof *seen; i++) copies += seen[i] >> 32 == top;
  return copies;
}
#define CAN_COUNT_COPIES 1
#endif

#endif
