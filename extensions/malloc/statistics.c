/* glibc's calls for looking at the heap and tuning it. Left to glibc, they would describe its own
 * heap, which is empty. */
#define _GNU_SOURCE 1
#include <limits.h>
#include <malloc.h>
#include <stdio.h>

#include "part1_c/core/slab.h"

EXPORT int malloc_trim(size_t pad) {
  (void)pad; /* the room to leave above the break, which this heap does not use */
  return slab_trim();
}

EXPORT struct mallinfo2 mallinfo2(void) {
  struct slab_usage usage = slab_measure();
  return (struct mallinfo2){
      .arena = usage.held, .uordblks = usage.used, .fordblks = usage.held - usage.used};
}

EXPORT struct mallinfo mallinfo(void) {
  struct mallinfo2 info = mallinfo2();
  return (struct mallinfo){.arena = (int)min_size(info.arena, INT_MAX),
                           .uordblks = (int)min_size(info.uordblks, INT_MAX),
                           .fordblks = (int)min_size(info.fordblks, INT_MAX)};
}

EXPORT void malloc_stats(void) {
  struct slab_usage usage = slab_measure();
  fprintf(stderr, "Heapkit malloc:\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
          usage.held, usage.used);
}

EXPORT int malloc_info(int options, FILE *stream) {
  if (options) {
    errno = EINVAL;
    return -1;
  }
  struct slab_usage usage = slab_measure();
  int written = fprintf(stream,
                        "<malloc version=\"1\">\n<total type=\"rest\" size=\"%zu\"/>\n"
                        "<system type=\"current\" size=\"%zu\"/>\n</malloc>\n",
                        usage.held - usage.used, usage.held);
  return written < 0 ? -1 : 0;
}
