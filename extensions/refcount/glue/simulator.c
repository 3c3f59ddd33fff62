/* Calls the detect_garbage simulator by chunk number. Looking a chunk up and using it are one step
 * under the interpreter lock, so no sweep can come between them. */
#include <stdlib.h>

#include "extensions/refcount/glue/glue.h"
#include "part1_c/heap_graph/drawing.h"
#include "part1_c/heap_graph/picture.h"
#include "part1_c/heap_graph/text.h"

enum { NO_CHUNK = -1 };

static const char capsule_name[] = "heapkit.state";

static ProgramState *state_of(PyObject *capsule) {
  if (capsule != Py_None) return PyCapsule_GetPointer(capsule, capsule_name);
  PyErr_Format(PyExc_ValueError, "the program state is closed");
  return NULL;
}

static HeapChunk *chunk_of(PyObject *capsule, int number) {
  ProgramState *state = state_of(capsule);
  HeapChunk *chunk = state ? findChunk(state, number) : NULL;
  if (state && !chunk) PyErr_Format(PyExc_ValueError, "chunk %d has been swept", number);
  return chunk;
}

/* For what a variable or a reference leads to, which may be no chunk. */
static bool look_up(PyObject *capsule, int number, HeapChunk **chunk) {
  *chunk = number == NO_CHUNK ? NULL : chunk_of(capsule, number);
  return number == NO_CHUNK ? state_of(capsule) != NULL : *chunk != NULL;
}

static bool append_number(PyObject *list, const HeapChunk *chunk) {
  return append_new(list, PyLong_FromLong(chunk ? chunk->number : NO_CHUNK));
}

/* Frees `text`, which is NULL if memory ran out. */
static PyObject *take_text(char *text) {
  PyObject *result = text ? PyUnicode_FromString(text) : PyErr_NoMemory();
  free(text);
  return result;
}

static void destroy_capsule(PyObject *capsule) {
  destroyProgramState(state_of(capsule));
}

PyObject *hk_py_state_new(void) {
  ProgramState *state = createProgramState();
  if (!state) return PyErr_NoMemory();
  PyObject *capsule = PyCapsule_New(state, capsule_name, destroy_capsule);
  if (!capsule) destroyProgramState(state);
  return capsule;
}

int hk_py_state_malloc(PyObject *capsule) {
  ProgramState *state = state_of(capsule);
  HeapChunk *chunk = state ? HeapMalloc(state) : NULL;
  if (state && !chunk) PyErr_NoMemory();
  return chunk ? chunk->number : NO_CHUNK;
}

void hk_py_state_update(PyObject *arguments) {
  PyObject *capsule;
  const char *name;
  int number;
  if (!PyArg_ParseTuple(arguments, "Osi", &capsule, &name, &number)) return;
  HeapChunk *chunk;
  if (!look_up(capsule, number, &chunk)) return;
  if (!tryUpdateStack(state_of(capsule), name, chunk)) PyErr_NoMemory();
}

static bool look_up_ends(PyObject *arguments, HeapChunk **from, HeapChunk **to) {
  PyObject *capsule;
  int source, target;
  if (!PyArg_ParseTuple(arguments, "Oii", &capsule, &source, &target)) return false;
  *from = chunk_of(capsule, source);
  return *from && look_up(capsule, target, to);
}

void hk_py_state_link(PyObject *arguments) {
  HeapChunk *from, *to;
  if (!look_up_ends(arguments, &from, &to)) return;
  if (!tryAddReference(from, to)) PyErr_NoMemory();
}

void hk_py_state_unlink(PyObject *arguments) {
  HeapChunk *from, *to;
  if (!look_up_ends(arguments, &from, &to)) return;
  if (!removeReference(from, to)) {
    PyErr_Format(PyExc_ValueError, "there is no such reference to remove");
  }
}

static HeapChunk *named_chunk(PyObject *arguments) {
  PyObject *capsule;
  int number;
  return PyArg_ParseTuple(arguments, "Oi", &capsule, &number) ? chunk_of(capsule, number) : NULL;
}

