"""graphs.py cpython|heapkit SHAPE COUNT: times one collection of a graph like native.cc's."""

import gc
import sys
import time
from typing import Any

destroyed = 0


def count_destruction(*_: object) -> None:
    global destroyed
    destroyed += 1


class Node:
    """CPython's smallest object with two references."""

    __slots__ = ("first", "second")


class WatchedNode(Node):
    __slots__ = ()
    __del__ = count_destruction


def main() -> None:
    library, shape, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
    watched = shape == "destructors"
    gc.collect()
    gc.disable()
    nodes: list[Any]
    link: Any
    if library == "heapkit":
        import heapkit

        collect, link = heapkit.collect, lambda node, _, target: node.add_reference(target)
        heapkit.raw.hk_collect_automatically(False)
        on_free = count_destruction if watched else None
        nodes = [heapkit.Object(on_free=on_free) for _ in range(count)]
    else:
        collect, link = gc.collect, setattr
        nodes = [WatchedNode() if watched else Node() for _ in range(count)]
    for i in range(count):
        link(nodes[i], "first", nodes[i ^ 1 if watched or shape == "pairs" else (i + 1) % count])
        if shape in ("random", "live"):
            link(nodes[i], "second", nodes[(i * 2654435761 >> 7) % count])
    del nodes[shape == "live" :]

    start = time.perf_counter()
    freed = collect()
    print(time.perf_counter() - start)
    assert (freed >= count) == (shape != "live") and destroyed == (count if watched else 0)


if __name__ == "__main__":
    main()
