"""Compares first fit and best fit with glibc and with a plain free list, on the course's patterns.

Prints a table, and writes it as CSV, with graphs and a picture of each policy's heap.
"""

import argparse
import csv
import json
from pathlib import Path

from part1_c.my_malloc.study import pictures
from part1_c.my_malloc.study.result import Result
from tools import bench, cli

POLICIES = ["glibc", "first fit", "best fit"]
LISTS = ["list, first fit", "list, best fit"]
THREAD_SAFE = ["glibc", "lock", "nolock"]
PATTERNS = {
    "equal": POLICIES,
    "small": POLICIES,
    "large": POLICIES,
    "threads": THREAD_SAFE,
    "churn": THREAD_SAFE,
}


def run_pattern(pattern: str, names: list[str], percent: int, repeats: int) -> list[Result]:
    program = cli.runfile("part1_c/my_malloc/patterns")
    commands = {name: bench.Command([program, pattern, name, str(percent)]) for name in names}
    return [
        Result(pattern, name, run.cpu, run.peak_mb, **json.loads(run.stdout))
        for name, run in bench.compare(commands, repeats).items()
    ]


def as_row(result: Result, results: list[Result]) -> dict[str, str]:
    glibc = next(r for r in results if (r.pattern, r.allocator) == (result.pattern, "glibc"))
    return {
        "pattern": result.pattern,
        "allocator": result.allocator,
        "blocks": str(result.allocations),
        "seconds": f"{result.seconds:.3f}",
        "ns a block": f"{result.nanoseconds:.0f}",
        "x glibc": f"{result.nanoseconds / glibc.nanoseconds:.2f}",
        "CPU s": f"{result.cpu:.2f}",
        "peak MiB": f"{result.peak_mb:.0f}",
        "segment KiB": str(result.segment // 1024),
        "free": f"{result.fragmentation:.3f}",
        "allocated": f"{1 - result.fragmentation:.3f}",
        "index KiB": "" if result.allocator in ["glibc", *LISTS] else str(result.outside // 1024),
    }


def write_csv(rows: list[dict[str, str]], path: Path) -> None:
    with cli.whole_file(path) as partial, partial.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=PATTERNS, default=list(PATTERNS), help="the patterns to run"
    )
    parser.add_argument(
        "--percent",
        type=cli.positive_int,
        default=100,
        help="how much of each pattern's rounds to run (default: %(default)s)",
    )
    parser.add_argument(
        "--repeats", type=cli.positive_int, default=3, help="runs of each (default: %(default)s)"
    )
    parser.add_argument(
        "--list-percent",
        type=cli.positive_int,
        default=2,
        help="the most that the free lists run; 100 takes minutes (default: %(default)s)",
    )
    parser.add_argument("--no-lists", action="store_true", help="leave out the slow free lists")
    cli.add_output_option(parser, "my_malloc")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)

    results: list[Result] = []
    for pattern in dict.fromkeys(args.only):
        print(f"Running {pattern}...", flush=True)
        results += run_pattern(pattern, PATTERNS[pattern], args.percent, args.repeats)
        if PATTERNS[pattern] == POLICIES and not args.no_lists:
            results += run_pattern(pattern, LISTS, min(args.percent, args.list_percent), 1)
    rows = [as_row(result, results) for result in results]
    print("\n" + bench.table(list(rows[0]), [list(row.values()) for row in rows]))
    print("\nFragmentation is the free share of the segment. The index lies outside the segment.")
    print("CPU time and peak RSS are those of the whole process, with its set-up.")
    print("The lists may have run fewer blocks, which leaves their heaps less worn.")

    paths = [args.output / name for name in ("results.csv", "results.png")]
    write_csv(rows, paths[0])
    pictures.draw_results(results, paths[1])
    if heaps := [result for result in results if result.allocator in ("first fit", "best fit")]:
        paths.append(args.output / "layout.png")
        pictures.draw_layouts(heaps, paths[2])
    print("Wrote", ", ".join(map(str, paths)))


if __name__ == "__main__":
    cli.run(main)
