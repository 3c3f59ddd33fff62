/* The checker's view of the process that it is loaded into. */
#ifndef HEAPKIT_FIND_LEAKS_PROCESS_H
#define HEAPKIT_FIND_LEAKS_PROCESS_H

#include "extensions/find_leaks/settings.h"

/* The settings for a program that this process is about to run, or NULL if that
 * program is not to be checked. */
const struct settings *process_settings_for_exec(void);

/* Says whether this process owes a check. It owes none once it has become another program. */
void process_promise_check(bool promised);

#endif
