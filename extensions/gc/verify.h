/* The checking mode, HEAPKIT_GC_VERIFY=1. Each check aborts on a fault. The world is stopped. */
#ifndef HEAPKIT_GC_VERIFY_H
#define HEAPKIT_GC_VERIFY_H

/* Checks that no write went unreported, and that a full marking reaches nothing that is white. */
void verify_minor_marking(void);

/* At the end of a collection: checks the tables, and notes what the guarded pages hold. */
void verify_heap(void);

#endif
