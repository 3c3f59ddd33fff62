/* The part of libbacktrace that we call. Only some distributions ship it as a library, but GCC
 * carries it in libstdc++exp.a, for std::stacktrace: under a prefix, and with no header. */
#ifndef HEAPKIT_FIND_LEAKS_LIBBACKTRACE_H
#define HEAPKIT_FIND_LEAKS_LIBBACKTRACE_H

#include <stdint.h>

struct backtrace_state;

typedef void backtrace_on_error(void *context, const char *message, int cause);
typedef void backtrace_on_symbol(void *context, uintptr_t pc, const char *symbol, uintptr_t start,
                                 uintptr_t size);
/* Called for each inlined function too, innermost first, until it returns nonzero. */
typedef int backtrace_on_line(void *context, uintptr_t pc, const char *file, int line,
                              const char *symbol);

struct backtrace_state *backtrace_create_state(
    const char *path, int threaded, backtrace_on_error *,
    void *context) __asm__("__glibcxx_backtrace_create_state");
int backtrace_syminfo(struct backtrace_state *, uintptr_t pc, backtrace_on_symbol *,
                      backtrace_on_error *, void *context) __asm__("__glibcxx_backtrace_syminfo");
int backtrace_pcinfo(struct backtrace_state *, uintptr_t pc, backtrace_on_line *,
                     backtrace_on_error *, void *context) __asm__("__glibcxx_backtrace_pcinfo");

#endif
