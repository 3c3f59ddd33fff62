#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/roots.h"

#include <pthread.h>
#include <sys/auxv.h>

#include "extensions/find_leaks/preload/stacks.h"
#include "extensions/find_leaks/preload/waiting.h"
#include "part1_c/core/os_thread_stacks.h"
#include "part1_c/core/os_touched.h"
#include "part1_c/core/os_unwind.h"
#include "part1_c/core/slab.h"
#include "part1_c/core/world.h"

/* A protected range above this size is taken for a reservation, which holds nothing. */
#define LARGEST_PROTECTED ((size_t)1 << 30)

struct area {
  uintptr_t start, end;
  bool shared;
};

struct areas {
  struct area *list;
  size_t count, capacity;
};

static struct {
  struct areas mappings, holes;
  struct os_spare_stacks spare_stacks;
  struct os_range initial_stack;
  const struct ending_thread *ending;
  int pagemap;
} found;

void program_roots_init(void) {
  found.spare_stacks = os_spare_stacks_find();
  waiting_init();
}

/* Only counts while there is no room. */
static void add_area(struct areas *areas, uintptr_t start, uintptr_t end, bool shared) {
  if (start >= end) return;
  if (areas->count < areas->capacity) areas->list[areas->count] = (struct area){start, end, shared};
  areas->count++;
}

static void add_hole(uintptr_t start, uintptr_t end) {
  add_area(&found.holes, start, end, false);
}

static bool is_device(const char *name) {
  return strncmp(name, "/dev/", 5) == 0 && strncmp(name, "/dev/zero", 9) != 0 &&
         strncmp(name, "/dev/shm/", 9) != 0;
}

static void add_mapping(void *unused, const struct os_mapping *mapping) {
  (void)unused;
  uintptr_t on_initial_stack = getauxval(AT_RANDOM);
  size_t size = mapping->end - mapping->start;
  if (on_initial_stack - mapping->start < size) {
    found.initial_stack = (struct os_range){mapping->start, mapping->end};
  }
  bool is_kernels = strncmp(mapping->name, "[v", 2) == 0;          /* [vvar], [vdso] and the like */
  bool is_anonymous = strncmp(mapping->name, "/dev/zero", 9) == 0; /* as a shared one is listed */
  bool is_others = mapping->shared && !mapping->writable && !is_anonymous;
  if (is_kernels || is_device(mapping->name) || is_others) return;
  if (!mapping->readable && size > LARGEST_PROTECTED) return;
  add_area(&found.mappings, mapping->start, mapping->end, mapping->shared);
}

static void add_heap_hole(void *start, size_t size, void *unused) {
  (void)unused;
  add_hole((uintptr_t)start, (uintptr_t)start + size);
}

static void add_stack_hole(void *unused, struct os_range stack) {
  (void)unused;
  add_hole(stack.start, stack.end);
}

static void add_hole_below(uintptr_t thread, uintptr_t lowest_live) {
  struct os_range stack = os_thread_stack(thread);
  if (!stack.start) stack = found.initial_stack;
  if (lowest_live > stack.start && lowest_live < stack.end) add_hole(stack.start, lowest_live);
}

/* A coroutine's stack may be an array on the thread's own, with live frames below it. */
static bool reaches_outermost(struct os_frame frame) {
  struct os_frame_rule rule;
  do rule = os_frame_rule_at(frame.pc);
  while (os_frame_step(&frame, rule));
  return rule.kind == OS_FRAME_OUTERMOST;
}

static void add_running_thread(void *unused, const ucontext_t *interrupted, pthread_t thread) {
  (void)unused;
  struct os_thread_state state = os_thread_state(interrupted);
  if (reaches_outermost(state.frame)) add_hole_below((uintptr_t)thread, state.lowest_live);
  waiting_each_dead_range(state.frame, add_hole);
}

/* Until it is joined, an ended thread keeps its result and its thread-locals. */
static void add_if_ended(void *leader_runs, uintptr_t thread, pid_t id) {
  *(bool *)leader_runs |= id == getpid();
  if (!id) add_hole_below(thread, os_thread_static_storage(thread).start);
}

static void add_ended_threads(void) {
  extern void *__libc_stack_end; /* above it lie the arguments and the environment */
  bool leader_runs = false;
  if (os_threads_each(add_if_ended, &leader_runs) && !leader_runs) {
    add_hole(found.initial_stack.start, (uintptr_t)__libc_stack_end);
  }
  os_spare_stacks_each(found.spare_stacks, add_stack_hole, NULL);
}