bool hk_py_state_marked(PyObject *arguments) {
  HeapChunk *chunk = named_chunk(arguments);
  return chunk && chunk->marked;
}

/* These three make the list first: that can run finalizers, and filling it cannot. */

PyObject *hk_py_state_references(PyObject *arguments) {
  PyObject *list = PyList_New(0);
  HeapChunk *chunk = list ? named_chunk(arguments) : NULL;
  for (int i = 0; chunk && i < chunk->num_references; i++) {
    if (!append_number(list, chunk->references[i])) break;
  }
  return unless_failed(list);
}

PyObject *hk_py_state_heap(PyObject *capsule) {
  PyObject *list = PyList_New(0);
  ProgramState *state = list ? state_of(capsule) : NULL;
  for (int i = 0; state && i < state->num_heap_chunks; i++) {
    if (!append_number(list, state->heap[i])) break;
  }
  return unless_failed(list);
}

PyObject *hk_py_state_stack(PyObject *capsule) {
  PyObject *list = PyList_New(0);
  ProgramState *state = list ? state_of(capsule) : NULL;
  for (int i = 0; state && i < state->num_vars_on_stack; i++) {
    if (!append_new(list, PyUnicode_FromString(state->stack[i].name))) break;
    if (!append_number(list, state->stack[i].reference)) break;
  }
  return unless_failed(list);
}

static bool append_numbers(PyObject *lists, ChunkList chunks) {
  PyObject *list = PyList_New(0);
  for (int i = 0; list && i < chunks.count; i++) {
    if (!append_new(list, PyLong_FromLong(chunks.numbers[i]))) break;
  }
  return append_new(lists, unless_failed(list));
}

static bool write_report(const void *findings, FILE *out) {
  printChunks(findings, out);
  printSummary(findings, out);
  return !ferror(out);
}

/* [report, reachable, garbage, counting_frees, counting_leaks, each cycle...] */
PyObject *hk_py_state_findings(PyObject *capsule, bool sweep) {
  ProgramState *state = state_of(capsule);
  if (!state) return NULL;
  Findings *found = sweep ? collectGarbage(state) : findGarbage(state);
  if (!found) return PyErr_NoMemory();
  PyObject *list = PyList_New(0);
  bool ok = list && append_new(list, take_text(text_capture(write_report, found))) &&
            append_numbers(list, found->reachable) && append_numbers(list, found->garbage) &&
            append_numbers(list, found->counting_frees) &&
            append_numbers(list, found->counting_leaks);
  for (int i = 0; ok && i < found->num_cycles; i++) ok = append_numbers(list, found->cycles[i]);
  destroyFindings(found);
  return unless_failed(list);
}

PyObject *hk_py_state_dot(PyObject *capsule, const char *title, bool must_fit) {
  ProgramState *state = state_of(capsule);
  if (!state) return NULL;
  if (must_fit && !fitsInDrawing(state)) {
    return PyErr_Format(PyExc_ValueError,
                        "a picture holds at most %d chunks, %d references and %d variables",
                        HEAP_DRAWING_MAX_NODES, HEAP_DRAWING_MAX_ARROWS, HEAP_DRAWING_MAX_ROOTS);
  }
  return take_text(garbageToDot(state, title));
}

/* Other Python threads may run while Graphviz does. */

PyObject *hk_py_render_svg(const char *dot) {
  struct picture_error error;
  size_t size;
  void *thread = PyEval_SaveThread();
  char *svg = picture_render(dot, "svg", &size, &error);
  PyEval_RestoreThread(thread);
  return svg ? take_text(svg) : PyErr_Format(PyExc_OSError, "%s", error.message);
}

void hk_py_save_picture(const char *dot, const char *path) {
  struct picture_error error;
  void *thread = PyEval_SaveThread();
  bool saved = picture_save(dot, path, &error);
  PyEval_RestoreThread(thread);
  if (!saved)
    PyErr_Format(picture_format(path) ? PyExc_OSError : PyExc_ValueError, "%s", error.message);
}
