/* The report as text and as JSON. */
#define _GNU_SOURCE 1
#include <inttypes.h>
#include <stdlib.h>

#include "extensions/find_leaks/command/report.h"
#include "extensions/find_leaks/command/support.h"
#include "part1_c/heap_graph/utf8.h"

static void print_amount(const char *before, struct amount amount, const char *after, FILE *out) {
  fprintf(out, "%s%zu byte%s in %zu block%s%s", before, amount.bytes, plural(amount.bytes),
          amount.blocks, plural(amount.blocks), after);
}

/* Names come from the program's files, and may hold any bytes. */
static void print_escaped(const char *text, bool as_json, FILE *out) {
  while (*text) {
    const char *start = text;
    uint32_t code = utf8_next(&text);
    if (as_json && (code == '"' || code == '\\')) fputc('\\', out);
    if (utf8_is_printable(code)) {
      fwrite(start, 1, (size_t)(text - start), out);
    } else if (as_json) {
      fprintf(out, "\\u%04x", code == UTF8_INVALID ? 0xFFFD : code);
    } else {
      fputc('?', out);
    }
  }
}

static void print_leak(const struct leak *leak, FILE *out) {
  fprintf(out, "Leak %zu: ", leak->number);
  print_amount("", leak->amount, " ", out);
  fputs(report_kind_text(leak->kind), out);
  if (leak->stack->in_child) fputs(", by a child process", out);
  if (leak->held.blocks) print_amount(", and through that ", leak->held, "", out);
  fputc('\n', out);

  const struct place *places[MAX_PLACES];
  size_t count = lost_stack_places(leak->stack, places);
  for (size_t i = 0; i < count; i++) {
    char *line = symbols_describe(places[i], true);
    fputs("    ", out);
    print_escaped(line, false, out);
    fputc('\n', out);
    free(line);
  }
  if (!count) fputs("    (stack and size unknown: the program wrote past the block's end)\n", out);
  if (leak->recursive) fputs("    (and stacks that differ from this only in recursion)\n", out);
  fputc('\n', out);
}

void report_print(const struct report *report, FILE *out) {
  if (report->leak_count) fputc('\n', out);
  for (size_t i = 0; i < report->leak_count; i++) print_leak(report->leaks[i], out);

  if (report->leak_count) {
    print_amount("find_leaks: ", report->leaked, " leaked\n", out);
  } else if (!report->unchecked) {
    fprintf(out, "find_leaks: no leaks%s\n",
            report->unchecked_children ? " in what was checked" : "");
  }
  for (int kind = 0; kind < LEAK_KINDS; kind++) {
    if (!report->by_kind[kind].blocks) continue;
    print_amount("    ", report->by_kind[kind], " ", out);
    fprintf(out, "%s\n", report_kind_text(kind));
  }
  if (report->suppressed.blocks) print_amount("    ", report->suppressed, " suppressed\n", out);
  if (report->unchecked_children) {
    fprintf(out, "find_leaks: %zu child process%s not checked: crashed, static, or still running\n",
            report->unchecked_children, report->unchecked_children == 1 ? " was" : "es were");
  }
  if (report->unchecked) fprintf(out, "find_leaks: NOT CHECKED: %s\n", report->unchecked);
}

static void write_string(const char *before, const char *text, FILE *out) {
  fprintf(out, "%s%s", before, text ? "\"" : "null");
  if (!text) return;
  print_escaped(text, true, out);
  fputc('"', out);
}

static void write_place(const struct place *place, FILE *out) {
  write_string("{\"function\": ", place->function ? place->function->text : NULL, out);
  write_string(", \"file\": ", place->address ? NULL : place->file->text, out);
  write_string(", \"module\": ", place->module ? place->module->text : NULL, out);
  if (place->address) {
    fprintf(out, ", \"line\": null, \"address\": %" PRIuPTR "}", place->address);
  } else {
    fprintf(out, ", \"line\": %" PRIuPTR ", \"address\": null}", place->line);
  }
}

static const char *const kind_names[LEAK_KINDS] = {"direct", "cycle", "indirect", "indirect_cycle"};

static void write_leak(const struct leak *leak, FILE *out) {
  fprintf(out, "{\"kind\": \"%s\", \"bytes\": %zu, \"blocks\": %zu, ", kind_names[leak->kind],
          leak->amount.bytes, leak->amount.blocks);
  fprintf(out, "\"held_bytes\": %zu, \"held_blocks\": %zu, \"in_child\": %s, \"stack\": [",
          leak->held.bytes, leak->held.blocks, leak->stack->in_child ? "true" : "false");
  const struct place *places[MAX_PLACES];
  size_t count = lost_stack_places(leak->stack, places);
  for (size_t i = 0; i < count; i++) {
    fputs(i ? ",\n      " : "\n      ", out);
    write_place(places[i], out);
  }
  fputs("]}", out);
}

static void write_amount(const char *name, struct amount amount, bool known, FILE *out) {
  if (known) {
    fprintf(out, "  \"%s_bytes\": %zu,\n", name, amount.bytes);
    fprintf(out, "  \"%s_blocks\": %zu,\n", name, amount.blocks);
  } else {
    fprintf(out, "  \"%s_bytes\": null,\n  \"%s_blocks\": null,\n", name, name);
  }
}

bool report_write_json(const void *subject, FILE *out) {
  const struct report *report = subject;
  /* A zero would tell a script that the program is clean. */
  bool known = !report->unchecked || report->leak_count;
  fputs("{\n", out);
  write_amount("leaked", report->leaked, known, out);
  for (int kind = 0; kind < LEAK_KINDS; kind++) {
    write_amount(kind_names[kind], report->by_kind[kind], known, out);
  }
  write_amount("suppressed", report->suppressed, known, out);
  write_amount("reachable", report->reachable, known, out);
  fprintf(out, "  \"cycles\": %zu,\n  \"program_status\": %d,\n  \"unchecked_children\": %zu,\n",
          report->cycle_count, report->program_status, report->unchecked_children);
  write_string("  \"not_checked\": ", report->unchecked, out);
  fputs(",\n  \"leaks\": [", out);
  for (size_t i = 0; i < report->leak_count; i++) {
    fputs(i ? ",\n    " : "\n    ", out);
    write_leak(report->leaks[i], out);
  }
  fputs("]\n}\n", out);
  return !ferror(out);
}
