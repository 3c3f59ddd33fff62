/* Memory that the C library needs although no root may lead to it. */
#ifndef HEAPKIT_MALLOC_GC_PERMANENT_H
#define HEAPKIT_MALLOC_GC_PERMANENT_H

#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "../core/os.h"

/* The dynamic loader holds its blocks from memory that it mapped before malloc existed, and from
 * the cached stacks of ended threads. So we tell its calls by the address that they return to. */
struct loader_code {
  uintptr_t start, size;
};

/* For dl_iterate_phdr. AT_BASE is 0 when the loader itself was run as the program. */
static inline int find_loader_code(struct dl_phdr_info *object, size_t size, void *result) {
  (void)size;
  uintptr_t base = getauxval(AT_BASE);
  if (base ? object->dlpi_addr != base : !strstr(object->dlpi_name, "/ld-linux")) return 0;
  struct loader_code *code = result;
  code->start = object->dlpi_addr;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD) code->size = segment->p_vaddr + segment->p_memsz;
  }
  return 1;
}

/* glibc's: gives a stream the buffer that its first use would give it. */
void _IO_doallocbuf(FILE *stream);

/* glibc's own three. `stdout` may have been assigned a stream that was closed and freed since. */
extern FILE _IO_2_1_stdin_, _IO_2_1_stdout_, _IO_2_1_stderr_;

enum { STREAM_BUFFERS = 6 };

/* A standard stream gets a new buffer after freopen or setvbuf, and a second for wide characters.
 */
static inline uintptr_t stream_buffer(int index) {
  enum { WIDE_BUFFER_FIELD = 6 }; /* as in FILE, it follows three read and three write pointers */
  FILE *streams[] = {&_IO_2_1_stdin_, &_IO_2_1_stdout_, &_IO_2_1_stderr_};
  FILE *stream = streams[index / 2];
  if (index % 2 == 0) return (uintptr_t)stream->_IO_buf_base;
  return stream->_mode > 0 ? load_word((char **)stream->_wide_data + WIDE_BUFFER_FIELD) : 0;
}

#endif
