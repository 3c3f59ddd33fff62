/* Scheme's lists, in memory from talloc. A call that makes no sense fails an assertion. One that
 * makes a value returns NULL if memory has run out. */
#ifndef HEAPKIT_LINKEDLIST_H
#define HEAPKIT_LINKEDLIST_H

#include <stdbool.h>

#include "value.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A new empty list, which the caller may turn into any other value. */
Value *makeNull(void);

Value *cons(Value *car, Value *cdr);

/* New cells that share the items of `list`. */
Value *reverse(Value *list);

Value *car(Value *list);
Value *cdr(Value *list);
bool isNull(Value *value);
int length(Value *list);

/* Prints any value on a line of its own, as in: (1 2.5 text (nested) (a . pair)) */
void display(Value *list);

#ifdef __cplusplus
}
#endif

#endif
