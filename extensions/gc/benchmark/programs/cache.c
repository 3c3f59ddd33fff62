/* A cache of strings from 16 bytes to 8 KB, read and replaced at random. */
#include "extensions/gc/benchmark/client.h"

enum { SLOTS = 50000 };

struct entry {
  char *text;
  size_t length;
};

/* Each doubling of the length is two thirds as likely as the one before. */
static size_t random_length(uint64_t *seed) {
  uint32_t least = 16;
  while (least < 4096 && random_below(seed, 3)) least *= 2;
  return least + random_below(seed, least);
}

static uint64_t cache(long steps) {
  struct entry **slots = GC_MALLOC(SLOTS * sizeof *slots);
  uint64_t sum = 0, seed = 3;
  for (long step = 0; step < steps; step++) {
    struct entry *entry = GC_NEW(struct entry);
    entry->length = random_length(&seed);
    entry->text = GC_MALLOC_ATOMIC(entry->length);
    memset(entry->text, 'a' + (int)(step % 26), entry->length);
    slots[random_below(&seed, SLOTS)] = entry;

    const struct entry *hit = slots[random_below(&seed, SLOTS)];
    if (hit) sum = checksum_add(sum, hit->length + hit->text[hit->length - 1]);
  }
  return sum;
}
PROGRAM("cache", cache, 1500000);
