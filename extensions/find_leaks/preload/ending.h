/* What the thread that ends the process still holds. exit and our check run on the stack where
 * functions that have returned left their pointers, and do not overwrite them all. So the roots are
 * the stack and registers as they were at the call of exit, which unwinding recovers. */
#ifndef HEAPKIT_FIND_LEAKS_ENDING_H
#define HEAPKIT_FIND_LEAKS_ENDING_H

#include <stdint.h>

/* The linker's names for the bounds of this library. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

struct ending_thread {
  bool interrupted_us;   /* from a signal handler; the heap may be locked, or half changed */
  uintptr_t lowest_live; /* 0 if it is not known */
  uintptr_t registers[16];
};

void ending_init(void);

/* `caller` is the return address of an exit function of ours, or 0 within glibc's exit. */
void ending_locate(struct ending_thread *thread, uintptr_t caller);

#endif
