#include "extensions/gc/tests/graphs/object.h"

#include <assert.h>
#include <gc.h>
#include <gc_mark.h>
#include <stdatomic.h>
#include <string.h>

static int procedure_kind;

/* The top bits keep serials and patterns from looking like pointers. */
static _Atomic uint64_t next_serial = (uint64_t)0xD0 << 56;

static uint64_t pattern(uint64_t serial, uint32_t cell) {
  return serial ^ (uint64_t)cell << 36;
}

static size_t size_for(uint32_t cells) {
  return sizeof(struct object) + cells * sizeof(struct edge);
}

size_t object_size(const struct object *object) {
  return size_for(object->cells);
}

static uint32_t edge_cell(uint32_t cells, uint32_t index) {
  return cells <= MAX_EDGES ? index : index * (cells - 1) / (MAX_EDGES - 1);
}

struct edge *object_edge(struct object *object, uint32_t index) {
  return &object->cell[edge_cell(object->cells, index)];
}

/* It may meet an object that is free or half made, so it trusts no header. */
static struct GC_ms_entry *mark_cells(GC_word *address, struct GC_ms_entry *top,
                                      struct GC_ms_entry *limit, GC_word unused) {
  (void)unused;
  struct object *object = (struct object *)address;
  for (uint32_t i = 0; size_for(i + 1) <= GC_size(object); i++)
    top = GC_MARK_AND_PUSH(object->cell[i].pointer, top, limit, NULL);
  return top;
}

void object_setup(void) {
  GC_word descriptor = GC_MAKE_PROC(GC_new_proc(mark_cells), 0);
  procedure_kind = (int)GC_new_kind(GC_new_free_list(), descriptor, 0, 1);
}

static struct object *fill(struct object *object, uint64_t serial, uint32_t cells, bool edges) {
  *object = (struct object){serial, cells, !edges ? 0 : cells < MAX_EDGES ? cells : MAX_EDGES};
  for (uint32_t i = 0; i < cells; i++) object->cell[i] = (struct edge){NULL, pattern(serial, i)};
  for (uint32_t i = 0; i < object->edge_count; i++) object_edge(object, i)->serial = 0;
  return object;
}

struct object *object_new(enum kind kind, uint32_t cells) {
  size_t size = size_for(cells);
  struct object *object = kind == ATOMIC   ? GC_MALLOC_ATOMIC(size)
                          : kind == NORMAL ? GC_MALLOC(size)
                                           : GC_generic_malloc(size, procedure_kind);
  assert(object);
  for (size_t i = 0; kind != ATOMIC && i < size / 8; i++) assert(((uint64_t *)object)[i] == 0);
  return fill(object, next_serial++, cells, kind != ATOMIC);
}

static void check_first_cells(struct object *object, uint32_t count) {
  for (uint32_t i = 0, edge = 0; i < count; i++) {
    if (edge < object->edge_count && i == edge_cell(object->cells, edge))
      edge++;
    else
      assert(!object->cell[i].pointer && object->cell[i].serial == pattern(object->serial, i));
  }
}

void object_check(struct object *object) {
  assert(GC_size(object) >= object_size(object));
  check_first_cells(object, object->cells);
}

struct object *object_resize(struct object *object, uint32_t cells) {
  struct object header = *object;
  object = GC_REALLOC(object, size_for(cells));
  assert(object && memcmp(object, &header, sizeof header) == 0);
  check_first_cells(object, cells < header.cells ? cells : header.cells);
  return fill(object, header.serial, cells, header.edge_count > 0);
}

struct object *edge_follow(const struct edge *edge) {
  struct object *object = GC_base(edge->pointer);
  assert(object && object->serial == edge->serial);
  return object;
}
