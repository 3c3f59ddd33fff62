/* Heapkit's garbage collector. The interface is that of the Boehm collector, version 8.2.
 *
 * Allocate with GC_MALLOC and never free. An object lives while a pointer to it, or into it, is in
 * a register, a stack, a global, a thread-local or another live object. Memory from malloc or mmap
 * is not searched. Every call may be made from any thread, but not from a signal handler. */
#ifndef GC_H
#define GC_H

#include <pthread.h>
#include <signal.h>
#include <stddef.h>

#define GC_VERSION_MAJOR 8
#define GC_VERSION_MINOR 2
#define GC_VERSION_MICRO 2

#define GC_API extern __attribute__((visibility("default")))
#define GC_CALL
#define GC_CALLBACK

#ifdef __cplusplus
extern "C" {
#endif

typedef unsigned long GC_word;
typedef long GC_signed_word;
typedef void *GC_PTR;

#define GC_SUCCESS 0
#define GC_DUPLICATE 1
#define GC_NO_MEMORY 2
#define GC_NO_THREADS 2
#define GC_UNIMPLEMENTED 3
#define GC_NOT_FOUND 4

/* Declares GC_get_NAME and GC_set_NAME. */
#define GC_SETTING(type, name)     \
  GC_API type GC_get_##name(void); \
  GC_API void GC_set_##name(type)

/* The same, and the variable GC_NAME behind them. */
#define GC_VARIABLE(type, name) \
  GC_API type GC_##name;        \
  GC_SETTING(type, name)

/* ---- Starting. It is optional: the first allocation does it too. ---- */

GC_API void GC_init(void);
GC_API int GC_is_init_called(void);
GC_API unsigned GC_get_version(void);
#define GC_INIT() GC_init()

/* ---- Allocating. Objects are aligned to 16 bytes. On failure the result is what the
 * out-of-memory handler returns, by default NULL. ---- */

GC_API void *GC_malloc(size_t size);        /* zeroed, and searched for pointers */
GC_API void *GC_malloc_atomic(size_t size); /* neither */
/* These live until GC_free. */
GC_API void *GC_malloc_uncollectable(size_t size);
GC_API void *GC_malloc_atomic_uncollectable(size_t size);
GC_API void *GC_malloc_ignore_off_page(size_t size);
GC_API void *GC_malloc_atomic_ignore_off_page(size_t size);
GC_API void *GC_malloc_stubborn(size_t size);
GC_API void *GC_memalign(size_t alignment, size_t size);
GC_API int GC_posix_memalign(void **result, size_t alignment, size_t size);
GC_API char *GC_strdup(const char *text);
GC_API char *GC_strndup(const char *text, size_t limit);
GC_API wchar_t *GC_wcsdup(const wchar_t *text);
/* Keeps the object's kind. If it moves, the old one is freed. */
GC_API void *GC_realloc(void *object, size_t size);
GC_API void GC_free(void *object);
/* Several objects, chained by GC_NEXT. */
GC_API void *GC_malloc_many(size_t size);
#define GC_NEXT(object) (*(void **)(object))

#define GC_MALLOC(size) GC_malloc(size)
#define GC_MALLOC_ATOMIC(size) GC_malloc_atomic(size)
#define GC_MALLOC_UNCOLLECTABLE(size) GC_malloc_uncollectable(size)
#define GC_MALLOC_ATOMIC_UNCOLLECTABLE(size) GC_malloc_atomic_uncollectable(size)
#define GC_MALLOC_IGNORE_OFF_PAGE(size) GC_malloc(size)
#define GC_MALLOC_ATOMIC_IGNORE_OFF_PAGE(size) GC_malloc_atomic(size)
#define GC_MALLOC_STUBBORN(size) GC_malloc(size)
#define GC_NEW(type) ((type *)GC_malloc(sizeof(type)))
#define GC_NEW_ATOMIC(type) ((type *)GC_malloc_atomic(sizeof(type)))
#define GC_NEW_UNCOLLECTABLE(type) ((type *)GC_malloc_uncollectable(sizeof(type)))
#define GC_STRDUP(text) GC_strdup(text)
#define GC_STRNDUP(text, limit) GC_strndup(text, limit)
#define GC_WCSDUP(text) GC_wcsdup(text)
#define GC_REALLOC(object, size) GC_realloc(object, size)
#define GC_FREE(object) GC_free(object)

/* ---- Asking about an address ---- */

GC_API void *GC_base(void *address); /* the start of its object, or NULL */
GC_API size_t GC_size(const void *object);
GC_API int GC_is_heap_ptr(const void *address);
/* These return their first argument, or abort if what they check is false. */
GC_API void *GC_same_obj(void *address, void *other);
GC_API void *GC_is_visible(void *address);
GC_API void *GC_is_valid_displacement(void *address);

/* Keeps an object alive up to this point. */
#define GC_reachable_here(pointer) __asm__ __volatile__("" : : "g"(pointer) : "memory")

/* A hidden pointer keeps nothing alive. */
typedef GC_word GC_hidden_pointer;
#define GC_HIDE_POINTER(pointer) (~(GC_hidden_pointer)(pointer))
#define GC_REVEAL_POINTER(hidden) ((void *)GC_HIDE_POINTER(hidden))

/* ---- Collecting ---- */

GC_API void GC_gcollect(void); /* a full collection */
GC_API void GC_gcollect_and_unmap(void);
typedef int (*GC_stop_func)(void);
GC_API int GC_try_to_collect(GC_stop_func stop);
GC_API int GC_collect_a_little(void); /* collects if that is nearly due; returns 0 */
GC_API void GC_disable(void);         /* calls nest */
GC_API void GC_enable(void);
GC_API int GC_is_disabled(void);
GC_API int GC_dont_gc;
GC_SETTING(int, disable_automatic_collection);
GC_SETTING(int, force_unmap_on_gcollect);

/* ---- The heap's size ---- */

GC_API int GC_expand_hp(size_t more);
GC_API void GC_set_max_heap_size(GC_word size);
GC_VARIABLE(GC_word, free_space_divisor); /* higher: a smaller heap, more collections. Default 3 */
GC_VARIABLE(int, dont_expand);            /* collect sooner rather than grow */
GC_VARIABLE(GC_word, max_retries);        /* further collections before giving up */

/* ---- Statistics. Allocation is counted in batches of up to 8 KiB. ---- */

struct GC_prof_stats_s {
  GC_word heapsize_full, free_bytes_full, unmapped_bytes;
  GC_word bytes_allocd_since_gc, allocd_bytes_before_gc, non_gc_bytes;
  GC_word gc_no, markers_m1;
  GC_word bytes_reclaimed_since_gc, reclaimed_bytes_before_gc;
  GC_word expl_freed_bytes_since_gc, obtained_from_os_bytes;
};
GC_API size_t GC_get_prof_stats(struct GC_prof_stats_s *result, size_t size);
GC_API size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *result, size_t size);
GC_API void GC_get_heap_usage_safe(GC_word *heap_size, GC_word *free_bytes, GC_word *unmapped_bytes,
                                   GC_word *bytes_since_gc, GC_word *total_bytes);
