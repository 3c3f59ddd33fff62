/* gc_lib: the core's collected first-fit heap, with single bytes as its units. Each public function
 * is a gate (os_entry.h) around a body here, so that no copy of a pointer outlives the call. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif
#include "gc_lib.h"

#include <stdio.h>

/* Pasted into a single file, the core has functions that this task does not call. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include "../core/blocks_collect.h"
#include "../core/os_entry.h"
#include "../core/roots_solo.h"
#pragma GCC diagnostic pop

static struct blocks heap;
static bool collects_when_full;
static pthread_t owner;
/* Each heap lies past the one before, so that pointers into an old heap keep nothing in the new. */
static size_t stagger;

static uintptr_t open_heap(struct os_call *call) {
  long size = (long)call->argument[0];
  call->dirty = OS_DIRTY_DEEP;
  if (heap.size || size <= 0 || !blocks_open(&heap, 0, stagger)) return false;
  if (!blocks_grow(&heap, (size_t)size)) {
    blocks_close(&heap);
    return false;
  }
  collects_when_full = call->argument[2] & 1; /* a bool fills only part of its register */
  owner = pthread_self();
  stagger += heap.mapped + os_page_size();
  return true;
}

static uintptr_t close_heap(struct os_call *call) {
  call->dirty = OS_DIRTY_DEEP;
  blocks_close(&heap);
  return 0;
}

/* We cannot see into another thread that runs. The one case that is let through is a program whose
 * main thread has left the heap to a single worker, and waits for it. */
static bool trace_other_threads(void) {
  unsigned others = os_other_threads();
  if (others == 0) return true;
  if (others == 1 && gettid() != getpid() && pthread_equal(owner, pthread_self())) {
    blocks_trace(&heap, (void *)roots_initial_stack_bottom(), (void *)roots_initial_stack_top());
    uintptr_t start, end;
    os_self_storage(os_initial_thread(), &start, &end);
    blocks_trace(&heap, (void *)start, (void *)end);
    return true;
  }
  static bool warned;
  if (!warned) os_complain("gc_lib", "nothing is collected while a second thread exists");
  warned = true;
  return false;
}

static uintptr_t collect(struct os_call *call) {
  call->dirty = OS_DIRTY_DEEP;
  if (!heap.count || !trace_other_threads()) return false;
  int saved_errno = errno;
  const void *stack = os_caller_stack(call);
  OS_UNCHECKED(roots_each_solo(stack, blocks_end_of(&heap, stack), blocks_trace, &heap));
  errno = saved_errno;
  return blocks_sweep(&heap) > 0;
}

static uintptr_t allocate(struct os_call *call) {
  size_t size = call->argument[0];
  struct block block;
  if (!size || !heap.size) return 0;
  for (bool may_collect = collects_when_full; !blocks_allocate(&heap, size, &block);
       may_collect = false) {
    if (!may_collect || !collect(call)) return 0;
  }
  return (uintptr_t)blocks_address(&heap, block.start);
}

static uintptr_t release(struct os_call *call) {
  uintptr_t address = call->argument[0];
  struct block block;
  if (!address) return 0;
  if (!blocks_find(&heap, address, &block) || block.start != blocks_unit(&heap, address)) {
    fprintf(stderr, "gc_free: error: %p is not the start of a block in use\n", (void *)address);
    exit(EXIT_FAILURE);
  }
  blocks_free(&heap, block);
  return 0;
}

/* A roots_visitor that marks what a range points into, and follows nothing. */
static void mark_directly(void *context, const void *start, const void *end) {
  struct mark_range unused;
  for (const char *at = start; at + sizeof(void *) <= (const char *)end; at++) {
    blocks_mark(context, load_word(at), &unused);
  }
}

static uintptr_t list_roots(struct os_call *call) {
  call->dirty = OS_DIRTY_DEEP;
  const void *stack = os_caller_stack(call);
  OS_UNCHECKED(roots_each_frame(stack, blocks_end_of(&heap, stack), mark_directly, &heap));
  puts("Roots:");
  struct block block = {0, 0};
  for (enum blocks_edge edge; (edge = blocks_step(&heap, &block));) {
    if (edge != BLOCKS_MARKED) continue;
    /* printf on an unbuffered stream would carry the pointer deeper than the gate wipes. */
    char line[32];
    snprintf(line, sizeof line, "%p", (void *)blocks_address(&heap, block.start));
    puts(line);
  }
  blocks_unmark(&heap);
  return 0;
}

static uintptr_t list_blocks(struct os_call *call) {
  call->dirty = OS_DIRTY_DEEP;
  struct block block = {0, 0};
  for (enum blocks_edge edge; (edge = blocks_step(&heap, &block));) {
    char line[64];
    snprintf(line, sizeof line, "%p %zu %s", (void *)blocks_address(&heap, block.start),
             block.end - block.start, edge == BLOCKS_FREE ? "free" : "used");
    puts(line);
  }
  return 0;
}

/* clang-format off */
OS_ENTRY(bool, gc_init, (long heapsize, void *main_base, bool autofree), open_heap,
         (uintptr_t)heapsize, (uintptr_t)main_base, autofree)
OS_ENTRY(void, gc_shutdown, (void), close_heap, 0)
OS_ENTRY(void *, gc_malloc, (unsigned long size), allocate, size)
OS_ENTRY(void, gc_free, (void *pointer), release, (uintptr_t)pointer)
OS_ENTRY(bool, collect_garbage, (void), collect, 0)
OS_ENTRY(void, print_roots, (void), list_roots, 0)
OS_ENTRY(void, print_heap, (void), list_blocks, 0)
/* clang-format on */
