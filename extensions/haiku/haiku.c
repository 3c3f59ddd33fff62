/* A haiku on memory. Read main aloud: say the words, and let the punctuation be silent. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char poem[] =
    "void leaves, malloc spring\n"
    "while summer, remember leaves\n"
    "free leaves; return snow";

enum { snow = EXIT_SUCCESS, spring = sizeof poem };
static int summer = 1;

static void remember(void *leaves) {
  if (leaves == NULL) exit(EXIT_FAILURE);
  puts(memcpy(leaves, poem, spring));
}

/* clang-format off */
int main(void) {
  void *leaves = malloc(spring);
  while (summer--) remember(leaves);
  free(leaves); return snow;
}