GC_API GC_word GC_gc_no;
GC_API GC_word GC_get_gc_no(void);
GC_API size_t GC_get_heap_size(void);
GC_API size_t GC_get_free_bytes(void);
GC_API size_t GC_get_unmapped_bytes(void);
GC_API size_t GC_get_bytes_since_gc(void);
GC_API size_t GC_get_expl_freed_bytes_since_gc(void);
GC_API size_t GC_get_total_bytes(void);
GC_API size_t GC_get_obtained_from_os_bytes(void);
GC_API size_t GC_get_memory_use(void);
GC_API unsigned long GC_get_full_gc_total_time(void); /* milliseconds */
GC_API void GC_dump(void);
GC_API void GC_dump_named(const char *name);
GC_API void GC_set_log_fd(int descriptor);

/* ---- Handlers. Only the out-of-memory handler may allocate. ---- */

typedef void *(*GC_oom_func)(size_t size);
GC_VARIABLE(GC_oom_func, oom_fn);
GC_API void GC_abort_on_oom(void);

typedef void (*GC_warn_proc)(char *format, GC_word argument);
GC_SETTING(GC_warn_proc, warn_proc);
GC_API void GC_ignore_warn_proc(char *format, GC_word argument);

typedef void (*GC_abort_func)(const char *message);
GC_SETTING(GC_abort_func, abort_func);

typedef void (*GC_on_heap_resize_proc)(GC_word size);
GC_VARIABLE(GC_on_heap_resize_proc, on_heap_resize);

