/* Reference counting with weak references and a cycle collector. Any thread may call anything.
 *
 * An object is a plain pointer to your own struct; its count lives just before it. Each function
 * says what it does with references:
 *
 *   borrows   The caller keeps its reference, and must hold it until the call returns.
 *   steals    The caller's reference passes to the callee. Do not release it.
 *   new       The result is a reference that the caller must release, or pass on.
 *
 * The one rule: a reference that `visit` reports changes only through hk_set or hk_give, or between
 * hk_lock and hk_unlock. That holds for a new object too, as a collection may start at any time. */
#ifndef HEAPKIT_REFCOUNT_H
#define HEAPKIT_REFCOUNT_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Types ---- */

/* `reference` may be NULL. */
typedef void hk_visitor(void *reference, void *context);

/* Any member may be NULL. A type must outlive its objects. The hooks borrow the object. */
typedef struct hk_type {
  const char *name;

  /* Calls visitor(reference, context) once for each reference that the object owns, and does
   * nothing else. It must cope with an object that is still all zero. The library releases these
   * references when it frees the object. */
  void (*visit)(void *object, hk_visitor *visitor, void *context);

  /* The destructor. It runs exactly once, while the object and all that it refers to are whole, and
   * after weak references to it have been cleared. It may call anything: release, allocate, or
   * resurrect the object by retaining it. */
  void (*destroy)(void *object);

  /* Runs last, when the object is past resurrection and its visited references are gone. This is
   * the place to free memory that `visit` reads, such as an array of references. */
  void (*dispose)(void *object);
} hk_type;

/* ---- Objects ---- */

/* New: `size` zeroed bytes, aligned to 16. `type` may be NULL, for plain bytes. May collect, and so
 * run destructors. NULL, with errno set to ENOMEM, if memory is short even after that. */
void *hk_new(const hk_type *type, size_t size);

/* New: like hk_new, with a copy of the `size` bytes at `initial`. Steals the references among them
 * that `visit` reports, even if it fails. Faster than filling in each field with hk_give. */
void *hk_new_from(const hk_type *type, const void *initial, size_t size);

/* Borrows `object`, and returns a new reference to it. NULL gives NULL. */
void *hk_retain(void *object);

/* Steals `object`, which may be NULL. The last release destroys and frees it, without recursion:
 * inside a destructor or hk_lock, that may wait until the thread has left them. */
void hk_release(void *object);

/* Both borrow. */
size_t hk_count(const void *object);
const hk_type *hk_type_of(const void *object);

/* ---- References inside objects ----
 *
 * All of these borrow `owner`. `field` is the address of one of its pointers: &node->next. A field
 * that no other thread can change may also be read directly, which borrows from the owner. */

/* Both store `value`, which may be NULL, and release what the field held. */
void hk_set(void *owner, void *field, void *value);  /* borrows `value` */
void hk_give(void *owner, void *field, void *value); /* steals `value` */

/* New: what the field holds, or NULL. */
void *hk_get(void *owner, const void *field);

/* For other changes, such as growing an array of references. Keeps out the collector, and other
 * threads' calls on the same owner. A thread locks one owner at a time. Until it unlocks, it may
 * allocate, retain, release and use the calls above on that owner, but not collect, fork or wait
 * for another thread. */
void hk_lock(void *owner);
void hk_unlock(void *owner);

/* ---- Weak references ---- */

/* An object like any other: retain it, release it, keep it in a field. */
typedef struct hk_weak hk_weak;

/* Borrows `target`. New: a weak reference to it, or NULL with errno set to ENOMEM. NULL gives NULL.
 */
hk_weak *hk_weak_new(void *target);

/* Borrows `weak`. New: its target, or NULL if that has died or `weak` is NULL. */
void *hk_weak_get(hk_weak *weak);

/* ---- The cycle collector ---- */

/* Frees every object that only cycles keep alive, and returns how many objects it freed. It needs
 * no memory. Called from a destructor that a collection is running, it does nothing. */
size_t hk_collect(void);

/* By default hk_new collects whenever the heap has doubled. Returns the old setting. */
bool hk_collect_automatically(bool enabled);

/* Weak references count too. Not for use inside hk_lock. */
size_t hk_live_objects(void);

/* How many objects the calling thread has freed so far. */
size_t hk_freed_by_thread(void);

/* For tests: whether the heap is sound, and no count is below the references that lead to it. */
bool hk_check(void);

/* ---- For bindings to other languages ----
 *
 * The callbacks run while other threads are held off. They may retain, but not wait for a thread.
 */

/* Lends each live object of `type` to `visitor`. */
void hk_each_object(const hk_type *type, hk_visitor *visitor, void *context);

/* Describes the objects that nothing but the references in `handles` keeps alive, so that another
 * collector can find the cycles which pass through both heaps. Weak references count as strong.
 *
 * Calls `node` for each such object, and then `edge` for each reference between two of them, with
 * the values that `node` gave. Borrows the handles, and replaces each by its value or by NULL. */
typedef void *hk_survey_node(void *object, void *context);
typedef void hk_survey_edge(void *from, void *to, void *context);
void hk_survey(void **handles, size_t count, hk_survey_node *node, hk_survey_edge *edge,
               void *context);

/* ---- Private: the bodies of hk_retain and hk_release, here so that they can be inlined ---- */

#define HK_PRIVATE_COUNT(object) ((unsigned *)(object) - 1)
#define HK_PRIVATE_MAX_COUNT 0x7fffffffu

extern int hk_private_paused;
extern __thread void *hk_private_last_retained __attribute__((tls_model("initial-exec")));
void hk_private_retain_slowly(unsigned old_count);
void hk_private_release_only(void *object);
void hk_private_release_last(void *object, unsigned old_count);

/* One jump less for each of the two calls in every object's life. */
#if __has_attribute(noplt)
extern __typeof__(hk_new) hk_new __attribute__((noplt));
extern __typeof__(hk_private_release_only) hk_private_release_only __attribute__((noplt));
#endif

#ifndef HK_PRIVATE_INLINE
#define HK_PRIVATE_INLINE extern __inline__ __attribute__((gnu_inline))
#endif

HK_PRIVATE_INLINE void *hk_retain(void *object) {
  if (!object) return NULL;
  hk_private_last_retained = object;
  unsigned old = __atomic_fetch_add(HK_PRIVATE_COUNT(object), 1, __ATOMIC_SEQ_CST);
  if (__builtin_expect(old - 1 >= HK_PRIVATE_MAX_COUNT - 1 ||
                           __atomic_load_n(&hk_private_paused, __ATOMIC_SEQ_CST),
                       0)) {
    hk_private_retain_slowly(old);
  }
  return object;
}

HK_PRIVATE_INLINE void hk_release(void *object) {
  if (!object) return;
  /* An only reference has a cheaper way out. One that was just retained is seldom the only one, and
   * looking would fetch a contended cache line twice. */
  if (object == hk_private_last_retained) {
    hk_private_last_retained = NULL;
  } else if (__atomic_load_n(HK_PRIVATE_COUNT(object), __ATOMIC_RELAXED) == 1) {
    hk_private_release_only(object);
    return;
  }
  unsigned old = __atomic_fetch_sub(HK_PRIVATE_COUNT(object), 1, __ATOMIC_ACQ_REL);
  if (old <= 1) hk_private_release_last(object, old);
}

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
