/* Calls that ask for something which this collector always does, or never needs. */
#include "extensions/gc/include/gc_mark.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Threads and forks need no preparation. */
void GC_allow_register_threads(void) {}
void GC_start_mark_threads(void) {}
void GC_set_suspend_signal(int signal) {}
void GC_set_thr_restart_signal(int signal) {}
void GC_set_stackbottom(void *thread, const struct GC_stack_base *base) {}
void GC_register_altstack(void *stack, GC_word size, void *signal_stack, GC_word signal_size) {}
void GC_set_handle_fork(int mode) {}
void GC_atfork_prepare(void) {}
void GC_atfork_parent(void) {}
void GC_atfork_child(void) {}

/* Minor collections switch themselves on, and the kernel tracks the writes. */
void GC_enable_incremental(void) {
  GC_init();
}
void GC_start_incremental_collection(void) {}
int GC_is_incremental_mode(void) {
  return 0;
}
int GC_incremental_protection_needs(void) {
  return 0;
}
void GC_change_stubborn(const void *object) {}
void GC_end_stubborn_change(const void *object) {}
void GC_ptr_store_and_dirty(void *place, const void *value) {
  *(const void **)place = value;
}

void GC_start_performance_measurement(void) {}
void GC_deinit(void) {}
void GC_noop1(GC_word word) {}
void *GC_clear_stack(void *result) {
  return result;
}
void GC_register_describe_type_fn(int kind, GC_describe_type_fn describe) {}

/* The heap is never executable. */
void GC_set_pages_executable(int wanted) {}
int GC_get_pages_executable(void) {
  return 0;
}
