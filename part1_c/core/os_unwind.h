/* Steps from a stack frame to its caller's without frame pointers. libgcc reads the unwind tables;
 * this boils its answer down to a rule of a few bytes, which a caller can keep and use again.
 * Only x86-64 has such rules so far: elsewhere every frame is OS_FRAME_COMPLEX. */
#ifndef HEAPKIT_CORE_OS_UNWIND_H
#define HEAPKIT_CORE_OS_UNWIND_H

#include <ucontext.h>

#include "os_signal.h"

struct os_frame {
  uintptr_t pc; /* a return address */
  uintptr_t sp, fp;
};

enum os_frame_kind {
  OS_FRAME_FROM_SP, /* the caller's stack pointer lies `words` above this frame's, */
  OS_FRAME_FROM_FP, /* or above its frame pointer */
  OS_FRAME_OUTERMOST,
  OS_FRAME_UNKNOWN, /* code without unwind tables */
  OS_FRAME_COMPLEX, /* such as a signal's frame: only _Unwind_Backtrace gets past it */
};

struct os_frame_rule {
  unsigned kind : 3;
  unsigned saved_fp : 8; /* the caller's is this many words below its stack pointer; 0: not saved */
  unsigned words : 21;
};

/* The caller of the function whose __builtin_frame_address(0) is `record`. */
static ALWAYS_INLINE struct os_frame os_frame_of_record(const uintptr_t *record) {
  struct os_frame frame = {load_word(record + 1), (uintptr_t)(record + 2), load_word(record)};
  return frame;
}

/* False if the rule leads nowhere. */
static ALWAYS_INLINE bool os_frame_step(struct os_frame *frame, struct os_frame_rule rule) {
  uintptr_t base = frame->sp;
  if (rule.kind != OS_FRAME_FROM_SP) {
    if (rule.kind != OS_FRAME_FROM_FP || frame->fp < frame->sp) return false;
    /* Behind this branch, the processor can take the step before it has loaded the rule. */
    if (likely(rule.words == 2 && rule.saved_fp == 2)) {
      *frame = os_frame_of_record((const uintptr_t *)frame->fp);
      return true;
    }
    base = frame->fp;
  }
  const uintptr_t *top = (const uintptr_t *)base + rule.words;
  uintptr_t saved_fp = load_word(top - (rule.saved_fp ? rule.saved_fp : 1));
  frame->fp = rule.saved_fp ? saved_fp : frame->fp;
  frame->pc = load_word(top - 1);
  frame->sp = (uintptr_t)top;
  return true;
}

/* What else the unwind tables know of a frame. All zero if they know nothing. */
struct os_frame_layout {
  uintptr_t function;
  size_t saved_bytes; /* at its top: the return address and the caller's registers */
};

/* What a thread that a signal has interrupted still needs. */
struct os_thread_state {
  struct os_frame frame;
  uintptr_t lowest_live; /* of its stack */
  struct {
    const void *start, *end;
  } registers[2];
};

#if defined(__x86_64__)

/* DWARF's numbers for the registers that a call preserves; the first is the frame pointer. */
#define OS_PRESERVED_REGISTERS 6, 3, 12, 13, 14, 15

/* libgcc exports these two without a header. Their layout has been frozen since gcc 3. */
struct os_libgcc_frame_state {
  void *cfa, *eh_ptr;
  long cfa_offset, args_size, offset[18];
  unsigned short cfa_register, return_column;
  char how[18];
};
/* Values of `how`; higher ones mean "undefined". */
enum { OS_UNCHANGED, OS_AT_OFFSET, OS_LAST_COMPUTED = 5 };
struct os_libgcc_frame_state *__frame_state_for(void *pc, struct os_libgcc_frame_state *state);
const void *_Unwind_Find_FDE(void *pc, void *bases);

