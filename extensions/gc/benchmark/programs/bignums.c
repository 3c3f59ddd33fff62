/* Immutable big integers of up to 300 bytes, in a heap of about 1 MB: rows of Pascal's triangle. */
#include "extensions/gc/benchmark/client.h"

struct number {
  size_t length;
  uint64_t digits[]; /* base 2^63, least significant first */
};

static struct number *add(const struct number *a, const struct number *b) {
  if (a->length < b->length) return add(b, a);
  struct number *sum = GC_MALLOC_ATOMIC(sizeof *sum + (a->length + 1) * sizeof(uint64_t));
  uint64_t carry = 0;
  for (size_t i = 0; i < a->length; i++) {
    uint64_t digit = a->digits[i] + (i < b->length ? b->digits[i] : 0) + carry;
    sum->digits[i] = digit & INT64_MAX;
    carry = digit >> 63;
  }
  sum->digits[a->length] = carry;
  sum->length = a->length + carry;
  return sum;
}

static uint64_t bignums(long steps) {
  struct number *one = GC_MALLOC_ATOMIC(sizeof *one + sizeof(uint64_t));
  one->length = one->digits[0] = 1;
  uint64_t sum = 0;
  for (long step = 0; step < steps; step++) {
    long rows = 1500 + step % 4 * 300;
    struct number **row = &one;
    for (long n = 1; n <= rows; n++) {
      struct number **next = GC_MALLOC((n + 1) * sizeof *next);
      next[0] = next[n] = one;
      for (long k = 1; k < n; k++) next[k] = add(row[k - 1], row[k]);
      row = next;
    }
    sum = checksum_add(sum, row[rows / 2]->digits[3]);
  }
  return sum;
}
PROGRAM("bignums", bignums, 12);
