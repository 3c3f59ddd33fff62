#define _GNU_SOURCE 1
#include "part1_c/detect_garbage/command/json.h"

#include "part1_c/core/os.h"
#include "part1_c/detect_garbage/command/fail.h"

static void append(struct numbers *numbers, const int *items, int count) {
  require_memory(os_grow_array(&numbers->items, &numbers->capacity, numbers->count + (size_t)count,
                               sizeof *items));
  for (int i = 0; i < count; i++) numbers->items[numbers->count++] = items[i];
}

static void append_with_length(struct numbers *lists, const ChunkList *list) {
  append(lists, &list->count, 1);
  append(lists, list->numbers, list->count);
}

void json_add_collection(struct json_report *report, const Findings *findings) {
  append(&report->garbage, findings->garbage.numbers, findings->garbage.count);
  append(&report->counting_frees, findings->counting_frees.numbers, findings->counting_frees.count);
  append(&report->counting_leaks, findings->counting_leaks.numbers, findings->counting_leaks.count);
  for (int i = 0; i < findings->num_cycles; i++) {
    append_with_length(&report->cycles, &findings->cycles[i]);
  }
  append_with_length(&report->collections, &findings->garbage);
}

static void release(struct numbers *numbers) {
  os_unmap(numbers->items, numbers->capacity * sizeof *numbers->items);
}

static void print_list(const int *items, size_t count, FILE *out) {
  fputc('[', out);
  for (size_t i = 0; i < count; i++) fprintf(out, i ? ", %d" : "%d", items[i]);
  fputc(']', out);
}

static int compare_numbers(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

static void drain_sorted(const char *prefix, struct numbers *numbers, FILE *out) {
  fputs(prefix, out);
  size_t sorted = 1; /* a single collection leaves nothing to sort */
  while (sorted < numbers->count && numbers->items[sorted - 1] < numbers->items[sorted]) sorted++;
  if (sorted < numbers->count) qsort(numbers->items, numbers->count, sizeof(int), compare_numbers);
  print_list(numbers->items, numbers->count, out);
  release(numbers);
}

static void drain_lists(const char *prefix, struct numbers *lists, FILE *out) {
  fprintf(out, "%s[", prefix);
  for (size_t at = 0; at < lists->count; at += 1 + (size_t)lists->items[at]) {
    if (at) fputs(", ", out);
    print_list(&lists->items[at + 1], (size_t)lists->items[at], out);
  }
  fputc(']', out);
  release(lists);
}

/* The scenario reader lets only printable UTF-8 into a name, so two escapes are enough. */
static void print_variable(const Var *variable, FILE *out) {
  putc_unlocked('"', out);
  for (const char *at = variable->name; *at; at++) {
    if (*at == '"' || *at == '\\') putc_unlocked('\\', out);
    putc_unlocked(*at, out);
  }
  if (variable->reference) {
    fprintf(out, "\": %d", variable->reference->number);
  } else {
    fputs("\": null", out);
  }
}

void json_print(struct json_report *report, const ProgramState *state, FILE *out) {
  drain_sorted("{\n  \"garbage\": ", &report->garbage, out);
  struct numbers reachable = {0};
  for (int i = 0; i < state->num_heap_chunks; i++) append(&reachable, &state->heap[i]->number, 1);
  drain_sorted(",\n  \"reachable\": ", &reachable, out);
  drain_sorted(",\n  \"reference_counting\": {\"freed\": ", &report->counting_frees, out);
  drain_sorted(", \"leaked\": ", &report->counting_leaks, out);
  drain_lists("},\n  \"cycles\": ", &report->cycles, out);
  drain_lists(",\n  \"collections\": ", &report->collections, out);
  fputs(",\n  \"variables\": {", out);
  for (int i = 0; i < state->num_vars_on_stack; i++) {
    if (i) fputs(", ", out);
    print_variable(&state->stack[i], out);
  }
  fputs("}\n}\n", out);
}
