#include "extensions/gc/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "extensions/gc/budget.h"
#include "extensions/gc/heap.h"
#include "extensions/gc/settings.h"

/* Not through a FILE: its lock may belong to a thread that is waiting for the heap. */
__attribute__((format(printf, 2, 3))) static void print(int descriptor, const char *format, ...) {
  char line[512];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  while (write(descriptor, line, strlen(line)) < 0 && errno == EINTR) continue;
}

void report_print_warning(char *format, GC_word argument) {
  print(STDERR_FILENO, format, argument);
}

void GC_ignore_warn_proc(char *format, GC_word argument) {
  if (settings.logging) report_print_warning(format, argument);
}

void report_warning(const char *format, GC_word argument) {
  settings.warn((char *)format, argument);
}

static const char *waiting_format;
static GC_word waiting_argument;

void report_warning_later(const char *format, GC_word argument) {
  waiting_argument = argument;
  __atomic_store_n(&waiting_format, format, __ATOMIC_RELEASE);
}

void report_waiting_warning(void) {
  if (likely(!__atomic_load_n(&waiting_format, __ATOMIC_RELAXED))) return;
  const char *format = __atomic_exchange_n(&waiting_format, NULL, __ATOMIC_ACQUIRE);
  if (format) report_warning(format, waiting_argument);
}

void *report_out_of_memory(size_t size) {
  report_warning("GC Warning: Out of Memory! A request for %lu bytes failed\n", size);
  errno = ENOMEM;
  return GC_oom_fn(size);
}

void report_fatal(const char *message) {
  if (settings.on_abort) settings.on_abort(message);
  os_die("heapkit gc", message);
}

void GC_abort_on_oom(void) {
  os_complain("heapkit gc", "out of memory");
  exit(EXIT_FAILURE);
}

void report_collection(bool full, uint64_t pause_ns) {
  if (!settings.logging) return;
  print(settings.log_descriptor,
        "heapkit gc: #%lu %s pause %lu us, live %zu bytes, heap %zu bytes\n", GC_gc_no,
        full ? "full" : "minor", (unsigned long)(pause_ns / 1000),
        heap.live_scanned + heap.live_leaf, budget_heap_size());
}

void GC_dump_named(const char *name) {
  struct GC_prof_stats_s stats;
  GC_get_prof_stats_unsafe(&stats, sizeof stats);
  print(settings.log_descriptor, "heapkit gc: %s: %lu collections, heap %lu bytes, %lu free\n",
        name ? name : "state", stats.gc_no, stats.heapsize_full, stats.free_bytes_full);
}

void GC_dump(void) {
  heap_lock();
  GC_dump_named(NULL);
  heap_unlock();
}
