/* glibc's own record of the process's threads, read the way that a debugger reads it: glibc 2.34
 * and later export the offset of each field as a `_thread_db_*` symbol. A thread is named by the
 * address of its descriptor, which is what pthread_self returns. */
#ifndef HEAPKIT_CORE_OS_THREADS_H
#define HEAPKIT_CORE_OS_THREADS_H

#include <signal.h>
#include <ucontext.h>

#include "os.h"

struct os_range {
  uintptr_t start, end;
};

/* Call first. Returns false if the C library is not one that we can read. */
bool os_threads_init(void);

/* Visits every thread that is running, or has ended and is not yet joined; `id` is then 0. Returns
 * false if the list changed meanwhile, so that some thread may have been missed. */
bool os_threads_each(void (*visit)(void *context, uintptr_t thread, pid_t id), void *context);

/* Some versions of glibc leave the id of a main thread that has called pthread_exit. */
bool os_thread_has_ended(pid_t id);

/* The descriptor holds a thread's argument, its result and its first 32 pthread keys. */
struct os_range os_thread_descriptor(uintptr_t thread);

/* The descriptor and the thread-locals that lie at a fixed distance from it. */
struct os_range os_thread_static_storage(uintptr_t thread);

/* Block `index`, from 1, of the further pthread keys. Returns false past the last block. */
bool os_thread_key_block(uintptr_t thread, size_t index, struct os_range *block);

/* Where a thread keeps the thread-locals of one loaded object, or 0. May be out of date. */
uintptr_t os_thread_module_storage(uintptr_t thread, size_t module);

/* Whether this is the thread that runs on the stack which the kernel made at exec. */
bool os_thread_is_initial(uintptr_t thread);

/* glibc keeps this signal for making setuid reach every thread, and so lets no program block it,
 * wait for it or handle it. We share it: its handler gets all that we did not send. */
enum { OS_INTERRUPT_SIGNAL = 33 };

/* Makes thread `id` call `handler`, with all signals blocked. Always pass the same handler. */
void os_thread_interrupt(pid_t id, void (*handler)(ucontext_t *interrupted));

#endif
