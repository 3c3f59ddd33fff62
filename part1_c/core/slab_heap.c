#define _GNU_SOURCE 1
#include "slab_heap.h"

#include "arena.h"
#include "bitmap.h"
#include "pages_huge.h"
#include "slab_retention.h"

struct slab_index slab_index;
pthread_mutex_t slab_heap_mutex = PTHREAD_MUTEX_INITIALIZER;

static struct pages *const pages = &slab_index.pages;
static struct slab_retention retention;
static struct pages_huge_policy density;
static size_t growth;
static unsigned gives;

/* Span records come from mappings of their own: in the heap they would split free runs. */
static struct arena records;
static struct slab_span *spare_records[SLAB_SPAN_MAX_BLOCKS / 64 + 1]; /* by length of bitmap */

static bool start_heap(void) {
  static const size_t entry_sizes[] = {sizeof(struct slab_page), sizeof(struct slab_run)};
  /* The top bits keep a stamp from looking like a pointer or a small number. */
  slab_index.secret =
      ((os_nanoseconds() ^ (uintptr_t)&growth) * 0x9e3779b97f4a7c15u >> 2) | (uintptr_t)1 << 63;
  if (!pages_init(pages, SLAB_PAGE_SHIFT, entry_sizes, 2)) return false;
  slab_index.table_origin = (uintptr_t)pages->tables[0].entries -
                            ((uintptr_t)pages->base >> SLAB_PAGE_SHIFT) * sizeof(struct slab_page);
  return true;
}

static size_t idle_bytes(void) {
  return pages->idle << SLAB_PAGE_SHIFT;
}

static void keep_idle(size_t bytes) {
  if (bytes >= idle_bytes()) return;
  /* Otherwise the kernel would in time fill the holes, to make huge pages again. */
  if (density.huge_end) os_prefer_huge_pages(pages->base, pages->size, false);
  density.decided = density.huge_end = density.credit = 0;
  pages_trim(pages, bytes >> SLAB_PAGE_SHIFT);
  retention.least_idle = min_size(retention.least_idle, idle_bytes());
}

static void note_taken(const char *start, size_t count, size_t idle_before, bool small_blocks) {
  retention.least_idle = min_size(retention.least_idle, idle_bytes());
  size_t bytes = count << SLAB_PAGE_SHIFT, fresh = bytes - (idle_before - idle_bytes());
  if (!fresh) return;
  __atomic_store_n(&growth, growth + fresh, __ATOMIC_RELAXED);
  slab_retention_grew(&retention, fresh);
  size_t end = (size_t)(start - pages->base) + bytes;
  pages_huge_advise(&density, pages->base, end - fresh, end, small_blocks);
}

static char *take(size_t count, bool small_blocks, bool *zeroed) {
  if (unlikely(!pages->base) && !start_heap()) return NULL;
  size_t idle_before = idle_bytes();
  char *start = pages_take(pages, count, zeroed);
  if (start) note_taken(start, count, idle_before, small_blocks);
  return start;
}

static void give(void *start, size_t count) {
  pages_give(pages, start, count);
  keep_idle(slab_retention_keep(&retention, idle_bytes(), pages->taken << SLAB_PAGE_SHIFT));
  if (++gives % 16 == 0) keep_idle(slab_retention_age(&retention, idle_bytes(), os_nanoseconds()));
}

static struct slab_span *new_record(size_t words) {
  struct slab_span *span = spare_records[words];
  if (!span) return arena_take(&records, sizeof *span + words * sizeof(uint64_t), os_map);
  spare_records[words] = span->next;
  return span;
}

struct slab_span *slab_heap_take_span(size_t count, size_t capacity, bool small_blocks) {
  bool zeroed;
  slab_mutex_lock(&slab_heap_mutex);
  char *start = take(count, small_blocks, &zeroed);
  struct slab_span *span = start ? new_record(bitmap_words(capacity)) : NULL;
  if (start && !span) give(start, count);
  slab_mutex_unlock(&slab_heap_mutex);
  if (!span) return NULL;
  span->first_page = (uint32_t)slab_page_number(start);
  span->pages = (uint16_t)count;
  span->capacity = (uint16_t)capacity;
  return span;
}

