"""Runs a command on Heapkit's malloc and on glibc's, and compares time, memory and output."""

import argparse

from extensions.malloc.benchmark import allocators
from tools import bench, cli
from tools.bench import Command, Run

EXAMPLES = {
    "trees": "Building and freeing binary trees",
    "append": "Growing strings by realloc",
    "handoff": "One thread allocates, another frees",
}


def report(title: str, runs: dict[str, Run]) -> None:
    rows = [
        [name, f"{1000 * run.wall:.1f}", f"{1000 * run.cpu:.1f}", f"{run.peak_mb:.1f}"]
        for name, run in runs.items()
    ]
    verdict = "the same output" if allocators.outputs_agree(runs) else "the outputs differ"
    table = bench.table(["malloc", "wall ms", "CPU ms", "peak MiB"], rows)
    print(f"{title} ({verdict})\n\n{table}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        choices=allocators.PEERS,
        help="another malloc to compare with; may be repeated",
    )
    parser.add_argument(
        "--repeats",
        type=cli.positive_int,
        default=1,
        help="runs to take the median of (default: 1)",
    )
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        help="a program and its arguments; it gets no input, and its output is not shown "
        "(default: three of the benchmark's patterns)",
    )
    arguments = parser.parse_args()
    commands = {
        title: Command([allocators.PATTERNS, name, "1"]) for name, title in EXAMPLES.items()
    }
    if arguments.command:
        commands = {" ".join(arguments.command): Command(arguments.command)}
    with allocators.libraries(["glibc", *arguments.peer]) as found:
        for title, command in commands.items():
            report(title, allocators.compare(command, found, arguments.repeats))


if __name__ == "__main__":
    cli.run(main)
