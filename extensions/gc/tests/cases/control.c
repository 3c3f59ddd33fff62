/* Statistics, callbacks, settings, and running out of memory. */
#include "extensions/gc/tests/cases/cases.h"

#include <gc_typed.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

CASE(statistics_follow_allocation) {
  GC_INIT();
  GC_disable();
  size_t total_before = GC_get_total_bytes();
  void *kept = GC_MALLOC_ATOMIC(8 * MB);
  churn(8 * MB);
  GC_word heap, free_bytes, unmapped, since, total;
  GC_get_heap_usage_safe(&heap, &free_bytes, &unmapped, &since, &total);
  GC_get_heap_usage_safe(NULL, NULL, NULL, NULL, NULL);
  assert(heap == GC_get_heap_size() && free_bytes == GC_get_free_bytes());
  assert(since == GC_get_bytes_since_gc() && total == GC_get_total_bytes());
  assert(heap - free_bytes >= 16 * MB && free_bytes < heap && heap < 40 * MB);
  assert(since >= 16 * MB && total - total_before >= 16 * MB && total - total_before < 24 * MB);

  GC_enable();
  scrub_stack();
  GC_gcollect();
  size_t in_use = GC_get_heap_size() - GC_get_free_bytes();
  assert(in_use >= 8 * MB && in_use < 10 * MB);
  assert(GC_get_bytes_since_gc() < MB && GC_get_total_bytes() >= total - MB);
  keep_alive(kept);
}

CASE(disabling_nests_and_stops_every_collection) {
  GC_INIT();
  GC_word before = GC_get_gc_no();
  GC_disable();
  GC_disable();
  GC_enable();
  churn(20 * MB);
  GC_gcollect();
  assert(GC_is_disabled() && GC_get_gc_no() == before);
  GC_enable();
  GC_gcollect();
  assert(!GC_is_disabled() && GC_get_gc_no() == before + 1);
}

static int starts, open_collections, ended_collections;

static void on_start(void) {
  starts++;
}

static void on_event(GC_EventType event) {
  if (event == GC_EVENT_START) assert(open_collections++ == 0);
  if (event == GC_EVENT_MARK_START) assert(open_collections == 1);
  if (event == GC_EVENT_END) {
    assert(--open_collections == 0);
    ended_collections++;
  }
}

CASE(callbacks_report_each_collection) {
  GC_INIT();
  GC_word before = GC_get_gc_no();
  GC_set_start_callback(on_start);
  GC_set_on_collection_event(on_event);
  assert(GC_get_start_callback() == on_start);
  GC_gcollect();
  assert(starts == 1 && ended_collections == 1);
  churn(64 * MB);
  assert(ended_collections > 2 && (GC_word)ended_collections == GC_get_gc_no() - before);
  /* Guile runs its after-gc-hook, and prunes its weak tables, from the start callback. */
  assert(starts > 2);
}

static size_t figures_read;

static void read_statistics(void) {
  size_t in_use = GC_get_heap_size() - GC_get_free_bytes();
  assert(in_use + GC_get_bytes_since_gc() + GC_get_total_bytes() + GC_get_gc_no() > 0);
  figures_read++;
}

static void read_statistics_on_event(GC_EventType event) {
  (void)event;
  read_statistics();
}

/* These getters take no lock, so that a callback, which holds it, may use them. */
CASE(callbacks_may_read_statistics) {
  churn(MB);
  GC_set_start_callback(read_statistics);
  GC_set_on_collection_event(read_statistics_on_event);
  GC_gcollect();
  assert(figures_read >= 3);
}

static long guarded_count;

static void *add_one(void *result) {
  long seen = guarded_count;
  keep_alive(&guarded_count);
  guarded_count = seen + 1;
  return result;
}

static void *add_many(void *unused) {
  for (int i = 0; i < 100000; i++) assert(GC_call_with_alloc_lock(add_one, &i) == &i);
  return unused;
}

CASE(allocation_lock_excludes_other_threads) {
  GC_INIT();
  pthread_t thread;
  assert(GC_pthread_create(&thread, NULL, add_many, NULL) == 0);
  add_many(NULL);
  GC_pthread_join(thread, NULL);
  assert(guarded_count == 200000);
}

CASE(settings_read_back) {
  GC_INIT();
  assert(GC_get_version() >> 16 == GC_VERSION_MAJOR && GC_get_free_space_divisor() == 3);
  GC_set_free_space_divisor(7);
  GC_set_java_finalization(0);
  GC_set_time_limit(25);
  GC_set_dont_expand(1);
  assert(GC_get_free_space_divisor() == 7 && !GC_get_java_finalization());
  assert(GC_get_time_limit() == 25 && GC_get_dont_expand());
  assert(GC_get_suspend_signal() > 0 && GC_get_thr_restart_signal() != 0);
}

CASE(incremental_hints_lose_nothing) {
  GC_INIT();
  GC_enable_incremental();
  void **old = GC_MALLOC(64);
  struct witness *witness = plant(old);
  while (GC_collect_a_little()) churn(1000);
  GC_gcollect_and_unmap();
  assert(survives(witness));
  keep_alive(old);
}

SPECIAL_CASE(expanded_heap_puts_off_collection) {
  GC_INIT();
  assert(GC_expand_hp(64 * MB) && GC_get_heap_size() >= 64 * MB);
  GC_word before = GC_get_gc_no();
  churn(32 * MB);
  assert(GC_get_gc_no() <= before + 1);
}

static size_t refused_size;
static int warnings;

static void *refuse(size_t size) {
  refused_size = size;
  return NULL;
}

static void *offer_spare(size_t size) {
  (void)size;
  return &refused_size;
}

