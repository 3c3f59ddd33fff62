/* Shapes of heaps, and the ways to allocate. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "extensions/find_leaks/tests/cases.h"

// NOLINTBEGIN(clang-analyzer-unix.Malloc): these leak on purpose
struct node {
  struct node *next, *other;
};

static void *volatile global;

static NOINLINE struct node *new_node(struct node *next, struct node *other) {
  struct node *node = use(malloc(sizeof *node));
  *node = (struct node){next, other};
  return node;
}

static struct node *new_ring(void) {
  struct node *last = new_node(NULL, NULL);
  return last->next = new_node(new_node(last, NULL), NULL);
}

CASE(clean) {
  global = new_ring();
  free(use(malloc(100)));
}

CASE(returned) {
  lose(10);
  lose(2000);
  use(NULL);
}

CASE(exits) {
  lose(30);
  void *volatile held = use(malloc(5));
  exit(held == NULL);
}

CASE(list) {
  struct node *head = NULL;
  for (long i = strtol(argument, NULL, 10); i > 0; i--) head = new_node(head, NULL);
}

CASE(cycles) {
  use(new_ring());
  use(new_node(new_ring(), NULL));
  struct node *self = new_node(NULL, use(malloc(7)));
  self->next = self;
  use(self);
}

static NOINLINE struct node *new_tree(int height) {
  if (!height) return NULL;
  struct node *left = new_tree(height - 1);
  struct node *right = new_tree(height - 1);
  return use(new_node(left, right));
}

CASE(tree) {
  new_tree(12);
}

CASE(every_function) {
  void *block;
  char *text;
  use(malloc(0));
  use(calloc(3, 5));
  use(realloc(use(malloc(1)), 300));
  use(reallocarray(NULL, 2, 8));
  use(strdup("four"));
  REQUIRE(asprintf(&text, "%d", 12345) == 5);
  REQUIRE(posix_memalign(&block, 4096, 10) == 0 && (uintptr_t)block % 4096 == 0);
  REQUIRE((uintptr_t)use(aligned_alloc(64, 128)) % 64 == 0);
  REQUIRE((uintptr_t)use(memalign(1 << 20, 3)) % (1 << 20) == 0);
  REQUIRE((uintptr_t)use(valloc(9)) % 4096 == 0);
}

CASE(large) {
  void **kept = global = use(calloc(40 << 20, 1));
  kept[3 << 20] = malloc(1);
  kept = global = realloc(kept, 90 << 20);
  kept[11 << 20] = malloc(2);
  void **lost = use(malloc(3000001));
  lost[300000] = malloc(4);
  use(lost);
}

CASE(interior) {
  global = (char *)use(malloc(100)) + 50;
}

/* A pointer just past a block keeps neither it nor its neighbour. */
CASE(past_the_end) {
  static char *volatile ends[8];
  for (int i = 0; i < 8; i++) ends[i] = (char *)use(malloc(32)) + 32;
  REQUIRE(ends[0]);
}

CASE(dangling) {
  free(global = malloc(48));
  lose(48);
}

/* A pointer that is left in freed memory, or cut off by realloc, keeps nothing. */
CASE(leftovers) {
  void **holder = use(malloc(64));
  holder[5] = malloc(11);
  free(use(holder));
  for (int i = 0; i < 400000; i++) free(use(malloc(64)));
  void **all = global = malloc(500000 * sizeof *all);
  for (int i = 0; i < 500000; i++) all[i] = malloc(64);
  void **shrunk = use(malloc(40));
  shrunk[4] = malloc(13);
  all[0] = realloc(use(all[0]), 8);
  *(void **)all[0] = realloc(use(shrunk), 32);
}

