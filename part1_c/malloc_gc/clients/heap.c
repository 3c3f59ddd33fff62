/* The allocator and the counters. Each case runs in a process of its own, and prints nothing. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <malloc.h>
#include <wchar.h>

#include "hw4.h"
#include "hw4_inspect.h"
#include "tools/single_file_testing/client.h"

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): leaks and bad frees are the subject */

static void *volatile kept[3];
static void *volatile early;
static volatile size_t too_much = SIZE_MAX;

CASE(the_heap_grows_by_pages_and_coalesces) {
  CHECK(heap_size() == 0 && free_chunks() == 0 && inuse_chunks() == 0);
  for (int i = 0; i < 3; i++) kept[i] = malloc(5000);
  size_t size = heap_size();
  CHECK(size % getpagesize() == 0 && size > 15000 && size < 15100 + (size_t)getpagesize());
  free(kept[1]);
  CHECK(free_chunks() == 2 && inuse_chunks() == 2);
  free(kept[0]);
  free(kept[2]);
  CHECK(free_chunks() == 1 && inuse_chunks() == 0 && heap_size() == size);
  for (int i = 0; i < 2000; i++) CHECK((kept[0] = malloc(i % 2)) && free_chunks() == 1);
}

CASE(early_blocks_are_permanent_uncounted_roots) {
  *(void **)early = malloc(10);
  uintptr_t volatile inverted = ~(uintptr_t)early;
  early = NULL;
  gc();
  CHECK(inuse_chunks() == 1 && !is_pointer((void *)~inverted));
  early = realloc((void *)~inverted, 100000);
  CHECK(inuse_chunks() == 1 && is_pointer(*(void **)early));
  free(early);
  gc();
  CHECK_EXACT(inuse_chunks() == 0);
}

CASE(stream_buffers_are_permanent_and_uncounted) {
  CHECK(getchar() == EOF && printf("%s", "") == 0 && heap_size() == 0);
  CHECK(freopen("/dev/null", "w", stdout) && puts("narrow") >= 0);
  CHECK(!setvbuf(stderr, NULL, _IOFBF, 0));
  gc();
  sweep();
  CHECK(inuse_chunks() == 0 && freopen("/dev/null", "w", stdout) && wprintf(L"wide") == 4);
  sweep();
  CHECK(inuse_chunks() == 0 && !fclose(stdout));
}

CASE(the_steps_work_on_their_own) {
  char **parent = malloc(40), *child = malloc(24), *other = malloc(1);
  size_t *header = is_pointer(child + 23);
  CHECK(header == (size_t *)child - 1 && *header == 24 && is_pointer(child + 24) == header);
  CHECK(!is_pointer(NULL) && !is_pointer(&header) && !is_pointer(other + 100));
  parent[4] = child + 5;
  kept[1] = parent;
  walk_region_and_mark((char *)kept + 1, (void *)(kept + 2));
  sweep();
  CHECK(inuse_chunks() == 2 && is_pointer(child) && !is_pointer(other));
  walk_region_and_mark((void *)kept, (void *)(kept + 1));
  sweep();
  CHECK(inuse_chunks() == 0);
}

CASE(marks_left_by_a_walk_hide_nothing) {
  kept[0] = malloc(8);
  kept[1] = malloc(8);
  walk_region_and_mark((void *)kept, (void *)(kept + 2));
  free(kept[1]);
  *(void *volatile *)kept[0] = malloc(100);
  gc();
  CHECK(inuse_chunks() == 2);
}

CASE(random_requests_keep_their_bytes) {
  enum { SLOTS = 200 };
  static unsigned char *blocks[SLOTS];
  static size_t sizes[SLOTS];
  for (int step = 0; step < 20000; step++) {
    int i = random() % SLOTS;
    size_t size = 1 + random() % (step % 16 ? 200 : 9000), alignment = 16, same = 0;
    for (size_t at = 0; at < sizes[i]; at++) CHECK(blocks[i][at] == i);
    switch (random() % 4) {
      case 0:
        same = size < sizes[i] ? size : sizes[i];
        blocks[i] = realloc(blocks[i], size);
        break;
      case 1:
        free(blocks[i]);
        blocks[i] = calloc(size, 1);
        CHECK(!blocks[i][0] && !blocks[i][size - 1]);
        break;
      case 2:
        alignment <<= random() % 10;
        blocks[i] = aligned_alloc(alignment, size);
        break;
      default:
        blocks[i] = malloc(size);
    }
    use(blocks[i]);
    CHECK((uintptr_t)blocks[i] % alignment == 0 && malloc_usable_size(blocks[i]) == size);
    for (size_t at = 0; at < same; at++) CHECK(blocks[i][at] == i);
    memset(blocks[i], i, sizes[i] = size);
    if (step % 100 == 0) gc();
  }
  gc();
  CHECK_EXACT(inuse_chunks() == SLOTS);
}

