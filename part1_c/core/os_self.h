/* What the calling thread can learn about itself. Unlike os_threads.h this needs no set-up and no
 * state, so it fits in a single file. */
#ifndef HEAPKIT_CORE_OS_SELF_H
#define HEAPKIT_CORE_OS_SELF_H

#include <pthread.h>
#include <sys/single_threaded.h>

#include "os.h"

/* What glibc 2.34 and later publish for debuggers. A static program lacks some of it. The symbol of
 * a field is three numbers: its size in bits, its count and its offset. */
extern const uint32_t _thread_db_sizeof_pthread __attribute__((weak));
extern const uint32_t _thread_db_pthread_list[3] __attribute__((weak));
extern const uint32_t _thread_db_rtld_global__dl_stack_used[3] __attribute__((weak));
extern const uint32_t _thread_db_rtld_global__dl_stack_user[3] __attribute__((weak));
extern const char *__nptl_rtld_global __attribute__((weak));
void _dl_get_tls_static_info(size_t *size, size_t *alignment) __attribute__((weak));

/* The thread's descriptor, and the thread-locals that lie at a fixed distance from it. */
static inline void os_self_storage(uintptr_t *start, uintptr_t *end) {
  const size_t least_descriptor = 1600; /* reaches past the table of pthread keys */
  *start = (uintptr_t)pthread_self();
  *end = *start + least_descriptor;
  if (!&_thread_db_sizeof_pthread || !_dl_get_tls_static_info) return;
  size_t size, alignment;
  _dl_get_tls_static_info(&size, &alignment);
  *end = *start + _thread_db_sizeof_pthread;
#if defined(__x86_64__)
  *start = *end - size;
#else
  *end += size;
#endif
}

/* The length of one of glibc's circular lists of threads, or 3 if it cannot be told. Other threads'
 * nodes may be unmapped at any time, so only the head and our own node are read. */
static inline unsigned os_self_list_length(const uint32_t *field) {
  const char *head = __nptl_rtld_global + field[2];
  uintptr_t first = load_word(head), last = load_word(head + sizeof(void *));
  uintptr_t own = (uintptr_t)pthread_self() + _thread_db_pthread_list[2];
  if (first == last) return first != (uintptr_t)head;
  return first == own && load_word((const void *)own) == last ? 2 : 3;
}

/* How many other threads are running, or have ended and hold a result until they are joined:
 * 0, 1, or more. */
static inline unsigned os_other_threads(void) {
  if (__libc_single_threaded) return 0;
  if (!&__nptl_rtld_global) return 2;
  return os_self_list_length(_thread_db_rtld_global__dl_stack_used) +
         os_self_list_length(_thread_db_rtld_global__dl_stack_user) - 1;
}

#endif
