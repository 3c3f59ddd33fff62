/* What the calling thread can learn about itself. Unlike os_threads.h this needs no set-up and no
 * state, so it fits in a single file. */
#ifndef HEAPKIT_CORE_OS_SELF_H
#define HEAPKIT_CORE_OS_SELF_H

#include <pthread.h>
#include <sys/single_threaded.h>

#include "os.h"
#include "os_glibc.h"

/* A thread's descriptor, and the thread-locals that lie at a fixed distance from it. */
static inline void os_self_storage(uintptr_t thread, uintptr_t *start, uintptr_t *end) {
  const size_t least_descriptor = 1600; /* reaches past the table of pthread keys */
  *start = thread;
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

/* The thread that exec made. It was the first on its list, so it stays the last. */
static inline uintptr_t os_initial_thread(void) {
  uintptr_t last = os_glibc_list(_thread_db_rtld_global__dl_stack_user) + sizeof(void *);
  return load_word((const void *)last) - _thread_db_pthread_list[OS_FIELD_OFFSET];
}

/* The length of one of glibc's circular lists of threads, or 3 if it cannot be told. Other threads'
 * nodes may be unmapped at any time, so only the head and our own node are read. */
static inline unsigned os_self_list_length(const uint32_t *field) {
  const char *head = (const char *)os_glibc_list(field);
  uintptr_t first = load_word(head), last = load_word(head + sizeof(void *));
  uintptr_t own = (uintptr_t)pthread_self() + _thread_db_pthread_list[OS_FIELD_OFFSET];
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
