// Replaces only the two base operators. The standard makes the other forms follow.
#include <cstdio>
#include <cstdlib>
#include <new>

static int made, dropped;

void *operator new(size_t size) {
  made++;
  char *header = static_cast<char *>(malloc(size + 16));
  return header + 16;
}

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wsized-deallocation"
__attribute__((noinline)) void operator delete(void *block) noexcept {
  dropped++;
  free(static_cast<char *>(block) - 16);
}

void operator delete(void *block, size_t size) noexcept;

int main() {
  operator delete(operator new(8, std::nothrow), 8);
  operator delete[](operator new[](8));
  operator delete[](operator new[](8, std::nothrow), std::nothrow);
  printf("%d %d\n", made, dropped);
}
