/* cases NAME runs one case; cases alone lists those that need no special setting. */
#include "extensions/gc/tests/cases/cases.h"

#include <err.h>

extern const struct test_case *__start_cases[], *__stop_cases[];

int main(int argc, char **argv) {
  for (const struct test_case **entry = __start_cases; entry < __stop_cases; entry++) {
    if (argc == 1 && (*entry)->listed) puts((*entry)->name);
    if (argc == 1 || strcmp(argv[1], (*entry)->name) != 0) continue;
    (*entry)->run();
    puts("passed");
    return 0;
  }
  if (argc > 1) errx(2, "there is no case %s", argv[1]);
  return 0;
}