typedef enum {
  GC_EVENT_START,
  GC_EVENT_MARK_START,
  GC_EVENT_MARK_END,
  GC_EVENT_RECLAIM_START,
  GC_EVENT_RECLAIM_END,
  GC_EVENT_END,
  GC_EVENT_PRE_STOP_WORLD,
  GC_EVENT_POST_STOP_WORLD,
  GC_EVENT_PRE_START_WORLD,
  GC_EVENT_POST_START_WORLD,
  GC_EVENT_THREAD_SUSPENDED,
  GC_EVENT_THREAD_UNSUSPENDED
} GC_EventType;
typedef void (*GC_on_collection_event_proc)(GC_EventType event);
GC_SETTING(GC_on_collection_event_proc, on_collection_event);

/* ---- Roots ---- */

GC_API void GC_add_roots(void *start, void *end);
GC_API void GC_remove_roots(void *start, void *end); /* the added ranges wholly inside */
GC_API void GC_clear_roots(void);
GC_API void GC_exclude_static_roots(void *start, void *end);
GC_API void GC_clear_exclusion_table(void);
GC_VARIABLE(int, no_dls); /* the globals of libraries are no roots */
typedef int (*GC_has_static_roots_func)(const char *library, void *start, size_t size);
GC_API void GC_register_has_static_roots_callback(GC_has_static_roots_func wanted);

/* Set it to 0 before the collector starts, and pointers in objects and globals must point to the
 * start of an object, or a registered displacement from it. Objects then need no padding byte. */
GC_VARIABLE(int, all_interior_pointers);
GC_API void GC_register_displacement(size_t offset);
#define GC_REGISTER_DISPLACEMENT(offset) GC_register_displacement(offset)

/* ---- Finalizers. Each runs once, after its object has become unreachable. A NULL `run` removes
 * the finalizer. The old one is stored in `old_run` and `old_data`, unless they are NULL. ---- */

typedef void (*GC_finalization_proc)(void *object, void *data);
typedef void GC_finalizer_registration(void *object, GC_finalization_proc run, void *data,
                                       GC_finalization_proc *old_run, void **old_data);
/* Before the finalizers of what the object points to. An object in a cycle is never finalized. */
GC_API GC_finalizer_registration GC_register_finalizer;
/* The same, but pointers into the object itself make no cycle. */
GC_API GC_finalizer_registration GC_register_finalizer_ignore_self;
/* In any order, in cycles too. */
GC_API GC_finalizer_registration GC_register_finalizer_no_order;
/* Only when no other finalizer can reach the object. */
GC_API GC_finalizer_registration GC_register_finalizer_unreachable;
#define GC_REGISTER_FINALIZER GC_register_finalizer
#define GC_REGISTER_FINALIZER_IGNORE_SELF GC_register_finalizer_ignore_self
#define GC_REGISTER_FINALIZER_NO_ORDER GC_register_finalizer_no_order
#define GC_REGISTER_FINALIZER_UNREACHABLE GC_register_finalizer_unreachable

/* Finalizers run inside allocation calls, or on demand: only in GC_invoke_finalizers. */
GC_VARIABLE(int, finalize_on_demand);
typedef void (*GC_finalizer_notifier_proc)(void);
GC_VARIABLE(GC_finalizer_notifier_proc, finalizer_notifier);
typedef void (*GC_await_finalize_proc)(void *object);
GC_SETTING(GC_await_finalize_proc, await_finalize_proc);
GC_API int GC_should_invoke_finalizers(void);
GC_API int GC_invoke_finalizers(void);
GC_API void GC_finalize_all(void); /* of live objects too */

/* ---- Disappearing links. `*link` becomes NULL when the object is unreachable: before its
 * finalizer runs or, for a long link, when no finalizer can bring it back. ---- */

GC_API int GC_general_register_disappearing_link(void **link, const void *object);
GC_API int GC_register_disappearing_link(void **link); /* the object is the one that holds it */
GC_API int GC_move_disappearing_link(void **link, void **new_link);
GC_API int GC_unregister_disappearing_link(void **link);
GC_API int GC_register_long_link(void **link, const void *object);
GC_API int GC_move_long_link(void **link, void **new_link);
GC_API int GC_unregister_long_link(void **link);
#define GC_GENERAL_REGISTER_DISAPPEARING_LINK GC_general_register_disappearing_link
#define GC_REGISTER_LONG_LINK GC_register_long_link

/* ---- Threads. All are found and stopped without registering. ---- */

typedef void *(*GC_fn_type)(void *argument);
/* No collection interrupts `body`, which must not use the collected heap... */
GC_API void *GC_do_blocking(GC_fn_type body, void *argument);
/* ...except inside this. */
GC_API void *GC_call_with_gc_active(GC_fn_type body, void *argument);
/* No collection runs during `body`, which must not allocate. */
GC_API void *GC_call_with_alloc_lock(GC_fn_type body, void *argument);
GC_API void GC_alloc_lock(void);
GC_API void GC_alloc_unlock(void);

