#define _GNU_SOURCE 1
#include "extensions/find_leaks/command/lost.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "extensions/find_leaks/command/support.h"

struct lost_process {
  struct findings_header header;
  const struct findings_module *modules;
  const struct findings_frame *frames;
  const struct location **locations; /* by frame; looked up only if a lost block needs them */
};

struct reader {
  const char *at, *end;
};

/* A program that writes through wild pointers can damage what its checker knows. */
static void expect(bool condition) {
  if (!condition) die("the findings are damaged: the program may have corrupted its memory");
}

static const void *take(struct reader *reader, size_t size) {
  expect(size <= (size_t)(reader->end - reader->at));
  reader->at += size;
  return reader->at - size;
}

static struct reader map_file(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) die("cannot read %s: %s", path, strerror(errno));
  size_t size = (size_t)lseek(file, 0, SEEK_END);
  const char *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) die("cannot read %s: %s", path, strerror(errno));
  close(file);
  return (struct reader){start, start + size};
}

static void add_stack(struct lost *lost, struct reader *reader, struct lost_stack stack) {
  const uint32_t *depth = take(reader, sizeof *depth);
  expect(*depth <= MAX_DEPTH);
  take(reader, *depth * sizeof(uint32_t));
  stack.recorded = depth;
  make_room(&lost->stacks, lost->stack_count, sizeof stack);
  lost->stacks[lost->stack_count++] = stack;
}

static void end_block(struct lost *lost) {
  make_room(&lost->first_edge, lost->block_count, sizeof *lost->first_edge);
  lost->first_edge[lost->block_count] = lost->edge_count;
}

struct findings_header lost_add(struct lost *lost, const char *path, bool in_child) {
  struct reader reader = map_file(path);
  struct findings_header header = *(const struct findings_header *)take(&reader, sizeof header);
  if (!header.block_count) {
    munmap((void *)(reader.at - sizeof header), sizeof header);
    return header;
  }
  const size_t first_block = lost->block_count, first_stack = lost->stack_count;
  if (first_block + header.block_count >= UINT32_MAX) die("over 4 billion blocks were lost");

  struct lost_process *process = must(malloc(sizeof *process));
  process->header = header;
  process->modules = take(&reader, header.module_count * sizeof *process->modules);
  process->frames = take(&reader, header.frame_count * sizeof *process->frames);
  process->locations = must(calloc(header.frame_count + (size_t)1, sizeof *process->locations));

  if (!first_block) end_block(lost);
  for (uint32_t i = 0; i < header.block_count; i++) {
    struct findings_block block;
    memcpy(&block, take(&reader, sizeof block), sizeof block);
    size_t stack = first_stack + block.stack;
    if (stack == lost->stack_count) {
      add_stack(lost, &reader, (struct lost_stack){NULL, process, in_child});
    }
    expect(stack < lost->stack_count);
    const uint32_t *targets = take(&reader, block.pointer_count * sizeof *targets);
    for (uint32_t j = 0; j < block.pointer_count; j++) {
      expect(targets[j] < header.block_count);
      make_room(&lost->targets, lost->edge_count, sizeof *lost->targets);
      lost->targets[lost->edge_count++] = (uint32_t)first_block + targets[j];
    }
    make_room(&lost->blocks, lost->block_count, sizeof *lost->blocks);
    lost->blocks[lost->block_count++] = (struct lost_block){block.size, (uint32_t)stack};
    end_block(lost);
  }
  return header;
}

static const struct location *locate(struct lost_process *process, uint32_t number) {
  if (!process->locations[number]) {
    struct findings_frame frame = process->frames[number];
    bool known = frame.module < process->header.module_count;
    const char *module = known ? process->modules[frame.module].path : "";
    process->locations[number] = symbols_locate(module, frame.address);
  }
  return process->locations[number];
}

size_t lost_stack_places(const struct lost_stack *stack, const struct place *places[MAX_PLACES]) {
  size_t count = 0;
  const uint32_t depth = stack->recorded[0], *frames = stack->recorded + 1;
  for (uint32_t i = 0; i < depth && frames[i] < stack->process->header.frame_count; i++) {
    const struct location *location = locate(stack->process, frames[i]);
    for (size_t j = 0; j < location->count && count < MAX_PLACES; j++) {
      const struct place *place = places[count++] = location->places[j];
      if (place->function && strcmp(place->function->text, "main") == 0) return count;
    }
  }
  return count;
}
