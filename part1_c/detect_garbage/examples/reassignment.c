/* Assigning to `a` loses the only way to its first chunk. */
#include "detect_garbage.h"

int main(void) {
  ProgramState *state = createProgramState();
  HeapChunk *first = HeapMalloc(state), *second = HeapMalloc(state);

  updateStack(state, "a", first);
  updateStack(state, "b", second);
  updateStack(state, "a", second); /* a = b */

  MarkAndSweep(state);
  destroyProgramState(state);
}
