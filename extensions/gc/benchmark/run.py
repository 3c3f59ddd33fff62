"""Runs the same programs on Boehm's collector and on Heapkit's, and compares them."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from extensions.gc.benchmark import libraries, real
from extensions.gc.benchmark.libraries import Collector
from tools import bench, cli, plot

PROGRAMS = {
    "trees": "short-lived trees beside a long-lived one",
    "lists": "list processing, tiny live set",
    "map": "persistent map under constant update",
    "cache": "strings of mixed sizes, replaced at random",
    "graph": "large live graph, with churn beside it",
    "buffers": "buffers growing by realloc",
    "interpreter": "boxed values and call frames",
    "words": "hash tables of strings",
    "events": "mutable priority queue, 0.5 MB live",
    "bignums": "pointer-free numbers, heap of 1 MB",
    "pipeline": "two threads passing messages",
    "workers": "eight threads rewriting formulas",
}
HELD_OUT = {
    "editor": "rope with a history for undo",
    "documents": "JSON-like documents, edited and stored",
    "search": "live data that only grows, then dies",
    "sessions": "finalizers and weak links",
}
LARGE = {
    "heap-2gb": "trees beside a changing forest of 1.3 GB",
    "live-1gb": "the graph with 1 GB live; pauses once it is built",
}
SYNTHETIC = PROGRAMS | HELD_OUT | LARGE
SWEPT = ["trees", "map", "cache", "graph", "words", "workers"]
DIVISORS = [1, 2, 3, 5, 8]
SAMPLES_PER_SECOND = 2000
CLIENT_REPORT = re.compile(rb"median (\S+) longest (\S+) library (.*)\n\Z")


def run_on_each(
    name: str, command: bench.Command, collectors: Sequence[Collector], repeats: int
) -> list[bench.Run]:
    commands = {collector.name: collector.command(command) for collector in collectors}
    runs = list(bench.compare(commands, repeats).values())
    if len({run.stdout for run in runs}) != 1:
        raise cli.UserError(f"{name} gives different results on the two collectors")
    return runs


def run_client(
    name: str, collectors: Sequence[Collector], options: argparse.Namespace
) -> tuple[list[bench.Run], list[tuple[float, float]]]:
    """Each collector's run, and its median and longest pause in milliseconds."""
    client = cli.runfile("extensions/gc/benchmark/client")
    command = bench.Command([client, name, str(options.scale)])
    runs = run_on_each(name, command, collectors, options.repeats)
    pauses = []
    for collector, run in zip(collectors, runs, strict=True):
        report = CLIENT_REPORT.search(run.stderr)
        if not report:
            raise cli.UserError(f"{name} reported no pauses on {collector.name}")
        collector.check_loaded(os.fsdecode(report[3]))
        pauses.append((1000 * float(report[1]), 1000 * float(report[2])))
    return runs, pauses


def pair(values: Sequence[float], digits: int) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values)


COMMON_HEADER = ["Program", "Speed-up", "Wall s", "CPU s", "Peak MB", "In budget"]


def common_cells(name: str, runs: Sequence[bench.Run]) -> list[str]:
    theirs, ours = runs
    return [
        name,
        f"{theirs.wall / ours.wall:.2f}x",
        pair([run.wall for run in runs], 2),
        pair([run.cpu for run in runs], 2),
        pair([run.peak_mb for run in runs], 1),
        "yes" if ours.peak_mb <= 1.1 * theirs.peak_mb + 2 else "NO",
    ]


def print_table(
    names: Sequence[str],
    header: Sequence[str],
    measure: Callable[[str], tuple[list[bench.Run], list[str]]],
) -> None:
    """`measure` gives a program's two runs, and its cells under `header`."""
    rows, speedups = [], []
    for name in names:
        print(f"Running {name}", file=sys.stderr)
        runs, cells = measure(name)
        rows.append([*common_cells(name, runs), *cells])
        speedups.append(runs[0].wall / runs[1].wall)
    print()
    print(bench.table([*COMMON_HEADER, *header], rows))
    mean = statistics.geometric_mean(speedups)
    print(f"\nGeometric mean {mean:.2f}x, lowest {min(speedups):.2f}x. All results agree.")


def compare_clients(collectors: Sequence[Collector], options: argparse.Namespace) -> None:
    def measure(name: str) -> tuple[list[bench.Run], list[str]]:
        runs, pauses = run_client(name, collectors, options)
        return runs, [pair(column, 2) for column in zip(*pauses, strict=True)]

    print_table(options.only, ["Median pause ms", "Longest pause ms"], measure)


