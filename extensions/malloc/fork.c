/* After the fork handlers, fork locks the C library's list of streams. But fflush(NULL) holds that
 * list while it waits for a stream, and getline holds a stream while it waits for malloc. So the
 * list has to be locked before the allocator is, as glibc does for its own. The lock is recursive.
 */
#include <pthread.h>
#include <sys/single_threaded.h>

/* glibc exports these, though no header declares them. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

static void before_fork(void) {
  if (!__libc_single_threaded) _IO_list_lock();
}

static void in_parent(void) {
  if (!__libc_single_threaded) _IO_list_unlock();
}

static void in_child(void) {
  if (!__libc_single_threaded) _IO_list_resetlock();
}

/* Registered just after the slab allocator's handlers, and so run just before them. */
__attribute__((constructor(102))) static void guard_streams(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}
