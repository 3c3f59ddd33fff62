/* Describes a state to heap_graph, which draws it. */
#define _GNU_SOURCE 1
#include "part1_c/detect_garbage/simulator.h"
#include "part1_c/heap_graph/drawing.h"
#include "part1_c/heap_graph/text.h"

struct view {
  const ProgramState *state;
  const char *title;
  const HeapChunk *highlighted;
  bool judged; /* findGarbage has just run */
};

struct chunk_label {
  char title[sizeof "chunk 2147483647"];
  char text[sizeof "garbage\nmarked: 0\nnum_references: 2147483647\ncounting leaks it"];
};

static struct heap_node describe_chunk(const struct view *view, const HeapChunk *chunk,
                                       struct chunk_label *label) {
  struct heap_node node = {.title = label->title,
                           .text = label->text,
                           .look = chunk->marked ? HEAP_LIVE : HEAP_UNDECIDED,
                           .highlighted = chunk == view->highlighted};
  const char *start = chunk->marked ? "marked: 1" : "marked: 0", *fate = "";
  if (view->judged && chunk->marked) start = "live\nmarked: 1";
  if (view->judged && !chunk->marked) {
    node.look = HEAP_GARBAGE;
    node.cycle = (uint32_t)chunk->cycle;
    start = "garbage\nmarked: 0";
    fate = chunk->leaked ? "\ncounting leaks it" : "\ncounting frees it";
  }
  snprintf(label->title, sizeof label->title, "chunk %d", chunk->number);
  snprintf(label->text, sizeof label->text, "%s\nnum_references: %d%s", start,
           chunk->num_references, fate);
  return node;
}

/* Counts the arrows, and fills in `arrows` unless it is NULL. Repeated references share an arrow.
 * `newest` starts all zero, and holds for each slot the number, from 1, of the last arrow to it. */
static size_t describe_references(const ProgramState *state, size_t *newest,
                                  struct heap_arrow *arrows) {
  size_t count = 0;
  for (int i = 0; i < state->num_heap_chunks; i++) {
    const HeapChunk *chunk = state->heap[i];
    size_t from_earlier_chunks = count;
    for (int j = 0; j < chunk->num_references; j++) {
      if (!chunk->references[j]) continue;
      int target = chunk->references[j]->slot;
      if (newest[target] <= from_earlier_chunks) newest[target] = ++count;
      if (!arrows) continue;
      struct heap_arrow *arrow = &arrows[newest[target] - 1];
      *arrow = (struct heap_arrow){(uint32_t)i, (uint32_t)target, arrow->repeats + 1};
    }
  }
  return count;
}

bool fitsInDrawing(const ProgramState *state) {
  size_t newest[HEAP_DRAWING_MAX_NODES] = {0};
  struct heap_drawing drawing = {.node_count = (size_t)state->num_heap_chunks,
                                 .root_count = (size_t)state->num_vars_on_stack};
  if (!heap_drawing_fits(&drawing)) return false;
  drawing.arrow_count = describe_references(state, newest, NULL);
  return heap_drawing_fits(&drawing);
}

static bool write_view(const void *subject, FILE *out) {
  const struct view *view = subject;
  const ProgramState *state = view->state;
  size_t chunks = (size_t)state->num_heap_chunks, variables = (size_t)state->num_vars_on_stack;
  size_t references = 0;
  for (size_t i = 0; i < chunks; i++) references += (size_t)state->heap[i]->num_references;

  /* One more of each, so that NULL can only mean failure. */
  struct heap_node *nodes = calloc(chunks + 1, sizeof *nodes);
  struct chunk_label *labels = calloc(chunks + 1, sizeof *labels);
  size_t *newest = calloc(chunks + 1, sizeof *newest);
  struct heap_arrow *arrows = calloc(references + 1, sizeof *arrows);
  struct heap_root *roots = calloc(variables + 1, sizeof *roots);
  bool written = nodes && labels && newest && arrows && roots;
  if (written) {
    for (size_t i = 0; i < chunks; i++) nodes[i] = describe_chunk(view, state->heap[i], &labels[i]);
    for (size_t i = 0; i < variables; i++) {
      const HeapChunk *target = state->stack[i].reference;
      roots[i].name = state->stack[i].name;
      roots[i].target = target ? (uint32_t)target->slot : HEAP_NO_NODE;
    }
    struct heap_drawing drawing = {.title = view->title,
                                   .nodes = nodes,
                                   .arrows = arrows,
                                   .roots = roots,
                                   .node_count = chunks,
                                   .arrow_count = describe_references(state, newest, arrows),
                                   .root_count = variables,
                                   .shows_stack = true,
                                   .shows_array = true};
    written = heap_drawing_write(&drawing, out);
  }
  free(nodes);
  free(labels);
  free(newest);
  free(arrows);
  free(roots);
  return written;
}

/* Only the verdicts that findGarbage leaves in the chunks are needed. */
static bool judge(ProgramState *state) {
  Findings *findings = findGarbage(state);
  bool judged = findings != NULL;
  destroyFindings(findings);
  return judged;
}

bool printGarbageDot(ProgramState *state, const char *title, FILE *out) {
  return judge(state) && write_view(&(struct view){state, title, NULL, true}, out);
}

char *garbageToDot(ProgramState *state, const char *title) {
  return judge(state) ? text_capture(write_view, &(struct view){state, title, NULL, true}) : NULL;
}

char *stateToDot(const ProgramState *state, const char *title, const HeapChunk *highlighted) {
  return text_capture(write_view, &(struct view){state, title, highlighted, false});
}

void destroyDot(char *dot) {
  free(dot);
}
