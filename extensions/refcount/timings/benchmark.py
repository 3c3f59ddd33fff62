"""Compares the library with CPython's collector, with std::shared_ptr and with bare ctypes."""

import argparse
import os
import sys
from collections.abc import Iterable

from extensions.refcount.timings import calls, payloads
from tools import bench, cli

NATIVE = cli.runfile("extensions/refcount/timings/native")
GRAPHS = cli.runfile("extensions/refcount/timings/graphs.py")

COST = ["Process CPU, s", "Peak RSS, MiB"]
SHAPES = {
    "pairs": "Cycles of two",
    "ring": "One ring",
    "random": "A ring with random cross links",
    "destructors": "Cycles of two, with destructors",
    "live": "The random graph, all of it live",
}
OPERATIONS = {
    "create": "Create and release",
    "retain": "Retain and release",
    "contended": "Retain and release, one shared object",
    "assign": "Assign a field that threads may share",
    "replace": "Replace one of 100,000 at random",
    "trees": "Build and drop trees, per node",
}


def cost(runs: Iterable[bench.Run]) -> list[str]:
    """Of each whole process. The time that a command prints leaves out its set-up."""
    cpu, peak = zip(*((f"{run.cpu:.2f}", f"{run.peak_mb:.0f}") for run in runs), strict=True)
    return [" / ".join(cpu), " / ".join(peak)]


def collection(args: argparse.Namespace) -> None:
    count, rows = str(args.objects + args.objects % 2), []
    env = {"PYTHONPATH": os.pathsep.join(sys.path)}
    for shape in args.rows(SHAPES):
        commands = {
            "cpython": bench.Command([sys.executable, GRAPHS, "cpython", shape, count], env),
            "c": bench.Command([NATIVE, "collect", shape, count]),
            "heapkit": bench.Command([sys.executable, GRAPHS, "heapkit", shape, count], env),
        }
        runs = bench.compare(commands, args.repeats).values()
        peer, *ours = (float(run.stdout) * 1e3 for run in runs)
        times = [f"{each:.1f} ({peer / each:.1f}x)" for each in ours]
        rows.append([SHAPES[shape], f"{peer:.1f}", *times, *cost(runs)])
    if rows:
        print(f"\nOne collection of {int(count):,} objects, in ms\n")
        print(bench.table(["Graph", "gc.collect", "hk_collect", "heapkit.collect", *COST], rows))


def counting(args: argparse.Namespace) -> None:
    rows = []
    for row in args.rows(OPERATIONS):
        commands = {
            name: bench.Command([NATIVE, name, row, str(args.operations)])
            for name in ("shared_ptr", "heapkit")
        }
        runs = bench.compare(commands, args.repeats).values()
        peer, ours = (float(run.stdout) / args.operations * 1e9 for run in runs)
        times = [f"{peer:.1f}", f"{ours:.1f} ({peer / ours:.2f}x)"]
        rows.append([OPERATIONS[row], *times, *cost(runs)])
    if rows:
        print("\nTwo threads at once, in ns for each operation of a thread\n")
        print(bench.table(["Operation", "std::shared_ptr", "Heapkit", *COST], rows))


def border(args: argparse.Namespace) -> None:
    if not args.rows(["border"]):
        return
    count = max(1, args.objects // 10)
    rows = [
        [name, f"{peer:.1f}", f"{ours:.1f}"]
        for name, (peer, ours) in payloads.measure(count).items()
    ]
    print(f"\nOne collection of {count:,} objects with payloads, in ms\n")
    print(bench.table(["Payloads", "gc.collect, all in Python", "heapkit.collect"], rows))


def python_calls(args: argparse.Namespace) -> None:
    if not args.rows(["calls"]):
        return
    rows = [
        [name, f"{ours:.0f}", f"{count} x {bare:.0f}", f"{ours / (count * bare):.1f}x"]
        for name, (ours, bare, count) in calls.measure(10_000, args.repeats + 2).items()
    ]
    print("\nCalls from Python, in ns. A bare call passes one pointer and returns an integer\n")
    print(bench.table(["Statement", "heapkit", "Bare calls", "Cost"], rows))


def main() -> None:
    names = [*SHAPES, *OPERATIONS, "border", "calls"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="rows to run")
    for option, default, meaning in [
        ("--objects", 1_000_000, "in each graph"),
        ("--operations", 5_000_000, "by each thread"),
        ("--repeats", 1, "runs of each command"),
    ]:
        help_text = f"{meaning} (default: %(default)s)"
        parser.add_argument(option, type=cli.positive_int, default=default, help=help_text)
    args = parser.parse_args()
    args.rows = lambda candidates: [name for name in candidates if name in args.only]
    for part in (collection, counting, border, python_calls):
        part(args)


if __name__ == "__main__":
    cli.run(main)
