/* All the roots of a program with one thread. world.h serves programs with more. */
#ifndef HEAPKIT_CORE_ROOTS_SOLO_H
#define HEAPKIT_CORE_ROOTS_SOLO_H

#include <limits.h>

#include "roots_stack.h"

static inline void roots_visit_word(struct roots_visit to, const void *word) {
  if (word) to.visit(to.context, &word, &word + 1);
}

/* `stack_pointer` lies below the caller's saved registers; see roots_each_frame for `known_end`. A
 * range may be a passing copy, so `visit` must read it before it returns. May call malloc. */
static inline void roots_each_solo(const void *stack_pointer, const void *known_end,
                                   roots_visitor *visit, void *context) {
  struct roots_visit to = {visit, context};
  roots_each_frame(stack_pointer, known_end, visit, context);
  roots_visit_word(to, stack_pointer); /* a coroutine's stack may itself be a block */
  roots_each_segment(visit, context);

  /* The loader does not list the fixed thread-locals of a library that was dlopened. */
  roots_each_thread_local(visit, context);
  uintptr_t start, end;
  os_self_storage((uintptr_t)pthread_self(), &start, &end);
  roots_visit_range(to, start, end);
  for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++) {
    roots_visit_word(to, pthread_getspecific(key));
  }

  stack_t signal_stack; /* often only the kernel remembers it */
  if (!sigaltstack(NULL, &signal_stack)) roots_visit_word(to, signal_stack.ss_sp);
}

#endif
