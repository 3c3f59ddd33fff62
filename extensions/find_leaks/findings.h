/* How a checked process tells the command what it has lost: through a file in a private folder.
 *
 * A process makes an empty file named PID as it starts. At its end it fills that file and renames
 * it to PID.TIME, so a file with no dotted twin means that the check never happened. The file holds
 *
 *   a findings_header,
 *   its modules, then its frames, which are left out if nothing was lost,
 *   and for each lost block:
 *     a findings_block,
 *     if it is the first to name its stack, the depth and the frames' numbers, innermost first,
 *     and the numbers of the lost blocks that it points to.
 *
 * Depths and numbers are uint32_t. */
#ifndef HEAPKIT_FIND_LEAKS_FINDINGS_H
#define HEAPKIT_FIND_LEAKS_FINDINGS_H

#include <limits.h>
#include <stdint.h>

enum { MAX_DEPTH = 256, DEFAULT_DEPTH = 30 };

enum ending {
  ENDED_BY_EXIT,
  ENDED_PARTLY_UNSEEN, /* checked, but some blocks came straight from glibc's malloc */
  ENDED_ABRUPTLY,      /* by _exit or the like, and checked at that moment */
  ENDED_WITH_OWN_MALLOC,
  ENDED_INSIDE_MALLOC, /* by a signal handler */
  ENDED_UNSTOPPABLE,   /* some thread would not stop */
  ENDED_WITHOUT_MEANS, /* no memory, or no /proc */
};

struct findings_header {
  uint32_t ending;
  uint32_t module_count, frame_count, block_count;
  uint64_t reachable_bytes, reachable_blocks;
};

/* An executable or a library. */
struct findings_module {
  char path[PATH_MAX];
};

/* A return address, as an address in its module's file. Module 0 stands for generated code. */
struct findings_frame {
  uint64_t address;
  uint32_t module;
};

struct findings_block {
  uint64_t size;
  uint32_t stack; /* stacks are numbered as they first appear */
  uint32_t pointer_count;
};

#endif
