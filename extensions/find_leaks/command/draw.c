/* Draws a few lost blocks one by one. Of more, it draws each leak as one box, so that the picture
 * grows with the code that leaks and not with the data. */
#define _GNU_SOURCE 1
#include <stdlib.h>
#include <string.h>

#include "extensions/find_leaks/command/report.h"
#include "extensions/find_leaks/command/support.h"
#include "part1_c/heap_graph/drawing.h"

enum { MAX_UNFOLDED = 12, MAX_BOXES = 40, MAX_ARROWS = 120, SHOWN_FRAMES = 2 };

struct sketch {
  const struct report *report;
  bool folded;
  struct heap_node boxes[MAX_BOXES];
  size_t box_count;
  size_t pointers[MAX_BOXES][MAX_BOXES];
};

/* Skips the frames of libraries without lines, such as operator new, which say little. */
static char *describe(const struct leak *leak, size_t bytes) {
  const struct place *places[MAX_PLACES];
  size_t count = lost_stack_places(leak->stack, places), first = 0;
  while (first < count && (places[first]->address || places[first]->file->text[0] == '.' ||
                           strncmp(places[first]->file->text, "/usr/include/", 13) == 0)) {
    first++;
  }
  if (first == count) first = 0;
  char *text = format_text("%zu byte%s %s", bytes, plural(bytes), report_kind_text(leak->kind));
  for (size_t i = first; i < count && i < first + SHOWN_FRAMES; i++) {
    text = format_text("%s\n%s", text, symbols_describe(places[i], false));
  }
  return text;
}

static uint32_t add_box(struct sketch *sketch, const struct leak *leak, struct amount amount) {
  bool held = leak->kind == LEAK_INDIRECT || leak->kind == LEAK_INDIRECT_CYCLE;
  sketch->boxes[sketch->box_count] = (struct heap_node){
      .title = format_text("Leak %zu", leak->number),
      .text = describe(leak, amount.bytes),
      .look = held ? HEAP_HELD : HEAP_GARBAGE,
      .repeats = amount.blocks,
  };
  return (uint32_t)sketch->box_count++;
}

/* Returns each block's box, or HEAP_NO_NODE. */
static uint32_t *place_blocks(struct sketch *sketch) {
  const struct report *report = sketch->report;
  for (size_t i = 0; sketch->folded && i < report->leak_count && i < MAX_BOXES; i++) {
    add_box(sketch, report->leaks[i], report->leaks[i]->amount);
  }
  uint32_t *box_of = must(calloc(report->lost.block_count + 1, sizeof *box_of));
  for (size_t block = 0; block < report->lost.block_count; block++) {
    const struct leak *leak = report->leak_of[block];
    if (leak && !sketch->folded) {
      box_of[block] = add_box(sketch, leak, (struct amount){report->lost.blocks[block].size, 1});
    } else {
      box_of[block] = leak && leak->number <= MAX_BOXES ? (uint32_t)leak->number - 1 : HEAP_NO_NODE;
    }
  }
  return box_of;
}

/* Boxes share a frame if any cycle runs through both. */
static void frame_cycles(struct sketch *sketch, const uint32_t *box_of) {
  const struct heap_groups *groups = &sketch->report->groups;
  uint32_t frame_of[MAX_BOXES] = {0};
  for (uint32_t group = 0; group < groups->count; group++) {
    if (!groups->is_cycle[group]) continue;
    uint32_t frame = 0;
    for (uint32_t i = groups->first_member[group]; i < groups->first_member[group + 1]; i++) {
      uint32_t box = box_of[groups->members[i]];
      if (box == HEAP_NO_NODE) continue;
      uint32_t former = frame_of[box] = frame_of[box] ? frame_of[box] : box + 1;
      if (!frame) frame = former;
      for (size_t other = 0; former != frame && other < sketch->box_count; other++) {
        if (frame_of[other] == former) frame_of[other] = frame;
      }
    }
  }
  uint32_t number_of[MAX_BOXES + 1] = {0}, count = 0;
  for (size_t box = 0; box < sketch->box_count; box++) {
    if (frame_of[box] && !number_of[frame_of[box]]) number_of[frame_of[box]] = ++count;
    sketch->boxes[box].cycle = number_of[frame_of[box]];
  }
}

static void count_pointers(struct sketch *sketch, const uint32_t *box_of) {
  const struct lost *lost = &sketch->report->lost;
  for (size_t block = 0; block < lost->block_count; block++) {
    for (size_t edge = lost->first_edge[block]; edge < lost->first_edge[block + 1]; edge++) {
      uint32_t from = box_of[block], to = box_of[lost->targets[edge]];
      if (from != HEAP_NO_NODE && to != HEAP_NO_NODE) sketch->pointers[from][to]++;
    }
  }
}

/* Takes in box after box, largest first, while their arrows fit. Returns how many it took. */
static size_t add_arrows(const struct sketch *sketch, struct heap_arrow *arrows, size_t *count) {
  uint32_t box = 0;
  for (; box < sketch->box_count; box++) {
    size_t end = *count;
    for (uint32_t other = 0; other <= box; other++) {
      size_t out = sketch->pointers[box][other], in = sketch->pointers[other][box];
      if (out) arrows[end++] = (struct heap_arrow){box, other, out};
      if (in && other != box) arrows[end++] = (struct heap_arrow){other, box, in};
    }
    if (end > MAX_ARROWS && sketch->folded) break;
    *count = end;
  }
  return box;
}

static const char *title_of(const struct report *report, size_t shown_leaks) {
  struct amount leaked = report->leaked;
  if (!leaked.blocks) return report->unchecked ? "Not checked" : "No leaks";
  char *title = format_text("%zu byte%s leaked in %zu block%s", leaked.bytes, plural(leaked.bytes),
                            leaked.blocks, plural(leaked.blocks));
  if (shown_leaks >= report->leak_count) return title;
  return format_text("%s: the largest %zu of %zu leaks", title, shown_leaks, report->leak_count);
}

char *report_draw(const struct report *report) {
  struct sketch sketch = {.report = report, .folded = report->leaked.blocks > MAX_UNFOLDED};
  uint32_t *box_of = place_blocks(&sketch);
  frame_cycles(&sketch, box_of);
  count_pointers(&sketch, box_of);
  free(box_of);

  struct heap_arrow arrows[MAX_ARROWS + 2 * MAX_BOXES];
  struct heap_drawing drawing = {.nodes = sketch.boxes, .arrows = arrows};
  drawing.node_count = add_arrows(&sketch, arrows, &drawing.arrow_count);
  drawing.title = title_of(report, drawing.node_count);
  return heap_drawing_dot(&drawing);
}
