/* The command line of a program made of named lessons: run one, or all. */
#ifndef HEAPKIT_PART2_LANG_C_LESSON_H
#define HEAPKIT_PART2_LANG_C_LESSON_H

struct lesson {
  const char *name;
  const char *summary;
  void (*run)(void);
};

/* `lessons` ends with an empty entry. Each runs in its own process, and so on an unused heap.
 * Returns the status for main. */
int lessons_main(int argc, char **argv, const char *about, const struct lesson *lessons);

#endif
