/* A library for dlopen, with one place of each kind to keep a pointer in. */
static void *global;
static __thread void *dynamic[400]; /* too large for the loader's reserve, so it calls malloc */

void **plugin_place(int index) {
  return index ? &dynamic[399] : &global;
}
