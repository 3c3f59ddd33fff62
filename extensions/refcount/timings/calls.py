"""Times each call of the package beside bare ctypes calls into the same libraries."""

import ctypes
import timeit
from typing import Any

import heapkit
from extensions.refcount.example import tree

# Each row: our statement, and how many C calls a bare binding needs for it. Whatever makes a handle
# also drops it, which is a second call.
ROWS = {
    "Object(), then dropped": ("Object()", 2),
    "Object(payload, size), then dropped": ("Object(payload=text, size=64)", 2),
    "Object(on_free), then dropped": ("Object(on_free=int)", 2),
    "Object(), then close()": ("Object().close()", 2),
    "with Object()": ("with Object(): pass", 2),
    "add_reference, remove_reference": ("a.add_reference(b); a.remove_reference(b)", 2),
    "refcount": ("a.refcount", 1),
    "payload": ("a.payload", 1),
    "payload = x": ("a.payload = text", 1),
    "references (one), then dropped": ("parent.references", 2),
    "data, then dropped": ("a.data", 2),
    "size": ("a.size", 1),
    "live_objects()": ("live_objects()", 1),
    "bound function": ("value(root)", 1),
    "bound, New result, then dropped": ("new(1)", 2),
    "bound, Borrowed result, then dropped": ("child(root, False)", 2),
    "bound, Stolen argument": ("attach(root, False, leaf)", 2),
    "ProgramState.heap_malloc": ("state.heap_malloc()", 1),
    "Chunk.marked": ("chunk.marked", 1),
    "Chunk.references (none)": ("chunk.references", 1),
    "ProgramState.update_stack": ("state.update_stack('x', chunk)", 1),
    "Chunk.add_reference, remove_reference": (
        "chunk.add_reference(chunk); chunk.remove_reference(chunk)",
        2,
    ),
}


def measure(calls: int, repeats: int) -> dict[str, tuple[float, float, int]]:
    """For each row: our nanoseconds, those of one bare call, and the number of calls."""
    bare = heapkit.raw["hk_count"]
    bare.restype, bare.argtypes = ctypes.c_size_t, [ctypes.c_void_p]
    a, b, parent = heapkit.Object(payload=1, size=64), heapkit.Object(), heapkit.Object()
    parent.add_reference(b)
    root, leaf, state = tree.new(1), tree.new(2), heapkit.ProgramState()
    tree.attach(root, False, leaf)
    scope: dict[str, Any] = {**vars(heapkit), **vars(tree), **locals()}
    scope.update(address=a.address, chunk=state.heap_malloc(), text="text")

    def nanoseconds(statement: str) -> float:
        timer = timeit.Timer(statement, "import gc; gc.enable()", globals=scope)
        return min(timer.repeat(repeats, calls)) / calls * 1e9

    return {
        name: (nanoseconds(statement), nanoseconds("bare(address)"), count)
        for name, (statement, count) in ROWS.items()
    }
