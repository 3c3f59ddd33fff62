#include "extensions/gc/settings.h"

#include <ctype.h>
#include <fcntl.h>

#include "extensions/gc/budget.h"
#include "extensions/gc/ceiling.h"
#include "extensions/gc/crew.h"
#include "extensions/gc/heap.h"
#include "extensions/gc/report.h"

static void *give_null(size_t size) {
  (void)size;
  return NULL;
}

struct settings settings = {.warn = report_print_warning, .log_descriptor = STDERR_FILENO};

GC_word GC_gc_no;
int GC_parallel;
int GC_dont_gc;
char *GC_stackbottom;
void *GC_least_plausible_heap_addr;
void *GC_greatest_plausible_heap_addr;

/* GC_get_NAME and GC_set_NAME, for the value in `place`. */
#define ACCESSORS(type, name, place)                     \
  type GC_get_##name(void) {                             \
    return place;                                        \
  }                                                      \
  void GC_set_##name(type value) {                       \
    __atomic_store_n(&(place), value, __ATOMIC_RELAXED); \
  }

/* The same, for an exported variable GC_NAME. */
#define VARIABLE(type, name, initial) \
  type GC_##name = initial;           \
  ACCESSORS(type, name, GC_##name)

/* The same, for a value that has no effect here. */
#define HINT(type, name, initial)    \
  static type hint_##name = initial; \
  ACCESSORS(type, name, hint_##name)

VARIABLE(int, all_interior_pointers, 1)
VARIABLE(int, dont_expand, 0)
VARIABLE(int, finalize_on_demand, 0)
VARIABLE(int, no_dls, 0)
VARIABLE(GC_word, free_space_divisor, 3)
VARIABLE(GC_word, max_retries, 0)
VARIABLE(GC_oom_func, oom_fn, give_null)
VARIABLE(GC_on_heap_resize_proc, on_heap_resize, NULL)
VARIABLE(GC_finalizer_notifier_proc, finalizer_notifier, NULL)
ACCESSORS(GC_on_collection_event_proc, on_collection_event, settings.on_collection_event)
ACCESSORS(GC_start_callback_proc, start_callback, settings.start_callback)
ACCESSORS(GC_await_finalize_proc, await_finalize_proc, settings.await_finalize)
ACCESSORS(GC_warn_proc, warn_proc, settings.warn)
ACCESSORS(GC_abort_func, abort_func, settings.on_abort)
ACCESSORS(int, disable_automatic_collection, settings.manual_collection)
ACCESSORS(int, force_unmap_on_gcollect, settings.unmap_on_request)

/* Clients chain to the old hook without testing it for NULL. */
static void push_nothing(void) {}
VARIABLE(GC_push_other_roots_proc, push_other_roots, push_nothing)

static int never_stop(void) {
  return 0;
}

/* These have no effect either, but old programs assign the variables. */
VARIABLE(int, java_finalization, 1)
VARIABLE(int, dont_precollect, 0)
VARIABLE(int, find_leak, 0)
VARIABLE(int, full_freq, 19)
VARIABLE(GC_word, non_gc_bytes, 0)
VARIABLE(unsigned long, time_limit, GC_TIME_UNLIMITED)
int GC_use_entire_heap;
HINT(int, manual_vdb_allowed, 0)
HINT(int, max_prior_attempts, 1)
HINT(int, rate, 10)
HINT(size_t, min_bytes_allocd, 1)
HINT(GC_word, allocd_bytes_per_finalizer, 10000)
HINT(GC_stop_func, stop_func, never_stop)
HINT(GC_on_thread_event_proc, on_thread_event, NULL)

void GC_register_has_static_roots_callback(GC_has_static_roots_func callback) {
  settings.has_static_roots = callback;
}

void GC_set_log_fd(int descriptor) {
  settings.log_descriptor = descriptor;
}

void GC_set_markers_count(unsigned markers) {
  if (!GC_is_init_called()) crew_set_size(markers);
}

int GC_get_parallel(void) {
  heap_lock();
  GC_parallel = (int)crew_size() - 1;
  heap_unlock();
  return GC_parallel;
}

void GC_set_max_heap_size(GC_word size) {
  heap_lock();
  ceiling_set_maximum(size);
  heap_unlock();
}

/* The memory itself is mapped when it is first needed. */
int GC_expand_hp(size_t more) {
  GC_init();
  heap_lock();
  bool granted = budget_expand(more);
  heap_unlock();
  return granted;
}

void GC_disable(void) {
  heap_lock();
  GC_dont_gc++;
  heap_unlock();
}

void GC_enable(void) {
  heap_lock();
  GC_dont_gc--;
  heap_unlock();
}

int GC_is_disabled(void) {
  return GC_dont_gc != 0;
}

/* A number, with K, M or G after it for a size. Returns `otherwise` if it is unset or malformed. */
static size_t number_from(const char *name, size_t otherwise) {
  const char *text = secure_getenv(name), *units = "KMG";
  if (!text || !*text) return otherwise;
  char *end;
  size_t value = strtoull(text, &end, 10);
  const char *unit = *end && !end[1] ? strchr(units, toupper(*end)) : NULL;
  unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
  if (isdigit(*text) && (unit || !*end) && value <= SIZE_MAX / 2 >> shift) return value << shift;
  report_warning("GC Warning: %s is ignored: it is no number such as 4, 64K, 512M or 2G\n",
                 (GC_word)name);
  return otherwise;
}

static void read_minor_rule(void) {
  const char *rule = secure_getenv("HEAPKIT_GC_MINOR");
  if (!rule || !*rule) return;
  if (strcasecmp(rule, "always") == 0) {
    budget.minor_rule = MINOR_ALWAYS;
  } else if (strcasecmp(rule, "never") == 0) {
    budget.minor_rule = MINOR_NEVER;
  } else {
    report_warning("GC Warning: HEAPKIT_GC_MINOR is always or never, not %s\n", (GC_word)rule);
  }
}

void settings_read_environment(void) {
  const char *log = secure_getenv("GC_LOG_FILE");
  int descriptor = log ? open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644) : -1;
  if (descriptor >= 0) settings.log_descriptor = descriptor;
  if (log && descriptor < 0) report_warning("GC Warning: cannot open %s\n", (GC_word)log);
  settings.logging = secure_getenv("GC_PRINT_STATS") || secure_getenv("GC_PRINT_VERBOSE_STATS");
  settings.verify = number_from("HEAPKIT_GC_VERIFY", 0);
  if (secure_getenv("GC_DONT_GC")) GC_dont_gc++;
  if (secure_getenv("GC_ALL_INTERIOR_POINTERS")) GC_all_interior_pointers = 1;
  settings.unmap_on_request = number_from("GC_FORCE_UNMAP_ON_GCOLLECT", settings.unmap_on_request);
  size_t divisor = number_from("GC_FREE_SPACE_DIVISOR", 0);
  if (divisor) GC_free_space_divisor = divisor;
  budget.least_heap = number_from("GC_INITIAL_HEAP_SIZE", budget.least_heap);
  size_t maximum = number_from("GC_MAXIMUM_HEAP_SIZE", 0);
  if (maximum) ceiling_set_maximum(maximum);
  budget.interval = number_from("HEAPKIT_GC_INTERVAL", 0);
  size_t markers = number_from("GC_MARKERS", number_from("GC_NPROCS", 0));
  if (markers) crew_set_size((unsigned)min_size(markers, UINT32_MAX));
  read_minor_rule();
}
