"""Profiles Heapkit's allocators with perf, and draws a flame graph of each."""

import argparse

from extensions.profiling import flame, stacks
from tools import bench, cli

ALLOCATORS = {
    "malloc": "Heapkit's malloc",
    "gc": "The fast collector",
    "first_fit": "my_malloc, first fit",
    "best_fit": "my_malloc, best fit",
}
TOP_FUNCTIONS = 6


def main() -> None:
    parser = argparse.ArgumentParser(prog="profiling", description=__doc__)
    parser.add_argument("--allocator", choices=ALLOCATORS, action="append", help="default: all")
    parser.add_argument("--seconds", type=cli.positive_int, default=1, help="for each (default: 1)")
    cli.add_output_option(parser, "profiling")
    arguments = parser.parse_args()

    trees = {}
    for allocator in arguments.allocator or ALLOCATORS:
        workload = cli.runfile("extensions/profiling/workload")
        seen, nanoseconds = stacks.sample([workload, allocator, str(arguments.seconds)])
        if not seen:
            raise cli.UserError("perf recorded no stacks. It must be built with DWARF unwinding")
        title = f"{ALLOCATORS[allocator]}: {nanoseconds.strip()} ns a block, {len(seen):,} samples"
        rows = [
            [frame.function, flame.layer(frame), f"{count / len(seen):.0%}"]
            for frame, count in stacks.own_time(seen).most_common(TOP_FUNCTIONS)
        ]
        print(title, bench.table(["Function", "In", "Own time"], rows), sep="\n\n", end="\n\n")
        trees[title] = stacks.call_tree(seen)

    picture = arguments.output / "profiling.png"
    flame.draw(trees, picture)
    print(f"Wrote {picture.absolute()}")


if __name__ == "__main__":
    cli.run(main)
