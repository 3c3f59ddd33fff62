/* Real uses of the C library across collections. Each case runs in a process of its own. */
#define _GNU_SOURCE 1
#include <dirent.h>
#include <dlfcn.h>
#include <iconv.h>
#include <locale.h>
#include <pthread.h>
#include <pwd.h>
#include <regex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>

#include "hw4.h"
#include "hw4_inspect.h"
#include "tools/single_file_testing/client.h"

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): dropping blocks is the subject */

/* Collects, and then overwrites whatever was freed. */
static SEPARATE void collect(void) {
  gc();
  static void *volatile last;
  for (size_t size = heap_size(); free_chunks() > 1 && heap_size() == size;) {
    last = memset(malloc(7), 0xAB, 7);
  }
  last = calloc(1, 100000);
  last = NULL;
  gc();
}

static SEPARATE void put_text(void **place) {
  *place = strdup("still here");
}

static int is_text(void *text) {
  return is_pointer(text) && !strcmp(text, "still here");
}

CASE(files_and_lines) {
  FILE *file = tmpfile();
  CHECK(file);
  for (int i = 0; i < 30; i++, collect()) fprintf(file, "%0*d\n", 1 + i * 300, i);
  CHECK(fseek(file, 0, SEEK_SET) == 0);
  char *line = NULL, *copy = NULL;
  size_t capacity = 0, size = 0;
  FILE *memory = open_memstream(&copy, &size);
  for (int i = 0; i < 30; i++, collect()) {
    CHECK(getline(&line, &capacity, file) >= 2 + i * 300 && strtol(line, NULL, 10) == i);
    fputs(line, memory);
  }
  CHECK(!fclose(memory) && size == (size_t)ftell(file) && !fclose(file));
  free(line);
  free(copy);
}

static void check_at_exit(int status, void *text) {
  if (status || !is_text(text)) _exit(98);
}

CASE(exit_handlers) {
  for (int i = 0; i < 100; i++) on_exit(check_at_exit, strdup("still here"));
  collect();
}

CASE(the_environment) {
  putenv(strdup("PATH=replaced in the vector on the stack"));
  collect();
  const char *path = getenv("PATH");
  CHECK(path && !strcmp(path, "replaced in the vector on the stack"));
  for (char name[] = "A"; *name <= 'Z'; ++*name, collect()) setenv(name, "value", 1);
  CHECK(!strcmp(getenv("A"), "value") && !strcmp(getenv("Z"), "value"));
}

CASE(locales_zones_users_and_patterns) {
  regex_t pattern;
  CHECK(setlocale(LC_ALL, "C.UTF-8") && !regcomp(&pattern, "^(ab+|c)*d$", REG_EXTENDED));
  uselocale(newlocale(LC_ALL_MASK, "C.UTF-8", NULL));
  setenv("TZ", "XYZ-3", 1);
  DIR *folder = opendir(".");
  for (int round = 0; round < 3; round++, collect()) {
    time_t epoch = 0;
    CHECK(mbstowcs(NULL, "\xc3\xa9", 0) == 1 && !regexec(&pattern, "abbcd", 0, NULL, 0));
    CHECK(!strcmp(localtime(&epoch)->tm_zone, "XYZ") && !strcmp(getpwuid(0)->pw_name, "root"));
    CHECK(strstr(strerror(100000), "100000") && folder && readdir(folder));
    iconv_t converter = iconv_open("UTF-16", "ISO-8859-15");
    collect();
    CHECK(converter == (iconv_t)-1 || !iconv_close(converter));
  }
  regfree(&pattern);
  closedir(folder);
}

static __thread void *per_thread;

CASE(thread_locals_and_keys) {
  pthread_key_t keys[100];
  put_text(&per_thread);
  for (int i = 0; i < 100; i++) {
    CHECK(!pthread_key_create(&keys[i], free) &&
          !pthread_setspecific(keys[i], strdup("still here")));
  }
  collect();
  for (int i = 0; i < 100; i++) CHECK(is_text(pthread_getspecific(keys[i])));
  CHECK(is_text(per_thread));
}

static void use_plugin(const char *path, int places) {
  for (int round = 0; round < 3; round++) {
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    collect();
    CHECK(plugin && !dlsym(plugin, "missing"));
    void **(*place)(int) = dlsym(plugin, "plugin_place");
    for (int i = 0; i < places; i++) put_text(place(i));
    collect();
    for (int i = 0; i < places; i++) CHECK(is_text(*place(i)));
    CHECK(!dlclose(plugin));
    collect();
  }
}

CASE(loaded_libraries) {
  use_plugin("./plugin.so", 2);
  use_plugin("./fixed_plugin.so", 1);
}

