/* Entry points that leave no trace, for collectors that promise exact results.
 *
 * A C function leaves copies of the pointers that it handled in dead stack frames and in scratch
 * registers. The program's later frames inherit them as padding and unset variables, where a
 * collector takes them for roots. C has no say over either place, so each public function is a
 * small gate. It saves the caller's registers, runs a body written in C, and wipes up after it. */
#ifndef HEAPKIT_CORE_OS_ENTRY_H
#define HEAPKIT_CORE_OS_ENTRY_H

#include "os.h"

/* What a body receives. The caller's registers and then its frames lie directly above. */
struct os_call {
  uintptr_t argument[3];
  size_t dirty; /* bytes of stack to wipe, a multiple of 128; the body may raise it */
  uintptr_t return_address;
};

static inline const void *os_caller_stack(const struct os_call *call) {
  return call + 1;
}

/* The first depth covers our own frames. The second also covers formatted output and the dynamic
 * linker, which saves every register, some 3 KiB down, when it binds a function at its first use.
 */
#if OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER
#define OS_DIRTY_SHALLOW 8192
#define OS_DIRTY_DEEP 32768
#elif defined(__OPTIMIZE__)
#define OS_DIRTY_SHALLOW 1024
#define OS_DIRTY_DEEP 8192
#else
#define OS_DIRTY_SHALLOW 2048
#define OS_DIRTY_DEEP 8192
#endif

/* memcpy leaves what it copied in vector registers that the gate cannot reach on every processor.
 * `size` is a multiple of 16. */
static inline void os_copy_tracelessly(void *to, const void *from, size_t size) {
  typedef char __attribute__((vector_size(16), may_alias, aligned(1))) piece;
  for (size_t i = 0; i < size / 16; i++) ((volatile piece *)to)[i] = ((const piece *)from)[i];
}

/* A conservative collector reads words that were never set, on purpose. Valgrind need not say so.
 */
#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#define OS_UNCHECKED(statement)       \
  do {                                \
    VALGRIND_DISABLE_ERROR_REPORTING; \
    statement;                        \
    VALGRIND_ENABLE_ERROR_REPORTING;  \
  } while (0)
#else
#define OS_UNCHECKED(statement) statement
#endif

/* OS_ENTRY(type, name, (parameters), body, arguments...) defines the function `name`, which returns
 * what `uintptr_t body(struct os_call *)` returns. Pass 0 where there are no arguments. */
#if defined(__x86_64__) && !defined(OS_ENTRY_PORTABLE)

#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define OS_UNWIND(directive) directive "\n"
#else
#define OS_UNWIND(directive)
#endif

/* clang-format off */
#define OS_ENTRY(type, name, parameters, body, ...)                                          \
  _Pragma("GCC diagnostic push")                                                             \
  _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"")                                   \
  __attribute__((naked, noinline, no_instrument_function, no_stack_protector)) NO_SANITIZE   \
  type name parameters {                                                                     \
    __asm__(                                                                                 \
        /* The registers that outlive a call, then the struct os_call. */                    \
        ".irp r, %%rbx, %%rbp, %%r12, %%r13, %%r14, %%r15, 48(%%rsp), %1, %%rdx, %%rsi, %%rdi\n" \
        "  pushq \\r\n"                                                                      \
        OS_UNWIND(".cfi_adjust_cfa_offset 8")                                                \
        ".endr\n"                                                                            \
        "mov %%rsp, %%rdi\n"                                                                 \
        "call %P0\n"                                                                         \
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"                     \
        "  pxor %%xmm\\n, %%xmm\\n\n"                                                        \
        ".endr\n"                                                                            \
        /* Wipe the first word that we pushed, and `dirty` bytes below it. */                \
        "mov 24(%%rsp), %%rcx\n"                                                             \
        "lea 80(%%rsp), %%rdx\n"                                                             \
        OS_UNWIND(".cfi_def_cfa %%rdx, 16")                                                  \
        "movq $0, (%%rdx)\n"                                                                 \
        "neg %%rcx\n"                                                                        \
        "lea (%%rdx, %%rcx), %%rsp\n"                                                        \
        "1:\n"                                                                               \
        ".irp offset, 0, 16, 32, 48, 64, 80, 96, 112\n"                                      \
        "  movups %%xmm0, \\offset(%%rdx, %%rcx)\n"                                          \
        ".endr\n"                                                                            \
        "sub $-128, %%rcx\n"                                                                 \
        "jnz 1b\n"                                                                           \
        "lea 8(%%rdx), %%rsp\n"                                                              \
        OS_UNWIND(".cfi_def_cfa %%rsp, 8")                                                   \
        ".irp r, edx, esi, edi, r8d, r9d, r10d, r11d\n"                                      \
        "  xor %%\\r, %%\\r\n"                                                               \
        ".endr\n"                                                                            \
        "ret\n"                                                                              \
        : : "X"(body), "i"(OS_DIRTY_SHALLOW));                                               \
  }                                                                                          \
  _Pragma("GCC diagnostic pop")
/* clang-format on */

#else

/* As safe, but not exact: the scratch registers and the entry's own frame keep their copies. */
static NOINLINE NO_SANITIZE __attribute__((unused)) void os_wipe_stack(size_t size) {
  explicit_bzero(__builtin_alloca(size), size);
}

static NOINLINE NO_SANITIZE __attribute__((unused)) uintptr_t
os_run_body(uintptr_t (*body)(struct os_call *), struct os_call *request) {
  __builtin_unwind_init();
  struct os_call *call = (struct os_call *)__builtin_alloca(sizeof *call); /* below the registers */
  *call = *request;
  uintptr_t result = body(call);
  request->dirty = call->dirty;
  return result;
}

#define OS_ENTRY(type, name, parameters, body, ...)                               \
  NOINLINE type name parameters {                                                 \
    struct os_call call = {                                                       \
        {__VA_ARGS__}, OS_DIRTY_SHALLOW, (uintptr_t)__builtin_return_address(0)}; \
    uintptr_t result = os_run_body(body, &call);                                  \
    os_wipe_stack(call.dirty);                                                    \
    explicit_bzero(&call, sizeof call);                                           \
    return (type)result;                                                          \
  }

#endif

#endif
