/* Whether a memory checker watches this process's malloc. Asking at run time needs no checker's
 * header, and also works in a file that was built without the sanitizer. */
#ifndef HEAPKIT_CORE_OS_CHECKER_H
#define HEAPKIT_CORE_OS_CHECKER_H

#include <link.h>
#include <stdbool.h>
#include <string.h>

/* Null unless AddressSanitizer's runtime is linked in. */
extern int os_asan_function(void) __asm__("__asan_report_present") __attribute__((weak));

/* Valgrind preloads libraries of this name. */
static inline int os_is_valgrind_library(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size;
  (void)unused;
  return strstr(object->dlpi_name, "/vgpreload_") != NULL;
}

static inline bool os_checker_is_watching(void) {
  return os_asan_function || dl_iterate_phdr(os_is_valgrind_library, NULL);
}

#endif
