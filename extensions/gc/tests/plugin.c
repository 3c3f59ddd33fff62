/* A library for the cases to load and unload. */
void *plugin_global;
__thread void *plugin_thread_local;
