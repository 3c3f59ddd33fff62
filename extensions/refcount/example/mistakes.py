"""The classic mistakes of ctypes bindings, each beside the right way.

Every wrong version really runs. It stops short of the crash, reports the damage and repairs it.
"""

import ctypes
import gc
import inspect
import sys
import textwrap
import weakref
from collections.abc import Callable
from ctypes import c_bool, c_long, c_void_p
from typing import Any

import heapkit
from extensions.refcount.example import tree
from heapkit import Borrowed, New, Stolen, bind, raw

Tree, library = tree.Tree, tree.library


class Resource:
    """Any Python object."""

    handle: object


def count(handle: Any) -> int:
    return int(handle.refcount)


def no_restype() -> str:
    node: Any = tree.new(1)
    # >
    retain = raw["hk_retain"]  # its restype is still the default, a 32-bit int
    address = retain(c_void_p(node.address))
    # <
    raw.hk_release(node.address)
    return f"the address came back {'whole' if address == node.address else 'cut to 32 bits'}"


def with_restype() -> str:
    node: Any = tree.new(1)
    # >
    retain = bind(raw.hk_retain, New(Tree), Tree)
    same = retain(node)
    # <
    return f"the address came back {'whole' if same == node else 'cut to 32 bits'}"


def new_taken_as_borrowed() -> str:
    # >
    new = bind(library.tree_new, Borrowed(Tree), c_long)
    node: Any = new(1)
    # <
    report = f"1 owner, count {count(node)}: it will never be freed"
    raw.hk_release(node.address)
    return report


def new_taken_as_new() -> str:
    # >
    new = bind(library.tree_new, New(Tree), c_long)
    node = new(1)
    # <
    return f"1 owner, count {count(node)}"


def borrowed_taken_as_new() -> str:
    root = tree.new(1)
    tree.attach(root, tree.LEFT, tree.new(2))
    # >
    child = bind(library.tree_child, New(Tree), Tree, c_bool)
    node: Any = child(root, tree.LEFT)
    # <
    report = f"2 owners, count {count(node)}: it will be freed while one still uses it"
    raw.hk_retain(node.address)
    return report


def borrowed_taken_as_borrowed() -> str:
    root = tree.new(1)
    tree.attach(root, tree.LEFT, tree.new(2))
    # >
    child = bind(library.tree_child, Borrowed(Tree), Tree, c_bool)
    node = child(root, tree.LEFT)
    # <
    return f"2 owners, count {count(node)}"


def theft_unnoticed() -> str:
    root, node = tree.new(1), tree.new(2)
    # >
    attach = bind(library.tree_attach, c_bool, Tree, c_bool, Tree)
    attach(root, tree.LEFT, node)
    # <
    report = f"2 owners, count {count(node)}: it will be released twice"
    raw.hk_retain(node and node.address)
    return report


def theft_declared() -> str:
    root, node = tree.new(1), tree.new(2)
    # >
    attach = bind(library.tree_attach, c_bool, Tree, c_bool, Stolen(Tree))
    attach(root, tree.LEFT, node)
    # <
    return f"2 owners, count {count(node)}"


def callback_dropped() -> str:
    # >
    callback = ctypes.CFUNCTYPE(None)(lambda: None)
    _kept_by_c = ctypes.cast(callback, c_void_p).value
    # <
    watch = weakref.ref(callback)
    del callback
    gc.collect()
    return "the callback is alive" if watch() else "the callback is gone, and C still points at it"


def callback_owned() -> str:
    node = tree.new(1)
    # >
    callback = ctypes.CFUNCTYPE(None)(lambda: None)
    tree.set_note(node, heapkit.Object(payload=callback))
    # <
    watch = weakref.ref(callback)
    del callback
    gc.collect()
    return "the callback is alive" if watch() else "the callback is gone, and C still points at it"


def view_without_owner() -> str:
    # >
    with heapkit.Object(size=64) as block:
        _view = (ctypes.c_ubyte * 64).from_address(block.address)
    # <
    return f"the view is open, and {heapkit.live_objects()} objects are alive"


def view_with_owner() -> str:
    # >
    with heapkit.Object(size=64) as block:
        _view = block.data
    # <
    return f"the view is open, and {heapkit.live_objects()} object is alive"


def cycle_by_hand() -> str:
    # >
    resource = Resource()
    resource.handle = tree.new(1)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(resource))  # on behalf of the C object
    # <
    watch = weakref.ref(resource)
    del resource
    heapkit.collect()
    report = f"after a collection, {heapkit.live_objects()} object is alive, for ever"
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(watch()))
    return report


def cycle_by_payload() -> str:
    # >
    resource = Resource()
    resource.handle = heapkit.Object(payload=resource)
    # <
    del resource
    heapkit.collect()
    return f"after a collection, {heapkit.live_objects()} objects are alive"


LESSONS = {
    "A pointer result with no restype": (no_restype, with_restype),
    "A new reference taken for a borrowed one": (new_taken_as_borrowed, new_taken_as_new),
    "A borrowed reference taken for a new one": (borrowed_taken_as_new, borrowed_taken_as_borrowed),
    "An argument that the function steals": (theft_unnoticed, theft_declared),
    "A callback that only C refers to": (callback_dropped, callback_owned),
    "A view of memory that it does not own": (view_without_owner, view_with_owner),
    "A cycle across the border": (cycle_by_hand, cycle_by_payload),
}


def show(label: str, version: Callable[[], str]) -> None:
    """Prints the lines between the marks, and what running them led to."""
    lines = inspect.getsource(version).partition("# >\n")[2].partition("    # <")[0]
    print(f"   {label}:\n{textwrap.indent(lines, '   ')}       => {version()}")


def main() -> None:
    for number, (title, (wrong, right)) in enumerate(LESSONS.items(), 1):
        print(f"\n{number}. {title}")
        show("Wrong", wrong)
        show("Right", right)
    if heapkit.live_objects():
        sys.exit("a lesson has leaked")
