#ifndef HEAPKIT_MALLOC_ENTRY_H
#define HEAPKIT_MALLOC_ENTRY_H

#include "part1_c/core/os_compiler.h"

/* For a function so short that it matters how many cache lines it spans. */
#define ALIGNED __attribute__((aligned(64)))
#define ENTRY EXPORT ALIGNED

#endif
