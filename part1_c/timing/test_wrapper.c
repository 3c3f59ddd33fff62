/* A library that defines malloc and free, but leaves the work to glibc. */
#include <stddef.h>

void *__libc_malloc(size_t size);
void __libc_free(void *block);

void *malloc(size_t size) {
  return __libc_malloc(size);
}

void free(void *block) {
  __libc_free(block);
}
