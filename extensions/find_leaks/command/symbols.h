/* Names the source lines behind a return address, with gcc's libbacktrace. Equal names and equal
 * places are stored once, so they can be compared by address. */
#ifndef HEAPKIT_FIND_LEAKS_SYMBOLS_H
#define HEAPKIT_FIND_LEAKS_SYMBOLS_H

#include <stddef.h>
#include <stdint.h>

struct name {
  const char *text;
  /* For the caller's use. */
  size_t seen_in;
  const struct name *seen_with;
};

/* Any name may be NULL. */
struct place {
  struct name *function, *file, *module;
  uintptr_t line;
  uintptr_t address; /* in the module's file; 0 if the line is known */
};

/* Several places if functions were inlined there, innermost first. */
struct location {
  struct name *module;
  uintptr_t return_address;
  size_t count;
  const struct place **places;
};

/* `module` is a path, or "" for generated code. */
const struct location *symbols_locate(const char *module, uintptr_t return_address);

/* Such as "parse at /src/read.c:12" or "strdup in /lib/libc.so.6+0x9e8a9". */
char *symbols_describe(const struct place *place, bool whole_paths);

#endif
