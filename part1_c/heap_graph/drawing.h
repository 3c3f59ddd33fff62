/* Describes a heap as a Graphviz graph. picture.h turns the result into SVG or PNG.
 *
 * Every string may be NULL, and may hold any bytes: it is shown as text, never read as markup.
 * '\n' starts a new line, and a very long line is cut short. */
#ifndef HEAPKIT_HEAP_GRAPH_DRAWING_H
#define HEAPKIT_HEAP_GRAPH_DRAWING_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Past these, Graphviz takes minutes and nobody can read the result. */
enum { HEAP_DRAWING_MAX_NODES = 150, HEAP_DRAWING_MAX_ARROWS = 300, HEAP_DRAWING_MAX_ROOTS = 150 };

#define HEAP_NO_NODE UINT32_MAX

/* Each differs in outline as well as in colour. */
enum heap_look {
  HEAP_UNDECIDED, /* thin, white */
  HEAP_LIVE,      /* thick, blue */
  HEAP_GARBAGE,   /* dashed, orange */
  HEAP_HELD,      /* dotted, pale: garbage that only other garbage refers to */
};

struct heap_node {
  const char *title; /* in bold */
  const char *text;
  enum heap_look look;
  uint32_t cycle;   /* 0, or N: all nodes with the same N share a frame labelled "cycle N" */
  size_t repeats;   /* above 1, it stands for that many blocks: a 3-D box, labelled "× N" */
  bool highlighted; /* a double outline */
};

struct heap_arrow {
  uint32_t from, to; /* indices of nodes */
  size_t repeats;    /* above 1, it stands for that many references, and is labelled "× N" */
};

/* A variable on the stack. */
struct heap_root {
  const char *name;
  uint32_t target; /* the index of a node, or HEAP_NO_NODE */
};

struct heap_drawing {
  const char *title;
  const struct heap_node *nodes;
  const struct heap_arrow *arrows;
  const struct heap_root *roots;
  size_t node_count, arrow_count, root_count;
  bool shows_stack; /* a table of the roots, on the left */
  bool shows_array; /* a table with a slot for each node, on the right */
};

/* Whether it is within the limits above. Only such a drawing should go to Graphviz. */
bool heap_drawing_fits(const struct heap_drawing *drawing);

/* Writes DOT, for a drawing of any size. False if the stream failed. */
bool heap_drawing_write(const struct heap_drawing *drawing, FILE *out);

/* The same as a string, which the caller frees. NULL for lack of memory. */
char *heap_drawing_dot(const struct heap_drawing *drawing);

#ifdef __cplusplus
}
#endif

#endif
