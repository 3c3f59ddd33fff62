/* How the command gets the checker into a program: through two environment variables. The checker
 * takes them out again, so the program sees the environment that the user gave it. */
#ifndef HEAPKIT_FIND_LEAKS_SETTINGS_H
#define HEAPKIT_FIND_LEAKS_SETTINGS_H

#include <limits.h>

struct settings {
  unsigned depth;
  bool children;          /* also check the programs that child processes run */
  char library[PATH_MAX]; /* with no space or colon, which LD_PRELOAD takes for separators */
  char folder[PATH_MAX];  /* for findings.h */
};

typedef int settings_user(char *const environment[], void *context);

/* Calls `use` with a copy of `environment` that loads the checker, or with the
 * environment itself if it already has settings. The copy is on the stack,
 * because a child of vfork must not allocate. */
int settings_add(const struct settings *settings, char *const environment[], settings_user *use,
                 void *context);

/* False if the environment has none. */
bool settings_read(struct settings *settings, char *const environment[]);

/* Undoes settings_add in place. */
void settings_remove(const struct settings *settings, char *environment[]);

#endif
