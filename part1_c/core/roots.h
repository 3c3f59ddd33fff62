/* Where a program keeps pointers outside the heap: loaded objects' data, and the calling thread's
 * registers, stack and thread-locals. world.h adds the other threads. */
#ifndef HEAPKIT_CORE_ROOTS_H
#define HEAPKIT_CORE_ROOTS_H

#include <link.h>

#include "os.h"

/* Receives a range of words; `start` is aligned. */
typedef void roots_visitor(void *context, const void *start, const void *end);

struct roots_visit {
  roots_visitor *visit;
  void *context;
};

static inline void roots_visit_range(struct roots_visit to, uintptr_t start, uintptr_t end) {
  start = align_up(start, sizeof(void *));
  if (start < end) to.visit(to.context, (const void *)start, (const void *)end);
}

static inline const ElfW(Phdr) *
    roots_find_segment(const struct dl_phdr_info *object, unsigned type) {
  for (int i = 0; i < object->dlpi_phnum; i++) {
    if (object->dlpi_phdr[i].p_type == type) return &object->dlpi_phdr[i];
  }
  return NULL;
}

/* One loaded object's writable data, less the part that turns read-only once it is relocated. */
static inline void roots_each_segment_of(const struct dl_phdr_info *object, struct roots_visit to) {
  const ElfW(Phdr) *frozen = roots_find_segment(object, PT_GNU_RELRO);
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
    uintptr_t start = segment->p_vaddr, end = start + segment->p_memsz;
    if (frozen && frozen->p_vaddr == start) start += frozen->p_memsz;
    roots_visit_range(to, object->dlpi_addr + start, object->dlpi_addr + end);
  }
}

static inline int roots_object_data(struct dl_phdr_info *object, size_t size, void *to) {
  (void)size;
  roots_each_segment_of(object, *(struct roots_visit *)to);
  return 0;
}

static inline int roots_object_thread_locals(struct dl_phdr_info *object, size_t size, void *to) {
  (void)size;
  const ElfW(Phdr) *segment = roots_find_segment(object, PT_TLS);
  uintptr_t start = (uintptr_t)object->dlpi_tls_data;
  if (segment && start) {
    roots_visit_range(*(struct roots_visit *)to, start, start + segment->p_memsz);
  }
  return 0;
}

/* The globals of the program and of every library. */
static inline void roots_each_segment(roots_visitor *visit, void *context) {
  struct roots_visit to = {visit, context};
  dl_iterate_phdr(roots_object_data, &to);
}

/* The calling thread's `__thread` variables. */
static inline void roots_each_thread_local(roots_visitor *visit, void *context) {
  struct roots_visit to = {visit, context};
  dl_iterate_phdr(roots_object_thread_locals, &to);
}

/* Calls `body` with every register that may hold a caller's pointer saved on the stack, at or above
 * `stack_pointer`. setjmp would not do: glibc scrambles some of the registers that it saves. */
static NOINLINE NO_SANITIZE __attribute__((unused)) void roots_with_registers_saved(
    void (*body)(void *context, const void *stack_pointer), void *context) {
  __builtin_unwind_init();
  void *below_registers = __builtin_alloca(sizeof(void *));
  memset(below_registers, 0, sizeof(void *));
  body(context, below_registers);
  __asm__ volatile("" : : "r"(below_registers) : "memory"); /* no tail call: the frame must stay */
}

#endif
