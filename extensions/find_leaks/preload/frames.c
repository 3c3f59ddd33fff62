#define _GNU_SOURCE 1
#include "extensions/find_leaks/preload/frames.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "part1_c/core/os_process.h"

struct frames frames;

/* Where each of frames.modules is loaded. `record` is NULL once it is not. */
static struct placement {
  const struct link_map *record;
  uintptr_t start, end;
} *placements;

static size_t frame_capacity, module_capacity, placement_capacity;

static void copy_mapped_path(void *module, const struct os_mapping *mapping) {
  if (mapping->start == placements[frames.module_count].start) {
    snprintf(((struct findings_module *)module)->path, PATH_MAX, "%s", mapping->name);
  }
}

/* Returns 0, the module of generated code, for lack of memory. */
static uint32_t module_number(const struct dl_find_object *object) {
  const struct link_map *record = object->dlfo_link_map;
  size_t number = frames.module_count = max_size(frames.module_count, 1);
  if (!os_grow_array(&placements, &placement_capacity, number + 1, sizeof *placements) ||
      !os_grow_array(&frames.modules, &module_capacity, number + 1, sizeof *frames.modules)) {
    return 0;
  }
  for (size_t i = 1; i < number; i++) {
    if (placements[i].record == record) return (uint32_t)i;
  }

  struct findings_module *module = &frames.modules[number];
  placements[number] = (struct placement){record, (uintptr_t)object->dlfo_map_start,
                                          (uintptr_t)object->dlfo_map_end};
  snprintf(module->path, PATH_MAX, "%s", record->l_name);
  /* The executable has no name here, and a relative one is from before any chdir. */
  if (module->path[0] != '/') os_each_mapping(copy_mapped_path, module);

  for (size_t i = 1; i < number; i++) {
    if (placements[i].record || strcmp(frames.modules[i].path, module->path) != 0) continue;
    placements[i] = placements[number]; /* loaded again */
    return (uint32_t)i;
  }
  return (uint32_t)frames.module_count++;
}

void frames_init(void) {
  struct dl_find_object loader;
  if (_dl_find_object((void *)_r_debug.r_ldbase, &loader) != 0) return;
  frames.loader.start = (uintptr_t)loader.dlfo_map_start;
  frames.loader.size = (uintptr_t)loader.dlfo_map_end - frames.loader.start;
  table_lock();
  frames.loader_module = module_number(&loader);
  table_unlock();
}

static uint64_t add_frame(uintptr_t return_address) {
  struct frame frame = {UINT32_MAX, os_frame_rule_at(return_address)};
  struct findings_frame place = {return_address, 0};
  struct dl_find_object object;
  if (_dl_find_object((void *)(return_address - 1), &object) == 0) {
    place.module = module_number(&object);
    place.address -= object.dlfo_link_map->l_addr;
  }
  bool listed = os_grow_array(&frames.list, &frame_capacity, frames.count + 1, sizeof place);
  if (listed) {
    frame.number = (uint32_t)frames.count;
    frames.list[frames.count++] = place;
  }
  uint64_t value;
  memcpy(&value, &frame, sizeof value);
  if (listed && return_address > TABLE_REMOVED)
    table_add(&frames.by_address, return_address, value);
  return value;
}

uint64_t frames_learn(uintptr_t return_address) {
  int saved_errno = errno;
  uint64_t value;
  table_lock();
  if (!table_find(&frames.by_address, return_address, &value)) value = add_frame(return_address);
  table_unlock();
  errno = saved_errno;
  return value;
}

bool frames_notice_unloading(const void *block) {
  bool unloaded = false;
  table_lock();
  for (size_t i = 1; i < frames.module_count; i++) {
    if (placements[i].record != block) continue;
    placements[i].record = NULL;
    table_remove_range(&frames.by_address, placements[i].start, placements[i].end);
    unloaded = true;
  }
  table_unlock();
  return unloaded;
}
