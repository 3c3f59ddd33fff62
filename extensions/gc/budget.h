/* Applies the policy and the limits to each request for heap. The heap is locked throughout. */
#ifndef HEAPKIT_GC_BUDGET_H
#define HEAPKIT_GC_BUDGET_H

#include "extensions/gc/policy.h"

/* Ask again after each collection, and after the heap has failed to supply what was granted. */
struct budget_request {
  size_t pages; /* 0 to reuse a span */
  bool failed;
  unsigned collections, full_collections;
};

enum budget_answer { BUDGET_GRANTED, BUDGET_COLLECTED, BUDGET_REFUSED };

struct budget {
  struct policy policy;
  size_t spent;      /* bytes handed to threads since the last collection */
  size_t outside;    /* the part of that which is not in the heap */
  size_t least_heap; /* GC_expand_hp */
  size_t interval;   /* HEAPKIT_GC_INTERVAL; 0 for none */
  enum { MINOR_MEASURED, MINOR_ALWAYS, MINOR_NEVER } minor_rule;
};

extern struct budget budget __attribute__((visibility("hidden")));

enum budget_answer budget_ask(struct budget_request *request);
/* `bytes` of a span are now a thread's to allocate. */
void budget_spend(size_t span, size_t bytes);
void budget_refund(size_t bytes);

/* For memory outside the heap that only a collection can free. */
void budget_spend_outside(size_t bytes);

/* Whether the plan is close to its next collection. */
bool budget_nearly_spent(void);

/* Plans the next cycle. */
void budget_renew(struct cycle *cycle);

/* Gives up on this cycle's collection, and lets the heap grow instead. */
void budget_postpone(void);

/* Returns memory beyond the plan to the kernel. */
void budget_trim(void);

size_t budget_heap_size(void);

/* Lets the heap be this much larger before the next collection, if the limits allow. */
bool budget_expand(size_t more);

#endif
