/* What the Python and Java lessons show, done in C, where the program does all of it itself. */
#include <err.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "part2_lang/c/lesson.h"

struct node {
  int count; /* of references; only this file's code keeps it true */
  struct node *next;
  struct node **watcher; /* a weak reference, to clear when the node goes */
};

static int live; /* blocks taken from malloc and not yet freed */

static void *take(size_t size) {
  void *block = malloc(size);
  if (block == NULL) err(EXIT_FAILURE, "malloc");
  live++;
  return block;
}

static void give_back(void *block) {
  free(block);
  live--;
}

static struct node *node_new(void) {
  struct node *node = take(sizeof *node);
  *node = (struct node){.count = 1};
  return node;
}

static struct node *retain(struct node *node) {
  node->count++;
  return node;
}

static void release(struct node *node) {
  while (node != NULL && --node->count == 0) {
    struct node *next = node->next;
    if (node->watcher != NULL) *node->watcher = NULL;
    give_back(node);
    node = next;
  }
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the lessons leak on purpose, and count references. */

static void creation(void) {
  long on_stack[1000] = {0};
  printf("blocks after long on_stack[1000]: %d\n", live);
  long *a = take(sizeof on_stack);
  printf("after a = malloc(8000): %d\n", live);
  long *b = a;
  printf("after b = a: %d\n", live);
  give_back(b);
  printf("after free(b): %d\n", live);
}

static void counts(void) {
  struct node *a = node_new();
  printf("a = node_new(): %d\n", a->count);
  struct node *b = a;
  printf("b = a: %d\n", b->count);
  retain(b);
  printf("retain(b): %d\n", b->count);
  release(a);
  printf("release(a): %d\n", b->count);
  release(b);
  printf("blocks after release(b): %d\n", live);
}

static void cycles(void) {
  struct node *a = node_new(), *b = node_new();
  a->next = retain(b);
  b->next = retain(a);
  release(a);
  release(b);
  printf("blocks after releasing both nodes of a cycle: %d\n", live);
  a->next = NULL;
  release(b);
  printf("after cutting one link by hand: %d\n", live);
}

/* A young generation by hand: fill a region, copy out what must last, and drop the rest at once. */
static void generations(void) {
  enum { YOUNG = 1000 };
  long *region = take(YOUNG * sizeof *region);
  for (int i = 0; i < YOUNG; i++) region[i] = i;
  printf("blocks for %d short-lived values: %d\n", YOUNG, live);
  long *survivor = memcpy(take(sizeof *survivor), &region[42], sizeof *survivor);
  give_back(region);
  printf("the survivor, after one free of all the rest: %ld\n", *survivor);
  give_back(survivor);
}

static void pools(void) {
  void *block = take(200);
  uintptr_t address = (uintptr_t)block;
  printf("usable bytes in a block of 200: %zu\n", malloc_usable_size(block));
  give_back(block);
  block = take(200);
  printf("the next block takes a freed one's address: %s\n",
         (uintptr_t)block == address ? "yes" : "no");
  give_back(block);
}

static void weak(void) {
  struct node *node = node_new(), *plain = node, *watch = node;
  node->watcher = &watch;
  uintptr_t address = (uintptr_t)plain;
  release(node);
  printf("a registered pointer, after the node is freed: %s\n", watch ? "dangling" : "NULL");
  struct node *stranger = node_new();
  printf("a plain pointer now leads to another node: %s\n",
         (uintptr_t)stranger == address ? "yes" : "no");
  release(stranger);
}

static void release_variable(struct node **variable) {
  release(*variable);
}

static void finalizers(void) {
  {
    /* An extension of gcc and clang. It follows the variable's scope, not the object's life. */
    __attribute__((cleanup(release_variable), unused)) struct node *node = node_new();
    printf("blocks inside the scope: %d\n", live);
  }
  printf("after it: %d\n", live);
}

struct point {
  int x, y;
};

static struct point point_by_value(int x, int y) {
  return (struct point){x, y};
}

static struct point *point_on_heap(int x, int y) {
  struct point *point = take(sizeof *point);
  *point = point_by_value(x, y);
  return point;
}

static void escape(void) {
  struct point value = point_by_value(1, 2);
  printf("blocks for a point returned by value: %d\n", live);
  struct point *pointer = point_on_heap(value.x, value.y);
  printf("for one returned by pointer: %d\n", live);
  give_back(pointer);
}

static void give_up_early(int failed) {
  struct node *node = node_new();
  if (failed) return;
  release(node);
}

static void leaks(void) {
  struct node *node = node_new();
  node->next = node_new();
  give_back(node);
  printf("blocks lost by freeing a list's head alone: %d\n", live);

  live = 0;
  node = node_new(); /* NOLINT(clang-analyzer-deadcode.DeadStores): the leak on show */
  node = node_new();
  release(node);
  printf("by overwriting the only pointer: %d\n", live);

  live = 0;
  give_up_early(1);
  printf("by returning early: %d\n", live);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

int main(int argc, char **argv) {
  static const struct lesson lessons[] = {
      {"creation", "which statements take memory", creation},
      {"counts", "counting references by hand", counts},
      {"cycles", "what counting cannot free", cycles},
      {"generations", "a region for short-lived values", generations},
      {"pools", "malloc reuses what was freed", pools},
      {"weak", "pointers that do not keep their target", weak},
      {"finalizers", "clean-up at the end of a scope", finalizers},
      {"escape", "stack or heap", escape},
      {"leaks", "the usual ways to lose a block", leaks},
      {0},
  };
  return lessons_main(argc, argv, "Shows in C what Python and Java do for you.", lessons);
}
