/* A cycle is not garbage while the stack leads to it. */
#include "detect_garbage.h"

int main(void) {
  ProgramState *state = createProgramState();
  HeapChunk *chunk[4];
  for (int i = 0; i < 4; i++) chunk[i] = HeapMalloc(state);

  updateStack(state, "a", chunk[0]);
  updateStack(state, "b", chunk[1]);
  addReference(chunk[0], chunk[1]);
  addReference(chunk[1], chunk[0]);
  updateStack(state, "c", chunk[2]);
  updateStack(state, "b", chunk[3]); /* chunk 1 is still reached, through chunk 0 */
  updateStack(state, "c", chunk[3]); /* c = b, and chunk 2 is lost */

  MarkAndSweep(state);
  destroyProgramState(state);
}
