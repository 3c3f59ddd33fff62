/* What glibc 2.34 and later publish for debuggers. The symbols are weak, as a static program lacks
 * some of them. dlsym would find them too, but waits for any dlopen that is under way. */
#ifndef HEAPKIT_CORE_OS_GLIBC_H
#define HEAPKIT_CORE_OS_GLIBC_H

#include <stddef.h>
#include <stdint.h>

#define OS_PUBLISHED __attribute__((weak, visibility("default")))

/* The symbol of a field is three numbers. */
enum { OS_FIELD_BITS, OS_FIELD_COUNT, OS_FIELD_OFFSET };
typedef const uint32_t os_field[3];

extern const char *__nptl_rtld_global OS_PUBLISHED;
extern os_field _thread_db_rtld_global__dl_stack_used OS_PUBLISHED;
extern os_field _thread_db_rtld_global__dl_stack_user OS_PUBLISHED;

extern const uint32_t _thread_db_sizeof_pthread OS_PUBLISHED;
extern const uint32_t _thread_db_sizeof_pthread_key_data_level2 OS_PUBLISHED;
extern os_field _thread_db_pthread_list OS_PUBLISHED;
extern os_field _thread_db_pthread_tid OS_PUBLISHED;
extern os_field _thread_db_pthread_specific OS_PUBLISHED;
extern os_field _thread_db_pthread_dtvp OS_PUBLISHED;

/* C++ must not mangle the name. */
__BEGIN_DECLS
void _dl_get_tls_static_info(size_t *size, size_t *alignment) OS_PUBLISHED;
__END_DECLS

/* The head of a list of threads. */
static inline uintptr_t os_glibc_list(const uint32_t *field) {
  return (uintptr_t)__nptl_rtld_global + field[OS_FIELD_OFFSET];
}

#endif
