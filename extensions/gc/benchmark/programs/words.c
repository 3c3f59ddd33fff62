/* Counts the words and word pairs of generated documents, in chained hash tables that double. */
#include "extensions/gc/benchmark/client.h"

struct word {
  struct word *next;
  const char *text;
  uint32_t hash, count;
};

struct table {
  struct word **buckets;
  uint32_t size, count;
};

static void double_buckets(struct table *table) {
  uint32_t size = table->size ? 2 * table->size : 8;
  struct word **buckets = GC_MALLOC(size * sizeof *buckets);
  for (uint32_t i = 0; i < table->size; i++) {
    for (struct word *word = table->buckets[i], *next; word; word = next) {
      next = word->next;
      word->next = buckets[word->hash & (size - 1)];
      buckets[word->hash & (size - 1)] = word;
    }
  }
  table->buckets = buckets;
  table->size = size;
}

static void count(struct table *table, const char *text) {
  if (table->count == table->size) double_buckets(table);
  uint32_t hash = 0;
  for (const char *c = text; *c; c++) hash = hash * 31 + *c;
  struct word **bucket = &table->buckets[hash & (table->size - 1)], *word = *bucket;
  while (word && (word->hash != hash || strcmp(word->text, text) != 0)) word = word->next;
  if (!word) {
    word = GC_NEW(struct word);
    *word = (struct word){*bucket, text, hash, 0};
    *bucket = word;
    table->count++;
  }
  word->count++;
}

/* Short words are common, as in prose. */
static const char *random_word(uint64_t *seed) {
  char text[16] = "", *end = text;
  for (uint32_t n = 1 + random_below(seed, 2u << random_below(seed, 16)); n; n /= 10)
    *end++ = "etaoinshrd"[n % 10];
  return GC_STRDUP(text);
}

static const char *join(const char *first, const char *second) {
  char *text = GC_MALLOC_ATOMIC(strlen(first) + strlen(second) + 2);
  stpcpy(stpcpy(stpcpy(text, first), " "), second);
  return text;
}

static uint64_t words(long steps) {
  struct table vocabulary = {0};
  uint64_t sum = 0, seed = 6;
  for (long step = 0; step < steps; step++) {
    struct table pairs = {0};
    const char *previous = "";
    for (uint32_t left = 100 + random_below(&seed, 10000); left; left--) {
      const char *word = random_word(&seed);
      count(&vocabulary, word);
      count(&pairs, join(previous, word));
      previous = word;
    }
    sum = checksum_add(sum, pairs.count + vocabulary.count);
  }
  return sum;
}
PROGRAM("words", words, 600);
