/* Objects whose layout the client describes: kinds, mark procedures and typed descriptors. */
#include "extensions/gc/tests/cases/cases.h"

#include <gc_typed.h>

/* Checks that, of the words at `indices`, exactly those in the bitmap keep their targets. */
static void check_layout(void **object, const GC_word *bitmap, const size_t *indices, int count) {
  struct witness *witnesses[16];
  for (int i = 0; i < count; i++) assert(!object[indices[i]]);
  collect();
  for (int i = 0; i < count; i++) witnesses[i] = plant(object + indices[i]);
  for (int i = 0; i < count; i++)
    assert(GC_get_bit(bitmap, indices[i]) ? survives(witnesses[i]) : is_reclaimed(witnesses[i]));
  keep_alive(object);
}

static const size_t first_four[] = {0, 1, 2, 3};

CASE(kinds_0_and_1_are_atomic_and_normal) {
  GC_INIT();
  assert(is_reclaimed(plant(GC_generic_malloc(32, 0))));
  check_layout(GC_generic_malloc(32, 1), &(GC_word){0xF}, first_four, 4);
  size_t size;
  assert(GC_get_kind_and_size(GC_malloc_atomic(100), &size) == 0 && size >= 100);
  assert(GC_get_kind_and_size(GC_malloc(MB), NULL) == 1);
}

static void **object_of_new_kind(GC_word descriptor, int add_size, size_t size) {
  GC_INIT();
  return GC_generic_malloc(size, (int)GC_new_kind(GC_new_free_list(), descriptor, add_size, 1));
}

CASE(kind_with_a_length) {
  check_layout(object_of_new_kind(16 | GC_DS_LENGTH, 0, 32), &(GC_word){0x3}, first_four, 4);
  check_layout(object_of_new_kind(GC_DS_LENGTH, 1, 32), &(GC_word){0xF}, first_four, 4);
}

CASE(kind_with_a_bitmap) {
  GC_word words_1_and_3 = (GC_word)5 << (GC_WORDSZ - 4) | GC_DS_BITMAP;
  check_layout(object_of_new_kind(words_1_and_3, 0, 32), &(GC_word){0xA}, first_four, 4);
}

CASE(kind_with_the_descriptor_in_each_object) {
  void **object = object_of_new_kind(0 | GC_DS_PER_OBJECT, 0, 32);
  *(GC_word *)object = 24 | GC_DS_LENGTH;
  check_layout(object, &(GC_word){0x6}, first_four + 1, 3);
}

/* Like a thread of Guile's: it owns a stack outside the heap, which only its procedure marks. */
struct machine {
  void *free_list_link;
  void **stack;
  size_t depth;
};

static struct GC_ms_entry *mark_machine(GC_word *address, struct GC_ms_entry *top,
                                        struct GC_ms_entry *limit, GC_word environment) {
  assert(environment == 42);
  struct machine *machine = (struct machine *)address;
  for (size_t i = 0; i < machine->depth; i++)
    top = GC_MARK_AND_PUSH(machine->stack[i], top, limit, NULL);
  return top;
}

static struct machine *volatile machine_root;

NOINLINE static void **start_machine(size_t size, size_t depth) {
  GC_INIT();
  GC_word descriptor = GC_MAKE_PROC(GC_new_proc(mark_machine), 42);
  void **stack = calloc(depth, sizeof *stack);
  machine_root = (struct machine *)object_of_new_kind(descriptor, 0, size);
  *machine_root = (struct machine){NULL, stack, depth};
  return stack;
}

CASE(mark_procedure_runs_in_every_collection) {
  for (size_t size = sizeof(struct machine); size < MB; size *= 100) {
    void **stack = start_machine(size, 3);
    struct witness *witness = NULL;
    for (int i = 0; i < 3; i++) assert(survives(witness = plant(stack + i)));
    machine_root = NULL;
    assert(is_reclaimed(witness));
  }
}

CASE(mark_procedure_pushes_very_many_objects) {
  enum { DEPTH = 200000 };
  long ***stack = (long ***)start_machine(sizeof(struct machine), DEPTH);
  for (long i = 0; i < DEPTH; i++) {
    stack[i] = GC_MALLOC(sizeof *stack[i]);
    *(*stack[i] = GC_MALLOC(sizeof(long))) = i;
  }
  collect();
  churn(16 * MB);
  for (long i = 0; i < DEPTH; i++) assert(**stack[i] == i);
}

CASE(short_typed_object) {
  GC_INIT();
  for (GC_word bitmap = 0; bitmap < 16; bitmap += 3) {
    GC_descr descriptor = GC_make_descriptor(&bitmap, 4);
    check_layout(GC_malloc_explicitly_typed(32, descriptor), &bitmap, first_four, 4);
  }
}

CASE(long_typed_object) {
  enum { WORDS = 3000 };
  static const size_t indices[] = {1, 61, 63, 64, 200, WORDS - 1, 0, 62, 65, WORDS - 2};
  GC_word bitmap[WORDS / GC_WORDSZ + 1] = {0};
  for (int i = 0; i < 6; i++) GC_set_bit(bitmap, indices[i]);
  GC_INIT();
  GC_descr descriptor = GC_make_descriptor(bitmap, WORDS);
  size_t size = WORDS * sizeof(void *);
  check_layout(GC_malloc_explicitly_typed(size, descriptor), bitmap, indices, 10);
  check_layout(GC_malloc_explicitly_typed_ignore_off_page(size, descriptor), bitmap, indices, 10);
}

CASE(array_of_typed_elements) {
  GC_INIT();
  GC_descr second_of_three = GC_make_descriptor(&(GC_word){0x2}, 3);
  for (size_t count = 1; count < 100000; count *= 30) {
    void **array = GC_calloc_explicitly_typed(count, 3 * sizeof *array, second_of_three);
    void **last = array + 3 * (count - 1);
    check_layout(last, &(GC_word){0x2}, first_four, 3);
    keep_alive(array);
  }
}

CASE(typed_objects_are_collected) {
  GC_INIT();
  GC_descr descriptor = GC_make_descriptor(&(GC_word){0x2}, 2);
  for (int i = 0; i < 1000000; i++) {
    long *object = GC_malloc_explicitly_typed(48, descriptor);
    assert(object[0] == 0 && object[5] == 0);
    object[0] = object[5] = -1;
  }
  assert(GC_get_heap_size() < 24 * MB);
}
