"""Binds tree.c. Outside Bazel, build that beside this file first:

cc -shared -fPIC -I"$(python -c 'import heapkit; print(heapkit.get_include())')" \\
    tree.c -o libtree.so
"""

import ctypes
from ctypes import c_bool, c_long
from pathlib import Path

import heapkit
from heapkit import Borrowed, Handle, New, Stolen, bind

library = ctypes.CDLL(str(Path(__file__).absolute().with_name("libtree.so")))


class Tree(Handle, c_type=library.tree_type):
    """A handle to a `struct tree`."""


new = bind(library.tree_new, New(Tree), c_long)
value = bind(library.tree_value, c_long, Tree)
attach = bind(library.tree_attach, c_bool, Tree, c_bool, Stolen(Tree | None))
child = bind(library.tree_child, Borrowed(Tree), Tree, c_bool)
parent = bind(library.tree_parent, New(Tree), Tree)
set_note = bind(library.tree_set_note, None, Tree, Handle | None)
note = bind(library.tree_note, New(Handle), Tree)

LEFT, RIGHT = False, True


def main() -> None:
    root = new(1)
    attach(root, LEFT, new(2))
    attach(root, RIGHT, new(3))
    leaf = child(root, LEFT)
    print(f"The left child is {value(leaf)}, and its parent is {value(parent(leaf))}.")

    del root
    print(f"With the root dropped, the child is still {value(leaf)}; its parent is {parent(leaf)}.")

    # tree -> C object -> Python dict -> handle -> tree
    set_note(leaf, heapkit.Object(payload={"about": leaf}))
    del leaf
    print(f"A cycle through a Python dict holds {heapkit.live_objects()} C objects.")
    print(f"collect() frees {heapkit.collect()}, which leaves {heapkit.live_objects()}.")


if __name__ == "__main__":
    main()
