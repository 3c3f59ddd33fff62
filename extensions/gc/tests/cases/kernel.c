/* Corners of the kernel and of glibc where a collector can lose track of threads or of writes. */
#include "extensions/gc/tests/cases/cases.h"

#include <dlfcn.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>

struct ring {
  int file;
  unsigned *tail;
  struct io_uring_sqe *entries;
};

/* Fails where the kernel refuses io_uring, and then no page can be pinned. */
static bool pin(struct ring *ring, void *buffer, size_t size) {
  const int both = PROT_READ | PROT_WRITE;
  struct io_uring_params layout = {0};
  ring->file = (int)syscall(SYS_io_uring_setup, 4, &layout);
  if (ring->file < 0) return false;
  char *queue = mmap(NULL, 4096, both, MAP_SHARED, ring->file, IORING_OFF_SQ_RING);
  ring->tail = (unsigned *)(queue + layout.sq_off.tail);
  ring->entries = mmap(NULL, 4096, both, MAP_SHARED, ring->file, IORING_OFF_SQES);
  return syscall(SYS_io_uring_register, ring->file, IORING_REGISTER_BUFFERS,
                 &(struct iovec){buffer, size}, 1) == 0;
}

static void read_into_pinned(struct ring *ring, int file, void **slot) {
  ring->entries[0] = (struct io_uring_sqe){
      .opcode = IORING_OP_READ_FIXED, .fd = file, .addr = (uintptr_t)slot, .len = 8, .off = -1};
  *ring->tail = 1;
  assert(syscall(SYS_io_uring_enter, ring->file, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
}

CASE(pointer_written_through_a_pinned_page) {
  static void **volatile old;
  old = memset(GC_MALLOC(8 * MB), 0, 8 * MB);
  struct ring ring;
  if (!pin(&ring, old + 4096, 4096)) return;
  for (GC_word goal = GC_get_gc_no() + 6; GC_get_gc_no() < goal;) churn(MB / 16);

  static void *volatile courier;
  struct witness *witness = plant((void *)&courier);
  int channel[2];
  assert(pipe(channel) == 0 && write(channel[1], (void *)&courier, 8) == 8);
  courier = NULL;
  read_into_pinned(&ring, channel[0], old + 4096);
  assert(survives(witness));
}

static atomic_bool world_is_stopped;

static void linger_while_stopped(GC_EventType event) {
  if (event != GC_EVENT_POST_STOP_WORLD) return;
  world_is_stopped = true;
  reach_step(2);
  usleep(50000);
  world_is_stopped = false;
}

static void *register_and_run(void *unused) {
  assert(GC_register_my_thread(&(struct GC_stack_base){&unused}) == GC_SUCCESS);
  assert(!world_is_stopped);
  return unused;
}

static void *start_one_during_a_stop(void *unused) {
  reach_step(1);
  await_step(2);
  pthread_join(start_thread(register_and_run, NULL), NULL);
  return unused;
}

static void *block(void *unused) {
  return GC_do_blocking(start_one_during_a_stop, unused);
}

CASE(thread_born_in_a_blocking_section_waits_for_the_collection) {
  GC_INIT();
  pthread_t thread = start_thread(block, NULL);
  await_step(1);
  GC_set_on_collection_event(linger_while_stopped);
  GC_gcollect();
  pthread_join(thread, NULL);
}

static atomic_bool half_done;

static void expect_all_done(GC_EventType event) {
  assert(event != GC_EVENT_POST_STOP_WORLD || !half_done);
}

static void *do_half(void *unused) {
  half_done = true;
  reach_step(1);
  /* Uses up its share of the processor, while the collector falls asleep on the lock. */
  for (double end = stopwatch_seconds() + 0.01; stopwatch_seconds() < end;) continue;
  return unused;
}

static void *finish_after_unlocking(void *unused) {
  setpriority(PRIO_PROCESS, (id_t)gettid(), 10); /* so that whoever it wakes runs first */
  GC_call_with_alloc_lock(do_half, NULL);
  half_done = false;
  return unused;
}

CASE(thread_runs_on_for_a_moment_after_the_allocation_lock) {
  cpu_set_t one = {0};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  GC_set_on_collection_event(expect_all_done);
  for (int round = 0; round < 5; round++) {
    reach_step(0);
    pthread_t thread = start_thread(finish_after_unlocking, NULL);
    await_step(1);
    GC_gcollect();
    pthread_join(thread, NULL);
  }
}

static void *collect_after_main(void *unused) {
  usleep(20000);
  GC_word before = GC_get_gc_no();
  GC_gcollect();
  assert(GC_get_gc_no() == before + 1);
  puts("passed");
  exit(0);
  return unused;
}

CASE(main_thread_ends_and_keeps_its_id) {
  static int elsewhere;
  GC_INIT();
  start_thread(collect_after_main, NULL);
  syscall(SYS_set_tid_address, &elsewhere); /* so the kernel clears this in place of the id */
  pthread_exit(NULL);
}

/* The plugin's constructor calls this, with the loader's lock held. */
void while_plugin_loads(void) {
  if (!getenv("ALLOCATE_WHILE_LOADING")) return;
  reach_step(1);
  usleep(20000);
  assert(GC_MALLOC(16));
}

static void *load_plugin(void *unused) {
  assert(dlopen(getenv("PLUGIN"), RTLD_NOW));
  return unused;
}

CASE(first_use_races_with_a_library_constructor) {
  setenv("ALLOCATE_WHILE_LOADING", "1", true);
  pthread_t thread = start_thread(load_plugin, NULL);
  await_step(1);
  assert(GC_MALLOC(16));
  pthread_join(thread, NULL);
}
