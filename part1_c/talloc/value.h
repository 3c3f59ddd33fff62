/* A Scheme value. An interpreter may replace this file with its own: the other files rely only on
 * these names, not on their order or on the size of a Value. */
#ifndef HEAPKIT_VALUE_H
#define HEAPKIT_VALUE_H

typedef enum { INT_TYPE, DOUBLE_TYPE, STR_TYPE, CONS_TYPE, NULL_TYPE, PTR_TYPE } valueType;

struct ConsCell {
  struct Value *car, *cdr;
};

typedef struct Value {
  valueType type;
  union {
    int i;
    double d;
    char *s;
    void *p;
    struct ConsCell c;
  };
} Value;

#endif