static void count_warning(char *format, GC_word argument) {
  (void)argument;
  assert(strlen(format) > 0);
  warnings++;
}

CASE(requests_near_size_max_fail_cleanly) {
  GC_INIT();
  GC_set_warn_proc(GC_ignore_warn_proc);
  char *kept = GC_STRDUP("kept");
  GC_descr descriptor = GC_make_descriptor(&(GC_word){2}, 2);
  static const size_t sizes[] = {SIZE_MAX,        SIZE_MAX - 1,  SIZE_MAX - 8,     SIZE_MAX - 16,
                                 SIZE_MAX - 4096, SIZE_MAX - MB, SIZE_MAX / 2 + 1, SIZE_MAX >> 14};
  for (int i = 0; i < 8; i++) {
    volatile size_t size = sizes[i];
    assert(!GC_malloc(size) && !GC_malloc_atomic(size) && !GC_malloc_uncollectable(size));
    assert(!GC_malloc_ignore_off_page(size) && !GC_generic_malloc(size, 1));
    assert(!GC_realloc(kept, size) && !GC_memalign(64, size) && !GC_malloc_many(size));
    assert(!GC_malloc_explicitly_typed(size, descriptor));
    assert(!GC_calloc_explicitly_typed(size, 16, descriptor) && !GC_expand_hp(size));
  }
  churn(MB);
  assert(strcmp(kept, "kept") == 0);
}

CASE(out_of_memory_handler_supplies_the_result) {
  GC_INIT();
  GC_set_warn_proc(count_warning);
  GC_set_oom_fn(offer_spare);
  assert(GC_get_oom_fn() == offer_spare && GC_get_warn_proc() == count_warning);
  void *volatile result = GC_malloc(SIZE_MAX / 4);
  assert(result == &refused_size && warnings > 0);
}

static void **chains;

/* Many short chains, so that one stray pointer keeps little. */
NOINLINE static size_t fill_heap(size_t size) {
  enum { CHAINS = 1000 };
  chains = GC_MALLOC_UNCOLLECTABLE(CHAINS * sizeof *chains);
  assert(chains);
  size_t count = 0;
  for (void **object; (object = GC_MALLOC(size)); count++) {
    assert(count * size < 300 * MB); /* above every limit here */
    *object = chains[count % CHAINS];
    chains[count % CHAINS] = object;
    if (count * size < MB) churn(size); /* Garbage must be collected before it gives up. */
  }
  memset(chains, 0, CHAINS * sizeof *chains);
  GC_FREE(chains);
  return count * size;
}

/* Memory that held one size must then serve another. */
static void check_limit(size_t least, size_t most) {
  GC_set_warn_proc(count_warning);
  GC_set_oom_fn(refuse);
  static const size_t sizes[] = {1000, 300000, 120, 5000};
  for (int i = 0; i < 4; i++) {
    size_t held = fill_heap(sizes[i]);
    assert(held >= least && held <= most && refused_size >= sizes[i]);
    refused_size = 0;
    scrub_stack();
    churn(most);
  }
}

CASE(heap_limit_holds) {
  GC_INIT();
  GC_set_max_heap_size(16 * MB);
  check_limit(9 * MB, 16 * MB);
  assert(GC_get_heap_size() <= 16 * MB);
}

SPECIAL_CASE(heap_limit_is_16_mb) {
  GC_INIT();
  check_limit(9 * MB, 16 * MB);
}

/* The C library and other threads need their share of the limit too. */
SPECIAL_CASE(process_limit_is_200_mb) {
  GC_INIT();
  void *other = malloc(20 * MB);
  assert(other);
  keep_alive(memset(other, 1, 20 * MB));
  pthread_t thread;
  assert(GC_pthread_create(&thread, NULL, collect_while_holding, NULL) == 0);
  GC_pthread_join(thread, NULL);
  check_limit(50 * MB, 200 * MB);
  assert(process_status("VmHWM") * 1024 < 200 * MB);
  free(other);
}

SPECIAL_CASE(abort_on_out_of_memory) {
  GC_abort_on_oom();
}

/* For the tests of environment variables. */
SPECIAL_CASE(describe_a_run) {
  GC_INIT();
  size_t initial = GC_get_heap_size();
  GC_word before = GC_get_gc_no();
  void *kept = GC_MALLOC(8 * MB);
  churn(40 * MB);
  printf("initial_mb %zu\ncollections %lu\ndivisor %lu\ninterior %d\n", initial / MB,
         (unsigned long)(GC_get_gc_no() - before), (unsigned long)GC_get_free_space_divisor(),
         GC_get_all_interior_pointers());
  keep_alive(kept);
}

/* Not a test of the collector: passes if the kernel offers what minor collections need. */
SPECIAL_CASE(kernel_tracks_writes) {
  enum { USER_MODE_ONLY = 1, FEATURE_WP_ASYNC = 1 << 15 }; /* newer than some systems' headers */
  int descriptor = (int)syscall(SYS_userfaultfd, USER_MODE_ONLY);
  struct uffdio_api api = {.api = UFFD_API, .features = FEATURE_WP_ASYNC};
  assert(ioctl(descriptor, UFFDIO_API, &api) == 0);
}

/* The kernel flags each mapping in which userfaultfd tracks writes. */
SPECIAL_CASE(writes_are_tracked) {
  collect_while_holding(NULL);
  FILE *mappings = fopen("/proc/self/smaps", "r");
  assert(mappings);
  char line[512];
  do assert(fgets(line, sizeof line, mappings));
  while (strncmp(line, "VmFlags:", 8) != 0 || !strstr(line, " uw"));
  fclose(mappings);
}
