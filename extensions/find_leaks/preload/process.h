/* The checker's view of the process that it is loaded into. */
#ifndef HEAPKIT_FIND_LEAKS_PROCESS_H
#define HEAPKIT_FIND_LEAKS_PROCESS_H

#include <sys/types.h>

#include "extensions/find_leaks/settings.h"

/* The settings for a program that this process is about to run, or NULL if that
 * program is not to be checked. */
const struct settings *process_settings_for_exec(void);

/* Leaves the command a note that this process owes a check; see findings.h. */
void process_expect_check_of(pid_t id);

void process_before_exec(void);
void process_after_failed_exec(void);

#endif
