/* Size classes: every multiple of 16 up to 256, then eight to each doubling, so that rounding up
 * wastes at most an eighth. Class 0 is 16 bytes. */
#ifndef HEAPKIT_CORE_SIZE_CLASS_H
#define HEAPKIT_CORE_SIZE_CLASS_H

#include <stddef.h>
#include <stdint.h>

constexpr int SIZE_CLASS_GRANULE = 16;

/* The number of classes up to and including the size 2^`shift`, from 128 bytes up. */
#define SIZE_CLASS_COUNT(shift) (8 * ((shift) - 6))

/* The smallest class that holds `size`, which is at least 1. It works like a floating-point number
 * with three bits of mantissa, and has no branch to mispredict. */
static inline unsigned size_class_of(size_t size) {
  unsigned exponent = 63 - (unsigned)__builtin_clzll((size - 1) | 128);
  return 8 * (exponent - 7) + (unsigned)((size - 1) >> (exponent - 3));
}

static inline size_t size_class_bytes(unsigned size_class) {
  if (size_class < 8) return (size_class + 1) * (size_t)SIZE_CLASS_GRANULE;
  return (size_t)(9 + size_class % 8) << (size_class / 8 + 3);
}

/* Turns a division by a class's size into a multiplication. */
static inline uint32_t size_class_reciprocal(size_t bytes) {
  return (uint32_t)(UINT32_MAX / bytes + 1);
}

/* offset / bytes. Exact while offset * bytes is below 2^32. */
static inline size_t size_class_divide(size_t offset, uint32_t reciprocal) {
  return offset * reciprocal >> 32;
}

#endif
