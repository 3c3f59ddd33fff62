"""Times heapkit.collect() on objects with payloads, beside the same graph in pure Python."""

import gc
import timeit
from collections.abc import Callable
from typing import Any

import heapkit

# Each row: the payload of an object, and whether the objects stay reachable.
ROWS: dict[str, tuple[Callable[[Any], object], bool]] = {
    "Numbers, all live": (id, True),
    "Lists, all live": (lambda _: [], True),
    "Lists that hold their own object, all garbage": (lambda owner: [owner], False),
}


class Plain:
    __slots__ = ("payload",)


def milliseconds(
    row: str, count: int, make: Callable[[], Any], collect: Callable[[], int]
) -> float:
    payload_of, live = ROWS[row]
    objects = [make() for _ in range(count)]
    for each in objects:
        each.payload = payload_of(each)
    del each
    if not live:
        objects.clear()
    # timeit turns Python's collector off, and a user would have it on.
    return timeit.timeit(collect, gc.enable, number=1) * 1e3


def measure(count: int) -> dict[str, tuple[float, float]]:
    """For each row: the time that gc.collect() takes, and ours."""
    return {
        row: (
            milliseconds(row, count, Plain, gc.collect),
            milliseconds(row, count, heapkit.Object, heapkit.collect),
        )
        for row in ROWS
    }
