/* hard_cases NAME [ARGUMENT]: cases that need a process to themselves. Each asserts its outcome. */
#define _GNU_SOURCE 1
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "extensions/malloc/benchmark/patterns.h"

static const char *argument;

/* A line of /proc/self/status, in MiB. */
static size_t status_mib(const char *key) {
  char text[4096] = "";
  FILE *file = fopen("/proc/self/status", "r");
  assert(file && fread(text, 1, sizeof text - 1, file) > 0);
  fclose(file);
  size_t mib = strtoul(strstr(text, key) + strlen(key), NULL, 10) / KIB;
  fprintf(stderr, "%s %zu MiB\n", key, mib);
  return mib;
}

static void *filled(size_t size) {
  void *block = memset(checked(malloc(size)), 1, size);
  keep_alive(block);
  return block;
}

static pthread_t start(void *(*body)(void *), uintptr_t number) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, body, (void *)number)) errx(1, "cannot start a thread");
  return thread;
}

enum { PRODUCERS = 8, QUEUE = 16 * KIB, TURNS = 8, MEAN_SIZE = 512 };
static void *_Atomic queues[PRODUCERS][QUEUE];

static void *produce(void *number) {
  uint64_t seed = (uintptr_t)number;
  for (size_t i = 0; i < (TURNS + 1) * QUEUE; i++) {
    void *_Atomic *slot = &queues[(uintptr_t)number][i % QUEUE];
    while (*slot) usleep(200);
    *slot = filled(size_between(&seed, 1, 2 * MEAN_SIZE));
  }
  return NULL;
}

/* The queues stay nearly full, and the consumer never allocates. */
static void one_consumer(void) {
  pthread_t threads[PRODUCERS];
  for (uintptr_t i = 0; i < PRODUCERS; i++) threads[i] = start(produce, i);
  for (size_t i = 0; i < TURNS * QUEUE; i++) {
    for (size_t producer = 0; producer < PRODUCERS; producer++) {
      while (!queues[producer][i % QUEUE]) usleep(200);
      free(queues[producer][i % QUEUE]);
      queues[producer][i % QUEUE] = NULL;
    }
  }
  for (size_t i = 0; i < PRODUCERS; i++) pthread_join(threads[i], NULL);
  assert(status_mib("VmHWM:") < (size_t)PRODUCERS * QUEUE * MEAN_SIZE / MIB * 3 / 2);
}

/* Frees 1 GiB in blocks of up to `argument` bytes, in the worst order: a random one. */
static void free_and_idle(void) {
  assert(argument);
  uint32_t most = (uint32_t)strtoul(argument, NULL, 10), count = (1u << 30) / (most / 2);
  void **blocks = checked(calloc(count, sizeof *blocks));
  uint64_t seed = 1;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t other = random_below(&seed, i + 1);
    blocks[i] = blocks[other];
    blocks[other] = filled(size_between(&seed, 1, most));
  }
  assert(status_mib("VmRSS:") > 900);
  for (uint32_t i = 0; i < count; i++) free(blocks[i]);
  free(blocks);
  assert(status_mib("VmRSS:") < 100);
}

static atomic_bool stop;

static void *churn_until_stopped(void *number) {
  for (uint64_t seed = (uintptr_t)number; !stop; seed++) {
    churn_alone(seed % 4 ? 300 : 4, seed % 4 ? 100 : 400 * KIB, 300, seed);
    usleep(100); /* leaves a busy machine time for the children */
  }
  return NULL;
}

static void *churn_briefly(void *seed) {
  return (void *)churn_alone(300, 3000, 300, (uintptr_t)seed);
}

static void allocate_in_handler(void) {
  free(filled(300 * KIB));
}