GC_API void GC_set_markers_count(unsigned markers); /* before the collector starts */
GC_API int GC_get_parallel(void);                   /* marking threads, less one */
GC_API int GC_parallel;
GC_API int GC_get_suspend_signal(void);
GC_API int GC_get_thr_restart_signal(void);

struct GC_stack_base {
  void *mem_base;
};
typedef void *(*GC_stack_base_func)(struct GC_stack_base *base, void *argument);
GC_API char *GC_stackbottom;
GC_API int GC_get_stack_base(struct GC_stack_base *base);
GC_API void *GC_get_my_stackbottom(struct GC_stack_base *base);
GC_API void *GC_call_with_stack_base(GC_stack_base_func body, void *argument);
GC_API int GC_register_my_thread(const struct GC_stack_base *base);
GC_API int GC_unregister_my_thread(void);
GC_API int GC_thread_is_registered(void);

GC_API int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*body)(void *), void *argument);
GC_API int GC_pthread_join(pthread_t thread, void **result);
GC_API int GC_pthread_detach(pthread_t thread);
GC_API int GC_pthread_cancel(pthread_t thread);
GC_API __attribute__((noreturn)) void GC_pthread_exit(void *result);
GC_API int GC_pthread_sigmask(int how, const __sigset_t *set, __sigset_t *old);
GC_API void *GC_dlopen(const char *path, int mode);

/* As in Boehm's header, so that the program also runs on Boehm's library, which needs it. */
#if defined(GC_THREADS) && !defined(GC_NO_THREAD_REDIRECTS)
#define pthread_create GC_pthread_create
#define pthread_join GC_pthread_join
#define pthread_detach GC_pthread_detach
#define pthread_cancel GC_pthread_cancel
#define pthread_exit GC_pthread_exit
#define pthread_sigmask GC_pthread_sigmask
#endif

/* ---- Hints, which are accepted and have no effect ---- */

#define GC_TIME_UNLIMITED 999999
typedef void (*GC_on_thread_event_proc)(GC_EventType event, void *thread);
GC_VARIABLE(int, dont_precollect);
GC_VARIABLE(int, find_leak);
GC_VARIABLE(int, full_freq);
GC_VARIABLE(int, java_finalization); /* always in force */
GC_VARIABLE(GC_word, non_gc_bytes);
GC_VARIABLE(unsigned long, time_limit);
GC_API int GC_use_entire_heap;
GC_SETTING(GC_word, allocd_bytes_per_finalizer);
GC_SETTING(int, manual_vdb_allowed);
GC_SETTING(int, max_prior_attempts);
GC_SETTING(size_t, min_bytes_allocd);
GC_SETTING(GC_on_thread_event_proc, on_thread_event);
GC_SETTING(int, pages_executable);
GC_SETTING(int, rate);
GC_SETTING(GC_stop_func, stop_func);
GC_API void GC_allow_register_threads(void);
GC_API void GC_start_mark_threads(void);
GC_API void GC_set_suspend_signal(int signal);
GC_API void GC_set_thr_restart_signal(int signal);
GC_API void GC_set_stackbottom(void *thread, const struct GC_stack_base *base);
GC_API void GC_register_altstack(void *stack, GC_word size, void *signal_stack,
                                 GC_word signal_size);
GC_API void GC_set_handle_fork(int mode);
GC_API void GC_atfork_prepare(void);
GC_API void GC_atfork_parent(void);
GC_API void GC_atfork_child(void);
GC_API void GC_enable_incremental(void);
GC_API void GC_start_incremental_collection(void);
GC_API int GC_is_incremental_mode(void);
GC_API int GC_incremental_protection_needs(void);
GC_API void GC_change_stubborn(const void *object);
GC_API void GC_end_stubborn_change(const void *object);
GC_API void GC_ptr_store_and_dirty(void *place, const void *value);
GC_API void GC_start_performance_measurement(void);
GC_API void GC_deinit(void);
GC_API void GC_noop1(GC_word word);
#define GC_END_STUBBORN_CHANGE(object) GC_end_stubborn_change(object)
#define GC_PTR_STORE_AND_DIRTY(place, value) GC_ptr_store_and_dirty(place, value)
#define GC_PTR_STORE(place, value) (*(void **)(place) = (void *)(value))

#ifdef __cplusplus
}
#endif

#endif
