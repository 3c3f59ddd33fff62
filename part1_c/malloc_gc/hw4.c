/* hw4: malloc and its family on the core's collected first-fit heap. Each public function is a gate
 * (os_entry.h) around a body here, so that no copy of a pointer outlives the call. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif
#include "hw4.h"
#include "hw4_inspect.h"

#include <malloc.h>

/* Pasted into a single file, the core has functions that this task does not call. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include "../core/blocks_collect.h"
#include "../core/os_entry.h"
#include "../core/roots_solo.h"
#pragma GCC diagnostic pop
#include "chunks.h"
#include "permanent.h"

/* Course drivers define counters of their own, and those win at link time. */
#pragma weak is_pointer
#pragma weak walk_region_and_mark
#pragma weak sweep
#pragma weak heap_size
#pragma weak free_chunks
#pragma weak inuse_chunks

/* Only the first is ever swept. Every block of the other two is a root. */
enum { COLLECTED, BEFORE_INIT, LOADER, HEAPS };

static struct blocks heaps[HEAPS];
static struct blocks *const collected = &heaps[COLLECTED];
static struct loader_code loader;
static bool initialised;
static bool marks_remain; /* from a walk_region_and_mark that no sweep has followed */

/* The lock nests: finding a thread's stack calls malloc, and so may other handlers of fork. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static FAST_THREAD_LOCAL unsigned lock_depth;

static inline void lock(void) {
  if (unlikely(!__libc_single_threaded) && lock_depth++ == 0) pthread_mutex_lock(&mutex);
}

static inline void unlock(void) {
  if (unlikely(lock_depth) && --lock_depth == 0) pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void hold_lock_across_fork(void) {
  pthread_atfork(lock, unlock, unlock);
  /* These first calls bind both functions; see blocks_bind_library_calls. */
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
}

/* ---- Allocating and freeing ---- */

static uintptr_t out_of_memory(struct os_call *call) {
  call->dirty = OS_DIRTY_DEEP;
  errno = ENOMEM;
  return 0;
}

static inline uintptr_t allocate(struct os_call *call, size_t size, size_t alignment) {
  lock();
  struct blocks *heap = collected;
  if (unlikely(!initialised)) heap = &heaps[BEFORE_INIT];
  if (unlikely(call->return_address - loader.start < loader.size)) heap = &heaps[LOADER];
  if (unlikely(!heap->size)) call->dirty = OS_DIRTY_DEEP;
  uintptr_t payload = chunk_allocate(heap, size, alignment);
  unlock();
  return payload ? payload : out_of_memory(call);
}

/* Takes the lock, and finds the chunk of a pointer that the caller hands back. */
static ALWAYS_INLINE struct blocks *lock_chunk(const char *who, uintptr_t payload,
                                               struct block *chunk) {
  lock();
  for (struct blocks *heap = heaps; heap < heaps + HEAPS; heap++) {
    if (chunk_of(heap, payload, chunk)) return heap;
  }
  os_die(who, "not a block in use: it was freed or collected already, or never came from malloc");
}

static uintptr_t malloc_body(struct os_call *call) {
  return allocate(call, call->argument[0], 1);
}

static uintptr_t calloc_body(struct os_call *call) {
  return allocate(call, array_bytes(call->argument[0], call->argument[1]), 1);
}

static uintptr_t free_body(struct os_call *call) {
  if (!call->argument[0]) return 0;
  struct block chunk;
  struct blocks *heap = lock_chunk("free", call->argument[0], &chunk);
  blocks_free(heap, chunk);
  unlock();
  return 0;
}

/* A block stays in its heap, so a permanent one stays permanent. */
static uintptr_t realloc_body(struct os_call *call) {
  size_t size = call->argument[1];
  if (!call->argument[0]) return allocate(call, size, 1);
  if (!size) return free_body(call);
  struct block chunk;
  struct blocks *heap = lock_chunk("realloc", call->argument[0], &chunk);
  uintptr_t payload = chunk_resize(heap, chunk, size);
  if (!payload && (payload = chunk_allocate(heap, size, 1))) {
    size_t *header = (size_t *)payload - 1;
    os_copy_tracelessly(header, chunk_header(heap, chunk), (chunk.end - chunk.start) * CHUNK_UNIT);
    *header = size;
    blocks_free(heap, chunk);
  }
  unlock();
  return payload ? payload : out_of_memory(call);
}

/* As in glibc, an alignment that is no power of two is rounded up to one. */
static uintptr_t memalign_body(struct os_call *call) {
  size_t alignment = 1;
  while (alignment < call->argument[0] && alignment <= BLOCKS_MAX_BYTES) alignment *= 2;
  return allocate(call, call->argument[1], alignment);
}

static uintptr_t posix_memalign_body(struct os_call *call) {
  size_t alignment = call->argument[1];
  if (alignment < sizeof(void *) || alignment & (alignment - 1)) return EINVAL;
  uintptr_t payload = allocate(call, call->argument[2], alignment);
  if (payload) *(void **)call->argument[0] = (void *)payload;
  return payload ? 0 : ENOMEM;
}

static uintptr_t valloc_body(struct os_call *call) {
  return allocate(call, call->argument[0], os_page_size());
}

static uintptr_t pvalloc_body(struct os_call *call) {
  size_t size = call->argument[0];
  return allocate(call, max_size(size, align_up(size, os_page_size())), os_page_size());
}

static uintptr_t usable_size_body(struct os_call *call) {
  if (!call->argument[0]) return 0;
  struct block chunk;
  struct blocks *heap = lock_chunk("malloc_usable_size", call->argument[0], &chunk);
  unlock();
  return *chunk_header(heap, chunk);
}

