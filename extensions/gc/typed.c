/* Objects that say which of their words are pointers. The descriptor is kept in the last word. */
#include "extensions/gc/typed.h"

#include "extensions/gc/include/gc_typed.h"
#include "extensions/gc/tracer.h"

enum { BITMAP_DESCRIPTOR_WORDS = 64 - GC_DS_TAG_BITS };

/* Bitmaps too long for a descriptor: each is its length in bits, then its words. */
static struct {
  uint64_t *words;
  size_t count, capacity;
} long_bitmaps;

/* At the end of an array. */
struct array_trailer {
  size_t element_size, count;
  GC_descr element;
};

static struct GC_ms_entry *mark_by_long_bitmap(GC_word *object, struct GC_ms_entry *stack,
                                               struct GC_ms_entry *limit, GC_word index) {
  const uint64_t *bits = &long_bitmaps.words[index + 1];
  size_t room = (size_t)((GC_word *)((char *)GC_base(object) + GC_size(object)) - object);
  size_t end = min_size(long_bitmaps.words[index], room);
  for (size_t i = 0; (i = bitmap_find(bits, i, end, true)) < end; i++) {
    stack = GC_mark_and_push((void *)object[i], stack, limit, NULL);
  }
  return stack;
}

static void *trailer_of(void *object, size_t size) {
  return (char *)object + GC_size(object) - size;
}

static struct GC_ms_entry *mark_array(GC_word *object, struct GC_ms_entry *stack,
                                      struct GC_ms_entry *limit, GC_word unused) {
  (void)limit, (void)unused;
  const struct array_trailer *array = trailer_of(object, sizeof *array);
  const char *element = (char *)object;
  for (size_t i = 0; i < array->count; i++, element += array->element_size) {
    marker_apply_descriptor(&lead_marker, array->element, element, element + array->element_size);
  }
  return stack;
}

void typed_init(void) {
  mark_procedures[PROCEDURE_LONG_BITMAP] = mark_by_long_bitmap;
  mark_procedures[PROCEDURE_TYPED_ARRAY] = mark_array;
}

static GC_descr store_long_bitmap(const uint64_t *bits, size_t length) {
  GC_descr descriptor = length * sizeof(GC_word); /* without memory, scan every word */
  size_t words = bitmap_words(length);
  heap_lock();
  size_t index = long_bitmaps.count;
  if (os_grow_array(&long_bitmaps.words, &long_bitmaps.capacity, index + 1 + words, sizeof *bits)) {
    long_bitmaps.words[index] = length;
    memcpy(&long_bitmaps.words[index + 1], bits, words * sizeof *bits);
    long_bitmaps.count += 1 + words;
    descriptor = GC_MAKE_PROC(PROCEDURE_LONG_BITMAP, index);
  }
  heap_unlock();
  return descriptor;
}

GC_descr GC_make_descriptor(const GC_word *bitmap, size_t length) {
  length = bitmap_find_back(bitmap, 0, length, true);
  if (bitmap_count(bitmap, 0, length) == length) return length * sizeof(GC_word) | GC_DS_LENGTH;
  if (length > BITMAP_DESCRIPTOR_WORDS) return store_long_bitmap(bitmap, length);
  GC_descr descriptor = GC_DS_BITMAP;
  for (size_t i = 0; i < length; i++) descriptor |= (GC_descr)bitmap_test(bitmap, i) << (63 - i);
  return descriptor;
}

/* The trailer serves as the padding byte too. */
static void *allocate_with_trailer(size_t size, size_t trailer, int kind) {
  size_t total = size > SIZE_MAX - trailer ? SIZE_MAX : size + trailer - heap.padding;
  void *object = GC_generic_malloc(total, kind);
  /* What an out-of-memory handler returns instead has no place for a trailer. */
  return GC_is_heap_ptr(object) ? object : NULL;
}

void *GC_malloc_explicitly_typed(size_t size, GC_descr descriptor) {
  void *object = allocate_with_trailer(size, sizeof descriptor, KIND_TYPED);
  if (object) *(GC_descr *)trailer_of(object, sizeof descriptor) = descriptor;
  return object;
}

void *GC_malloc_explicitly_typed_ignore_off_page(size_t size, GC_descr descriptor) {
  return GC_malloc_explicitly_typed(size, descriptor);
}

void *GC_calloc_explicitly_typed(size_t count, size_t element_size, GC_descr descriptor) {
  size_t size = array_bytes(count, element_size);
  struct array_trailer trailer = {element_size, element_size ? count : 0, descriptor};
  void *array = allocate_with_trailer(size, sizeof trailer, KIND_TYPED_ARRAY);
  if (array) memcpy(trailer_of(array, sizeof trailer), &trailer, sizeof trailer);
  return array;
}
