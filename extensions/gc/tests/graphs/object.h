/* The stress program's objects. Each describes itself, so that a finalizer can check one without
 * the model: a header, up to four edges spread from its start to its end, and a pattern between. */
#ifndef HEAPKIT_EXTENSIONS_GC_TESTS_GRAPHS_OBJECT_H
#define HEAPKIT_EXTENSIONS_GC_TESTS_GRAPHS_OBJECT_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_EDGES = 4 };
enum kind { ATOMIC, NORMAL, WITH_MARK_PROCEDURE };

struct edge {
  char *pointer;   /* to any byte of the target; NULL for none */
  uint64_t serial; /* the target's */
};

struct object {
  uint64_t serial;
  uint32_t cells, edge_count;
  struct edge cell[]; /* those that are no edges hold the pattern */
};

void object_setup(void);

/* Both leave every edge empty. */
struct object *object_new(enum kind kind, uint32_t cells);
struct object *object_resize(struct object *object, uint32_t cells);

size_t object_size(const struct object *object);
struct edge *object_edge(struct object *object, uint32_t index);

/* Both abort on a difference. The first checks the whole pattern; the second, the target's header.
 */
void object_check(struct object *object);
struct object *edge_follow(const struct edge *edge);

#endif