CASE(own_mappings) {
  enum { RW = PROT_READ | PROT_WRITE };
  FILE *file = tmpfile();
  REQUIRE(file && fputs("shorter than its mapping", file) > 0 && fflush(file) == 0);
  void **places[] = {
      mmap(NULL, 4096, RW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
      mmap(NULL, 4096, RW, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
      mmap(NULL, 4096, RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
      mmap(NULL, 1 << 20, RW, MAP_PRIVATE, fileno(file), 0),
      mmap(NULL, 1 << 20, RW, MAP_SHARED, fileno(file), 0),
      sbrk(4096),
  };
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) places[i][i] = malloc(100);
  REQUIRE(mprotect(places[0], 4096, PROT_READ) == 0);
  REQUIRE(mprotect(places[2], 4096, PROT_READ) == 0);
  lose(1);
}

CASE(protected_and_vast) {
  size_t vast = (size_t)16 << 30;
  void **reserved =
      mmap(NULL, vast, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reserved != MAP_FAILED) reserved[vast / 16] = malloc(100);
  void **hidden = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void **guarded = *hidden = valloc(8192);
  *guarded = malloc(100);
  REQUIRE(mprotect(hidden, 4096, PROT_NONE) == 0 && mprotect(guarded, 4096, PROT_NONE) == 0);
  lose(1);
}

CASE(overruns) {
  memset(use(malloc(24)), 0, (size_t)use((void *)25));
  memset(use(malloc(56)), 'x', (size_t)use((void *)64));
}

CASE(frees_twice) {
  global = malloc(8);
  free(global);
  free(global);
}

/* Freed blocks must not count against a limit, and a refusal must leave the checker working. */
CASE(out_of_memory) {
  errno = 0;
  REQUIRE(!use(malloc((size_t)use((void *)SIZE_MAX))) && errno == ENOMEM);
  REQUIRE(!use(calloc((size_t)use((void *)(SIZE_MAX / 2)), 4)));
  REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){128 << 20, 128 << 20}) == 0);
  struct node *all = NULL;
  for (struct node *node; (node = use(malloc(5000))); all = node) node->next = all;
  for (struct node *node; (node = all); free(node)) all = node->next;
  lose(3);
}

static int compare_and_lose(const void *a, const void *b) {
  (void)a, (void)b;
  use(malloc(50));
  return 0;
}

static void lose_in_handler(int signal) {
  (void)signal;
  use(malloc(40));  // NOLINT(bugprone-signal-handler): it is raised at a safe point
}

static NOINLINE void with_variable_frame(size_t size) {
  use(__builtin_alloca(size));
  qsort((int[]){1, 2}, 2, sizeof(int), compare_and_lose);
  use(NULL);
}

static NOINLINE void with_huge_frame(void) {
  char buffer[1 << 20];
  use(buffer);
  use(malloc(30));
}

static ALWAYS_INLINE void inlined(void) {
  use(malloc(20)); /* the line of inlined */
}

CASE(odd_frames) {
  with_variable_frame((size_t)use((void *)100));
  signal(SIGUSR1, lose_in_handler);
  raise(SIGUSR1);
  with_huge_frame();
  inlined();
  use(NULL);
}

static NOINLINE void lose_by_path(size_t path) {
  use(malloc(1 + path));
}

/* One bit of `path` chooses between two calls. Some frames have a size that only the frame pointer
 * knows. */
#define JUNCTION(name, bit, next, scratch)        \
  static NOINLINE void name##_left(size_t path) { \
    use(scratch);                                 \
    next(path);                                   \
    use(NULL);                                    \
  }                                               \
  static NOINLINE void name(size_t path) {        \
    use(scratch);                                 \
    (path & (bit) ? name##_left : (next))(path);  \
    use(NULL);                                    \
  }
JUNCTION(third, 4, lose_by_path, NULL)
JUNCTION(second, 2, third, __builtin_alloca(1 + path % 3 * 16))
JUNCTION(first, 1, second, &path)

/* Enough blocks for stacks to come from the cache. Each of 8 stacks has its own size of block. */
CASE(many_paths) {
  for (size_t i = 0; i < 8000; i++) first(i * 4799 % 8000 / 1000);
}
// NOLINTEND(clang-analyzer-unix.Malloc)
