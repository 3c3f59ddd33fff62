/* What the kernel leaves on a signal stack. */
#ifndef HEAPKIT_CORE_OS_SIGNAL_H
#define HEAPKIT_CORE_OS_SIGNAL_H

#include <signal.h>
#include <ucontext.h>

#include "os.h"

/* Running code may keep data this far below its stack pointer. */
enum { OS_RED_ZONE = 128 };

struct os_signal_stack {
  uintptr_t end;         /* 0 unless the thread is running on its signal stack */
  uintptr_t interrupted; /* the stack pointer that the outermost signal found, if that is known */
};

static inline NO_SANITIZE uintptr_t os_stack_pointer_of(const ucontext_t *context) {
#if defined(__x86_64__)
  return ((const uintptr_t *)&context->uc_mcontext)[15]; /* REG_RSP, without _GNU_SOURCE */
#else
  return context->uc_mcontext.sp;
#endif
}

static inline struct os_signal_stack os_signal_stack_in_use(void) {
  struct os_signal_stack found = {0, 0};
  stack_t stack;
  if (sigaltstack(NULL, &stack) || !(stack.ss_flags & SS_ONSTACK)) return found;
  uintptr_t start = (uintptr_t)stack.ss_sp;
  found.end = start + stack.ss_size;
  /* The kernel's frame is the topmost thing there, and its context describes this very stack. */
  uintptr_t at = align_down(found.end - offsetof(ucontext_t, uc_sigmask), sizeof(void *));
  for (; at > start && !found.interrupted; at -= sizeof(void *)) {
    const ucontext_t *context = (const ucontext_t *)at;
    if (load_word(&context->uc_stack.ss_sp) == start &&
        load_word(&context->uc_stack.ss_size) == stack.ss_size) {
      found.interrupted = os_stack_pointer_of(context);
    }
  }
  return found;
}

#endif
