/* Builds JSON-like documents of objects, arrays and strings, and stores edited copies of them. */
#include "extensions/gc/benchmark/client.h"

enum { STORED = 400 };
enum type { NUMBER, STRING, ARRAY, OBJECT };

struct json {
  enum type type;
  uint32_t length;
  union {
    double number;
    char *string;
    struct json **items; /* of an object: name, value, name, value... */
  };
};

static struct json *make(enum type type, uint32_t length) {
  struct json *json = GC_NEW(struct json);
  json->type = type;
  json->length = length;
  if (type == STRING) json->string = GC_MALLOC_ATOMIC(length);
  if (type >= ARRAY) json->items = GC_MALLOC(length * sizeof *json->items);
  return json;
}

static struct json *generate(enum type type, int depth, uint64_t *seed) {
  struct json *json = make(type, 2 + 2 * random_below(seed, type == STRING ? 20 : 9));
  if (type == NUMBER) json->number = random_below(seed, 1000);
  if (type == STRING) memset(json->string, 'a' + depth, json->length);
  for (uint32_t i = 0; type >= ARRAY && i < json->length; i++) {
    enum type inner = type == OBJECT && i % 2 == 0 ? STRING : random_below(seed, depth ? 4 : 2);
    json->items[i] = generate(inner, depth - 1, seed);
  }
  return json;
}

/* A copy in which every number is one greater. Strings are shared. */
static struct json *edit(struct json *json, uint64_t *sum) {
  if (json->type == STRING) {
    *sum += json->string[json->length - 1];
    return json;
  }
  struct json *copy = make(json->type, json->length);
  if (json->type == NUMBER) *sum += (uint64_t)(copy->number = json->number + 1);
  for (uint32_t i = 0; json->type >= ARRAY && i < json->length; i++)
    copy->items[i] = edit(json->items[i], sum);
  return copy;
}

static uint64_t documents(long steps) {
  struct json **store = GC_MALLOC(STORED * sizeof *store);
  uint64_t sum = 0, seed = 9;
  for (long step = 0; step < steps; step++) {
    struct json *request = edit(generate(OBJECT, 3, &seed), &sum);
    struct json **slot = &store[random_below(&seed, STORED)];
    if (*slot) edit(*slot, &sum);
    if (step % 4 == 0) *slot = request;
  }
  return sum;
}
PROGRAM("documents", documents, 9000);
