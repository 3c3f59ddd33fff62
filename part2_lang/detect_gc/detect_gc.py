"""Finds garbage collections from the timings of many like calls.

With no FILE, it times calls in Python, in Java and under Heapkit's collector, and scores what it
finds against what each runtime reports. With a FILE, it examines timings from any language.
"""

import argparse
import json
import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from part2_lang.detect_gc import experiment, report
from part2_lang.detect_gc.detector import detect
from part2_lang.detect_gc.durations import UNIT_SECONDS
from part2_lang.detect_gc.experiment import RUNTIMES, Setup
from part2_lang.detect_gc.spikes import MIN_CALLS
from part2_lang.detect_gc.timings_file import Choices, read_timings
from tools import bench, cli


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="detect_gc", description=__doc__)
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="one duration a line, or a CSV"
    )
    parser.add_argument("--format", choices=["text", "json"], default="text")
    cli.add_output_option(parser, "detect_gc")

    group = parser.add_argument_group("reading FILE (by default its headings decide)")
    reading = [
        group.add_argument("--column", help="the durations: a name, or a number from 1"),
        group.add_argument("--cpu-column", metavar="COLUMN", help="each call's process CPU time"),
        group.add_argument("--unit", choices=UNIT_SECONDS, help="of the durations"),
        group.add_argument("--decimal", choices=".,", metavar="MARK", help='"." or ","'),
    ]

    group = parser.add_argument_group("the experiment")
    count = cli.positive_int
    running = [
        group.add_argument("--runtime", choices=RUNTIMES, action="append", help="default: all"),
        group.add_argument("--workload", choices=experiment.WORKLOADS, help="default: ring"),
        group.add_argument("--calls", type=count, help="default: 10000, in Java 50000"),
        group.add_argument("--objects", type=count, help="made and dropped by each call"),
        group.add_argument("--live", type=count, help=f"objects kept (default: {Setup.live})"),
        group.add_argument(
            "--collector-off",
            dest="collector_on",
            action="store_const",
            const=False,
            help="a control: whatever is found is a false alarm",
        ),
        group.add_argument(
            "--busy", action="store_const", const=True, help="keep the other cores busy"
        ),
        group.add_argument(
            "--huge-pages",
            action="store_const",
            const=True,
            help="let Heapkit use them; their faults pass for collections while the heap grows",
        ),
    ]

    arguments = parser.parse_args()
    for option in running if arguments.file else reading:
        if getattr(arguments, option.dest) is not None:
            needs = "cannot go with" if arguments.file else "needs"
            parser.error(f"{option.option_strings[0]} {needs} a FILE")
    if arguments.calls and arguments.calls < MIN_CALLS:
        parser.error(f"--calls must be at least {MIN_CALLS}")
    return arguments


def examine_file(arguments: argparse.Namespace) -> Mapping[str, report.Finding]:
    choices = Choices(arguments.column, arguments.cpu_column, arguments.unit, arguments.decimal)
    source = read_timings(arguments.file, choices)
    for note in source.notes:
        print(f"detect_gc: {note}", file=sys.stderr)
    finding = report.Finding(source.timings, source.unit, detect(source.timings))
    findings = {arguments.file.name: finding}
    if arguments.format == "json":
        print(json.dumps(report.as_json(finding)))
        return findings

    cpu = f'CPU time from "{source.cpu_column}"'
    if source.cpu_column is None:
        cpu = "no CPU time, so a preempted call can pass for a collection"
    print(f'Durations from column "{source.column}", in {source.unit or "no named unit"}; {cpu}.\n')
    print(report.summary_table(findings))
    if len(finding.detection.calls):
        print("\nThe longest collections (--format json lists all):\n")
        print(report.longest_calls(finding))
    return findings


def run_experiment(arguments: argparse.Namespace) -> Mapping[str, report.Finding]:
    given = {field.name: getattr(arguments, field.name) for field in fields(Setup)}
    setup = Setup(**{name: value for name, value in given.items() if value is not None})
    findings, scores = {}, []
    for runtime in dict.fromkeys(arguments.runtime or RUNTIMES):
        recording = experiment.record(runtime, setup)
        with cli.whole_file(arguments.output / f"{runtime}.csv") as path:
            path.write_bytes(recording.csv)
        finding = findings[RUNTIMES[runtime]] = report.examine(recording)
        scores.append([RUNTIMES[runtime], *report.score_cells(finding, recording)])

    if arguments.format == "json":
        print(json.dumps({name.lower(): report.as_json(found) for name, found in findings.items()}))
    else:
        print(f"From the timings alone:\n\n{report.summary_table(findings)}\n")
        print("Against the runtimes' own collections, of those longer than a median call:\n")
        print(bench.table(["", *report.SCORE_HEADER], scores))
    return findings


def main() -> None:
    arguments = parse_arguments()
    findings = examine_file(arguments) if arguments.file else run_experiment(arguments)
    picture = arguments.output / "detect_gc.png"
    report.draw(findings, picture)
    print(f"\nWrote {picture.absolute()}", file=sys.stderr)


if __name__ == "__main__":
    cli.run(main)