static bool list_areas(void) {
  found.mappings.count = found.holes.count = 0;
  if (!os_each_mapping(add_mapping, NULL)) return false;
  slab_each_mapping(add_heap_hole, NULL);
  stacks_visit_memory(add_hole);
  add_hole((uintptr_t)__ehdr_start, (uintptr_t)_end);
  add_hole((uintptr_t)found.mappings.list, (uintptr_t)(found.holes.list + found.holes.capacity));
  add_hole_below((uintptr_t)pthread_self(), found.ending->lowest_live);
  world_each_thread(add_running_thread, NULL);
  add_ended_threads();
  return true;
}

/* Shell's sort, since qsort may call malloc. */
static void sort_by_start(struct areas *areas) {
  for (size_t gap = areas->count / 2; gap; gap = gap == 2 ? 1 : gap * 5 / 11) {
    for (size_t i = gap; i < areas->count; i++) {
      struct area moving = areas->list[i];
      size_t at = i;
      for (; at >= gap && areas->list[at - gap].start > moving.start; at -= gap) {
        areas->list[at] = areas->list[at - gap];
      }
      areas->list[at] = moving;
    }
  }
}

/* A program may protect pages of a block, as the guard of a coroutine's stack. */
static void unprotect_heap(void *unused, const struct os_mapping *mapping) {
  (void)unused;
  size_t size;
  void *start = (void *)mapping->start;
  if (mapping->writable) return;
  if (pages_contain(&slab_index.pages, start) || slab_block_of(start, &size)) {
    mprotect(start, mapping->end - mapping->start, PROT_READ | PROT_WRITE);
  }
}

/* The first pass counts, so that the lists never move: a stale copy of them would be a root. */
bool program_roots_find(const struct ending_thread *ending) {
  enum { SPARE = 16 };
  found.ending = ending;
  if (!os_each_mapping(unprotect_heap, NULL) || !list_areas()) return false;
  size_t mappings = found.mappings.count + SPARE, holes = found.holes.count + SPARE;
  struct area *list = os_map((mappings + holes) * sizeof *list);
  if (!list) return false;
  found.mappings = (struct areas){list, 0, mappings};
  found.holes = (struct areas){list + mappings, 0, holes};
  if (!list_areas() || found.mappings.count > mappings || found.holes.count > holes) return false;
  sort_by_start(&found.holes);
  found.pagemap = os_open_pagemap();
  return true;
}

static void visit_run(uintptr_t start, uintptr_t end, struct roots_visit to) {
  uintptr_t page = align_down(start, os_page_size());
  /* Nobody will run again who could mind the change. A run lies within one mapping. */
  if (os_is_readable(start) || mprotect((void *)page, end - page, PROT_READ) == 0) {
    roots_visit_range(to, start, end);
  }
}

static void visit_touched(struct area area, struct roots_visit to) {
  const size_t page = os_page_size();
  unsigned char touched[OS_TOUCHED_BATCH];
  for (uintptr_t at = align_down(area.start, page); at < area.end; at += sizeof touched * page) {
    size_t count = min_size((area.end - at + page - 1) / page, sizeof touched);
    bool known = area.shared ? os_touched_shared(at, count, touched)
                             : os_touched_private(found.pagemap, at, count, touched);
    if (!known) memset(touched, 1, count);
    for (size_t first = 0, last; first < count; first = last + 1) {
      for (last = first; last < count && touched[last];) last++;
      if (last == first) continue;
      visit_run(max_size(at + first * page, area.start), min_size(at + last * page, area.end), to);
    }
  }
}

void program_roots_each_touched(const void *start, const void *end, struct roots_visit to) {
  visit_touched((struct area){(uintptr_t)start, (uintptr_t)end, false}, to);
}

static void visit_registers(void *context, const ucontext_t *interrupted, pthread_t thread) {
  (void)thread;
  struct os_thread_state state = os_thread_state(interrupted);
  for (size_t i = 0; i < sizeof state.registers / sizeof *state.registers; i++) {
    roots_visit_range(*(struct roots_visit *)context, (uintptr_t)state.registers[i].start,
                      (uintptr_t)state.registers[i].end);
  }
}

void program_roots_each(roots_visitor *visit, void *context) {
  struct roots_visit to = {visit, context};
  visit(context, found.ending->registers, &found.ending->registers + 1);
  world_each_thread(visit_registers, &to);

  /* Both lists ascend. `alive` is where the holes that have been passed end. */
  const struct area *hole = found.holes.list, *holes_end = hole + found.holes.count;
  uintptr_t alive = 0;
  for (size_t i = 0; i < found.mappings.count; i++) {
    struct area mapping = found.mappings.list[i];
    for (bool more = true; more;) {
      more = hole != holes_end && hole->start < mapping.end;
      struct area part = {max_size(mapping.start, alive), more ? hole->start : mapping.end,
                          mapping.shared};
      if (part.start < part.end) visit_touched(part, to);
      if (more) alive = max_size(alive, hole++->end);
    }
  }
}
