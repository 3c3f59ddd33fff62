#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/waiting.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

static const char *const wait_names[] = {
    "accept",
    "clock_nanosleep",
    "epoll_wait",
    "nanosleep",
    "pause",
    "poll",
    "pthread_barrier_wait",
    "pthread_cond_clockwait",
    "pthread_cond_timedwait",
    "pthread_cond_wait",
    "read",
    "recv",
    "select",
    "sigtimedwait",
    "sigwait",
    "sleep",
    "usleep",
};

enum { WAIT_COUNT = sizeof wait_names / sizeof *wait_names, DEEPEST_WAIT = 4 /* frames */ };

static uintptr_t waits[WAIT_COUNT];

/* Another library's function of the same name may do more than wait. */
void waiting_init(void) {
  struct dl_find_object glibc;
  if (_dl_find_object((void *)gnu_get_libc_version(), &glibc) != 0) return;
  for (size_t i = 0; i < WAIT_COUNT; i++) {
    void *function = dlsym(RTLD_NEXT, wait_names[i]);
    if (function >= glibc.dlfo_map_start && function < glibc.dlfo_map_end) {
      waits[i] = (uintptr_t)function;
    }
  }
}

static bool is_wait(uintptr_t function) {
  for (size_t i = 0; function && i < WAIT_COUNT; i++) {
    if (waits[i] == function) return true;
  }
  return false;
}

void waiting_each_dead_range(struct os_frame frame, void (*visit)(uintptr_t start, uintptr_t end)) {
  struct {
    uintptr_t start, end;
  } locals[DEEPEST_WAIT];
  size_t dead = 0;
  for (size_t depth = 0; depth < DEEPEST_WAIT; depth++) {
    struct os_frame_layout layout = os_frame_layout_at(frame.pc);
    locals[depth].start = frame.sp;
    if (!os_frame_step(&frame, os_frame_rule_at(frame.pc))) break;
    locals[depth].end = frame.sp - layout.saved_bytes;
    if (is_wait(layout.function)) dead = depth + 1;
  }
  for (size_t i = 0; i < dead; i++) visit(locals[i].start, locals[i].end);
}
