#define _GNU_SOURCE 1
#include "extensions/find_leaks/command/report.h"

#include <stdlib.h>
#include <string.h>

#include "extensions/find_leaks/command/support.h"
#include "extensions/find_leaks/command/suppressions.h"

/* Stacks that are the same once recursion is left out. A recursive function that builds a tree has
 * a different stack for every node, and nobody wants a report for each. */
struct site {
  struct leak *leaks[LEAK_KINDS];
  bool in_child, suppressed, is_known;
  size_t count;
  const struct place *places[MAX_PLACES]; /* only `count` are stored */
};

static int compare_sites(const void *left, const void *right) {
  const struct site *a = left, *b = right;
  if (a->in_child != b->in_child) return a->in_child - b->in_child;
  if (a->count != b->count) return a->count < b->count ? -1 : 1;
  return memcmp(a->places, b->places, a->count * sizeof *a->places);
}

struct named_stack {
  struct site *site;
  uint64_t identity; /* equal for stacks that read the same */
};

static struct named_stack name_stack(const struct lost_stack *stack) {
  static void *sites;
  static size_t turn;
  static struct site key;
  struct named_stack named = {NULL, 0};
  size_t count = lost_stack_places(stack, key.places);
  key.in_child = stack->in_child;
  key.count = 0;
  turn++;
  for (size_t i = 0; i < count; i++) {
    const struct place *place = key.places[i];
    named.identity = (named.identity + (uintptr_t)place) * 0x9E3779B97F4A7C15;
    /* Static functions in different files may share a name. */
    struct name *function = place->function;
    if (function && function->seen_in == turn && function->seen_with == place->file) continue;
    if (function) *function = (struct name){function->text, turn, place->file};
    key.places[key.count++] = place;
  }
  size_t size = offsetof(struct site, places) + key.count * sizeof *key.places;
  struct site *site = named.site = intern(&sites, &key, size, compare_sites);
  for (size_t i = 0; i < key.count && !site->is_known; i++) {
    site->suppressed |= suppressions_match(key.places[i]);
  }
  site->is_known = true;
  return named;
}

static void add_block(struct amount *amount, size_t size) {
  amount->bytes += size;
  amount->blocks++;
}

/* What a group of heap_groups learns from the groups that point to it. */
struct inheritance {
  struct leak *holder;
  bool suppressed;
};

struct sorting {
  struct report *report;
  struct named_stack *stacks;
  struct inheritance *inherited;
};

static struct leak *leak_for(struct sorting *sorting, uint32_t stack, enum leak_kind kind) {
  struct report *report = sorting->report;
  struct leak **leak = &sorting->stacks[stack].site->leaks[kind];
  if (!*leak) {
    *leak = must(malloc(sizeof **leak));
    **leak = (struct leak){report->leak_count, kind, .stack = &report->lost.stacks[stack]};
    make_room(&report->leaks, report->leak_count, sizeof *report->leaks);
    report->leaks[report->leak_count++] = *leak;
  }
  const struct named_stack *shown = &sorting->stacks[(*leak)->stack - report->lost.stacks];
  (*leak)->recursive |= shown->identity != sorting->stacks[stack].identity;
  return *leak;
}

static void sort_group(struct sorting *sorting, uint32_t group) {
  struct report *report = sorting->report;
  const struct lost *lost = &report->lost;
  const struct heap_groups *groups = &report->groups;
  const uint32_t *first = groups->members + groups->first_member[group];
  const uint32_t *end = groups->members + groups->first_member[group + 1];

  /* What a suppressed block leads to would be freed with it, so it is suppressed too. */
  struct inheritance own = sorting->inherited[group];
  for (const uint32_t *block = first; block != end; block++) {
    own.suppressed |= sorting->stacks[lost->blocks[*block].stack].site->suppressed;
  }
  enum leak_kind kind = own.holder ? LEAK_INDIRECT : LEAK_DIRECT;
  if (groups->is_cycle[group]) kind = own.holder ? LEAK_INDIRECT_CYCLE : LEAK_CYCLE;
  report->cycle_count += groups->is_cycle[group] && !own.suppressed;

  for (const uint32_t *member = first; member != end; member++) {
    struct lost_block block = lost->blocks[*member];
    struct leak *leak = own.suppressed ? NULL : leak_for(sorting, block.stack, kind);
    report->leak_of[*member] = leak;
    add_block(leak ? &report->leaked : &report->suppressed, block.size);
    if (leak) add_block(&leak->amount, block.size);
    if (leak) add_block(&report->by_kind[kind], block.size);
    if (leak && own.holder) add_block(&own.holder->held, block.size);

    for (size_t edge = lost->first_edge[*member]; edge < lost->first_edge[*member + 1]; edge++) {
      struct inheritance *heir = &sorting->inherited[groups->group_of[lost->targets[edge]]];
      heir->suppressed |= own.suppressed;
      if (!heir->holder) heir->holder = own.holder ? own.holder : leak;
    }
  }
}

static int larger_first(const void *left, const void *right) {
  const struct leak *a = *(struct leak *const *)left, *b = *(struct leak *const *)right;
  if (a->amount.bytes != b->amount.bytes) return a->amount.bytes > b->amount.bytes ? -1 : 1;
  if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
  return a->number < b->number ? -1 : 1;
}

void report_sort_leaks(struct report *report) {
  const struct lost *lost = &report->lost;
  if (!lost->block_count) return;
  struct heap_graph graph = {(uint32_t)lost->block_count, lost->first_edge, lost->targets};
  if (!heap_groups_find(&graph, &report->groups)) die("out of memory");
  report->leak_of = must(calloc(lost->block_count, sizeof *report->leak_of));
  struct sorting sorting = {report, must(calloc(lost->stack_count, sizeof *sorting.stacks)),
                            must(calloc(report->groups.count, sizeof *sorting.inherited))};
  for (size_t i = 0; i < lost->stack_count; i++) sorting.stacks[i] = name_stack(&lost->stacks[i]);

  /* In this order, a group comes after all that point to it. */
  for (uint32_t group = report->groups.count; group--;) sort_group(&sorting, group);
  free(sorting.stacks);
  free(sorting.inherited);

  if (!report->leaks) return;
  qsort(report->leaks, report->leak_count, sizeof *report->leaks, larger_first);
  for (size_t i = 0; i < report->leak_count; i++) report->leaks[i]->number = i + 1;
}

const char *report_kind_text(enum leak_kind kind) {
  static const char *const texts[LEAK_KINDS] = {"lost directly", "lost in a cycle",
                                                "lost indirectly", "lost indirectly, in a cycle"};
  return texts[kind];
}
