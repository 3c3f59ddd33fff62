/* Looking at the whole heap without changing it. */
#define _GNU_SOURCE 1
#include "extensions/refcount/trace.h"
#include "part1_c/core/slab.h"

/* The `weak` word means something else once the count is zero. */
static bool is_alive(struct header *header) {
  return header->colour != GARBAGE && __atomic_load_n(&header->count, __ATOMIC_SEQ_CST) != 0;
}

struct search {
  const hk_type *type;
  hk_visitor *visitor;
  void *context;
};

static void lend_if_wanted(void *block, size_t size, void *context) {
  (void)size;
  struct search *search = context;
  struct header *header = block;
  if (hk_type_of(object_of(header)) != search->type) return;
  if (header->colour == GARBAGE || !object_retain_unless_dying(header)) return;
  search->visitor(object_of(header), search->context);
  hk_release(object_of(header));
}

void hk_each_object(const hk_type *type, hk_visitor *visitor, void *context) {
  struct search search = {type, visitor, context};
  trace_begin();
  slab_walk(lend_if_wanted, &search);
  trace_end();
  object_drain();
}

/* ---- hk_survey: a trace that discounts the handles too. Its "garbage" is what they alone hold. */

struct survey {
  hk_survey_node *node;
  hk_survey_edge *edge;
  void *context;
  void *from;
};

static void discount_weak_owner(void *block, size_t size, void *unused) {
  (void)size, (void)unused;
  struct header *header = block;
  if (is_alive(header)) trace_discount(header->weak);
}

/* Surveyed objects are coloured REACHED: GARBAGE may be another thread's, which it is freeing. */
static void *value_of(void *reference) {
  bool surveyed = reference && header_of(reference)->colour == REACHED;
  return surveyed ? header_of(reference)->survey_value : NULL;
}

static void report_edge(void *reference, void *context) {
  struct survey *survey = context;
  void *to = value_of(reference);
  if (to && survey->from) survey->edge(survey->from, to, survey->context);
}

static void report_edges(void *block, size_t size, void *context) {
  (void)size;
  struct header *header = block;
  if (header->colour != REACHED) return;
  ((struct survey *)context)->from = header->survey_value;
  trace_visit(header, TRACE_WEAK_AS_STRONG, report_edge, context);
}

static void reset_if_reached(void *block, size_t size, void *unused) {
  (void)size, (void)unused;
  if (((struct header *)block)->colour == REACHED) trace_reset(block);
}

void hk_survey(void **handles, size_t count, hk_survey_node *node, hk_survey_edge *edge,
               void *context) {
  struct survey survey = {node, edge, context, NULL};
  trace_begin();
  for (size_t i = 0; i < count; i++) trace_discount(handles[i]);
  slab_walk(discount_weak_owner, NULL);
  struct header *surveyed = trace_find_garbage(TRACE_WEAK_AS_STRONG).garbage;
  for (struct header *header = surveyed, *next; header; header = next) {
    next = header->next;
    header->colour = REACHED;
    header->survey_value = node(object_of(header), context);
  }
  slab_walk(report_edges, &survey);
  for (size_t i = 0; i < count; i++) handles[i] = value_of(handles[i]);
  slab_walk(reset_if_reached, NULL);
  trace_end();
}

/* ---- hk_check ---- */

static void check_reference(void *reference, void *sound) {
  if (!reference) return;
  size_t size;
  struct header *header = header_of(reference);
  if (slab_block_of(header, &size) == header && is_alive(header)) {
    trace_discount(reference);
  } else {
    *(bool *)sound = false;
  }
}

static void check_object(void *block, size_t size, void *sound) {
  (void)size;
  struct header *header = block;
  if (header->colour == REACHED || header->locked) *(bool *)sound = false;
  if (header->colour == UNREACHED) header->type->visit(object_of(header), check_reference, sound);
}

static void check_count(void *block, size_t size, void *sound) {
  (void)size;
  struct header *header = block;
  if (header->colour != UNREACHED) return;
  if (header->inner_count > hk_count(object_of(header))) *(bool *)sound = false;
  trace_reset(header);
}

bool hk_check(void) {
  bool sound = true;
  trace_begin();
  slab_walk(check_object, &sound);
  slab_walk(check_count, &sound);
  trace_end();
  return sound;
}
