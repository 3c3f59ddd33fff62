#include <stdlib.h>

static void *volatile global;
static thread_local void *volatile per_thread;

void plugin_keep_global(void) {
  global = malloc(10);
}

void plugin_hold(void) {
  plugin_keep_global();
  per_thread = malloc(200);
}
