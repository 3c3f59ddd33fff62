/* Allocation, realloc, free and the questions that a client may ask about an object. */
#include "extensions/gc/tests/cases/cases.h"

static size_t next_size(size_t size) {
  return size + 1 + size / 7;
}

CASE(objects_are_aligned_zeroed_and_apart) {
  for (int round = 0; round < 3; round++) {
    for (size_t size = 0; size < 2 * MB; size = next_size(size)) {
      char *objects[] = {GC_malloc(size),
                         GC_malloc_ignore_off_page(size),
                         GC_malloc_uncollectable(size),
                         GC_malloc_atomic(size),
                         GC_malloc_atomic_ignore_off_page(size),
                         GC_malloc_atomic_uncollectable(size)};
      for (int i = 0; i < 6; i++) {
        assert(objects[i] && (uintptr_t)objects[i] % 16 == 0 && GC_size(objects[i]) >= size);
        assert(i >= 3 || is_filled(objects[i], 0, size));
        memset(objects[i], 0xF0 + i, size);
      }
      for (int i = 0; i < 6; i++) assert(is_filled(objects[i], 0xF0 + i, size));
      GC_free(objects[2]);
      GC_free(objects[5]);
    }
  }
}

CASE(base_is_found_from_any_byte) {
  static char outside;
  for (size_t size = 1; size < 4 * MB; size = next_size(size)) {
    char *object = GC_MALLOC(size);
    assert(GC_base(object) == object && GC_base(object + size / 2) == object);
    assert(GC_base(object + size) == object && GC_is_heap_ptr(object));
    assert((void *)object >= GC_least_plausible_heap_addr);
    assert((void *)(object + size) <= GC_greatest_plausible_heap_addr);
    assert(GC_is_visible(object) == object);
  }
  assert(!GC_base(NULL) && !GC_base(&outside) && !GC_is_heap_ptr(&outside));
}

CASE(interior_and_one_past_the_end_pointers_keep_an_object) {
  void *middle, *end;
  struct witness *first = plant_at(&middle, 37), *second = plant_at(&end, WITNESS_SIZE);
  assert(GC_get_all_interior_pointers() && survives(first) && survives(second));
}

CASE(every_word_of_a_normal_object_is_scanned) {
  for (size_t words = 1; words < MB; words *= 5) {
    void **object = GC_MALLOC(words * sizeof *object);
    collect(); /* The object is old when it is written to. */
    struct witness *last = plant(object + words - 1);
    assert(survives(last));
    keep_alive(object);
  }
}

CASE(atomic_objects_are_not_scanned) {
  void *objects[] = {GC_malloc_atomic(8), GC_malloc_atomic(MB), GC_malloc_atomic_uncollectable(8),
                     GC_malloc_atomic_ignore_off_page(MB), GC_realloc(GC_malloc_atomic(8), MB)};
  for (int i = 0; i < 5; i++) assert(is_reclaimed(plant(objects[i])));
  keep_alive(objects);
}

NOINLINE static GC_hidden_pointer plant_in_uncollectable(size_t size, struct witness **witness) {
  void **object = GC_REALLOC(GC_MALLOC_UNCOLLECTABLE(8), size);
  *witness = plant(object);
  return GC_HIDE_POINTER(object);
}

NOINLINE static void free_hidden(GC_hidden_pointer hidden) {
  GC_FREE(GC_REVEAL_POINTER(hidden));
}

CASE(uncollectable_objects_are_roots_until_freed) {
  for (size_t size = 8; size < MB; size *= 16) {
    struct witness *witness;
    GC_hidden_pointer hidden = plant_in_uncollectable(size, &witness);
    assert(survives(witness));
    free_hidden(hidden);
    assert(is_reclaimed(witness));
  }
}

