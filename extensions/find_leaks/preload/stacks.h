/* Records the stack of each allocation. Equal stacks are stored once, and named by a number. */
#ifndef HEAPKIT_FIND_LEAKS_STACKS_H
#define HEAPKIT_FIND_LEAKS_STACKS_H

#include "extensions/find_leaks/preload/frames.h"

/* A stack that is not known: memory ran out, or the program overwrote the block's tail. */
enum { STACK_UNKNOWN = 0 };

struct stack {
  uint32_t number_in_findings; /* from 1; 0 until it is written */
  uint32_t depth;
  uint32_t frames[];
};

void stacks_init(unsigned depth);

/* The stack of a function's caller. Takes that function's __builtin_frame_address(0). */
uint32_t stacks_record(const uintptr_t *frame_record);

/* For when an address no longer stands for the code that it did. */
void stacks_forget_routes(void);

/* In the child of a fork: what was allocated so far is the parent's to answer for. */
void stacks_disown(void);

/* The rest need table_lock. */
bool stacks_any_own(void);

/* Where the stacks are stored. Two frame numbers side by side can look like a pointer. */
void stacks_visit_memory(void (*visit)(uintptr_t start, uintptr_t end));

/* An empty stack for STACK_UNKNOWN, and for any number that is not a stack's. */
struct stack *stacks_get(uint32_t number);

/* False for a parent's stack, and for the loader's, which keeps blocks for threads yet to come. */
bool stacks_is_programs(uint32_t number);

#endif
