#define _GNU_SOURCE 1
#include "part1_c/heap_graph/drawing.h"

#include <stdlib.h>

#include "part1_c/heap_graph/text.h"
#include "part1_c/heap_graph/utf8.h"

enum {
  MAX_LINE_CHARACTERS = 120,
  MAX_ARRAY_ARROWS = 12, /* more would hide the references; each slot still names its node */
  MAX_CURVED_TANGLE = 40,
};

#define TABLE "<table border=\"0\" cellborder=\"1\" cellspacing=\"0\" cellpadding=\"5\">"
#define HEADING "<tr><td colspan=\"2\" bgcolor=\"#E4E4E4\"><b>%s</b></td></tr>"

static const char *const LOOKS[] = {
    [HEAP_UNDECIDED] = "",
    [HEAP_LIVE] = ", penwidth=2.5, color=\"#0072B2\", fillcolor=\"#DCEEF9\"",
    [HEAP_GARBAGE] =
        ", style=\"filled,dashed\", penwidth=2, color=\"#D55E00\", fillcolor=\"#FBDFC8\"",
    [HEAP_HELD] = ", style=\"filled,dotted\", penwidth=2, color=\"#D55E00\", fillcolor=\"#FEF4EB\"",
};

/* What stands for a character in an HTML-like label, or NULL if it stands for itself. Graphviz
 * expands \N and its kin even there. */
static const char *escape(uint32_t code) {
  static const char *const escapes[0x80] = {
      ['&'] = "&amp;", ['<'] = "&lt;",   ['>'] = "&gt;",  ['"'] = "&quot;",
      ['\\'] = "\\\\", ['\n'] = "<br/>", [']'] = "&#93;",
  };
  if (code < 0x80 && escapes[code]) return escapes[code];
  return utf8_is_printable(code) ? NULL : "\uFFFD";
}

static void write_text(FILE *out, const char *text) {
  if (!text) text = "";
  if (!*text || *text == '\n') fputc(' ', out); /* an empty element is a syntax error */
  const char *unwritten = text;
  for (size_t column = 0; *text;) {
    const char *start = text;
    uint32_t code = utf8_next(&text);
    column = code == '\n' ? 0 : column + 1;
    const char *replacement = escape(code);
    if (column > MAX_LINE_CHARACTERS) replacement = column == MAX_LINE_CHARACTERS + 1 ? "…" : "";
    if (!replacement) continue;
    fwrite_unlocked(unwritten, 1, (size_t)(start - unwritten), out);
    fputs_unlocked(replacement, out);
    unwritten = text;
  }
  fputs_unlocked(unwritten, out);
}

static void write_node(FILE *out, const struct heap_node *node, size_t index) {
  fprintf(out, "  n%zu [label=<<b>", index);
  write_text(out, node->title);
  if (node->repeats > 1) fprintf(out, " × %zu", node->repeats);
  fputs("</b>", out);
  if (node->text) {
    fputs("<br/>", out);
    write_text(out, node->text);
  }
  fputc('>', out);
  fputs(LOOKS[node->look], out);
  if (node->repeats > 1) fputs(", shape=box3d", out);
  if (node->highlighted) fputs(", peripheries=2", out);
  fputs("];\n", out);
}

/* A subgraph may be opened again, which saves sorting the nodes by cycle. */
static void write_cycle_member(FILE *out, const struct heap_node *nodes, size_t index) {
  uint32_t cycle = nodes[index].cycle;
  fprintf(out, "  subgraph cluster_%u { n%zu; ", cycle, index);
  if (index == 0 || nodes[index - 1].cycle != cycle) {
    fprintf(out, "label=<<b>cycle %u</b>>; fontsize=12; style=rounded; penwidth=2; ", cycle);
  }
  fputs("}\n", out);
}

static void write_arrow(FILE *out, const struct heap_node *nodes, const struct heap_arrow *arrow) {
  uint32_t cycle = nodes[arrow->from].cycle;
  fprintf(out, "  n%u -> n%u", arrow->from, arrow->to);
  if (cycle && cycle == nodes[arrow->to].cycle) fputs(" [penwidth=2.5]", out);
  if (arrow->repeats > 1) fprintf(out, " [label=\" × %zu\"]", arrow->repeats);
  fputs(";\n", out);
}

