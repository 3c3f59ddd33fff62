/* A small C library built on refcount.h: a binary tree whose nodes know their parents.
 * tree.py binds it. Each function borrows its arguments, unless it says otherwise. */
#include "refcount.h"

struct tree {
  long value;
  struct tree *children[2];
  hk_weak *parent; /* weak, so that a tree is no cycle, and goes as soon as its root is dropped */
  void *note;      /* any object: a heapkit.Object, say */
};

static void visit_tree(void *object, hk_visitor *visitor, void *context) {
  struct tree *tree = object;
  visitor(tree->children[0], context);
  visitor(tree->children[1], context);
  visitor(tree->parent, context);
  visitor(tree->note, context);
}

const hk_type tree_type = {.name = "tree", .visit = visit_tree};

/* New, or NULL if memory is short. */
struct tree *tree_new(long value) {
  struct tree *tree = hk_new(&tree_type, sizeof *tree);
  if (tree) tree->value = value;
  return tree;
}

long tree_value(const struct tree *tree) {
  return tree->value;
}

/* Steals `child`, which may be NULL. False if memory is short. */
bool tree_attach(struct tree *tree, bool right, struct tree *child) {
  if (child) {
    hk_weak *parent = hk_weak_new(tree);
    if (!parent) {
      hk_release(child); /* a function that steals does so even when it fails */
      return false;
    }
    hk_give(child, &child->parent, parent);
  }
  hk_give(tree, &tree->children[right], child);
  return true;
}

/* Borrowed, or NULL: valid until that child is replaced. Where another thread might replace it,
 * return hk_get's new reference instead. */
struct tree *tree_child(const struct tree *tree, bool right) {
  return tree->children[right];
}

/* New, or NULL if there is no parent or it has died. */
struct tree *tree_parent(struct tree *tree) {
  hk_weak *weak = hk_get(tree, &tree->parent);
  struct tree *parent = hk_weak_get(weak);
  hk_release(weak);
  return parent;
}

void tree_set_note(struct tree *tree, void *note) {
  hk_set(tree, &tree->note, note);
}

/* New, or NULL. */
void *tree_note(struct tree *tree) {
  return hk_get(tree, &tree->note);
}
