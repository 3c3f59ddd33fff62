#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/check.h"

#include "extensions/find_leaks/preload/block.h"
#include "extensions/find_leaks/preload/roots.h"
#include "extensions/find_leaks/preload/stacks.h"
#include "part1_c/core/mark.h"

enum { SPARSE_FROM = 1 << 20 }; /* of a larger block, only the pages that were touched are read */

static struct findings_header header;
static struct mark_stack pending;
static struct {
  uintptr_t low, high;
} heap = {UINTPTR_MAX, 0};

/* Blocks that wait to be searched page by page. */
static struct mark_stack large;

/* The stack of each lost block, whose tail holds its number instead. */
static struct {
  uint32_t *list;
  size_t capacity;
  uint32_t written;
} lost_stacks;

static struct {
  int file;
  bool failed;
  size_t count;
  char bytes[1 << 16];
} output;

static void flush(void) {
  for (size_t done = 0; done < output.count && !output.failed;) {
    ssize_t count = write(output.file, output.bytes + done, output.count - done);
    output.failed = count <= 0;
    done += (size_t)count;
  }
  output.count = 0;
}

static void put(const void *bytes, size_t size) {
  for (size_t done = 0, step; done < size; done += step) {
    if (output.count == sizeof output.bytes) flush();
    step = min_size(size - done, sizeof output.bytes - output.count);
    memcpy(output.bytes + output.count, (const char *)bytes + done, step);
    output.count += step;
  }
}

/* The block in `state` that `word` points into. A pointer to an empty block counts too. */
static ALWAYS_INLINE bool resolve(uintptr_t word, enum block_state state, struct block *block) {
  size_t slot;
  if (word < heap.low || word >= heap.high) return false;
  void *start = slab_block_of((void *)word, &slot);
  if (!start) return false;
  *block = block_in(start, slot);
  return block->tail->state == state && word - (uintptr_t)start < max_size(block_size(*block), 1);
}

static ALWAYS_INLINE bool reach(void *unused, uintptr_t word, struct mark_range *children) {
  (void)unused;
  struct block block;
  if (!resolve(word, BLOCK_IN_USE, &block)) return false;
  size_t size = block_size(block);
  block.tail->state = BLOCK_REACHED;
  header.reachable_blocks++;
  header.reachable_bytes += size;
  *children = (struct mark_range){block.start, block.start + size};
  if (unlikely(size > SPARSE_FROM)) mark_push(&large, children->start, children->end);
  return size <= SPARSE_FROM;
}

static void mark_from(void *unused, const void *start, const void *end) {
  (void)unused;
  mark_push(&pending, start, end);
  mark_drain(&pending, MARK_ALIGNED, reach, NULL);
}

static void prepare_block(void *start, size_t slot, void *unused) {
  (void)unused;
  struct block block = block_in(start, slot);
  heap.low = min_size(heap.low, (uintptr_t)start);
  heap.high = max_size(heap.high, (uintptr_t)start + slot);
  /* Overrun, or still being allocated by a thread that we stopped. */
  if (block.tail->state != BLOCK_IN_USE && block.tail->state != BLOCK_IGNORED) {
    block_label(block, block_room(block), STACK_UNKNOWN);
  }
}

static void number_if_lost(void *start, size_t slot, void *failed) {
  struct block_tail *tail = block_in(start, slot).tail;
  if (tail->state != BLOCK_IN_USE || !stacks_is_programs(tail->stack)) return;
  if (header.block_count == UINT32_MAX - 1 ||
      !os_grow_array(&lost_stacks.list, &lost_stacks.capacity, header.block_count + 1,
                     sizeof *lost_stacks.list)) {
    *(bool *)failed = true;
    return;
  }
  lost_stacks.list[header.block_count] = tail->stack;
  tail->stack = header.block_count++;
  tail->state = BLOCK_LOST;
}

/* Counts the pointers to lost blocks, or with no counter writes them. */
static void put_pointers(void *counter, const void *start, const void *end) {
  for (const char *at = start; at + sizeof(void *) <= (const char *)end; at += sizeof(void *)) {
    struct block target;
    if (!resolve(load_word(at), BLOCK_LOST, &target)) continue;
    if (counter) {
      ++*(uint32_t *)counter;
    } else {
      put(&target.tail->stack, sizeof target.tail->stack);
    }
  }
}

static void search_lost(struct block block, uint32_t *counter) {
  const char *end = block.start + block_size(block);
  if (block_size(block) > SPARSE_FROM) {
    program_roots_each_touched(block.start, end, (struct roots_visit){put_pointers, counter});
  } else {
    put_pointers(counter, block.start, end);
  }
}

static void put_if_lost(void *start, size_t slot, void *unused) {
  (void)unused;
  struct block block = block_in(start, slot);
  if (block.tail->state != BLOCK_LOST) return;
  struct stack *stack = stacks_get(lost_stacks.list[block.tail->stack]);
  bool first = !stack->number_in_findings;
  if (first) stack->number_in_findings = ++lost_stacks.written;
  struct findings_block record = {block_size(block), stack->number_in_findings - 1, 0};
  search_lost(block, &record.pointer_count);
  put(&record, sizeof record);
  if (first) put(&stack->depth, (1 + stack->depth) * sizeof stack->depth);
  if (record.pointer_count) search_lost(block, NULL);
}

bool check_skip(int file, enum ending ending) {
  struct findings_header empty = {.ending = ending};
  return write(file, &empty, sizeof empty) == sizeof empty;
}

bool check_heap(int file, enum ending ending, const struct ending_thread *thread) {
  slab_settle();
  if (!program_roots_find(thread)) return check_skip(file, ENDED_WITHOUT_MEANS);
  slab_walk(prepare_block, NULL);
  program_roots_each(mark_from, NULL);
  while (large.count) {
    struct mark_range block = large.ranges[--large.count];
    program_roots_each_touched(block.start, block.end, (struct roots_visit){mark_from, NULL});
  }
  bool failed = pending.overflowed || large.overflowed;
  slab_walk(number_if_lost, &failed);
  if (failed) return check_skip(file, ENDED_WITHOUT_MEANS);

  output.file = file;
  header.ending = ending;
  header.module_count = header.block_count && frames.modules ? (uint32_t)frames.module_count : 0;
  header.frame_count = header.block_count ? (uint32_t)frames.count : 0;
  put(&header, sizeof header);
  put(frames.modules, header.module_count * sizeof *frames.modules);
  put(frames.list, header.frame_count * sizeof *frames.list);
  if (header.block_count) slab_walk(put_if_lost, NULL);
  flush();
  return !output.failed;
}
