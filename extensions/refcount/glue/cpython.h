/* The part of CPython's stable ABI that the glue uses. It is declared here so that one build serves
 * every Python from 3.11 on, and needs no Python.h. The running interpreter supplies the symbols.
 */
#ifndef HEAPKIT_GLUE_CPYTHON_H
#define HEAPKIT_GLUE_CPYTHON_H

#include <stddef.h>
#include <sys/types.h>

#pragma GCC visibility push(default)

typedef struct PyObject PyObject;

extern PyObject _Py_NoneStruct, PyBool_Type;
extern PyObject *PyExc_OSError, *PyExc_TypeError, *PyExc_ValueError;
#define Py_None (&_Py_NoneStruct)

/* Both ignore NULL. */
void Py_IncRef(PyObject *object);
void Py_DecRef(PyObject *object);
PyObject *Py_NewRef(PyObject *object);

int Py_IsInitialized(void);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *thread);

PyObject *PyErr_Occurred(void);
PyObject *PyErr_NoMemory(void);
PyObject *PyErr_Format(PyObject *exception, const char *format, ...);
void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);
void PyErr_WriteUnraisable(PyObject *culprit);

PyObject *PyCapsule_New(void *pointer, const char *name, void (*destructor)(PyObject *));
void *PyCapsule_GetPointer(PyObject *capsule, const char *name);

/* GetItem lends its result, SetItem steals its item, and Append borrows it. Making a list or a
 * tuple may start Python's collector, and so run any code at all. */
PyObject *PyList_New(ssize_t size);
ssize_t PyList_Size(PyObject *list);
PyObject *PyList_GetItem(PyObject *list, ssize_t index);
int PyList_SetItem(PyObject *list, ssize_t index, PyObject *item);
int PyList_Append(PyObject *list, PyObject *item);
PyObject *PyTuple_New(ssize_t size);
PyObject *PyTuple_GetItem(PyObject *tuple, ssize_t index);
int PyTuple_SetItem(PyObject *tuple, ssize_t index, PyObject *item);

PyObject *PyDict_GetItemString(PyObject *dict, const char *key); /* lends its result */

long PyLong_AsLong(PyObject *number);
PyObject *PyLong_FromLong(long value);
PyObject *PyLong_FromVoidPtr(void *pointer);
PyObject *PyUnicode_FromString(const char *utf8);
PyObject *PyObject_CallNoArgs(PyObject *callable);
PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
int PyObject_GC_IsTracked(PyObject *object);
PyObject *PyWeakref_NewRef(PyObject *target, PyObject *callback);
int PyArg_ParseTuple(PyObject *tuple, const char *format, ...);
PyObject *Py_BuildValue(const char *format, ...);

enum { Py_bf_getbuffer = 1, Py_TPFLAGS_BASETYPE = 1 << 10 };

typedef struct Py_buffer Py_buffer;

typedef struct {
  int slot;
  void *function;
} PyType_Slot;

typedef struct {
  const char *name;
  int basic_size, item_size;
  unsigned flags;
  PyType_Slot *slots;
} PyType_Spec;

PyObject *PyType_FromSpec(PyType_Spec *spec);
int PyBuffer_FillInfo(Py_buffer *view, PyObject *owner, void *bytes, ssize_t size, int read_only,
                      int flags);

#pragma GCC visibility pop

#endif