CASE(the_whole_family_is_ours) {
  void *block = NULL;
  CHECK(posix_memalign(&block, 24, 1) == EINVAL && posix_memalign(&block, 0, 1) == EINVAL);
  CHECK(posix_memalign(&block, 1 << 22, 1) == 0 && (uintptr_t)block % (1 << 22) == 0);
  volatile size_t odd = 48;
  CHECK((uintptr_t)(kept[0] = memalign(odd, 1)) % 64 == 0);
  CHECK((uintptr_t)(kept[1] = valloc(1)) % getpagesize() == 0);
  CHECK(malloc_usable_size(pvalloc(1)) == (size_t)getpagesize());
  CHECK(is_pointer(kept[2] = reallocarray(NULL, 3, 5)) && inuse_chunks() == 5);
  CHECK(!(kept[2] = realloc(kept[2], 0)) && inuse_chunks() == 4);
}

CASE(impossible_sizes_give_null) {
  kept[0] = strdup("intact");
  for (size_t less = 0; less < 64; less++) {
    errno = 0;
    CHECK(!(kept[1] = malloc(too_much - less)) && *(volatile int *)&errno == ENOMEM);
    CHECK(!(kept[1] = realloc(kept[0], too_much - less)) && !(kept[1] = pvalloc(too_much - less)));
    CHECK(!(kept[1] = memalign(too_much - less, 1)) && !(kept[1] = calloc(too_much / 2 + 2, 2)));
  }
  CHECK(!strcmp(kept[0], "intact") && inuse_chunks() == 1);
}

CASE(each_refused_mapping_leaves_the_heap_usable) {
  int count = 0;
  for (rlim_t spare = 0; spare < 30 * 4096; spare += 4096) {
    limit_address_space(spare);
    for (void **node; count < 1000000 && (node = malloc(500)); count++) {
      *node = kept[0];
      kept[0] = node;
    }
    gc();
    CHECK(inuse_chunks() == count && count < 1000000);
  }
  limit_address_space(RLIM_INFINITY);
  CHECK(count > 0 && (kept[1] = malloc(1 << 24)));
}

CASE(a_growing_block_stays_in_place) {
  char *first = kept[0] = malloc(1);
  uintptr_t address = (uintptr_t)first;
  for (size_t size = 8; size < 1 << 20; size += 8) kept[0] = realloc(kept[0], size);
  CHECK((uintptr_t)kept[0] == address && heap_size() < (1 << 20) + 2 * (size_t)getpagesize());
}

static SEPARATE void build_chain(int length) {
  for (int i = 0; i < length; i++) {
    void **node = malloc(16);
    *node = kept[0];
    kept[0] = node;
  }
}

CASE(a_million_blocks_in_one_chain) {
  build_chain(1000000);
  gc();
  CHECK(inuse_chunks() == 1000000);
  kept[0] = NULL;
  gc();
  CHECK_EXACT(inuse_chunks() == 0 && free_chunks() == 1);
}

#ifdef CAN_COUNT_COPIES
CASE(no_call_leaves_a_copy) {
  static void *blocks[600];
  uintptr_t sample = (uintptr_t)(kept[0] = malloc(1));
  for (int i = 0; i < 600; i++) {
    void *function = i % 3 == 0 ? (void *)malloc : i % 3 == 1 ? (void *)calloc : (void *)memalign;
    CHECK(!copies_left_by(function, 64, 1 + i * 7, sample, &blocks[i]));
    for (int word = 0; word < 8 && i > 10; word++) ((void **)blocks[i])[word] = blocks[i - 1];
  }
  for (int i = 0; i < 600; i++) {
    uintptr_t block = (uintptr_t)blocks[i];
    CHECK(!copies_left_by(malloc_usable_size, block, 0, sample, NULL));
    CHECK(!copies_left_by(is_pointer, block, 0, sample, NULL));
    CHECK(!copies_left_by(i % 2 ? (void *)free : (void *)realloc, block, i * 99 + 1, sample, NULL));
  }
  CHECK(!copies_left_by(malloc, SIZE_MAX, 0, sample, NULL));
  CHECK(!copies_left_by(gc, 0, 0, sample, NULL));
  CHECK(!copies_left_by(walk_region_and_mark, (uintptr_t)blocks, (uintptr_t)(blocks + 600), sample,
                        NULL));
  CHECK(!copies_left_by(sweep, 0, 0, sample, NULL));
}
#endif

int main(int argc, char **argv) {
  early = calloc(1, 8);
  gc();
  init_gc();
  init_gc();
  if (picked_case) picked_case();
  if (picked_case || argc != 2 || !strcmp(argv[1], "list")) return 0;

  kept[0] = malloc(40);
  if (!strcmp(argv[1], "twice")) free(kept[0]);
  if (!strcmp(argv[1], "swept")) sweep();
  if (!strcmp(argv[1], "inside")) kept[0] = (char *)kept[0] + 16;
  if (!strcmp(argv[1], "foreign")) kept[0] = argv[0];
  free(kept[0]);
  return 0;
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
