/* Turns references to C objects into Python values that own them. */
#include "extensions/refcount/glue/glue.h"

static const char capsule_name[] = "heapkit.ref";

static void release_capsule(PyObject *capsule) {
  without_exception(hk_release, PyCapsule_GetPointer(capsule, capsule_name));
}

PyObject *hk_py_adopt(void *object) {
  if (!object) return Py_NewRef(Py_None);
  PyObject *capsule = PyCapsule_New(object, capsule_name, release_capsule);
  if (!capsule) {
    hk_release(object);
    return PyErr_NoMemory();
  }
  PyObject *ref = PyTuple_New(3);
  if (!ref) {
    Py_DecRef(capsule);
    return NULL;
  }
  PyTuple_SetItem(ref, 0, capsule);
  PyTuple_SetItem(ref, 1, PyLong_FromVoidPtr(object));
  PyTuple_SetItem(ref, 2, PyLong_FromVoidPtr((void *)hk_type_of(object)));
  return unless_failed(ref);
}

PyObject *hk_py_borrow(void *object) {
  return hk_py_adopt(hk_retain(object));
}

void *ref_object(PyObject *ref) {
  if (ref == Py_None) return PyErr_Format(PyExc_ValueError, "the handle is closed");
  PyObject *capsule = PyTuple_GetItem(ref, 0);
  return capsule ? PyCapsule_GetPointer(capsule, capsule_name) : NULL;
}

size_t hk_py_count(PyObject *ref) {
  void *object = ref_object(ref);
  return object ? hk_count(object) : 0;
}
