/* The calls about threads. The core finds every thread by itself, so most have little to do. */
#include <dlfcn.h>
#include <pthread.h>

#include "extensions/gc/mutator.h"
#include "part1_c/core/os_threads.h"
#include "part1_c/core/world.h"

static bool is_main_thread(void) {
  return os_thread_is_initial((uintptr_t)pthread_self());
}

/* Registration changes nothing but these answers, which clients use to pair up their calls. */
static FAST_THREAD_LOCAL bool registered;

int GC_thread_is_registered(void) {
  return registered || (GC_is_init_called() && is_main_thread());
}

int GC_register_my_thread(const struct GC_stack_base *base) {
  (void)base;
  GC_init();
  if (GC_thread_is_registered()) return GC_DUPLICATE;
  /* A thread that was born in a blocking section may have missed the start of a collection. */
  heap_lock();
  registered = true;
  heap_unlock();
  return GC_SUCCESS;
}

int GC_unregister_my_thread(void) {
  registered = false;
  return GC_SUCCESS;
}

int GC_get_stack_base(struct GC_stack_base *base) {
  pthread_attr_t attributes;
  void *lowest;
  size_t size;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return GC_UNIMPLEMENTED;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  base->mem_base = (char *)lowest + size;
  return GC_SUCCESS;
}

void *GC_get_my_stackbottom(struct GC_stack_base *base) {
  GC_get_stack_base(base);
  return (void *)pthread_self();
}

void *GC_call_with_stack_base(GC_stack_base_func body, void *argument) {
  struct GC_stack_base base = {&base};
  return body(&base, argument);
}

void *GC_do_blocking(GC_fn_type body, void *argument) {
  GC_init();
  return world_call_blocking(body, argument);
}

void *GC_call_with_gc_active(GC_fn_type body, void *argument) {
  return world_call_active(body, argument);
}

void GC_alloc_lock(void) {
  heap_lock();
}

/* Unlocking can wake a collector that takes our processor. The client should first get to use its
 * result: Guile moves a stack under this lock, and stores the new stack pointer just after. */
void GC_alloc_unlock(void) {
  world_defer_stop();
  heap_unlock();
  world_allow_next_stop();
}

void *GC_call_with_alloc_lock(GC_fn_type body, void *argument) {
  heap_lock();
  void *result = body(argument);
  GC_alloc_unlock();
  return result;
}

int GC_get_suspend_signal(void) {
  return OS_INTERRUPT_SIGNAL;
}

/* Threads resume by a futex, so there is no second signal. */
int GC_get_thr_restart_signal(void) {
  return OS_INTERRUPT_SIGNAL;
}

struct thread_start {
  void *(*body)(void *);
  void *argument;
};

static void *run_registered(void *pointer) {
  struct thread_start start = *(struct thread_start *)pointer;
  GC_free(pointer);
  registered = true;
  return start.body(start.argument);
}

int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                      void *argument) {
  struct thread_start *start = GC_malloc_uncollectable(sizeof *start);
  if (!start) return EAGAIN;
  *start = (struct thread_start){body, argument};
  int error = pthread_create(thread, attributes, run_registered, start);
  if (error) GC_free(start);
  return error;
}

int GC_pthread_join(pthread_t thread, void **result) {
  return pthread_join(thread, result);
}

int GC_pthread_detach(pthread_t thread) {
  return pthread_detach(thread);
}

int GC_pthread_cancel(pthread_t thread) {
  return pthread_cancel(thread);
}

void GC_pthread_exit(void *result) {
  pthread_exit(result);
}

int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
  return pthread_sigmask(how, set, old);
}

void *GC_dlopen(const char *path, int mode) {
  return dlopen(path, mode);
}
