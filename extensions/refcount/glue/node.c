/* The C object behind heapkit.Object: a list of references, some bytes, and two Python objects.
 * Only these functions change one, so holding the interpreter lock is enough for reading it. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "extensions/refcount/glue/glue.h"

enum { INLINE_REFERENCES = 2 };

struct node {
  size_t size;
  uint32_t count, capacity; /* the capacity is 0 while the references are inline */
  union {
    void *inline_references[INLINE_REFERENCES];
    struct {
      void **array;
      size_t skipped; /* slots that removals have left empty at its start */
    };
  };
  struct attachments attached;
  alignas(16) unsigned char bytes[];
};

static size_t attachment_count;

static void **references_of(struct node *node) {
  return node->capacity ? node->array + node->skipped : node->inline_references;
}

/* Stores `value`, which it borrows, and hands over what the slot owned. None is kept as NULL. */
static PyObject *swap_attachment(PyObject **slot, PyObject *value) {
  hk_py_reclaim(); /* the old value may be on loan */
  PyObject *old = *slot;
  *slot = value == Py_None ? NULL : Py_NewRef(value);
  attachment_count += (*slot != NULL) - (old != NULL);
  return old;
}

static void run_on_free(void *node) {
  PyObject *callback = swap_attachment(&((struct node *)node)->attached.on_free, Py_None);
  if (!callback) return;
  PyObject *result = PyObject_CallNoArgs(callback);
  if (!result) PyErr_WriteUnraisable(callback);
  Py_DecRef(result);
  Py_DecRef(callback);
}

static void drop_payload(void *node) {
  Py_DecRef(swap_attachment(&((struct node *)node)->attached.payload, Py_None));
}

/* The last release may come from a thread that Python has never seen, or after Python has ended. */
static void with_interpreter(void (*action)(void *), void *node) {
  if (!Py_IsInitialized()) return;
  int state = PyGILState_Ensure();
  without_exception(action, node);
  PyGILState_Release(state);
}

static void visit_node(void *object, hk_visitor *visitor, void *context) {
  struct node *node = object;
  for (size_t i = 0; i < node->count; i++) visitor(references_of(node)[i], context);
}

static void destroy_node(void *node) {
  with_interpreter(run_on_free, node);
}

static void dispose_node(void *object) {
  struct node *node = object;
  if (node->capacity) free(node->array);
  if (node->attached.payload) with_interpreter(drop_payload, node);
}

/* Cycles without destructors are freed faster, so only a node with a callback has one. */
static const hk_type plain_node = {"heapkit.Object", visit_node, NULL, dispose_node};
static const hk_type watched_node = {"heapkit.Object", visit_node, destroy_node, dispose_node};

PyObject *hk_py_node_types(void) {
  return Py_BuildValue("(nn)", &plain_node, &watched_node);
}

struct attachments *node_attachments(void *object) {
  const hk_type *type = hk_type_of(object);
  return type == &plain_node || type == &watched_node ? &((struct node *)object)->attached : NULL;
}

static struct node *node_of(PyObject *ref) {
  void *object = ref_object(ref);
  if (!object || node_attachments(object)) return object;
  PyErr_Format(PyExc_TypeError, "the C object is not a heapkit.Object");
  return NULL;
}

/* The library goes by the bytes of its own heap, and cannot see how large a payload is. So, like
 * CPython, we also collect by count. Each collection is paid for by half as many new attachments as
 * there are objects. */
static void collect_if_attachments_mount(void) {
  enum { LEAST_GAIN = 350 };
  static size_t fewest; /* since the last collection */
  if (attachment_count < fewest) fewest = attachment_count;
  size_t gain = attachment_count - fewest;
  if (gain < LEAST_GAIN || gain < LEAST_GAIN + hk_live_objects() / 2) return;
  fewest = attachment_count;
  bool automatic = hk_collect_automatically(false);
  hk_collect_automatically(automatic);
  if (automatic) hk_collect();
}

static PyObject *new_node(size_t size, PyObject *payload, PyObject *on_free) {
  collect_if_attachments_mount();
  const hk_type *type = on_free == Py_None ? &plain_node : &watched_node;
  struct node *node = hk_new(type, sizeof *node + size);
  if (!node) return PyErr_NoMemory();
  node->size = size;
  PyObject *ref = hk_py_adopt(node);
  if (!ref) return NULL;
  swap_attachment(&node->attached.payload, payload);
  swap_attachment(&node->attached.on_free, on_free);
  return ref;
}

PyObject *hk_py_new(void) {
  return new_node(0, Py_None, Py_None);
}

PyObject *hk_py_new_with(PyObject *arguments) {
  ssize_t size;
  PyObject *payload, *on_free;
  if (!PyArg_ParseTuple(arguments, "nOO:Object", &size, &payload, &on_free)) return NULL;
  if (size < 0) return PyErr_Format(PyExc_ValueError, "size must be 0 or more, not %zd", size);
  return new_node((size_t)size, payload, on_free);
}

