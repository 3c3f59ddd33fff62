#define _GNU_SOURCE 1
#include "extensions/find_leaks/command/symbols.h"

#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "extensions/find_leaks/command/libbacktrace.h"
#include "extensions/find_leaks/command/support.h"

char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

struct module {
  struct name *path;
  struct backtrace_state *state;
};

/* libbacktrace asks the loader for the libraries of its own process. The linker sends that call
 * here (--wrap). It takes a nameless one for the file that it was given, loaded at address 0. */
int __wrap_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context) {
  struct dl_phdr_info only = {.dlpi_name = ""};
  return visit(&only, sizeof only, context);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

static int compare_modules(const void *a, const void *b) {
  return memcmp(a, b, offsetof(struct module, state));
}

static int compare_places(const void *a, const void *b) {
  return memcmp(a, b, sizeof(struct place));
}

static int compare_locations(const void *a, const void *b) {
  return memcmp(a, b, offsetof(struct location, count));
}

static struct name *name_of(const char *text) {
  static void *names;
  if (!text || !*text) return NULL;
  struct name *name = intern(&names, &(struct name){.text = text}, sizeof *name, compare_names);
  if (name->text == text) name->text = must(strdup(text));
  return name;
}

static struct name *function_name(const char *symbol) {
  bool mangled = symbol && strncmp(symbol, "_Z", 2) == 0;
  char *readable = mangled ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
  struct name *name = name_of(readable ? readable : symbol);
  free(readable);
  return name;
}

/* A file without symbols is no error: its places have only an address. */
static void ignore_error(void *context, const char *message, int cause) {
  (void)context, (void)message, (void)cause;
}

struct lookup {
  struct location *location;
  const char *symbol; /* from the symbol table, for code without debugging information */
};

static void take_symbol(void *context, uintptr_t pc, const char *symbol, uintptr_t start,
                        uintptr_t size) {
  (void)pc, (void)start, (void)size;
  ((struct lookup *)context)->symbol = symbol;
}

static int take_line(void *context, uintptr_t pc, const char *file, int line, const char *symbol) {
  static void *places;
  struct lookup *lookup = context;
  struct location *location = lookup->location;
  struct place place = {function_name(symbol ? symbol : lookup->symbol), name_of(file),
                        location->module, (uintptr_t)line, file && line ? 0 : pc};
  make_room(&location->places, location->count, sizeof *location->places);
  location->places[location->count++] = intern(&places, &place, sizeof place, compare_places);
  return 0;
}

const struct location *symbols_locate(const char *path, uintptr_t return_address) {
  static void *locations, *modules;
  struct location key = {.module = name_of(path), .return_address = return_address};
  struct location *location = intern(&locations, &key, sizeof key, compare_locations);
  if (location->count) return location;

  struct lookup lookup = {location, NULL};
  uintptr_t call = return_address - 1;
  /* Given a missing file, libbacktrace would read our own. */
  if (key.module && access(path, R_OK) == 0) {
    struct module *module =
        intern(&modules, &(struct module){key.module, NULL}, sizeof *module, compare_modules);
    if (!module->state) {
      module->state = must(backtrace_create_state(key.module->text, false, ignore_error, NULL));
    }
    backtrace_syminfo(module->state, call, take_symbol, ignore_error, &lookup);
    backtrace_pcinfo(module->state, call, take_line, ignore_error, &lookup);
  }
  if (!location->count) take_line(&lookup, call, NULL, 0, NULL);
  return location;
}

char *symbols_describe(const struct place *place, bool whole_paths) {
  const char *function = place->function ? place->function->text : "???";
  const struct name *path = place->address ? place->module : place->file;
  if (!path) return format_text("%s at 0x%" PRIxPTR, function, place->address);
  const char *shown = whole_paths ? path->text : basename(path->text);
  return place->address ? format_text("%s in %s+0x%" PRIxPTR, function, shown, place->address)
                        : format_text("%s at %s:%" PRIuPTR, function, shown, place->line);
}
