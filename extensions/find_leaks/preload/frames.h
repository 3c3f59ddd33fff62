/* Every return address that has been seen in a stack: its number, its module and how to step to its
 * caller. Reading the unwind tables for that takes 30 times as long as finding it here. */
#ifndef HEAPKIT_FIND_LEAKS_FRAMES_H
#define HEAPKIT_FIND_LEAKS_FRAMES_H

#include "extensions/find_leaks/findings.h"
#include "extensions/find_leaks/preload/table.h"
#include "part1_c/core/os_unwind.h"

struct frame {
  uint32_t number;
  struct os_frame_rule rule;
};

struct frames {
  struct table by_address;
  struct findings_frame *list;
  struct findings_module *modules;
  size_t count, module_count;
  struct {
    uintptr_t start, size;
  } loader; /* the dynamic loader's addresses */
  uint32_t loader_module;
};

extern struct frames frames __attribute__((visibility("hidden")));

void frames_init(void);

uint64_t frames_learn(uintptr_t return_address);

static ALWAYS_INLINE struct frame frames_find(uintptr_t return_address) {
  uint64_t value;
  if (unlikely(!table_find(&frames.by_address, return_address, &value))) {
    value = frames_learn(return_address);
  }
  struct frame frame;
  memcpy(&frame, &value, sizeof frame);
  return frame;
}

static ALWAYS_INLINE bool frames_in_loader(uintptr_t address) {
  return address - frames.loader.start < frames.loader.size;
}

/* Call with each block that the loader frees. If it is the record of a library, that library is
 * gone, and other code may take its addresses; the result is then true. */
bool frames_notice_unloading(const void *block);

#endif
