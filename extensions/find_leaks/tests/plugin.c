#include <stdlib.h>

static void *volatile global;
static __thread void *volatile thread_local;

void plugin_keep_global(void) {
  global = malloc(10);
}

void plugin_hold(void) {
  plugin_keep_global();
  thread_local = malloc(200);
}
