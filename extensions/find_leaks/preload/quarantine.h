/* Freed blocks wait here before they are used again. Programs keep dangling pointers, and if a new
 * block took a freed one's address at once, such a pointer would hide that it leaks. */
#ifndef HEAPKIT_FIND_LEAKS_QUARANTINE_H
#define HEAPKIT_FIND_LEAKS_QUARANTINE_H

#include "extensions/find_leaks/preload/block.h"

void quarantine_add(struct block block);

/* Moves what this thread has freed to the queue that all threads share. */
void quarantine_hand_in(void);

/* Releases all that waits, for when memory has run out. False if nothing did. */
bool quarantine_empty(void);

/* For fork. */
void quarantine_lock(void);
void quarantine_unlock(void);

#endif
