#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/ending.h"

#include <dlfcn.h>
#include <unwind.h>

#include "part1_c/core/os_unwind.h"

static uintptr_t exit_function, start_function;

void ending_init(void) {
  exit_function = (uintptr_t)dlsym(RTLD_NEXT, "exit");
  start_function = (uintptr_t)dlsym(RTLD_NEXT, "__libc_start_main");
}

struct search {
  struct ending_thread *thread;
  uintptr_t caller, previous_function, previous_sp;
  size_t live_frames;
  bool on_own_stack;
};

static void keep_from(struct _Unwind_Context *frame, struct ending_thread *thread) {
  static const int preserved[] = {OS_PRESERVED_REGISTERS};
  thread->lowest_live = _Unwind_GetCFA(frame);
  for (size_t i = 0; i < sizeof preserved / sizeof *preserved; i++) {
    thread->registers[i] = _Unwind_GetGR(frame, preserved[i]);
  }
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context) {
  struct search *search = context;
  uintptr_t pc = _Unwind_GetIP(frame), sp = _Unwind_GetCFA(frame);
  /* Only a thread's own stack has a proper end, and rises all the way to it. */
  search->on_own_stack = !pc;
  if (!pc || sp < search->previous_sp) return _URC_END_OF_STACK;

  uintptr_t function = _Unwind_GetRegionStart(frame);
  bool ends = search->caller ? pc == search->caller : search->previous_function == exit_function;
  /* If main has returned, the frame that called it is no root: constructors have used its place. */
  bool after_main = search->live_frames == 1 && function == start_function;
  if ((ends && !search->live_frames) || after_main) keep_from(frame, search->thread);
  search->thread->interrupted_us |=
      search->live_frames && pc >= (uintptr_t)__ehdr_start && pc < (uintptr_t)_end;
  search->live_frames += ends || search->live_frames;
  search->previous_function = function;
  search->previous_sp = sp;
  return _URC_NO_REASON;
}

void ending_locate(struct ending_thread *thread, uintptr_t caller) {
  struct search search = {.thread = thread, .caller = caller};
  _Unwind_Backtrace(visit_frame, &search);
  if (!search.on_own_stack) thread->lowest_live = 0;
}
