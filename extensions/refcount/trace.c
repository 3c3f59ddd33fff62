#define _GNU_SOURCE 1
#include "extensions/refcount/trace.h"

#include "part1_c/core/slab.h"
#include "part1_c/core/slab_each.h"

struct trace {
  enum trace_mode mode;
  struct header *unvisited; /* a stack of reached objects, linked by `next` */
  struct delay delay;
  struct header **garbage_end;
  struct trace_result result;
};

void trace_settle_heap(void) {
  slab_lock();
  slab_settle();
}

void trace_begin(void) {
  gate_close();
  trace_settle_heap();
}

void trace_end(void) {
  slab_unlock();
  gate_open();
}

void trace_visit(struct header *header, enum trace_mode mode, hk_visitor *visitor, void *context) {
  header->type->visit(object_of(header), visitor, context);
  if (unlikely(mode == TRACE_WEAK_AS_STRONG)) visitor(weak_target(header), context);
}

static void discount_soon(void *reference, void *delay) {
  trace_discount(delay_pass(delay, reference));
}

static inline void discount_references(void *block, size_t size, void *delay) {
  (void)size;
  struct header *header = block;
  if (header->colour == UNREACHED) header->type->visit(object_of(header), discount_soon, delay);
}

static ALWAYS_INLINE void reach(struct trace *trace, void *reference) {
  if (!reference || header_of(reference)->colour != UNREACHED) return;
  struct header *header = header_of(reference);
  header->colour = REACHED;
  header->next = trace->unvisited;
  trace->unvisited = header;
}

static void reach_soon(void *reference, void *trace) {
  reach(trace, delay_pass(&((struct trace *)trace)->delay, reference));
}

static inline void visit_reached(struct trace *trace) {
  for (struct header *header; (header = trace->unvisited);) {
    trace->unvisited = header->next;
    trace_visit(header, trace->mode, reach_soon, trace);
  }
}

static bool is_held(const struct header *header, enum trace_mode mode) {
  /* With no inner references and a count of zero, it is dying on some thread, which will free it.
   */
  return header->inner_count == 0 ||
         header->inner_count != __atomic_load_n(&header->count, __ATOMIC_SEQ_CST) ||
         (mode == TRACE_DESTROYED_ONLY && header->needs_destroy);
}

static inline void reach_if_held(void *block, size_t size, void *context) {
  (void)size;
  struct trace *trace = context;
  struct header *header = block;
  if (header->colour != UNREACHED || !is_held(header, trace->mode)) return;
  reach(trace, object_of(header));
  visit_reached(trace);
}

static inline void sort_out(void *block, size_t size, void *context) {
  struct trace *trace = context;
  struct header *header = block;
  if (header->colour == UNREACHED) {
    header->colour = GARBAGE;
    trace->result.garbage_bytes += size;
    trace->result.needs_destroy |= header->needs_destroy;
    *trace->garbage_end = header;
    trace->garbage_end = &header->next;
  } else if (header->colour == REACHED) {
    trace_reset(header);
    trace->result.surviving_bytes += size;
  } else if (header->colour == UNTRACED) {
    trace->result.surviving_bytes += size;
  }
}

struct trace_result trace_find_garbage(enum trace_mode mode) {
  struct trace trace = {.mode = mode, .garbage_end = &trace.result.garbage};
  slab_each_block(discount_references, &trace.delay);
  for (void *reference; (reference = delay_take(&trace.delay));) trace_discount(reference);
  slab_each_block(reach_if_held, &trace);
  for (void *reference; (reference = delay_take(&trace.delay));) {
    reach(&trace, reference);
    visit_reached(&trace);
  }
  slab_each_block(sort_out, &trace);
  *trace.garbage_end = NULL;
  return trace.result;
}
