/* The calls that report sizes and counts. */
#include "extensions/gc/budget.h"
#include "extensions/gc/collect.h"
#include "extensions/gc/mutator.h"

size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *result, size_t size) {
  struct mutator_totals totals = mutators_totals();
  size_t heap_size = budget_heap_size();
  struct GC_prof_stats_s stats = {
      .heapsize_full = heap_size,
      .free_bytes_full = heap_size - (heap.pages.taken << PAGE_SHIFT),
      .bytes_allocd_since_gc = totals.allocated - history.allocated,
      .allocd_bytes_before_gc = history.allocated,
      .non_gc_bytes = GC_non_gc_bytes,
      .gc_no = GC_gc_no,
      .markers_m1 = (GC_word)GC_parallel,
      .bytes_reclaimed_since_gc = history.reclaimed_last,
      .reclaimed_bytes_before_gc = history.reclaimed_before,
      .expl_freed_bytes_since_gc = totals.freed - history.freed,
      .obtained_from_os_bytes = max_size(heap.pages.size, heap_size),
  };
  /* A newer client's further fields read as -1. */
  memset(result, 0xff, size);
  size = min_size(size, sizeof stats);
  memcpy(result, &stats, size);
  return size;
}

size_t GC_get_prof_stats(struct GC_prof_stats_s *result, size_t size) {
  heap_lock();
  size = GC_get_prof_stats_unsafe(result, size);
  heap_unlock();
  return size;
}

/* The single figures take no lock, because clients ask for them inside collection callbacks. */
static struct GC_prof_stats_s snapshot(void) {
  struct GC_prof_stats_s stats;
  GC_get_prof_stats_unsafe(&stats, sizeof stats);
  return stats;
}

size_t GC_get_heap_size(void) {
  return budget_heap_size();
}

size_t GC_get_free_bytes(void) {
  return snapshot().free_bytes_full;
}

/* Memory that went back to the kernel is no longer part of the heap. */
size_t GC_get_unmapped_bytes(void) {
  return 0;
}

size_t GC_get_bytes_since_gc(void) {
  return snapshot().bytes_allocd_since_gc;
}

size_t GC_get_expl_freed_bytes_since_gc(void) {
  return snapshot().expl_freed_bytes_since_gc;
}

size_t GC_get_total_bytes(void) {
  return mutators_totals().allocated;
}

size_t GC_get_obtained_from_os_bytes(void) {
  return snapshot().obtained_from_os_bytes;
}

size_t GC_get_memory_use(void) {
  return heap.pages.taken << PAGE_SHIFT;
}

void GC_get_heap_usage_safe(GC_word *heap_size, GC_word *free_bytes, GC_word *unmapped_bytes,
                            GC_word *bytes_since_gc, GC_word *total_bytes) {
  struct GC_prof_stats_s stats;
  GC_get_prof_stats(&stats, sizeof stats);
  if (heap_size) *heap_size = stats.heapsize_full;
  if (free_bytes) *free_bytes = stats.free_bytes_full;
  if (unmapped_bytes) *unmapped_bytes = stats.unmapped_bytes;
  if (bytes_since_gc) *bytes_since_gc = stats.bytes_allocd_since_gc;
  if (total_bytes) *total_bytes = stats.allocd_bytes_before_gc + stats.bytes_allocd_since_gc;
}

GC_word GC_get_gc_no(void) {
  return GC_gc_no;
}

unsigned long GC_get_full_gc_total_time(void) {
  return (unsigned long)(history.full_ns / 1000000);
}
