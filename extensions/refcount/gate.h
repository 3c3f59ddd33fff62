/* Keeps the collector and the other threads apart.
 *
 * A thread is "inside the gate" while it allocates, frees or changes a reference. The collector
 * closes the gate and waits for those inside to leave; nobody is interrupted. Entering costs a
 * store and a load, because the collector pays for the fence between them (os_barrier.h). */
#ifndef HEAPKIT_REFCOUNT_GATE_H
#define HEAPKIT_REFCOUNT_GATE_H

#include "extensions/refcount/refcount.h"
#include "part1_c/core/os.h"

struct gate_thread {
  unsigned depth; /* entries not yet left; the collector reads it */
  /* The collector knows this thread. One that it does not know (it is ending, or the kernel has no
   * barrier to offer) holds the gate's mutex for as long as it is inside. */
  bool listed;
  bool ending;
  size_t made, freed; /* objects; other threads read them */
  struct gate_thread *next;
  /* A small block that it has freed, kept for its next object: that halves a temporary's cost. */
  void *spare;
};

#pragma GCC visibility push(hidden)
extern FAST_THREAD_LOCAL struct gate_thread gate_self;

void gate_enter_slowly(void);
void gate_leave_slowly(void);

/* Returns once every other thread is outside, and keeps them there. The caller counts as inside. */
void gate_close(void);
void gate_open(void);
#pragma GCC visibility pop

[[noreturn]] static inline void misuse(const char *message) {
  os_die("heapkit refcount", message);
}

/* The outermost entry stores constants. Adding to `depth` would make each entry wait for the last.
 */
static ALWAYS_INLINE void gate_enter(void) {
  if (unlikely(gate_self.depth)) {
    __atomic_store_n(&gate_self.depth, gate_self.depth + 1, __ATOMIC_RELAXED);
    return;
  }
  __atomic_store_n(&gate_self.depth, 1, __ATOMIC_RELAXED);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  bool closed = __atomic_load_n(&hk_private_paused, __ATOMIC_ACQUIRE);
  if (unlikely(closed || !gate_self.listed)) gate_enter_slowly();
}

static ALWAYS_INLINE void gate_leave(void) {
  if (unlikely(gate_self.depth > 1)) {
    __atomic_store_n(&gate_self.depth, gate_self.depth - 1, __ATOMIC_RELAXED);
    return;
  }
  __atomic_store_n(&gate_self.depth, 0, __ATOMIC_RELEASE);
  if (unlikely(!gate_self.listed)) gate_leave_slowly();
}

/* For a long stay inside: lets a waiting collector have its turn. */
static ALWAYS_INLINE void gate_give_way(void) {
  if (likely(!__atomic_load_n(&hk_private_paused, __ATOMIC_RELAXED))) return;
  gate_leave();
  gate_enter();
}

/* For the hottest paths: the usual case of the two above, with nothing left to ask on the way out.
 */
static ALWAYS_INLINE void gate_leave_quickly(void) {
  __atomic_store_n(&gate_self.depth, 0, __ATOMIC_RELEASE);
}

static ALWAYS_INLINE bool gate_enter_quickly(void) {
  if (unlikely(gate_self.depth || !gate_self.listed)) return false;
  __atomic_store_n(&gate_self.depth, 1, __ATOMIC_RELAXED);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (likely(!__atomic_load_n(&hk_private_paused, __ATOMIC_ACQUIRE))) return true;
  gate_leave_quickly();
  return false;
}

/* Adds one to `made` or `freed`, inside the gate. */
static ALWAYS_INLINE void gate_tally(size_t *counter) {
  __atomic_store_n(counter, *counter + 1, __ATOMIC_RELEASE);
}

#endif
