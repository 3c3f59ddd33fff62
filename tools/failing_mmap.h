/* Linked into a test's client, this replaces mmap and mremap for the libraries under test. */
#ifndef HEAPKIT_TOOLS_FAILING_MMAP_H
#define HEAPKIT_TOOLS_FAILING_MMAP_H

/* So many more calls work, and then all fail. Below 0, all work. */
extern volatile long mmap_calls_left;
extern volatile long mmap_failures;

#endif
