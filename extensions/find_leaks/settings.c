#define _GNU_SOURCE 1
#include "extensions/find_leaks/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PRELOAD "LD_PRELOAD="
#define SETTINGS "HEAPKIT_FIND_LEAKS=" /* depth, children, library and folder, between colons */

/* What follows `prefix`, or NULL. */
static char *after(const char *prefix, char *text) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

int settings_add(const struct settings *settings, char *const environment[], settings_user *use,
                 void *context) {
  size_t count = 0;
  const char *others = NULL;
  for (; environment && environment[count]; count++) {
    if (after(SETTINGS, environment[count])) return use(environment, context);
    if (after(PRELOAD, environment[count])) others = after(PRELOAD, environment[count]);
  }
  char preload[sizeof PRELOAD + strlen(settings->library) + (others ? 1 + strlen(others) : 0)];
  sprintf(preload, PRELOAD "%s%s%s", settings->library, others ? ":" : "", others ? others : "");
  char values[sizeof SETTINGS + 32 + strlen(settings->library) + strlen(settings->folder)];
  sprintf(values, SETTINGS "%u:%d:%s:%s", settings->depth, settings->children, settings->library,
          settings->folder);

  char *copy[count + 3];
  for (size_t i = 0; i < count; i++) {
    copy[i] = after(PRELOAD, environment[i]) ? preload : environment[i];
  }
  if (!others) copy[count++] = preload;
  copy[count++] = values;
  copy[count] = NULL;
  return use(copy, context);
}

static bool parse(struct settings *settings, char *text) {
  settings->depth = (unsigned)strtoul(text, &text, 10);
  if (*text != ':') return false;
  settings->children = strtoul(text + 1, &text, 10);
  const char *colon = *text == ':' ? strchr(++text, ':') : NULL;
  if (!colon) return false;
  snprintf(settings->library, PATH_MAX, "%.*s", (int)(colon - text), text);
  snprintf(settings->folder, PATH_MAX, "%s", colon + 1);
  return true;
}

bool settings_read(struct settings *settings, char *const environment[]) {
  for (; *environment; environment++) {
    char *values = after(SETTINGS, *environment);
    if (values) return parse(settings, values);
  }
  return false;
}

/* Not by unsetenv: bash, for one, has its own, which does not work this early. */
void settings_remove(const struct settings *settings, char *environment[]) {
  char **kept = environment, **entry = environment;
  for (; *entry; entry++) {
    char *list = after(PRELOAD, *entry), *rest = list ? after(settings->library, list) : NULL;
    if (after(SETTINGS, *entry) || (rest && !*rest)) continue;
    /* The name moves up to meet the user's own libraries. */
    *kept++ =
        rest && *rest == ':' ? memmove(rest + 1 - (list - *entry), *entry, list - *entry) : *entry;
  }
  while (kept != entry) *kept++ = NULL;
}