static inline struct os_frame_rule os_frame_rule_at(uintptr_t return_address) {
  enum { FP = 6, SP = 7, RETURN = 16, WORD = sizeof(void *) };
  void *call = (void *)(return_address - 1), *bases[3];
  struct os_libgcc_frame_state state;
  struct os_frame_rule rule = {OS_FRAME_UNKNOWN, 0, 0};
  if (!_Unwind_Find_FDE(call, bases)) return rule;

  rule.kind = OS_FRAME_COMPLEX;
  if (!__frame_state_for(call, &state)) return rule;
  if (state.how[RETURN] > OS_LAST_COMPUTED) rule.kind = OS_FRAME_OUTERMOST;
  if (state.how[RETURN] != OS_AT_OFFSET || state.offset[RETURN] != -WORD) return rule;
  if (state.how[SP] != OS_UNCHANGED || state.how[FP] > OS_AT_OFFSET) return rule;
  if (state.cfa_register != SP && state.cfa_register != FP) return rule;

  rule.words = (unsigned)(state.cfa_offset / WORD);
  rule.saved_fp = (unsigned)(-state.offset[FP] / WORD);
  if (rule.words && rule.words * WORD == state.cfa_offset &&
      rule.saved_fp * WORD == -state.offset[FP]) {
    rule.kind = state.cfa_register == SP ? OS_FRAME_FROM_SP : OS_FRAME_FROM_FP;
  }
  return rule;
}

static inline struct os_frame_layout os_frame_layout_at(uintptr_t return_address) {
  void *call = (void *)(return_address - 1), *bases[3];
  struct os_libgcc_frame_state state;
  struct os_frame_layout layout = {0, 0};
  if (!_Unwind_Find_FDE(call, bases) || !__frame_state_for(call, &state)) return layout;
  layout.function = (uintptr_t)bases[2];
  for (size_t i = 0; i < sizeof state.how; i++) {
    if (state.how[i] != OS_AT_OFFSET) continue;
    layout.saved_bytes = max_size(layout.saved_bytes, (size_t)-state.offset[i]);
  }
  return layout;
}

static inline struct os_thread_state os_thread_state(const ucontext_t *interrupted) {
  const greg_t *general = interrupted->uc_mcontext.gregs;
  struct os_thread_state state;
  memset(&state, 0, sizeof state);
  state.frame.pc = (uintptr_t)general[REG_RIP] + 1; /* as if this instruction were a call */
  state.frame.sp = state.lowest_live = (uintptr_t)general[REG_RSP];
  state.frame.fp = (uintptr_t)general[REG_RBP];
  state.registers[0].start = general;
  state.registers[0].end = general + REG_RIP;
  /* `syscall` leaves the address after it in rcx; a call that will restart has been wound back. */
  if (general[REG_RCX] == general[REG_RIP] || general[REG_RCX] == general[REG_RIP] + 2)
    return state;

  /* Running code may also hold a pointer just below its stack pointer, or in a vector register. */
  state.lowest_live -= OS_RED_ZONE;
  state.registers[1].start = interrupted->uc_mcontext.fpregs->_xmm;
  state.registers[1].end = interrupted->uc_mcontext.fpregs->_xmm + 16;
  return state;
}

#else

#define OS_PRESERVED_REGISTERS 29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28 /* aarch64 */

static inline struct os_frame_rule os_frame_rule_at(uintptr_t return_address) {
  struct os_frame_rule rule = {OS_FRAME_COMPLEX, 0, 0};
  (void)return_address;
  return rule;
}

static inline struct os_frame_layout os_frame_layout_at(uintptr_t return_address) {
  struct os_frame_layout layout = {0, 0};
  (void)return_address;
  return layout;
}

static inline struct os_thread_state os_thread_state(const ucontext_t *interrupted) {
  struct os_thread_state state;
  memset(&state, 0, sizeof state);
  state.registers[0].start = interrupted;
  state.registers[0].end = interrupted + 1;
  return state;
}

#endif

#endif