/* ---- Collecting ---- */

static uintptr_t init_body(struct os_call *call) {
  call->dirty = OS_DIRTY_DEEP;
  if (initialised) return 0;
  int saved_errno = errno;
  _IO_doallocbuf(stdin);
  _IO_doallocbuf(stdout);
  struct loader_code code = {0, 0};
  dl_iterate_phdr(find_loader_code, &code);
  lock();
  loader = code;
  initialised = true;
  unlock();
  errno = saved_errno;
  return 0;
}

/* We cannot see another thread's registers, so no chunk is known to be garbage. */
static bool refuse_for_threads(void) {
  if (!os_other_threads()) return false;
  static bool warned;
  if (!__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED)) {
    os_complain("gc", "nothing is collected while a second thread exists; join it first");
  }
  return true;
}

static void sweep_collected(void) {
  struct mark_range unused;
  for (int i = 0; i < STREAM_BUFFERS; i++) blocks_mark(collected, stream_buffer(i), &unused);
  blocks_sweep(collected);
  marks_remain = false;
}

static void trace_every_block_of(const struct blocks *heap) {
  struct block block = {0, 0};
  for (enum blocks_edge edge; (edge = blocks_step(heap, &block));) {
    if (edge == BLOCKS_FREE) continue;
    blocks_trace(collected, blocks_address(heap, block.start), blocks_address(heap, block.end));
  }
}

static void trace_roots(const void *stack) {
  roots_each_solo(stack, blocks_end_of(collected, stack), blocks_trace, collected);
  trace_every_block_of(&heaps[BEFORE_INIT]);
  trace_every_block_of(&heaps[LOADER]);
}

static uintptr_t gc_body(struct os_call *call) {
  call->dirty = OS_DIRTY_DEEP;
  int saved_errno = errno;
  lock();
  if (!refuse_for_threads() && collected->count) {
    /* A chunk that was marked earlier may have gained pointers since. */
    if (marks_remain) blocks_unmark(collected);
    OS_UNCHECKED(trace_roots(os_caller_stack(call)));
    sweep_collected();
  }
  unlock();
  errno = saved_errno;
  return 0;
}

/* ---- Inspecting ---- */

static uintptr_t is_pointer_body(struct os_call *call) {
  struct block chunk;
  lock();
  bool found = blocks_find(collected, call->argument[0], &chunk);
  unlock();
  return found ? (uintptr_t)chunk_header(collected, chunk) : 0;
}

static uintptr_t walk_body(struct os_call *call) {
  call->dirty = OS_DIRTY_DEEP;
  struct roots_visit to = {blocks_trace, collected};
  lock();
  if (collected->count) roots_visit_range(to, call->argument[0], call->argument[1]);
  marks_remain = true;
  unlock();
  return 0;
}

static uintptr_t sweep_body(struct os_call *call) {
  call->dirty = OS_DIRTY_DEEP;
  lock();
  if (!refuse_for_threads() && collected->count) sweep_collected();
  unlock();
  return 0;
}

static uintptr_t heap_size_body(struct os_call *call) {
  (void)call;
  lock();
  size_t size = collected->size * CHUNK_UNIT;
  unlock();
  return size;
}

static uintptr_t free_chunks_body(struct os_call *call) {
  (void)call;
  lock();
  size_t count = blocks_free_ranges(collected);
  unlock();
  return min_size(count, INT_MAX);
}

static uintptr_t inuse_chunks_body(struct os_call *call) {
  (void)call;
  struct block chunk;
  lock();
  size_t count = collected->count + heaps[LOADER].count;
  for (int i = 0; i < STREAM_BUFFERS; i++) count -= chunk_of(collected, stream_buffer(i), &chunk);
  unlock();
  return min_size(count, INT_MAX);
}

/* clang-format off */
OS_ENTRY(void *, malloc, (size_t size), malloc_body, size)
OS_ENTRY(void *, calloc, (size_t count, size_t size), calloc_body, count, size)
OS_ENTRY(void *, realloc, (void *block, size_t size), realloc_body, (uintptr_t)block, size)
OS_ENTRY(void, free, (void *block), free_body, (uintptr_t)block)
OS_ENTRY(void *, memalign, (size_t alignment, size_t size), memalign_body, alignment, size)
OS_ENTRY(void *, aligned_alloc, (size_t alignment, size_t size), memalign_body, alignment, size)
OS_ENTRY(int, posix_memalign, (void **result, size_t alignment, size_t size), posix_memalign_body,
         (uintptr_t)result, alignment, size)
OS_ENTRY(void *, valloc, (size_t size), valloc_body, size)
OS_ENTRY(void *, pvalloc, (size_t size), pvalloc_body, size)
OS_ENTRY(size_t, malloc_usable_size, (void *block), usable_size_body, (uintptr_t)block)
OS_ENTRY(void, init_gc, (void), init_body, 0)
OS_ENTRY(void, gc, (void), gc_body, 0)

OS_ENTRY(void *, is_pointer, (void *address), is_pointer_body, (uintptr_t)address)
OS_ENTRY(void, walk_region_and_mark, (void *start, void *end), walk_body,
         (uintptr_t)start, (uintptr_t)end)
OS_ENTRY(void, sweep, (void), sweep_body, 0)
OS_ENTRY(size_t, heap_size, (void), heap_size_body, 0)
OS_ENTRY(int, free_chunks, (void), free_chunks_body, 0)
OS_ENTRY(int, inuse_chunks, (void), inuse_chunks_body, 0)
/* clang-format on */
