#define _GNU_SOURCE 1
#include "world_roots.h"

#include "os_process.h"
#include "os_threads.h"
#include "roots_stack.h"

enum { PROBE_STEP = 4096, COPY_WORDS = 128 };

static const void *(*stack_finder)(const void *stack_pointer);

void world_set_stack_finder(const void *(*end_of)(const void *stack_pointer)) {
  stack_finder = end_of;
}

static uintptr_t end_of_stack(uintptr_t pointer) {
  return stack_finder ? (uintptr_t)stack_finder((const void *)pointer) : 0;
}

void world_roots_locate(struct world_position *position, const void *stack_pointer) {
  position->stack_pointer = stack_pointer;
  position->fake_stack = __asan_get_current_fake_stack ? __asan_get_current_fake_stack() : NULL;
  position->signal_stack = os_signal_stack_in_use();
}

/* For memory whose bounds are a guess, or that may go away: it ends where reading fails. */
static void visit_copy(struct roots_visit to, uintptr_t start, uintptr_t end) {
  uintptr_t words[COPY_WORDS];
  for (start = align_up(start, sizeof *words); start < end;) {
    size_t size = min_size(end, align_up(start + 1, sizeof words)) - start;
    if (!os_read_safely(words, start, size)) return;
    to.visit(to.context, words, (char *)words + size);
    start += size;
  }
}

static bool is_readable(uintptr_t start, uintptr_t end) {
  for (uintptr_t at = align_up(start, PROBE_STEP); at < end; at += PROBE_STEP) {
    if (!os_is_readable(at)) return false;
  }
  return true;
}

/* A gap lies below the initial stack, and a guard page below the others. */
static bool stack_reaches(bool initial, uintptr_t address, uintptr_t top) {
  return address < top && (initial ? os_is_mapped(address, top) : is_readable(address, top));
}

static uintptr_t guarded_bottom(uintptr_t top) {
  uintptr_t bottom = align_down(top, PROBE_STEP);
  while (os_is_readable(bottom - PROBE_STEP)) bottom -= PROBE_STEP;
  return bottom;
}

static void visit_stacks(uintptr_t thread, const struct world_position *position,
                         struct roots_visit to) {
  struct roots_frames stack = {to, position->fake_stack};
  struct roots_visit frames = {roots_visit_frames, &stack};
  bool initial = os_thread_is_initial(thread);
  uintptr_t top = initial ? roots_initial_stack_top() : os_thread_static_storage(thread).start;
  uintptr_t pointer = align_up((uintptr_t)position->stack_pointer, sizeof(void *));

  uintptr_t interrupted = position->signal_stack.interrupted;
  if (interrupted && !stack_reaches(initial, interrupted, top)) {
    roots_visit_interrupted_stack(frames, interrupted, end_of_stack(interrupted));
  }

  uintptr_t known_end = position->signal_stack.end;
  if (!known_end) known_end = end_of_stack(pointer);
  if (known_end) {
    roots_visit_range(frames, pointer, known_end);
    if (pointer < top && top <= known_end) return;
  } else if (!stack_reaches(initial, pointer, top)) {
    roots_visit_unknown_stack(frames, pointer);
  } else if (!roots_hold_context_mark(pointer, top)) {
    roots_visit_range(frames, pointer, top);
    return;
  }
  /* The thread has left its own frames for another stack, which may even be an array in one of
   * them. Nothing says how deep they go, so all of its own stack counts. */
  if (initial) {
    roots_visit_range(frames, roots_initial_stack_bottom(), top);
  } else {
    visit_copy(frames, guarded_bottom(top), top);
  }
}

struct module_visit {
  uintptr_t thread;
  struct roots_visit to;
};

/* The thread-locals of a dlopened library are in a block from malloc. */
static int visit_module_storage(struct dl_phdr_info *object, size_t size, void *context) {
  (void)size;
  struct module_visit *visit = context;
  if (!object->dlpi_tls_modid) return 0;
  struct os_range fixed = os_thread_static_storage(visit->thread);
  uintptr_t start = os_thread_module_storage(visit->thread, object->dlpi_tls_modid);
  if (start && (start < fixed.start || start >= fixed.end)) {
    visit_copy(visit->to, start, start + roots_find_segment(object, PT_TLS)->p_memsz);
  }
  return 0;
}

void world_roots_of_thread(uintptr_t thread, const struct world_position *position,
                           struct roots_visit to) {
  visit_stacks(thread, position, to);
  struct os_range range = os_thread_static_storage(thread);
  roots_visit_range(to, range.start, range.end);
  for (size_t i = 1; os_thread_key_block(thread, i, &range); i++) {
    visit_copy(to, range.start, range.end);
  }
  struct module_visit modules = {thread, to};
  dl_iterate_phdr(visit_module_storage, &modules);
}

void world_roots_of_idle_thread(uintptr_t thread, struct roots_visit to) {
  struct os_range range = os_thread_descriptor(thread);
  visit_copy(to, range.start, range.end);
}
