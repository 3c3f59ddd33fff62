/* A library for the cases to load and unload. */
void *plugin_global;
thread_local void *plugin_thread_local;

void while_plugin_loads(void) __attribute__((weak));

static __attribute__((constructor)) void load(void) {
  if (while_plugin_loads) while_plugin_loads();
}