def seconds_in_library(command: bench.Command, folder: Path) -> float:
    """CPU time of all threads in libgc's own code; not in the kernel or memset on its behalf."""
    data = folder / "perf.data"
    record = ["perf", "record", "--quiet", "--no-buildid", "--no-bpf-event", "--event=cpu-clock:u"]
    period = f"--count={10**9 // SAMPLES_PER_SECOND}"
    settings = [f"{name}={value}" for name, value in command.env.items()]
    bench.measure(bench.Command([*record, period, "-o", data, "env", *settings, *command.argv]))
    script = ["perf", "script", "--fields=ip,dso", "-i", str(data)]
    samples = subprocess.run(script, capture_output=True, check=True).stdout
    return samples.count(b"/libgc.so.1") / SAMPLES_PER_SECOND


def compare_real(collectors: Sequence[Collector], options: argparse.Namespace) -> None:
    def measure(name: str) -> tuple[list[bench.Run], list[str]]:
        with tempfile.TemporaryDirectory() as scratch:
            command = real.WORKLOADS[name].command(Path(scratch), options.scale)
            for collector in collectors:
                collector.check_loader(command.argv[0])
            runs = run_on_each(name, command, collectors, options.repeats)
            inside = [seconds_in_library(c.command(command), Path(scratch)) for c in collectors]
        return runs, [pair(inside, 3), f"{inside[1] / inside[0]:.0%}" if inside[0] else "-"]

    cli.require_program("perf", "linux-perf")
    print_table(options.only, ["CPU s in libgc", "Ratio"], measure)


def sweep(collectors: Sequence[Collector], options: argparse.Namespace) -> None:
    columns = min(3, len(options.only))
    rows = -(-len(options.only) // columns)
    picture, panels = plot.figure(rows, columns, (max(7, 3.6 * columns), 0.6 + 2.9 * rows))
    for name, panel in zip(options.only, panels, strict=False):
        points = []
        for divisor in DIVISORS:
            tuned = [c.with_env(GC_FREE_SPACE_DIVISOR=str(divisor)) for c in collectors]
            points.append(run_client(name, tuned, options)[0])
        for index, runs in enumerate(zip(*points, strict=True)):
            places = [(run.peak_mb, run.wall) for run in runs]
            colour, marker = plot.COLOURS[1 - index], plot.MARKERS[1 - index]
            label = collectors[index].name
            panel.plot(*zip(*places, strict=True), label=label, marker=marker, color=colour)
            offset = (-8, -9) if index else (3, 3)
            for divisor, place in zip(DIVISORS, places, strict=True):
                panel.annotate(
                    str(divisor), place, offset, textcoords="offset points", size=8, color=colour
                )
        panel.set(title=name, xlabel="Peak RSS (MB)", ylabel="Wall time (s)")
        panel.margins(0.12)
        panel.set(xlim=(0, None), ylim=(0, None))
    for unused in panels[len(options.only) :]:
        unused.remove()
    panels[0].legend()
    picture.suptitle("Time against memory. Labels are GC_FREE_SPACE_DIVISOR; the default is 3")
    path = options.output / "time_against_memory.png"
    plot.save(picture, path)
    print(f"Wrote {path.absolute()}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="programs:\n" + "\n".join(f"  {name:13}{kind}" for name, kind in SYNTHETIC.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--held-out", action="store_true", help="four programs kept from tuning")
    modes.add_argument("--large", action="store_true", help="heaps of 2 GB; needs 4 GB of memory")
    modes.add_argument("--real", action="store_true", help=", ".join(real.WORKLOADS))
    modes.add_argument("--sweep", action="store_true", help="plot time against peak memory")
    parser.add_argument(
        "--only", type=lambda text: text.split(","), metavar="A,B", help="run these programs"
    )
    parser.add_argument("--repeats", type=cli.positive_int, default=3, help="(default: 3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the work (default: 1)")
    parser.add_argument(
        "--no-userfaultfd", action="store_true", help="have the kernel refuse it to Heapkit"
    )
    parser.add_argument(
        "--one-marker", action="store_true", help="compare with Heapkit at GC_MARKERS=1, not Boehm"
    )
    cli.add_output_option(parser, "gc")
    options = parser.parse_args()

    if not 0 < options.scale <= 1000:
        parser.error("--scale must be above 0 and at most 1000")
    known = list(real.WORKLOADS if options.real else SYNTHETIC)
    for name in options.only or []:
        if name not in known:
            parser.error(f"there is no program {name!r}; choose from {', '.join(known)}")
    usual = HELD_OUT if options.held_out else LARGE if options.large else PROGRAMS
    options.only = options.only or (known if options.real else SWEPT if options.sweep else [*usual])
    return options


def main() -> None:
    options = parse_options()
    mode = compare_real if options.real else sweep if options.sweep else compare_clients
    ours = libraries.heapkit(options.no_userfaultfd)
    if options.one_marker:
        base = replace(ours.with_env(GC_MARKERS="1"), name="One marker")
    else:
        base = libraries.boehm()
    if not options.sweep:
        print(
            f"Pairs are {base.name} / {ours.name}. The budget is 1.1x the first's RSS + 2 MB.",
            flush=True,
        )
    mode([base, ours], options)


if __name__ == "__main__":
    cli.run(main)