static void forks(void) {
  pthread_atfork(allocate_in_handler, allocate_in_handler, allocate_in_handler);
  pthread_t threads[3];
  for (uintptr_t i = 0; i < 3; i++) threads[i] = start(churn_until_stopped, i);
  for (uintptr_t i = 0; i < 1000; i++) {
    pid_t child = fork();
    if (child == 0) {
      alarm(30);
      churn_alone(4, i % 2 ? 500 : 400 * KIB, 8, i);
      if (i % 10 == 0) pthread_join(start(churn_briefly, i), NULL);
      _exit(0);
    }
    assert(child > 0);
    if (i % 20 != 19) continue;
    for (int status; wait(&status) > 0;) assert(status == 0);
  }
  stop = true;
  for (size_t i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

static void *read_lines(void *stream) {
  while (!stop) {
    char *line = NULL;
    size_t size = 0;
    assert(fseek(stream, 0, SEEK_SET) == 0);
    assert(getline(&line, &size, stream) > 0);
    free(line);
    usleep(20);
  }
  return NULL;
}

static void *open_a_stream(void *unused) {
  fclose(checked(fopen("/dev/null", "r")));
  return unused;
}

static void *flush_all(void *unused) {
  for (; !stop; usleep(20)) fflush(NULL);
  return unused;
}

/* getline allocates with its stream locked. fflush waits for that stream with the list of streams
 * locked. fork wants both the list and the allocator. */
static void forks_among_streams(void) {
  FILE *stream = checked(fmemopen(filled(300 * KIB), 300 * KIB, "r"));
  pthread_t threads[] = {start(read_lines, (uintptr_t)stream), start(flush_all, 0)};
  for (int i = 0, status; i < 200; i++) {
    alarm(20);
    if (fork() == 0) {
      pthread_join(start(open_a_stream, 0), NULL);
      _exit(0);
    }
    assert(wait(&status) > 0 && status == 0);
  }
  stop = true;
  for (size_t i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

static volatile sig_atomic_t children;

static void fork_and_wait(int signal_number) {
  if (fork() == 0) _exit(signal_number);
  children += wait(NULL) > 0;
}

/* As a crash handler does, in the middle of malloc's slow path. */
static void forks_in_a_signal_handler(void) {
  alarm(20);
  signal(SIGVTALRM, fork_and_wait);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  while (children < 30) free(new_block(MIB));
}

/* Time is linear if the bytes that had to move are. With an argument, other blocks get in the way.
 */
static void grow_by_eight(void) {
  enum { FINAL = 80 * MIB, MOVED_BY_THE_KERNEL = 40 * MIB };
  size_t *block = NULL, moved = 0;
  for (size_t size = 8; size <= FINAL; size += 8) {
    uintptr_t before = (uintptr_t)block;
    block = checked(realloc(block, size));
    block[size / 8 - 1] = size;
    if ((uintptr_t)block != before && size < MOVED_BY_THE_KERNEL) moved += size;
    if (argument && size % (4 * MIB) == 0) filled(300 * KIB);
  }
  for (size_t i = 0; i < FINAL / 8; i++) assert(block[i] == 8 * (i + 1));
  assert(moved < 3 * (size_t)FINAL);
  assert(status_mib("VmHWM:") < 110);
  free(block);
}

static void double_a_gigabyte(void) {
  size_t size = (size_t)1 << 30;
  char *block = filled(size);
  block = checked(realloc(block, 2 * size));
  block[2 * size - 1] = 1;
  assert(block[0] == 1 && block[size - 1] == 1);
  assert(status_mib("VmHWM:") < 1024 + 32);
  free(block);
}

static void passing_threads(void) {
  for (uintptr_t i = 0; i < 3000; i += 4) {
    pthread_t threads[4];
    for (uintptr_t j = 0; j < 4; j++) threads[j] = start(churn_briefly, i + j);
    for (size_t j = 0; j < 4; j++) pthread_join(threads[j], NULL);
  }
  assert(status_mib("VmHWM:") < 24);
}

static pthread_barrier_t all_alive;

static void *allocate_little(void *number) {
  uint64_t seed = (uintptr_t)number;
  for (int i = 0; i < 500; i++) free(filled(size_of_any_order(&seed, 4, 12)));
  pthread_barrier_wait(&all_alive);
  return NULL;
}

static void quiet_threads(void) {
  enum { THREADS = 300 };
  pthread_t threads[THREADS];
  pthread_barrier_init(&all_alive, NULL, THREADS + 1);
  for (uintptr_t i = 0; i < THREADS; i++) threads[i] = start(allocate_little, i);
  pthread_barrier_wait(&all_alive);
  for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  assert(status_mib("VmHWM:") < 1000);
}

static void untouched_blocks(void) {
  for (size_t size = 300 * KIB; size < 1000 * (size_t)MIB; size += size / 4) {
    *(char *)checked(size % 2 ? calloc(1, size) : malloc(size)) = 1;
  }
  assert(status_mib("VmHWM:") < 16);
}

/* Fills a limited address space with one size after another; each must get nearly all of it. */
static void exhaust(void) {
  static const size_t sizes[] = {200, 20 * KIB, 3 * MIB, 50 * MIB, 200};
  struct rlimit limit = {128 * MIB, 128 * MIB};
  setrlimit(RLIMIT_AS, &limit);
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    void **list = NULL, **block;
    size_t total = 0;
    for (; (block = malloc(sizes[i])); list = block, total += sizes[i]) *block = list;
    assert(errno == ENOMEM && total >= 100 * MIB);
    for (; list; list = block) block = *list, free(list);
  }
}

static void *(*late_malloc)(size_t);
static void (*late_free)(void *);
static pthread_barrier_t loaded;

static void *use_once_loaded(void *unused) {
  pthread_barrier_wait(&loaded);
  late_free(memset(checked(late_malloc(100)), 1, 100));
  pthread_barrier_wait(&loaded);
  pthread_barrier_wait(&loaded); /* the thread ends after dlclose */
  return unused;
}

static void load_late(void) {
  pthread_barrier_init(&loaded, NULL, 2);
  pthread_t thread = start(use_once_loaded, 0);
  void *library = dlopen(argument, RTLD_NOW);
  if (!library) errx(1, "%s", dlerror());
  late_malloc = dlsym(library, "malloc");
  late_free = dlsym(library, "free");
  assert(late_malloc != malloc);
  pthread_barrier_wait(&loaded);
  pthread_barrier_wait(&loaded);
  dlclose(library);
  pthread_barrier_wait(&loaded);
  pthread_join(thread, NULL);
}

static void trim_among_survivors(void) {
  enum { BLOCKS = 50000 };
  static char *blocks[BLOCKS];
  for (size_t i = 0; i < BLOCKS; i++) blocks[i] = filled(4000);
  for (size_t i = 0; i < BLOCKS; i++) {
    if (i % 16) free(blocks[i]);
  }
  assert(malloc_trim(0) && status_mib("VmRSS:") < 40);
  for (size_t i = 0; i < BLOCKS; i += 16) assert(blocks[i][0] == 1 && blocks[i][3999] == 1);
}

static void sparse_giants(void) {
  char *block = checked(malloc(600 * MIB));
  keep_alive(memset(block + 300 * MIB, 1, 4 * MIB));
  free(block);
  block = checked(calloc(1, 1000 * MIB));
  for (size_t at = 0; at < 1000 * MIB; at += 2 * MIB) block[at] = 1;
  keep_alive(block);
  char *moving = checked(malloc(400 * MIB));
  moving[0] = 1;
  void *obstacle = filled(MIB);
  moving = checked(realloc(moving, 450 * MIB));
  assert(moving[0] == 1 && status_mib("VmHWM:") < 40);
  free(block), free(moving), free(obstacle);
}

static void addresses_come_back_under_a_limit(void) {
  assert(setrlimit(RLIMIT_AS, &(struct rlimit){700 * MIB, 700 * MIB}) == 0);
  void *first = checked(malloc(400 * MIB)), *obstacle = filled(100000);
  keep_alive(first);
  free(first);
  void *second = checked(malloc(450 * MIB));
  keep_alive(second);
  free(second), free(obstacle);
}

static void trivial(void) {
  free(filled(100));
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%ld\n", usage.ru_minflt);
}

int main(int argc, char **argv) {
#define CASE(name) \
  {                \
    #name, name    \
  }
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {CASE(one_consumer),
               CASE(free_and_idle),
               CASE(forks),
               CASE(quiet_threads),
               CASE(forks_among_streams),
               CASE(forks_in_a_signal_handler),
               CASE(grow_by_eight),
               CASE(double_a_gigabyte),
               CASE(passing_threads),
               CASE(untouched_blocks),
               CASE(exhaust),
               CASE(load_late),
               CASE(trim_among_survivors),
               CASE(sparse_giants),
               CASE(addresses_come_back_under_a_limit),
               CASE(trivial)};
  argument = argc > 2 ? argv[2] : NULL;
  for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(argv[1], cases[i].name) != 0) continue;
    cases[i].run();
    return 0;
  }
  errx(2, "usage: hard_cases NAME [ARGUMENT]");
}