static void on_another_stack(int unused) {
  void *text;
  put_text(&text);
  collect();
  CHECK(is_text(text));
  (void)unused;
}

CASE(stacks_from_malloc) {
  void *text;
  put_text(&text);
  CHECK(!sigaltstack(&(stack_t){.ss_sp = malloc(100000), .ss_size = 100000}, NULL));
  collect();
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_another_stack, .sa_flags = SA_ONSTACK},
            0);
  raise(SIGUSR1);
  ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = malloc(100000), .ss_size = 100000};
  there.uc_link = &here;
  makecontext(&there, (void (*)(void))on_another_stack, 1, 0);
  swapcontext(&here, &there);
  CHECK(is_text(text));
}

static void take_signal_in_coroutine(void) {
  void *text;
  put_text(&text);
  raise(SIGUSR1);
  CHECK(is_text(text));
}

CASE(signal_stack_over_a_coroutine) {
  CHECK(!sigaltstack(&(stack_t){.ss_sp = malloc(100000), .ss_size = 100000}, NULL));
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_another_stack, .sa_flags = SA_ONSTACK},
            0);
  ucontext_t here, there;
  getcontext(&there);
  there.uc_stack.ss_sp =
      mmap(0, 100000, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  there.uc_stack.ss_size = 100000;
  there.uc_link = &here;
  makecontext(&there, take_signal_in_coroutine, 0);
  swapcontext(&here, &there);
}

static SEPARATE void drop_a_pair(void) {
  *(void *volatile *)malloc(8) = malloc(8);
}

/* The stack is a block, so the collector's own frames are searched too, and may keep a neighbour.
 */
static void collect_above_own_stack(void) {
  int before = inuse_chunks();
  for (int i = 0; i < 100; i++) drop_a_pair();
  gc();
  CHECK_EXACT(inuse_chunks() <= before + 4);
}

CASE(blocks_above_a_coroutines_stack_are_no_roots) {
  ucontext_t here = {0}, there = {0};
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = malloc(100000), .ss_size = 100000};
  there.uc_link = &here;
  makecontext(&there, collect_above_own_stack, 0);
  swapcontext(&here, &there);
}

CASE(a_standard_stream_is_replaced_and_closed) {
  stdout = fopen("/dev/null", "w");
  CHECK(stdout && fclose(stdout) == 0);
  void *volatile reuse = memset(malloc(400), 1, 400);
  gc();
  CHECK(is_pointer(reuse));
}

static SEPARATE void shrink_past_a_pointer(void ***block) {
  *block = malloc(16);
  void *child = malloc(8);
  (*block)[1] = child;
  *block = realloc(*block, 8);
}

CASE(a_shrunk_block_drops_what_was_cut_off) {
  static void **block;
  int before = inuse_chunks();
  shrink_past_a_pointer(&block);
  gc();
  CHECK_EXACT(inuse_chunks() == before + 1);
}

/* An optimised loop may keep only its moving pointer, which ends one past the last byte. */
CASE(a_pointer_past_the_end) {
  for (size_t size = 1; size < 70; size++) {
    char *volatile end = (char *)memset(malloc(size), 7, size) + size;
    collect();
    CHECK(is_pointer(end - size) && end[-1] == 7);
  }
}

static void *churn(void *unused) {
  char *blocks[64] = {0};
  for (int i = 0; i < 20000; i++) {
    char **block = &blocks[i % 64];
    CHECK(!*block || (*block)[0] == i % 64);
    if (i % 3) free(*block), *block = NULL;
    *block = realloc(*block, 1 + i % 500);
    (*block)[0] = (char)(i % 64);
    if (i % 5000 == 0) gc();
  }
  (void)unused;
  return strdup("still here");
}

static void fork_and_collect(void) {
  pid_t child = fork();
  if (!child) {
    void *text;
    put_text(&text);
    gc();
    _exit(!is_text(text));
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* The second round runs on cached stacks, whose records are blocks that no root leads to. */
static void run_threads(void) {
  for (int round = 0; round < 2; round++) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) CHECK(!pthread_create(&threads[i], NULL, churn, NULL));
    for (int i = 0; i < 10; i++) fork_and_collect();
    for (int i = 0; i < 3; i++) {
      void *result;
      gc();
      CHECK(!pthread_join(threads[i], &result) && is_text(result));
    }
    int before = inuse_chunks();
    collect();
    CHECK(inuse_chunks() < before);
  }
}

int main(int argc, char **argv) {
  init_gc();
  if (picked_case) picked_case();
  if (argc == 2 && !strcmp(argv[1], "threads")) run_threads();
  return 0;
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
