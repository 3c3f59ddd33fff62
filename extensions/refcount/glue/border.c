/* Lets Python's collector see through C objects, for the length of one collection.
 *
 * Each C object that only Python's handles keep alive gets a "mirror": a list of its payload, its
 * callback and its children's mirrors. Each handle gets its object's mirror. C then lends Python
 * its own references to the payloads and callbacks, by ceasing to count them. To Python, a cycle
 * across the border is now an ordinary cycle.
 *
 * No Python code runs between the lending and the collector's verdict, so the mirrors cannot be out
 * of date. Nothing that is lent gets freed either: all of it hangs from the "loan", a list that is
 * garbage itself, and whose finalizer takes the references back. */
#include <stdlib.h>

#include "extensions/refcount/glue/glue.h"

/* The items of the list that _border.py passes. */
enum {
  REQUEST_LOAN,     /* starts with one mirror for each ref; becomes None */
  REQUEST_RETURNED, /* gets the loan back, to keep the mirrors alive until the verdict is read */
  REQUEST_REFS,
  REQUEST_MIRROR_TYPE,
  REQUEST_WATCHED, /* gets a weak reference to the mirror, and a ref, for each object that lends */
};

enum { OLDEST_GENERATION = 2 };

static struct {
  PyObject *request, *loan;
  PyObject *lent; /* what C has ceased to count; the loan's last item */
} outstanding;

struct lending {
  PyObject *request, *loan, *lent;
};

static void *make_mirror(void *object, void *context) {
  struct lending *lending = context;
  if (PyErr_Occurred()) return NULL;
  PyObject *mirror = PyObject_CallNoArgs(PyList_GetItem(lending->request, REQUEST_MIRROR_TYPE));
  if (!append_new(lending->loan, mirror)) return NULL;

  struct attachments *attached = node_attachments(object);
  if (!attached || !may_cross(attached)) return mirror;
  PyObject *owned[] = {attached->payload, attached->on_free};
  for (size_t i = 0; i < 2; i++) {
    if (!owned[i]) continue;
    if (PyList_Append(mirror, owned[i]) || PyList_Append(lending->lent, owned[i])) return NULL;
  }
  /* Only a weak reference with a callback is sure to be cleared before finalizers run. */
  PyObject *watched = PyList_GetItem(lending->request, REQUEST_WATCHED);
  PyObject *entry =
      Py_BuildValue("(NN)", PyWeakref_NewRef(mirror, &PyBool_Type), hk_py_borrow(object));
  return append_new(watched, entry) ? mirror : NULL;
}

static void link_mirrors(void *from, void *to, void *unused) {
  (void)unused;
  if (!PyErr_Occurred()) PyList_Append(from, to);
}

/* This runs inside Python's collector, so the allocations here cannot start another collection. */
static bool make_mirrors(struct lending *lending) {
  PyObject *refs = PyList_GetItem(lending->request, REQUEST_REFS);
  ssize_t count = PyList_Size(refs);
  void **handles = calloc((size_t)count + 1, sizeof *handles);
  if (!handles) return PyErr_NoMemory();
  for (ssize_t i = 0; i < count; i++) handles[i] = ref_object(PyList_GetItem(refs, i));
  hk_survey(handles, (size_t)count, make_mirror, link_mirrors, lending);
  for (ssize_t i = 0; i < count; i++) {
    if (handles[i]) link_mirrors(PyList_GetItem(lending->loan, i), handles[i], NULL);
  }
  free(handles);
  return !PyErr_Occurred();
}

static void for_each_item(PyObject *list, void (*action)(PyObject *)) {
  for (ssize_t i = 0; i < PyList_Size(list); i++) action(PyList_GetItem(list, i));
}

void hk_py_lend(PyObject *request, const wchar_t *phase, PyObject *info) {
  hk_py_reclaim();
  PyObject *loan = PyList_GetItem(request, REQUEST_LOAN);
  if (loan == Py_None || wcscmp(phase, L"start") != 0) return;
  /* A young collection may start first, by itself. It would miss every old cycle. */
  if (PyLong_AsLong(PyDict_GetItemString(info, "generation")) != OLDEST_GENERATION) return;

  struct lending lending = {request, loan, PyList_New(0)};
  if (lending.lent && make_mirrors(&lending) && PyList_Append(loan, loan) == 0 &&
      PyList_Append(loan, lending.lent) == 0) {
    for_each_item(lending.lent, Py_DecRef);
    outstanding.request = Py_NewRef(request);
    outstanding.loan = loan;
    outstanding.lent = lending.lent;
    PyList_SetItem(request, REQUEST_LOAN, Py_NewRef(Py_None));
  }
  Py_DecRef(lending.lent);
}

/* Safe at any time. It frees nothing, and so runs no Python code. */
void hk_py_reclaim(void) {
  PyObject *request = outstanding.request;
  if (!request) return;
  outstanding.request = NULL;
  for_each_item(outstanding.lent, Py_IncRef);
  PyList_SetItem(request, REQUEST_RETURNED, Py_NewRef(outstanding.loan));
  Py_DecRef(request);
}
