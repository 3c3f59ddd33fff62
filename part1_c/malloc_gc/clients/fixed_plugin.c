/* A library for dlopen whose thread-local the loader puts beside the program's own. */
static __thread void *fixed __attribute__((tls_model("initial-exec")));

void **plugin_place(int index) {
  return &fixed + index;
}
