"""Times Heapkit's malloc beside glibc, mimalloc, jemalloc and tcmalloc, and compares peak RSS."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from tools import bench, cli, plot
from tools.bench import Command, Run

OURS = "heapkit"
PEERS = {
    "glibc": ("libc.so.6", "libc6"),
    "mimalloc": ("libmimalloc.so.2", "libmimalloc2.0"),
    "jemalloc": ("libjemalloc.so.2", "libjemalloc2"),
    "tcmalloc": ("libtcmalloc_minimal.so.4", "libtcmalloc-minimal4"),
}
HERE = "extensions/malloc/benchmark"
PATTERNS = cli.runfile(f"{HERE}/patterns")
PROGRAMS = {
    "python": "Python, with its own small-object allocator off: ast and json",
    "perl": "Perl: an index of words",
    "g++": "g++ -O1, compiling a use of std::regex",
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
    source.write_text('#include <regex>\nbool f(char *s) { return regex_match(s, std::regex(s)); }')
    return Command([cli.require_program("g++", "g++"), "-O1", "-S", "-o", "-", source])


def preloaded(command: Command, name: str, library: Path) -> Command:
    return Command(command.argv, {**command.env, "LD_PRELOAD": "" if name == "glibc" else str(library)})


def find_libraries(peers: Sequence[str], scratch: Path) -> dict[str, Path]:
    """Each allocator's library, once it has been seen to take over malloc."""
    # LD_PRELOAD cannot hold a path with a space in it.
    libraries = {OURS: scratch / "libheapkit_malloc.so"}
    libraries[OURS].symlink_to(cli.runfile("extensions/malloc/libheapkit_malloc.so"))
    libraries |= {name: bench.peer_library(*PEERS[name]) for name in peers}
    for name, library in libraries.items():
        probe = preloaded(Command([PATTERNS, "hot", "0"]), name, library)
        in_use = bench.measure(probe).stderr.decode()
        if Path(in_use).resolve() != library.resolve():
            raise cli.UserError(f"{name} is not in use: malloc comes from {in_use}")
    return libraries


def measure(row: str, command: Command, libraries: dict[str, Path], repeats: int) -> dict[str, Run]:
    commands = {name: preloaded(command, name, library) for name, library in libraries.items()}
    runs = bench.compare(commands, repeats)
    if len({run.stdout for run in runs.values()}) != 1:
        raise cli.UserError(f"{row} gave different output under different allocators")
    return runs


def figures(results: Results, value: Callable[[Run], float]) -> str:
    """A table of one quantity. The last row is the geometric mean of each peer's ratio to ours."""
    names = list(next(iter(results.values())))
    rows = []
    for row, runs in results.items():
        best = min(value(runs[name]) for name in names[1:])
        cells = [f"{value(runs[name]):.1f}" for name in names]
        rows.append([row, *cells, f"{best / value(runs[OURS]):.2f}"])
    means = (
        statistics.geometric_mean(value(runs[name]) / value(runs[OURS]) for runs in results.values())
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
            panel.scatter(ratios, list(results), 30, plot.COLOURS[i], marker=plot.MARKERS[i], label=name)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}x")
        panel.set_xlabel(f"{title}, as a multiple of Heapkit's")
        panel.invert_yaxis()
    panels[1].tick_params(labelleft=False)
    picture.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    picture.suptitle("malloc beside its peers: right of the line, Heapkit does better")
    plot.save(picture, path)


def parse_arguments(rows: dict[str, str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:15}{text}" for name, text in rows.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a row, 'patterns' or 'programs' (default: all)")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=cli.positive_int, default=3, help="runs to take the median of (default: 3)")
    parser.add_argument("--scale", type=cli.positive_int, default=1, help="multiplies the work (default: 1)")
    cli.add_output_option(parser, "malloc")
    arguments = parser.parse_args()
    groups = {"patterns": [row for row in rows if row not in PROGRAMS], "programs": list(PROGRAMS)}
    arguments.rows = [row for word in arguments.rows or groups for row in groups.get(word, [word])]
    for row in arguments.rows:
        if row not in rows:
            parser.error(f"there is no row {row!r}; --help lists them")
    return arguments


def main() -> None:
    listing = subprocess.check_output([PATTERNS], text=True)
    patterns = dict(line.split("\t") for line in listing.splitlines())
    arguments = parse_arguments(patterns | PROGRAMS)
    results: Results = {}
    with tempfile.TemporaryDirectory() as scratch:
        libraries = find_libraries(arguments.peers, Path(scratch))
        for row in arguments.rows:
            if sys.stderr.isatty():
                print(f"running {row}", file=sys.stderr)
            command = Command([PATTERNS, row, str(arguments.scale)])
            if row in PROGRAMS:
                command = program_command(row, arguments.scale, Path(scratch))
            results[row] = measure(row, command, libraries, arguments.repeats)
    for title, group in (("Patterns", patterns), ("Programs", PROGRAMS)):
        if part := {row: runs for row, runs in results.items() if row in group}:
            print(f"{title}: time in ms\n\n{figures(part, lambda run: 1000 * run.wall)}\n")
            print(f"{title}: peak RSS in MiB\n\n{figures(part, lambda run: run.peak_mb)}\n")
    path = arguments.output / "malloc.png"
    draw(results, path)
    print(f"Wrote {path.absolute()}")


if __name__ == "__main__":
    cli.run(main)
