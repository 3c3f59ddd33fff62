/* What the client has chosen. The rest of it is in the exported variables of gc.h. */
#ifndef HEAPKIT_GC_SETTINGS_H
#define HEAPKIT_GC_SETTINGS_H

#include "extensions/gc/include/gc_mark.h"

struct settings {
  GC_on_collection_event_proc on_collection_event;
  GC_start_callback_proc start_callback;
  GC_await_finalize_proc await_finalize;
  GC_has_static_roots_func has_static_roots;
  GC_warn_proc warn;
  GC_abort_func on_abort;
  int manual_collection, unmap_on_request;
  int log_descriptor;
  bool logging, verify;
};

extern struct settings settings __attribute__((visibility("hidden")));

void settings_read_environment(void);

#endif
