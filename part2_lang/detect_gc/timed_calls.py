"""Times calls that create and drop memory in CPython, and prints one CSV row a call.

Usage: timed_calls.py WORKLOAD CALLS OBJECTS LIVE on|off
TimedCalls.java and timed_calls.c do the same in their runtimes; experiment.py runs all three.
"""

import gc
import random
import sys
from array import array
from collections.abc import Callable
from time import perf_counter_ns, process_time_ns


class Node:
    def __init__(self, parent: "Node | None") -> None:
        self.parent = parent
        self.left: Node | None = None
        self.right: Node | None = None
        self.payload = b""


live: list[Node] = []


def ring(objects: int) -> Node:
    """Every workload makes cycles: counting alone would free anything else, with no collection."""
    first = last = Node(None)
    for _ in range(objects - 1):
        last = Node(last)
    first.parent = last
    return first


def tree(objects: int, parent: Node | None = None) -> Node | None:
    if objects == 0:
        return None
    node = Node(parent)
    node.left = tree(objects // 2, node)
    node.right = tree((objects - 1) // 2, node)
    return node


def cache(objects: int) -> None:
    """Records of mixed sizes. One in sixteen replaces a long-lived record, so some survive."""
    for index in range(objects):
        record = Node(None)
        record.parent = record
        record.payload = bytes(random.getrandbits(8))
        if index % 16 == 0:
            live[random.randrange(len(live))] = record


def main() -> None:
    workloads: dict[str, Callable[[int], object]] = {"ring": ring, "tree": tree, "cache": cache}
    workload = workloads[sys.argv[1]]
    calls, objects, live_objects = map(int, sys.argv[2:5])
    random.seed(1)
    live.extend(Node(None) for _ in range(live_objects))
    # Arrays hold no objects, so taking notes gives the collector no work.
    wall, cpu, collections, pause = (array("q", [0]) * calls for _ in range(4))
    call = 0

    def note_collection(phase: str, _details: dict[str, int]) -> None:
        if phase == "start":
            pause[call] -= perf_counter_ns()
        else:
            pause[call] += perf_counter_ns()
            collections[call] += 1

    if sys.argv[5] == "off":
        gc.disable()
    gc.callbacks.append(note_collection)
    for call in range(calls):
        cpu_start, wall_start = process_time_ns(), perf_counter_ns()
        workload(objects)
        wall_end, cpu_end = perf_counter_ns(), process_time_ns()
        wall[call], cpu[call] = wall_end - wall_start, cpu_end - cpu_start
    gc.callbacks.clear()

    print("wall_ns,cpu_ns,collections,pause_ns")
    for row in zip(wall, cpu, collections, pause, strict=True):
        print(*row, sep=",")


if __name__ == "__main__":
    main()
