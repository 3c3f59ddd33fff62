/* What we ask of gcc and clang beyond standard C. */
#ifndef HEAPKIT_CORE_OS_COMPILER_H
#define HEAPKIT_CORE_OS_COMPILER_H

#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define EXPORT __attribute__((visibility("default")))

/* One load to reach, but it comes out of a small static reserve when the library is dlopened. */
#define FAST_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#if defined(__has_feature)
#define OS_HAS_FEATURE(name) __has_feature(name)
#else
#define OS_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || OS_HAS_FEATURE(address_sanitizer)
#define OS_ADDRESS_SANITIZER 1
#else
#define OS_ADDRESS_SANITIZER 0
#endif

#if defined(__SANITIZE_THREAD__) || OS_HAS_FEATURE(thread_sanitizer)
#define OS_THREAD_SANITIZER 1
#else
#define OS_THREAD_SANITIZER 0
#endif

/* For code that reads memory which is not its own, as a conservative collector must. */
#if OS_ADDRESS_SANITIZER || OS_THREAD_SANITIZER
#define NO_SANITIZE __attribute__((no_sanitize("address", "thread", "undefined")))
#else
#define NO_SANITIZE
#endif

/* Reads a word of any type and alignment. */
static inline NO_SANITIZE uintptr_t load_word(const void *address) {
  typedef uintptr_t __attribute__((may_alias, aligned(1))) any_word;
  return *(const any_word *)address;
}

/* `alignment` is a power of two. */
static inline uintptr_t align_down(uintptr_t value, size_t alignment) {
  return value & ~(uintptr_t)(alignment - 1);
}

static inline uintptr_t align_up(uintptr_t value, size_t alignment) {
  return align_down(value + alignment - 1, alignment);
}

static inline size_t min_size(size_t a, size_t b) {
  return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
  return a > b ? a : b;
}

/* An overflow gives SIZE_MAX, which every allocator refuses. */
static inline size_t array_bytes(size_t count, size_t size) {
  size_t total;
  return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

#endif