static void write_stack(FILE *out, const struct heap_drawing *drawing) {
  fprintf(out, "  stack [shape=plain, label=<" TABLE HEADING "\n", "stack");
  for (size_t i = 0; i < drawing->root_count; i++) {
    fputs("    <tr><td>", out);
    write_text(out, drawing->roots[i].name);
    fprintf(out, "</td><td port=\"v%zu\">%s</td></tr>\n", i,
            drawing->roots[i].target == HEAP_NO_NODE ? "null" : "•");
  }
  fputs("  </table>>];\n  { rank=source; stack; }\n", out);
  for (size_t i = 0; i < drawing->root_count; i++) {
    uint32_t target = drawing->roots[i].target;
    if (target != HEAP_NO_NODE) fprintf(out, "  stack:v%zu:e -> n%u;\n", i, target);
  }
}

static void write_array(FILE *out, const struct heap_drawing *drawing) {
  fprintf(out, "  heap [shape=plain, label=<" TABLE HEADING "\n", "heap array");
  for (size_t i = 0; i < drawing->node_count; i++) {
    fprintf(out, "    <tr><td port=\"s%zu\">%zu</td><td>", i, i);
    write_text(out, drawing->nodes[i].title);
    fputs("</td></tr>\n", out);
  }
  fputs("  </table>>];\n  { rank=sink; heap; }\n", out);
  /* Written backwards, so that the array is laid out after the nodes. */
  for (size_t i = 0; drawing->node_count <= MAX_ARRAY_ARROWS && i < drawing->node_count; i++) {
    fprintf(out,
            "  n%zu -> heap:s%zu:w [dir=back, arrowtail=vee, arrowsize=0.6, penwidth=1.2, "
            "style=dotted, color=\"#666666\"];\n",
            i, i);
  }
}

/* Routing curves through a tangle takes Graphviz far longer than all else. A tree has one arrow for
 * each node; the tangle is the arrows beyond that. */
static bool is_tangled(const struct heap_drawing *drawing) {
  size_t arrows = drawing->arrow_count;
  for (size_t i = 0; i < drawing->root_count; i++)
    arrows += drawing->roots[i].target != HEAP_NO_NODE;
  return arrows > drawing->node_count + MAX_CURVED_TANGLE;
}

bool heap_drawing_fits(const struct heap_drawing *drawing) {
  return drawing->node_count <= HEAP_DRAWING_MAX_NODES &&
         drawing->arrow_count <= HEAP_DRAWING_MAX_ARROWS &&
         drawing->root_count <= HEAP_DRAWING_MAX_ROOTS;
}

bool heap_drawing_write(const struct heap_drawing *drawing, FILE *out) {
  /* The two limits bound the effort spent on polishing a tangled layout. */
  fputs(
      "digraph heap {\n"
      "  graph [rankdir=LR, fontname=Helvetica, fontsize=15, labelloc=t, pad=0.15, nslimit=4, "
      "mclimit=0.5];\n"
      "  node [fontname=Helvetica, fontsize=12, shape=box, style=filled, fillcolor=white, "
      "margin=\"0.15,0.08\"];\n"
      "  edge [fontname=Helvetica, fontsize=11, penwidth=1.3];\n",
      out);
  if (is_tangled(drawing)) fputs("  graph [splines=line, nslimit=0.2];\n", out);
  if (drawing->title) {
    fputs("  label=<", out);
    write_text(out, drawing->title);
    fputs("<br/> >;\n", out);
  }
  for (size_t i = 0; i < drawing->node_count; i++) {
    write_node(out, &drawing->nodes[i], i);
    if (drawing->nodes[i].cycle) write_cycle_member(out, drawing->nodes, i);
  }
  if (drawing->shows_stack) write_stack(out, drawing);
  for (size_t i = 0; i < drawing->arrow_count; i++) {
    write_arrow(out, drawing->nodes, &drawing->arrows[i]);
  }
  if (drawing->shows_array) write_array(out, drawing);
  fputs("}\n", out);
  return !ferror(out);
}

static bool write_drawing(const void *drawing, FILE *out) {
  return heap_drawing_write(drawing, out);
}

char *heap_drawing_dot(const struct heap_drawing *drawing) {
  return text_capture(write_drawing, drawing);
}
