/* All that the collector ever prints. */
#ifndef HEAPKIT_GC_REPORT_H
#define HEAPKIT_GC_REPORT_H

#include <stdint.h>

#include "extensions/gc/include/gc.h"

/* Goes to the client's warning handler. `format` is for printf, with at most one conversion. */
void report_warning(const char *format, GC_word argument);

/* For when the heap is locked, since the client's handler may allocate. The latest one counts. */
void report_warning_later(const char *format, GC_word argument);
void report_waiting_warning(void);

/* The default warning handler. */
void report_print_warning(char *format, GC_word argument);

/* Warns, and returns what the client's out-of-memory handler returns. The heap is not locked. */
void *report_out_of_memory(size_t size);

[[noreturn, gnu::cold]] void report_fatal(const char *message);

void report_collection(bool full, uint64_t pause_ns);

#endif