void slab_heap_give_span(struct slab_span *span) {
  size_t words = bitmap_words(span->capacity);
  slab_mutex_lock(&slab_heap_mutex);
  give(slab_span_start(span), span->pages);
  span->next = spare_records[words];
  spare_records[words] = span;
  slab_mutex_unlock(&slab_heap_mutex);
}

void *slab_heap_take_large(size_t size, size_t alignment, bool *zeroed) {
  size_t count = max_size(slab_pages_for(size), 1), spare = (alignment - 1) >> SLAB_PAGE_SHIFT;
  slab_mutex_lock(&slab_heap_mutex);
  char *start = take(count + spare, false, zeroed);
  char *block = (char *)align_up((uintptr_t)start, alignment);
  if (start) {
    size_t before = (size_t)(block - start) >> SLAB_PAGE_SHIFT;
    if (before) give(start, before);
    if (before < spare) give(block + (count << SLAB_PAGE_SHIFT), spare - before);
    slab_run_at(slab_page_number(block))->large_pages = (uint32_t)count;
  }
  slab_mutex_unlock(&slab_heap_mutex);
  /* Moves by realloc could carry an old stamp away, and back into a small block at this address. */
  if (block && !*zeroed) *slab_stamp_place(block) = 0;
  return block;
}

bool slab_heap_give_large(void *block) {
  struct slab_run *run = slab_run_at(slab_page_number(block));
  slab_mutex_lock(&slab_heap_mutex);
  size_t count = (uintptr_t)block % SLAB_PAGE_SIZE ? 0 : run->large_pages;
  if (count) {
    run->large_pages = 0;
    give(block, count);
  }
  slab_mutex_unlock(&slab_heap_mutex);
  return count;
}

bool slab_heap_resize_large(void *block, size_t size) {
  struct slab_run *run = slab_run_at(slab_page_number(block));
  size_t count = run->large_pages, wanted = slab_pages_for(size);
  char *end = (char *)block + (count << SLAB_PAGE_SHIFT);
  bool zeroed, resized = true;
  slab_mutex_lock(&slab_heap_mutex);
  if (wanted < count) {
    give((char *)block + (wanted << SLAB_PAGE_SHIFT), count - wanted);
  } else if (wanted > count) {
    size_t idle_before = idle_bytes();
    resized = pages_take_at(pages, end, wanted - count, &zeroed);
    if (resized) note_taken(end, wanted - count, idle_before, false);
  }
  if (resized) run->large_pages = (uint32_t)wanted;
  slab_mutex_unlock(&slab_heap_mutex);
  return resized;
}

void slab_heap_move_large(void *block, void *target, size_t size) {
  for (size_t done = 0, piece; done < size; done += piece) {
    char *source = (char *)block + done;
    piece = min_size(size - done, OS_HUGE_PAGE_SIZE - (uintptr_t)source % OS_HUGE_PAGE_SIZE);
    /* Copying zeroes would make pages resident that the program has never touched. */
    if (*source || memcmp(source, source + 1, piece - 1) != 0)
      memcpy((char *)target + done, source, piece);
    os_discard(source, piece);
  }
  slab_heap_give_large(block);
}

bool slab_heap_trim(void) {
  slab_mutex_lock(&slab_heap_mutex);
  bool any = idle_bytes() > 0;
  keep_idle(0);
  if (pages->base) pages_shrink(pages);
  slab_mutex_unlock(&slab_heap_mutex);
  return any;
}

size_t slab_heap_growth(void) {
  return __atomic_load_n(&growth, __ATOMIC_RELAXED);
}

bool slab_heap_is_sparse(void) {
  return __atomic_load_n(&density.sparse, __ATOMIC_RELAXED);
}
