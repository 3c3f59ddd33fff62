/* Findings as text. */
#include "part1_c/detect_garbage/detect_garbage.h"

enum { SHORTEST_RANGE = 5 };

void printChunks(const Findings *findings, FILE *out) {
  const ChunkList *live = &findings->reachable, *dead = &findings->garbage;
  for (int l = 0, d = 0; l < live->count || d < dead->count;) {
    if (d == dead->count || (l < live->count && live->numbers[l] < dead->numbers[d])) {
      fprintf(out, "Chunk %d: reachable\n", live->numbers[l++]);
    } else {
      fprintf(out, "Chunk %d: garbage\n", dead->numbers[d++]);
    }
  }
}

/* As in "chunks 1, 2, 10-500". */
static void print_list(const ChunkList *list, FILE *out) {
  const int *numbers = list->numbers;
  fputs(list->count == 0 ? "nothing" : list->count == 1 ? "chunk " : "chunks ", out);
  for (int i = 0; i < list->count; i++) {
    fprintf(out, i ? ", %d" : "%d", numbers[i]);
    int run = 1;
    while (i + run < list->count && numbers[i + run] - run == numbers[i]) run++;
    if (run < SHORTEST_RANGE) continue;
    i += run - 1;
    fprintf(out, "-%d", numbers[i]);
  }
  fputc('\n', out);
}

void printSummary(const Findings *findings, FILE *out) {
  fputs("Mark and sweep freed: ", out);
  print_list(&findings->garbage, out);
  fputs("Reference counting alone would have freed: ", out);
  print_list(&findings->counting_frees, out);
  fputs("Reference counting alone would have leaked: ", out);
  print_list(&findings->counting_leaks, out);
  for (int i = 0; i < findings->num_cycles; i++) {
    fprintf(out, "Unreachable cycle %d: ", i + 1);
    print_list(&findings->cycles[i], out);
  }
}
