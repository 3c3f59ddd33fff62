/* Stops every thread of the process, and finds the pointers that each one holds. Threads need not
 * register, and may block every signal that the C library lets them block. */
#ifndef HEAPKIT_CORE_WORLD_H
#define HEAPKIT_CORE_WORLD_H

#include <pthread.h>
#include <ucontext.h>

#include "os_signal.h"
#include "roots.h"

/* Call once, before the rest. */
void world_init(void);

/* Runs `body` while all other threads stand still and no library can be loaded or unloaded. Returns
 * false, without having run it, if some thread cannot be stopped. One caller at a time. `body` must
 * not call malloc or stdio, whose locks a stopped thread may hold. */
bool world_run_stopped(void (*body)(void *context), void *context);

/* The same for a caller that has saved its registers itself, nearer to its entry point, so that
 * stale words in its own frames are no roots. */
bool world_run_stopped_from(const void *stack_pointer, void (*body)(void *context), void *context);

/* Within `body`: the stack, registers, thread-locals and pthread keys of every thread. A range may
 * be a passing copy, so `visit` must read it before it returns. */
void world_each_root(roots_visitor *visit, void *context);

/* Within `body`: the other threads, with the registers that the signal saved. */
void world_each_thread(void (*visit)(void *context, const ucontext_t *interrupted,
                                     pthread_t thread),
                       void *context);

/* A thread may run on a stack that the program made. `end_of` returns where such a stack ends, or
 * NULL to leave that to roots_visit_unknown_stack. */
void world_set_stack_finder(const void *(*end_of)(const void *stack_pointer));

/* Runs `body`, which touches no collected memory, without being interrupted by a stop. Only the
 * frames above this call are roots meanwhile. Returning waits for the end of any stop. */
void *world_call_blocking(void *(*body)(void *argument), void *argument);

/* Undoes world_call_blocking for the length of `body`. */
void *world_call_active(void *(*body)(void *argument), void *argument);

/* The calling thread works for the collector: from now on it is neither stopped nor searched. */
void world_exempt_self(void);

/* Where a thread's roots were when it stopped or blocked. */
struct world_position {
  const char *stack_pointer;
  void *fake_stack; /* AddressSanitizer's, if the program has it */
  struct os_signal_stack signal_stack;
};

enum world_activity { WORLD_ACTIVE, WORLD_BLOCKING, WORLD_EXEMPT };

/* Each thread's record lies at the same distance from its descriptor, so none is registered. */
struct world_thread {
  uint32_t activity;
  uint32_t stopped_in; /* the last epoch in which it stopped */
  volatile bool busy, stop_is_due;
  struct world_position stopped_at, blocked_at;
  const ucontext_t *interrupted;
};

extern FAST_THREAD_LOCAL struct world_thread world_self __attribute__((visibility("hidden")));

void world_stop_self(void);

/* Between these two the thread is not stopped. Keep it short, and take no lock. */
static inline void world_defer_stop(void) {
  world_self.busy = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void world_allow_stop(void) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  world_self.busy = false;
  if (unlikely(world_self.stop_is_due)) world_stop_self();
}

/* Like world_allow_stop, but a stop that came meanwhile has to ask again, a moment later. */
static inline void world_allow_next_stop(void) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  world_self.busy = false;
  world_self.stop_is_due = false;
}

#endif
