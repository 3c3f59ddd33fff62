"""Shows how a collected heap's cost for each block changes as the number of blocks grows."""

import argparse
import csv
from pathlib import Path

from tools import bench, cli, plot

# subject -> number of blocks -> phase -> nanoseconds for each block
Costs = dict[str, dict[int, dict[str, float]]]


def parse_arguments(task: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"{task}:benchmark", description=__doc__)
    parser.add_argument(
        "--blocks",
        type=cli.positive_int,
        nargs="+",
        default=[10**power for power in range(3, 8)],
        metavar="N",
        help="the sizes to run (default: a thousand to ten million)",
    )
    parser.add_argument(
        "--repeats", type=cli.positive_int, default=3, help="runs of each (default: %(default)s)"
    )
    parser.add_argument("--course", action="store_true", help="also run the library built at -O0")
    parser.add_argument("--no-boehm", action="store_true", help="leave out Boehm's collector")
    cli.add_output_option(parser, task)
    return parser.parse_args()


def phase_costs(run: bench.Run) -> dict[str, float]:
    rows = csv.DictReader(run.stdout.decode().splitlines())
    return {row["phase"]: float(row["seconds"]) * 1e9 / int(row["blocks"]) for row in rows}


def draw(costs: Costs, phases: list[str], path: Path) -> None:
    picture, panels = plot.figure(1, len(phases), size=(12, 3.6))
    for panel, phase in zip(panels, phases, strict=True):
        for marker, (subject, by_size) in zip(plot.MARKERS, costs.items(), strict=False):
            values = [cost[phase] for cost in by_size.values()]
            panel.loglog(list(by_size), values, marker=marker, label=subject)
        panel.set(title=phase, xlabel="blocks")
        panel.sharey(panels[0])
    panels[0].set_ylabel("ns for each block")
    picture.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    plot.save(picture, path)


def main(task: str, package: str) -> None:
    """`package` holds the programs `workload` and `workload_O0`."""
    args = parse_arguments(task)
    args.output.mkdir(parents=True, exist_ok=True)
    programs = {task: f"{package}/workload"}
    if args.course:
        programs[f"{task} at -O0"] = f"{package}/workload_O0"
    if not args.no_boehm:
        bench.peer_library("libgc.so.1", "libgc1")
        programs["Boehm"] = "tools/growth/boehm"

    costs: Costs = {subject: {} for subject in programs}
    rows: dict[str, list[list[str]]] = {subject: [] for subject in programs}
    for blocks in sorted(set(args.blocks)):
        commands = {
            subject: bench.Command([cli.runfile(program), str(blocks)])
            for subject, program in programs.items()
        }
        for subject, run in bench.compare(commands, args.repeats).items():
            cost = costs[subject][blocks] = phase_costs(run)
            figures = [f"{value:.1f}" for value in cost.values()]
            totals = [f"{run.wall:.3f}", f"{run.cpu:.3f}", f"{run.peak_mb:.0f}"]
            rows[subject].append([subject, str(blocks), *figures, *totals])

    phases = list(cost)
    header = ["heap", "blocks", *phases, "wall s", "CPU s", "peak MiB"]
    table = [row for subject in programs for row in rows[subject]]
    print(f"Each phase is in nanoseconds for each block.\n\n{bench.table(header, table)}\n")
    with cli.whole_file(args.output / "growth.csv") as path, path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *table])
    draw(costs, phases, args.output / "growth.png")
    print(f"Wrote growth.csv and growth.png in {args.output.absolute()}")
