// Allocators for the standard containers, whose own memory the collector would not search.
//
//   gc_allocator<T>         the container's memory is collected too
//   traceable_allocator<T>  it is searched, but lives until the container frees it
#ifndef GC_ALLOCATOR_H
#define GC_ALLOCATOR_H

#include <new>
#include <type_traits>

#include "gc.h"

// No pointer hides in a character or a floating-point number. Wider integers are searched.
template <class T>
struct GC_is_pointer_free
    : std::integral_constant<bool, std::is_floating_point<T>::value ||
                                       (std::is_integral<T>::value && sizeof(T) < sizeof(void *))> {
};

#define GC_DECLARE_PTRFREE(type) \
  template <>                    \
  struct GC_is_pointer_free<type> : std::true_type {}

template <class T, bool Collectable>
struct GC_basic_allocator {
  using value_type = T;
  template <class Other>
  struct rebind {
    using other = GC_basic_allocator<Other, Collectable>;
  };

  GC_basic_allocator() noexcept = default;
  template <class Other>
  GC_basic_allocator(const GC_basic_allocator<Other, Collectable> &) noexcept {}

  T *allocate(size_t count) {
    size_t size = count > size_t(-1) / sizeof(T) ? size_t(-1) : count * sizeof(T);
    void *memory = GC_is_pointer_free<T>::value
                       ? (Collectable ? GC_malloc_atomic : GC_malloc_atomic_uncollectable)(size)
                       : (Collectable ? GC_malloc : GC_malloc_uncollectable)(size);
#if defined(__cpp_exceptions)
    if (!memory) throw std::bad_alloc();
#else
    if (!memory) GC_abort_on_oom();
#endif
    return static_cast<T *>(memory);
  }

  void deallocate(T *memory, size_t) noexcept { GC_free(memory); }

  template <class Other>
  bool operator==(const GC_basic_allocator<Other, Collectable> &) const noexcept {
    return true;
  }
  template <class Other>
  bool operator!=(const GC_basic_allocator<Other, Collectable> &) const noexcept {
    return false;
  }
};

template <class T>
using gc_allocator = GC_basic_allocator<T, true>;
template <class T>
using gc_allocator_ignore_off_page = GC_basic_allocator<T, true>;
template <class T>
using traceable_allocator = GC_basic_allocator<T, false>;

#endif