static bool make_room(struct node *node) {
  if (node->count < (node->capacity ? node->capacity - node->skipped : INLINE_REFERENCES)) {
    return true;
  }
  if (node->count >= UINT32_MAX / 2) return false;
  uint32_t capacity = 2 * (node->count + 1);
  void **array = malloc(capacity * sizeof *array);
  if (!array) return false;
  memcpy(array, references_of(node), node->count * sizeof *array);
  if (node->capacity) free(node->array);
  node->array = array;
  node->skipped = 0;
  node->capacity = capacity;
  return true;
}

void hk_py_add_reference(PyObject *ref, PyObject *target) {
  struct node *node = node_of(ref);
  void *object = node ? ref_object(target) : NULL;
  if (!object) return;
  hk_lock(node);
  bool fits = make_room(node);
  if (fits) references_of(node)[node->count++] = hk_retain(object);
  hk_unlock(node);
  if (!fits) PyErr_NoMemory();
}

/* From both ends at once, so that emptying a list in either order takes a step for each item. */
static size_t find_reference(struct node *node, void *object) {
  void **references = references_of(node);
  for (size_t low = 0, high = node->count; low < high--; low++) {
    if (references[low] == object) return low;
    if (references[high] == object) return high;
  }
  return SIZE_MAX;
}

void hk_py_remove_reference(PyObject *ref, PyObject *target) {
  struct node *node = node_of(ref);
  void *object = node ? ref_object(target) : NULL;
  if (!object) return;
  size_t at = find_reference(node, object);
  if (at == SIZE_MAX) {
    PyErr_Format(PyExc_ValueError, "there is no such reference to remove");
    return;
  }
  hk_lock(node);
  void **references = references_of(node);
  size_t after = --node->count - at;
  if (node->capacity && at < after) { /* the shorter side moves */
    memmove(references + 1, references, at * sizeof *references);
    node->skipped++;
  } else {
    memmove(references + at, references + at + 1, after * sizeof *references);
  }
  hk_unlock(node);
  hk_release(object);
}

PyObject *hk_py_references(PyObject *ref) {
  struct node *node = node_of(ref);
  PyObject *list = node ? PyList_New(0) : NULL;
  /* A finalizer may change the node at any step, so nothing about it is kept across steps. */
  for (size_t i = 0; list && i < node->count; i++) {
    if (!append_new(list, hk_py_borrow(references_of(node)[i]))) break;
  }
  return unless_failed(list);
}

PyObject *hk_py_payload(PyObject *ref) {
  struct node *node = node_of(ref);
  if (!node) return NULL;
  return Py_NewRef(node->attached.payload ? node->attached.payload : Py_None);
}

void hk_py_set_payload(PyObject *ref, PyObject *payload) {
  struct node *node = node_of(ref);
  if (node) Py_DecRef(swap_attachment(&node->attached.payload, payload));
}

size_t hk_py_size(PyObject *ref) {
  struct node *node = node_of(ref);
  return node ? node->size : 0;
}

static int export_bytes(PyObject *exporter, Py_buffer *view, int flags) {
  PyObject *ref = PyObject_GetAttrString(exporter, "_ref");
  struct node *node = ref ? node_of(ref) : NULL;
  Py_DecRef(ref);
  return node ? PyBuffer_FillInfo(view, exporter, node->bytes, (ssize_t)node->size, 0, flags) : -1;
}

/* A ctypes array would do, but needs a class for each size, and making a class is slow. */
PyObject *hk_py_exporter_type(void) {
  static PyType_Slot slots[] = {{Py_bf_getbuffer, export_bytes}, {0}};
  static PyType_Spec spec = {"heapkit.Exporter", .flags = Py_TPFLAGS_BASETYPE, .slots = slots};
  return PyType_FromSpec(&spec);
}

bool hk_py_run_on_free(PyObject *ref) {
  struct node *node = node_of(ref);
  if (!node || !node->attached.on_free) return false;
  run_on_free(node);
  return true;
}

size_t hk_py_attachments(void) {
  return attachment_count;
}

static void each_node(hk_visitor *visitor, void *context) {
  hk_each_object(&plain_node, visitor, context);
  hk_each_object(&watched_node, visitor, context);
}

static void note_crossing(void *object, void *found) {
  if (!*(bool *)found) *(bool *)found = may_cross(node_attachments(object));
}

bool hk_py_may_cross(void) {
  bool found = false;
  if (attachment_count) each_node(note_crossing, &found);
  return found;
}

static void gather_if_attached(void *object, void *end) {
  struct attachments *attached = node_attachments(object);
  if (attached->payload || attached->on_free) *(*(void ***)end)++ = hk_retain(object);
}

PyObject *hk_py_attached_refs(void) {
  /* Making refs can run Python code, which must not happen while the heap is being walked. */
  void **nodes = calloc(attachment_count + 1, sizeof *nodes), **end = nodes;
  if (!nodes) return PyErr_NoMemory();
  each_node(gather_if_attached, &end);
  PyObject *list = PyList_New(0);
  for (void **node = nodes; node != end; node++) {
    if (!PyErr_Occurred()) append_new(list, hk_py_borrow(*node));
    hk_release(*node);
  }
  free(nodes);
  return unless_failed(list);
}
