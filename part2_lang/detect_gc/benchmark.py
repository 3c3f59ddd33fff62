"""Scores the detector, with its one set of defaults, over runtimes, workloads and heap sizes."""

import argparse

from part2_lang.detect_gc import experiment, report
from part2_lang.detect_gc.detector import detect, three_sigma_rule
from part2_lang.detect_gc.experiment import RUNTIMES, Setup
from part2_lang.detect_gc.spikes import Timings
from tools import bench, cli

COLLECTING = [
    Setup("ring", 100_000),
    Setup("ring", 100_000, busy=True),
    Setup("tree", 20_000),
    Setup("tree", 600_000, busy=True),
    Setup("cache", 15_000, busy=True),
    Setup("cache", 300_000),
]
CONTROLS = [
    Setup("ring", collector_on=False),
    Setup("tree", collector_on=False, busy=True),
    Setup("cache", collector_on=False),
]


# A known limit: the faults of huge pages look like collections.
HUGE_PAGES = [
    Setup("tree", 700_000, huge_pages=True),
    Setup("ring", collector_on=False, huge_pages=True),
]


def describe(runtime: str, setup: Setup) -> str:
    busy = ", busy" if setup.busy else ""
    pages = ", huge pages" if setup.huge_pages else ""
    return f"{RUNTIMES[runtime]}, {setup.workload}, {setup.live:,} live{busy}{pages}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmark", description=__doc__)
    parser.add_argument("--runtime", choices=RUNTIMES, action="append", help="default: all")
    cli.add_output_option(parser, "detect_gc")
    arguments = parser.parse_args()

    scores, alarms = [], []
    for runtime in arguments.runtime or RUNTIMES:
        for setup in COLLECTING + CONTROLS + (HUGE_PAGES if runtime == "heapkit" else []):
            recording, name = experiment.record(runtime, setup), describe(runtime, setup)
            words = [*name.lower().replace(",", "").split(), "on" if setup.collector_on else "off"]
            file = "-".join(words) + ".csv"
            with cli.whole_file(arguments.output / file) as path:
                path.write_bytes(recording.csv)
            finding = report.examine(recording)
            if setup.collector_on:
                alone = experiment.score(detect(Timings(recording.timings.wall)).calls, recording)
                cells = report.score_cells(finding, recording)
                scores.append([name, *cells, " / ".join(report.ratios(alone))])
            else:
                calls = len(recording.timings.wall)
                flagged = (finding.detection.calls, three_sigma_rule(recording.timings))
                alarms.append([name, calls, *(f"{len(some) / calls:.3%}" for some in flagged)])

    print(
        bench.table(["Collector on", *report.SCORE_HEADER, "Wall time alone"], scores), end="\n\n"
    )
    print(bench.table(["Collector off", "Calls", "Flagged", "3 SD flagged"], alarms))
    print(f"\nThe timings are in {arguments.output.absolute()}")


if __name__ == "__main__":
    cli.run(main)
