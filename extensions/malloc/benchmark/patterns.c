/* patterns               lists the patterns
 * patterns NAME SCALE    runs one; prints its checksum, and on stderr the file that malloc is in */
#define _GNU_SOURCE 1
#include "extensions/malloc/benchmark/patterns.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv) {
  const struct pattern *lists[] = {one_thread_patterns, threaded_patterns};
  for (size_t i = 0; i < 2; i++) {
    for (const struct pattern *pattern = lists[i]; pattern->name; pattern++) {
      if (argc == 1) printf("%s\t%s\n", pattern->name, pattern->description);
      if (argc != 3 || strcmp(argv[1], pattern->name) != 0) continue;
      Dl_info origin;
      if (dladdr(dlsym(RTLD_DEFAULT, "malloc"), &origin)) fputs(origin.dli_fname, stderr);
      printf("%" PRIu64 "\n", pattern->run(strtoul(argv[2], NULL, 10)));
      return 0;
    }
  }
  if (argc != 1) errx(2, "usage: patterns [NAME SCALE]");
  return 0;
}