CASE(realloc_keeps_contents_and_zeroes_the_rest) {
  char *bytes = GC_REALLOC(NULL, 1);
  size_t size = 0;
  uint64_t seed = 1;
  for (int step = 0; step < 600; step++) {
    size_t wanted = step % 3 ? size + random_below(&seed, 40) : random_below(&seed, 1 << step % 22);
    bytes = GC_REALLOC(bytes, ++wanted);
    assert(is_filled(bytes, 0xCC, wanted < size ? wanted : size));
    assert(wanted <= size || is_filled(bytes + size, 0, wanted - size));
    memset(bytes, 0xCC, size = wanted);
    churn(2000);
  }
  assert(GC_REALLOC(bytes, 0) == NULL);
}

CASE(realloc_keeps_an_object_scanned) {
  void **vector = GC_MALLOC(sizeof *vector);
  struct witness *first = plant(vector);
  for (size_t words = 2; words < MB; words *= 6) {
    vector = GC_REALLOC(vector, words * sizeof *vector);
    assert(survives(plant(vector + words - 1)) && survives(first));
  }
  keep_alive(vector);
}

CASE(freed_memory_is_reused_without_a_collection) {
  GC_INIT();
  GC_disable();
  GC_FREE(NULL);
  for (size_t size = 48; size < 2 * MB; size *= 8) {
    for (size_t total = 0; total < 32 * MB; total += size) {
      char *object = GC_MALLOC(size);
      assert(object[0] == 0 && object[size - 1] == 0);
      object[0] = object[size - 1] = 1;
      GC_FREE(object);
    }
    assert(GC_get_heap_size() < 16 * MB);
  }
}

static void *free_all(void *objects) {
  for (void **object = objects; *object; object++) GC_FREE(*object);
  return NULL;
}

CASE(free_from_another_thread_harms_no_neighbour) {
  enum { COUNT = 5000 };
  void **kept = GC_MALLOC(COUNT * sizeof *kept), **freed = GC_MALLOC((COUNT + 1) * sizeof *freed);
  for (int i = 0; i < COUNT; i++) {
    kept[i] = memset(GC_MALLOC(WITNESS_SIZE), i % 251, WITNESS_SIZE);
    freed[i] = GC_MALLOC(WITNESS_SIZE);
  }
  pthread_t thread;
  assert(GC_pthread_create(&thread, NULL, free_all, freed) == 0);
  churn(MB);
  GC_pthread_join(thread, NULL);
  churn(4 * MB);
  for (int i = 0; i < COUNT; i++) assert(is_filled(kept[i], i % 251, WITNESS_SIZE));
}

NOINLINE static void leave_dangling_pointers(void **holder, int count) {
  for (int i = 0; i < count; i++) holder[i] = GC_MALLOC(WITNESS_SIZE);
  for (int i = 0; i < count; i++) GC_FREE(holder[i]);
}

/* Each comes to point at some new object, though the old object that holds it is never written. */
CASE(dangling_pointers_are_harmless) {
  void **holder = GC_MALLOC(8 * MB);
  leave_dangling_pointers(holder, 1000);
  collect();
  churn(32 * MB);
  assert(survives(plant(holder + MB / 2)));
  keep_alive(holder);
}

CASE(strings_are_copied) {
  assert(strcmp(GC_strdup("heap"), "heap") == 0 && !GC_strdup(NULL));
  assert(strcmp(GC_strndup("heapkit", 4), "heap") == 0);
  assert(strcmp(GC_strndup("gc", 100), "gc") == 0);
}

CASE(aligned_objects_are_aligned_and_survive) {
  for (size_t alignment = 8; alignment <= 4096; alignment *= 2) {
    void **object = GC_memalign(alignment, 100), *other;
    assert(GC_posix_memalign(&other, alignment, 5000) == 0);
    assert((uintptr_t)object % alignment == 0 && (uintptr_t)other % alignment == 0);
    assert(survives(plant(object + 11)));
    keep_alive(object);
  }
}

/* Programs built against Boehm's header with GC_DEBUG import these. */
void *GC_debug_malloc(size_t size, const char *file, int line);
void *GC_debug_malloc_atomic(size_t size, const char *file, int line);
void *GC_debug_malloc_uncollectable(size_t size, const char *file, int line);
void GC_debug_free(void *object);

