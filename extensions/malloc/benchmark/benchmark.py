"""Times Heapkit's malloc beside glibc, mimalloc, jemalloc and tcmalloc, and compares peak RSS."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from extensions.malloc.benchmark import allocators
from extensions.malloc.benchmark.allocators import OURS, PATTERNS, PEERS
from tools import bench, cli, plot
from tools.bench import Command, Run

HERE = "extensions/malloc/benchmark"
PROGRAMS = {
    "python": "Python, with its own small-object allocator off: ast and json",
    "perl": "Perl: an index of words",
    "g++": "g++ -O1, compiling a use of std::regex",
}
# Patterns that check a claim about time, and stay out of the patterns' mean.
EXTREMES = ("start_up", "by_eight")
QUANTITIES: dict[str, Callable[[Run], float]] = {
    "wall time in ms": lambda run: 1000 * run.wall,
    "CPU time in ms": lambda run: 1000 * run.cpu,
    "peak RSS in MiB": lambda run: run.peak_mb,
}

Results = dict[str, dict[str, Run]]


def program_command(name: str, scale: int, scratch: Path) -> Command:
    if name == "python":
        argv = [sys.executable, str(cli.runfile(f"{HERE}/workload.py")), str(scale)]
        return Command(argv, {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"})
    if name == "perl":
        script = cli.runfile(f"{HERE}/workload.pl")
        return Command([cli.require_program("perl", "perl"), script, str(scale)])
    source = scratch / "match.cc"
    source.write_text("#include <regex>\nbool f(char *s) { return regex_match(s, std::regex(s)); }")
    return Command([cli.require_program("g++", "g++"), "-O1", "-S", "-o", "-", source])


def figures(results: Results, value: Callable[[Run], float]) -> str:
    """A table of one quantity. The last row is the geometric mean of each peer's ratio to ours."""
    names = list(next(iter(results.values())))
    rows = []
    for row, runs in results.items():
        best = min(value(runs[name]) for name in names[1:])
        cells = [f"{value(runs[name]):.1f}" for name in names]
        rows.append([row, *cells, f"{best / value(runs[OURS]):.2f}"])
    means = (
        statistics.geometric_mean(
            value(runs[name]) / value(runs[OURS]) for runs in results.values()
        )
        for name in names
    )
    rows.append(["mean / ours", *(f"{mean:.2f}" for mean in means), ""])
    return bench.table(["", *names, "best peer / ours"], rows)


def draw(results: Results, path: Path) -> None:
    picture, panels = plot.figure(1, 2, (10, 1.6 + 0.3 * len(results)))
    quantities: dict[str, Callable[[Run], float]] = {
        "Time": lambda run: run.wall,
        "Peak RSS": lambda run: run.peak_mb,
    }
    for panel, (title, value) in zip(panels, quantities.items(), strict=True):
        panel.axvline(1, color=plot.COLOURS[0], label=OURS)
        for i, name in enumerate(list(next(iter(results.values())))[1:], 1):
            ratios = [value(runs[name]) / value(runs[OURS]) for runs in results.values()]
            panel.scatter(
                ratios, list(results), 30, plot.COLOURS[i], marker=plot.MARKERS[i], label=name
            )
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}x")
        panel.set_xlabel(f"{title}, as a multiple of Heapkit's")
        panel.invert_yaxis()
    panels[1].tick_params(labelleft=False)
    picture.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    picture.suptitle("malloc beside its peers: right of the line, Heapkit does better")
    plot.save(picture, path)


def parse_arguments(rows: dict[str, str], groups: dict[str, list[str]]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:15}{text}" for name, text in rows.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW",
        help="a row, 'patterns', 'extremes' or 'programs' (default: all)",
    )
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument(
        "--repeats",
        type=cli.positive_int,
        default=3,
        help="runs to take the median of (default: 3)",
    )
    parser.add_argument(
        "--scale", type=cli.positive_int, default=1, help="multiplies the work (default: 1)"
    )
    cli.add_output_option(parser, "malloc")
    arguments = parser.parse_args()
    arguments.rows = [row for word in arguments.rows or groups for row in groups.get(word, [word])]
    for row in arguments.rows:
        if row not in rows:
            parser.error(f"there is no row {row!r}; --help lists them")
    return arguments


def main() -> None:
    listing = subprocess.check_output([PATTERNS], text=True)
    patterns = dict(line.split("\t") for line in listing.splitlines())
    groups = {
        "patterns": [row for row in patterns if row not in EXTREMES],
        "extremes": list(EXTREMES),
        "programs": list(PROGRAMS),
    }
    arguments = parse_arguments(patterns | PROGRAMS, groups)
    results: Results = {}
    with tempfile.TemporaryDirectory() as scratch, allocators.libraries(arguments.peers) as found:
        for row in arguments.rows:
            if sys.stderr.isatty():
                print(f"running {row}", file=sys.stderr)
            command = Command([PATTERNS, row, str(arguments.scale)])
            if row in PROGRAMS:
                command = program_command(row, arguments.scale, Path(scratch))
            results[row] = allocators.compare(command, found, arguments.repeats)
            if not allocators.outputs_agree(results[row]):
                raise cli.UserError(f"{row} gave different output under different allocators")
    for title, group in groups.items():
        if part := {row: runs for row, runs in results.items() if row in group}:
            for quantity, value in QUANTITIES.items():
                print(f"{title.capitalize()}: {quantity}\n\n{figures(part, value)}\n")
    path = arguments.output / "malloc.png"
    draw(results, path)
    print(f"Wrote {path.absolute()}")


if __name__ == "__main__":
    cli.run(main)
