/* Builds and drops a million lists beside one that it keeps, and shows what the collector did. */
#include <argp.h>
#include <gc.h>
#include <stdio.h>

struct cell {
  struct cell *next;
  long value;
};

static struct cell *count_to(long last) {
  struct cell *list = NULL;
  for (long value = last; value > 0; value--) {
    struct cell *cell = GC_NEW(struct cell);
    if (!cell) GC_abort_on_oom();
    *cell = (struct cell){list, value};
    list = cell;
  }
  return list;
}

static long sum(const struct cell *list) {
  long total = 0;
  for (; list; list = list->next) total += list->value;
  return total;
}

int main(int argc, char **argv) {
  struct argp command = {.doc =
                             "Builds and drops a million lists on the fast collector, and never "
                             "frees. Set GC_PRINT_STATS=1 to see each collection."};
  argp_parse(&command, argc, argv, 0, NULL, NULL);

  struct cell *kept = count_to(100000);
  long dropped = 0;
  for (int round = 0; round < 1000000; round++) dropped += sum(count_to(100));
  printf("sum of the dropped lists  %ld\n", dropped);
  printf("sum of the kept list      %ld\n", sum(kept));
  printf("allocated                 %zu MB\n", GC_get_total_bytes() >> 20);
  printf("heap                      %zu MB\n", GC_get_heap_size() >> 20);
  printf("collections               %lu\n", GC_get_gc_no());
}
