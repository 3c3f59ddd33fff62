/* The frames of the calling thread, also when it has moved to a coroutine's or a signal's stack. */
#ifndef HEAPKIT_CORE_ROOTS_STACK_H
#define HEAPKIT_CORE_ROOTS_STACK_H

#include <sys/auxv.h>
#include <ucontext.h>

#include "os_readable.h"
#include "os_self.h"
#include "os_signal.h"
#include "roots.h"

/* Present if the program was built with AddressSanitizer. C++ must not mangle the names. */
__BEGIN_DECLS
__attribute__((weak, visibility("default"))) void *__asan_get_current_fake_stack(void);
__attribute__((weak, visibility("default"))) void *__asan_addr_is_in_fake_stack(void *fake_stack,
                                                                                void *address,
                                                                                void **start,
                                                                                void **end);
__END_DECLS

struct roots_frames {
  struct roots_visit to;
  void *fake_stack; /* AddressSanitizer's for the thread, or NULL */
};

/* A roots_visitor for stacks, with a struct roots_frames as its context. AddressSanitizer moves
 * locals to frames elsewhere, and the real frame points there. */
static inline void roots_visit_frames(void *context, const void *start, const void *end) {
  const struct roots_frames *frames = (const struct roots_frames *)context;
  frames->to.visit(frames->to.context, start, end);
  if (!frames->fake_stack) return;
  for (const uintptr_t *at = (const uintptr_t *)start; at + 1 <= (const uintptr_t *)end; at++) {
    void *first, *last;
    if (__asan_addr_is_in_fake_stack(frames->fake_stack, (void *)load_word(at), &first, &last)) {
      roots_visit_range(frames->to, (uintptr_t)first, (uintptr_t)last);
    }
  }
}

/* The kernel puts these bytes above the argument and environment vectors, which putenv changes. */
static inline uintptr_t roots_initial_stack_top(void) {
  return align_down(getauxval(AT_RANDOM), sizeof(void *));
}

/* The kernel keeps a gap below that stack. */
static inline uintptr_t roots_initial_stack_bottom(void) {
  uintptr_t bottom = align_down(roots_initial_stack_top(), os_page_size());
  while (os_is_mapped(bottom - os_page_size(), bottom)) bottom -= os_page_size();
  return bottom;
}

/* makecontext leaves a return address of its own at the top of each stack that it prepares. It is
 * returned inverted, so that our copies of it do not pass for such a stack. */
static inline uintptr_t roots_inverted_context_mark(void) {
  uintptr_t stack[32] = {0}, inverted = 0;
  ucontext_t context;
  memset(&context, 0, sizeof context);
  context.uc_stack.ss_sp = stack;
  context.uc_stack.ss_size = sizeof stack;
  makecontext(&context, abort, 0);
  for (size_t i = 0; i < 32 && !inverted; i++) inverted = stack[i] ? ~stack[i] : 0;
  explicit_bzero(stack, sizeof stack);
  return inverted;
}

static inline bool roots_hold_context_mark(uintptr_t start, uintptr_t end) {
  uintptr_t inverted = roots_inverted_context_mark();
  for (; start < end; start += sizeof(void *)) {
    if (~load_word((const void *)start) == inverted) return true;
  }
  return false;
}

/* A stack that the program made is searched until memory cannot be read. makecontext's mark is no
 * sign of its end: a stale one looks the same, and may lie any distance below live frames. The
 * visitor may unmap what lies beyond the real end, so it gets copies. */
static NOINLINE __attribute__((unused)) void roots_visit_unknown_stack(struct roots_visit to,
                                                                       uintptr_t at) {
  uintptr_t words[512] = {0}; /* never more than one page */
  while (os_is_readable(at)) {
    size_t count = 0;
    do {
      words[count++] = load_word((const void *)at);
    } while ((at += sizeof *words) % sizeof words);
    to.visit(to.context, words, words + count);
  }
  explicit_bzero(words, sizeof words);
}

/* A coroutine's frames, after a signal has taken its thread to the signal stack. `end` may be 0. */
static inline void roots_visit_interrupted_stack(struct roots_visit to, uintptr_t pointer,
                                                 uintptr_t end) {
  uintptr_t start = align_down(pointer - OS_RED_ZONE, sizeof(void *));
  if (!os_is_readable(start)) start = align_up(start + 1, os_page_size()); /* a guard page */
  end ? roots_visit_range(to, start, end) : roots_visit_unknown_stack(to, start);
}

/* Where the calling thread's stack lies, unless it is the initial one. May call malloc. */
static inline bool roots_thread_stack(uintptr_t *bottom, uintptr_t *top) {
  pthread_attr_t attributes;
  void *start;
  size_t size;
  if (__libc_single_threaded || pthread_getattr_np(pthread_self(), &attributes)) return false;
  pthread_attr_getstack(&attributes, &start, &size);
  pthread_attr_destroy(&attributes);
  *bottom = (uintptr_t)start;
  *top = *bottom + size;
  return (uintptr_t)pthread_self() - *bottom < size; /* glibc puts the descriptor on it */
}

/* The calling thread's frames from `stack_pointer` up. Where the thread has left its own frames for
 * another stack, which may even be an array in one of them, nothing says how deep they go, and all
 * of its own stack counts. `known_end` is the end of that other stack, or NULL. May call malloc. */
static inline void roots_each_frame(const void *stack_pointer, const void *known_end,
                                    roots_visitor *visit, void *context) {
  struct roots_frames frames = {{visit, context}, NULL};
  if (__asan_get_current_fake_stack) frames.fake_stack = __asan_get_current_fake_stack();
  struct roots_visit to = {roots_visit_frames, &frames};
  uintptr_t pointer = (uintptr_t)stack_pointer, bottom = 0, top = roots_initial_stack_top();
  bool inside = pointer < top && os_is_mapped(pointer, top);
  uintptr_t own_bottom, own_top;
  if (!inside && roots_thread_stack(&own_bottom, &own_top)) {
    bottom = own_bottom;
    top = own_top;
    inside = bottom <= pointer && pointer < top;
  }

  struct os_signal_stack signal_stack = os_signal_stack_in_use();
  if (signal_stack.end) {
    roots_visit_range(to, pointer, signal_stack.end);
    uintptr_t interrupted = signal_stack.interrupted;
    if (interrupted &&
        !(bottom <= interrupted && interrupted < top && os_is_mapped(interrupted, top))) {
      roots_visit_interrupted_stack(to, interrupted, 0);
    }
  } else if (known_end) {
    roots_visit_range(to, pointer, (uintptr_t)known_end);
  } else if (!inside) {
    roots_visit_unknown_stack(to, pointer);
  } else if (!roots_hold_context_mark(pointer, top)) {
    roots_visit_range(to, pointer, top);
    return;
  }
  roots_visit_range(to, bottom ? bottom : roots_initial_stack_bottom(), top);
}

#endif
