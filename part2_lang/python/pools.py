"""Which statements take memory, and where CPython's allocator, pymalloc, finds it."""

import os
import re
import sys
import tempfile
import tracemalloc
from collections import Counter
from itertools import pairwise

POOL_BYTES = 16 * 1024
STATEMENTS = [
    "b = a",
    "b = 200 + len(c)",
    "b = 2000 + len(c)",
    "b = object()",
    "b = 'x' * len(a)",
    "b = a[:]",
    "b = [object() for _ in a]",
]


def creation() -> None:
    print("bytes that each statement keeps, given a = [None] * 1000 and c = []")
    for statement in STATEMENTS:
        code = compile(statement, "lesson", "exec")
        names: dict[str, object] = {"a": [None] * 1000, "c": []}
        exec(code, names)  # a first run, so that the interpreter's own caches are not counted
        earlier = names["b"]  # kept, or its memory would be reused
        tracemalloc.start()
        exec(code, names)
        kept, _peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print(f"{statement}: {kept}")
        del earlier


def statistic(label: str) -> int:
    """One figure of pymalloc's own report, which it writes only to file descriptor 2."""
    with tempfile.TemporaryFile("w+") as report:
        stderr = os.dup(2)
        os.dup2(report.fileno(), 2)
        sys._debugmallocstats()
        os.dup2(stderr, 2)
        os.close(stderr)
        report.seek(0)
        return int(re.findall(rf"{label} *= *([\d,]+)", report.read())[0].replace(",", ""))


def of_size(size: int) -> bytes:
    """An object that takes exactly `size` bytes, in one block."""
    return bytes(size - sys.getsizeof(b""))


def pools() -> None:
    # In CPython, id() is the address.
    objects = [of_size(200) for _ in range(10_000)]
    addresses = sorted(map(id, objects))
    steps = Counter(after - before for before, after in pairwise(addresses))
    print("bytes between neighbouring 200-byte objects:", steps.most_common(1)[0][0])
    in_each_pool = Counter(address // POOL_BYTES for address in addresses)
    print("such objects in one 16 KiB pool:", max(in_each_pool.values()))
    address = id(objects[5000])
    objects[5000] = b""
    print("the next object takes a freed one's address:", id(of_size(200)) == address)

    for size in (512, 513):
        objects.clear()
        before = statistic("bytes in allocated blocks")
        objects.extend(of_size(size) for _ in range(10_000))
        pooled = (statistic("bytes in allocated blocks") - before) / len(objects)
        print(f"pool bytes taken by a {size}-byte object:", round(pooled / 16) * 16)

    objects.clear()
    before = statistic("arenas allocated current")
    objects.extend(of_size(200) for _ in range(250_000))
    print("new 1 MiB arenas for 250,000 objects:", statistic("arenas allocated current") - before)
    objects = objects[::1000]
    print("with one object in 1,000 left:", statistic("arenas allocated current") - before)
    objects.clear()
    print("with none left:", statistic("arenas allocated current") - before)