CASE(debug_entry_points_allocate) {
  GC_INIT();
  void **normal = GC_debug_malloc(24, __FILE__, __LINE__);
  void **atomic = GC_debug_malloc_atomic(24, __FILE__, __LINE__);
  void **fixed = GC_debug_malloc_uncollectable(24, __FILE__, __LINE__);
  assert(survives(plant(normal + 2)) && survives(plant(fixed + 2)) && is_reclaimed(plant(atomic)));
  GC_debug_free(normal);
  GC_debug_free(atomic);
  GC_debug_free(fixed);
}

CASE(system_calls_write_pointers_into_old_objects) {
  void **old = GC_MALLOC(MB), *young;
  int channel[2];
  assert(pipe(channel) == 0);
  for (int round = 0; round < 3; round++) {
    struct witness *witness = plant(&young);
    assert(write(channel[1], &young, sizeof young) == sizeof young);
    assert(read(channel[0], old + 5000 * round, sizeof young) == sizeof young);
    *(void *volatile *)&young = NULL;
    assert(survives(witness));
  }
  keep_alive(old);
}

/* The descriptors that the collector had are then reused for files of the client's. */
CASE(daemon_closes_every_descriptor) {
  void **old = GC_MALLOC(MB);
  assert(survives(plant(old)));
  closefrom(3);
  FILE *files[8];
  for (int i = 0; i < 8; i++) files[i] = tmpfile();
  for (int round = 1; round < 4; round++) assert(survives(plant(old + 5000 * round)));
  for (int i = 0; i < 8; i++) assert(lseek(fileno(files[i]), 0, SEEK_END) == 0);
  keep_alive(old);
}

/* Boehm declares it in gc_inline.h. */
void GC_generic_malloc_many(size_t size, int kind, void **result);

static void check_batch(void *list, size_t size) {
  assert(list);
  churn(MB); /* Objects that are still on the list belong to the client. */
  collect();
  churn(MB);
  for (void *next; list; list = next) {
    assert(GC_base(list) == list && GC_size(list) >= size);
    next = GC_NEXT(list);
    assert(is_filled((void **)list + 1, 0, size - sizeof list));
    memset(list, 0xDD, size);
  }
}

CASE(batches_are_zeroed_lists) {
  for (size_t size = 16; size < 10000; size *= 3) {
    check_batch(GC_malloc_many(size), size);
    void *list;
    GC_generic_malloc_many(size, 1, &list);
    check_batch(list, size);
  }
}

/* As Guile and nix do. A batch's objects die one by one. */
CASE(popped_batches_are_collected) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
  void *list = NULL, **kept = NULL;
  for (long i = 0; i < 4000000; i++) {
    if (!list) GC_generic_malloc_many(16, 1, &list);
    void **pair = list;
    list = GC_NEXT(pair);
    pair[0] = i % 1000 ? NULL : kept;
    ((long *)pair)[1] = i;
    if (i % 1000 == 0) kept = pair;
  }
  for (long i = 3999000; i >= 0; i -= 1000, kept = kept[0]) assert(((long *)kept)[1] == i);
  assert(GC_get_heap_size() < 32 * MB);
}

CASE(without_interior_pointers_only_displacements_count) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
  GC_register_displacement(3);
  GC_register_displacement(24);
  assert(!GC_get_all_interior_pointers() && GC_size(GC_MALLOC(16)) == 16);
  void **slots = GC_MALLOC(4 * sizeof *slots), *on_stack;
  struct witness *tagged = plant_at(slots, 3), *field = plant_at(slots + 1, 24);
  struct witness *other = plant_at(slots + 2, 40), *last_word = plant(slots + 3);
  struct witness *local = plant_at(&on_stack, 40);
  assert(survives(tagged) && survives(field) && survives(last_word) && survives(local));
  assert(is_reclaimed(other));
  keep_alive(slots);
}

CASE(interior_pointers_are_switched_on_late) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
  GC_set_all_interior_pointers(1);
  void **holder = GC_MALLOC(sizeof *holder);
  assert(survives(plant_at(holder, 40)));
  keep_alive(holder);
}
