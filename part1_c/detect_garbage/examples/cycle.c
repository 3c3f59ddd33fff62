/* Why counting references is not enough. */
#include "detect_garbage.h"

/* name = malloc(...) */
static HeapChunk *allocate(ProgramState *state, const char *name) {
  HeapChunk *chunk = HeapMalloc(state);
  updateStack(state, name, chunk);
  return chunk;
}

int main(void) {
  ProgramState *state = createProgramState();

  /* Chunks 0 and 1: a list that stays in use. */
  HeapChunk *list = allocate(state, "list");
  addReference(list, allocate(state, "item"));

  /* Chunks 2 and 3: each keeps the other's count above 0, whatever the stack does. */
  HeapChunk *parent = allocate(state, "parent");
  HeapChunk *child = allocate(state, "child");
  addReference(parent, child);
  addReference(child, parent);

  /* Chunk 4 is on no cycle, but lasts as long as the cycle that refers to it. */
  addReference(child, allocate(state, "item"));

  /* Chunk 5 is plain garbage: its count falls to 0 when `item` moves on. */
  allocate(state, "item");
  updateStack(state, "item", list);

  /* Now the stack cannot reach the cycle. Counting never notices; marking does. */
  updateStack(state, "parent", NULL);
  updateStack(state, "child", NULL);

  MarkAndSweep(state);
  destroyProgramState(state);
}
