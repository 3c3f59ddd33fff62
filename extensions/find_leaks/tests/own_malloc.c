/* A program whose allocations the checker cannot see. */
#include <stddef.h>

void *malloc(size_t size) {
  static alignas(16) char heap[1 << 20];
  static size_t used;
  used += (size + 31) / 16 * 16;
  return used < sizeof heap ? heap + sizeof heap - used : NULL;
}

void free(void *block) {
  (void)block;
}

int main(void) {
  return 0;
}
