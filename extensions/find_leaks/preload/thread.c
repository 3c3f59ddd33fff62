#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/thread.h"

#include <pthread.h>

#include "extensions/find_leaks/preload/quarantine.h"

FAST_THREAD_LOCAL struct thread this_thread;

static pthread_key_t end_key;

static void end_thread(void *unused) {
  (void)unused;
  this_thread.stage = THREAD_ENDING;
  quarantine_hand_in();
  if (this_thread.routes) block_release(block_at(this_thread.routes));
  this_thread.routes = NULL;
}

/* This is among the first keys, so setting it never allocates. */
void thread_init(void) {
  pthread_key_create(&end_key, end_thread);
}

void *thread_allocate(size_t size, bool zeroed) {
  if (this_thread.stage == THREAD_ENDING) return NULL;
  if (this_thread.stage == THREAD_NEW) pthread_setspecific(end_key, &end_key);
  this_thread.stage = THREAD_KNOWN;
  int saved_errno = errno;
  size_t slot = block_slot_for(size);
  void *start = zeroed ? slab_allocate_zeroed(slot) : slab_allocate(slot);
  errno = saved_errno;
  if (start) block_at(start).tail->state = BLOCK_IGNORED;
  return start;
}
