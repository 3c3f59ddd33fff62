/* Where threads' stacks lie. glibc publishes neither of these facts, so each is checked against
 * what must hold, and a failed check gives nothing rather than a guess. */
#ifndef HEAPKIT_CORE_OS_THREAD_STACKS_H
#define HEAPKIT_CORE_OS_THREAD_STACKS_H

#include "os_glibc.h"
#include "os_process.h"
#include "os_threads.h"

/* A created thread's stack, with its descriptor and thread-locals on top. Empty for the initial
 * thread. The descriptor records it as a start and a size, side by side. */
static inline struct os_range os_thread_stack(uintptr_t thread) {
  struct os_range descriptor = os_thread_descriptor(thread), stack = {0, 0};
  struct os_range storage = os_thread_static_storage(thread);
  uintptr_t words[512];
  size_t count = min_size(descriptor.end - descriptor.start, sizeof words) / sizeof *words;
  if (!os_read_safely(words, thread, count * sizeof *words)) return stack;
  /* From the back, because the program's own pthread keys come earlier. */
  for (size_t i = count - 1; i > 0 && !stack.start; i--) {
    uintptr_t start = words[i - 1], end = start + words[i];
    if (start > words[i] && start < storage.start && end - storage.end < os_page_size()) {
      stack.start = start;
      stack.end = end;
    }
  }
  return stack;
}

/* glibc keeps the stacks of ended threads on a list, to use them again. */
struct os_spare_stacks {
  uintptr_t head;
  size_t link; /* the offset of the list's node in a descriptor */
};

static inline struct os_spare_stacks os_spare_stacks_find(void) {
  /* It follows a list that is published. */
  struct os_spare_stacks spares = {
      os_glibc_list(_thread_db_rtld_global__dl_stack_user) + 2 * sizeof(void *),
      _thread_db_pthread_list[OS_FIELD_OFFSET]};
  return spares;
}

/* Other threads must stand still. */
static inline void os_spare_stacks_each(struct os_spare_stacks spares,
                                        void (*visit)(void *context, struct os_range stack),
                                        void *context) {
  struct {
    uintptr_t next, previous;
  } node;
  if (!os_read_safely(&node, spares.head, sizeof node)) return;
  for (uintptr_t previous = spares.head, at; (at = node.next) != spares.head; previous = at) {
    if (!os_read_safely(&node, at, sizeof node) || node.previous != previous) return;
    visit(context, os_thread_stack(at - spares.link));
  }
}

#endif
