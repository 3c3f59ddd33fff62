/* What the Python package calls through ctypes.PyDLL, which keeps the interpreter lock and raises
 * any exception that a function sets. Arguments are borrowed, and a PyObject result is new.
 * ctypes takes 100 ns to convert each argument, so frequent calls pass several as one tuple.
 *
 * A "ref" is the tuple (capsule, address, address of the type), or None for a closed handle. The
 * capsule owns one reference to a C object, and releases it when Python frees the capsule. Python's
 * own counting thus keeps the object alive during a call, even if another thread closes the handle,
 * and no exception can come between gaining a reference and owning it. */
#ifndef HEAPKIT_GLUE_GLUE_H
#define HEAPKIT_GLUE_GLUE_H

#include <wchar.h>

#include "extensions/refcount/glue/cpython.h"
#include "extensions/refcount/refcount.h"
#include "part1_c/detect_garbage/detect_garbage.h"

#pragma GCC visibility push(default)

/* refs.c. The first steals the C reference, even if it fails. NULL gives None. */
PyObject *hk_py_adopt(void *object);
PyObject *hk_py_borrow(void *object);
size_t hk_py_count(PyObject *ref);

/* node.c: the C side of heapkit.Object. */
PyObject *hk_py_new(void);
PyObject *hk_py_new_with(PyObject *arguments); /* (size, payload, on_free) */
void hk_py_add_reference(PyObject *ref, PyObject *target);
void hk_py_remove_reference(PyObject *ref, PyObject *target);
PyObject *hk_py_references(PyObject *ref);
PyObject *hk_py_payload(PyObject *ref);
void hk_py_set_payload(PyObject *ref, PyObject *payload);
size_t hk_py_size(PyObject *ref);
PyObject *hk_py_exporter_type(void);   /* a base class that offers the bytes behind its `_ref` */
bool hk_py_run_on_free(PyObject *ref); /* false if there was no callback left to run */
size_t hk_py_attachments(void);        /* how many payloads and callbacks C holds */
PyObject *hk_py_attached_refs(void);   /* the objects that hold them */
bool hk_py_may_cross(void);            /* whether any of them could lead back to a handle */
PyObject *hk_py_node_types(void);

/* border.c. The last two arguments are those of a member of gc.callbacks. */
void hk_py_lend(PyObject *request, const wchar_t *phase, PyObject *info);
void hk_py_reclaim(void);

/* simulator.c. A state is a capsule or None. Chunks go by number, and -1 is no chunk. */
PyObject *hk_py_state_new(void);
int hk_py_state_malloc(PyObject *state);
void hk_py_state_update(PyObject *arguments);          /* (state, name, chunk) */
void hk_py_state_link(PyObject *arguments);            /* (state, source, target) */
void hk_py_state_unlink(PyObject *arguments);          /* (state, source, target) */
bool hk_py_state_marked(PyObject *arguments);          /* (state, chunk) */
PyObject *hk_py_state_references(PyObject *arguments); /* (state, chunk) */
PyObject *hk_py_state_heap(PyObject *state);
PyObject *hk_py_state_stack(PyObject *state); /* name, chunk, name, chunk... */
PyObject *hk_py_state_findings(PyObject *state, bool sweep);
PyObject *hk_py_state_dot(PyObject *state, const char *title, bool must_fit);
PyObject *hk_py_render_svg(const char *dot);
void hk_py_save_picture(const char *dot, const char *path);

#pragma GCC visibility pop

/* ---- Shared by the files above ---- */

/* The object behind a ref, or NULL with an exception set. */
void *ref_object(PyObject *ref);

/* A destructor may call Python, which must not see an exception that is on its way up. */
static inline void without_exception(void (*action)(void *), void *argument) {
  PyObject *type = NULL, *value, *traceback;
  if (PyErr_Occurred()) PyErr_Fetch(&type, &value, &traceback);
  action(argument);
  if (type) PyErr_Restore(type, value, traceback);
}

/* Steals `item`, which may be NULL with an exception set. */
static inline bool append_new(PyObject *list, PyObject *item) {
  bool appended = item && PyList_Append(list, item) == 0;
  Py_DecRef(item);
  return appended;
}

/* Steals `result`, and returns it unless an exception was set while it was being filled. */
static inline PyObject *unless_failed(PyObject *result) {
  if (!PyErr_Occurred()) return result;
  Py_DecRef(result);
  return NULL;
}

/* The Python objects that a C object owns. Either may be NULL. The interpreter lock guards them. */
struct attachments {
  PyObject *payload, *on_free;
};

/* Python does not track strings, numbers or flat tuples, as no cycle can pass through them. */
static inline bool may_cross(const struct attachments *attached) {
  return (attached->payload && PyObject_GC_IsTracked(attached->payload)) ||
         (attached->on_free && PyObject_GC_IsTracked(attached->on_free));
}

/* NULL unless the object is a heapkit.Object. */
struct attachments *node_attachments(void *object);

#endif
