/* Leaks in each of the ways that find_leaks tells apart. */
#include <stdlib.h>

struct node {
  struct node *next;
  char *text;
};

struct list {
  struct node *first;
};

static struct node *push(struct node *next) {
  struct node *node = calloc(1, sizeof *node);
  if (!node) abort();
  node->next = next;
  return node;
}

/* Only the head is lost directly. The nodes are lost through it. */
static void lose_a_list(void) {
  struct list *list = calloc(1, sizeof *list);
  for (int i = 0; list && i < 1000000; i++) list->first = push(list->first);
}  // NOLINT(clang-analyzer-unix.Malloc): the point of this program

/* Each node has a pointer to it, so counting references would never free them. */
static void lose_a_cycle(void) {
  struct node *hen = push(NULL);
  struct node *egg = push(hen);
  hen->next = egg;
  egg->text = malloc(100);
}

/* Never freed, but not lost: a global still leads to it. */
struct node *kept;

int main(void) {
  kept = push(NULL);
  lose_a_list();
  lose_a_cycle();
  return 0;
}
