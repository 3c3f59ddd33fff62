"""Runs every benchmark beside its peers. It takes about 15 minutes, on an idle machine."""

import argparse
import sys

from tools import cli
from tools.project.steps import Step

HERE = ["--output", "."]


def gc(name: str, *arguments: str) -> Step:
    return Step(name, "//extensions/gc:benchmark", arguments, "extensions/gc/benchmark/run")


STEPS = [
    gc("gc"),
    gc("gc_held_out", "--held-out"),
    gc("gc_no_userfaultfd", "--no-userfaultfd"),
    gc("gc_real", "--real"),
    gc("gc_large", "--large", "--repeats", "1"),
    Step("malloc", "//extensions/malloc:benchmark", HERE, "extensions/malloc/benchmark/benchmark"),
    Step("find_leaks", "//extensions/find_leaks:benchmark"),
    Step("refcount", "//extensions/refcount:benchmark", ["--repeats", "3"]),
    Step("my_malloc", "//part1_c/my_malloc", HERE),
    Step("gc_lib", "//part1_c/gc_lib:benchmark", ["--course", "--repeats", "1", *HERE]),
    Step("hw4", "//part1_c/malloc_gc:benchmark", ["--course", "--repeats", "1", *HERE]),
    Step("talloc", "//part1_c/talloc:benchmark"),
    Step("detect_gc", "//part2_lang/detect_gc:benchmark", HERE),
]


def main() -> None:
    names = [step.name for step in STEPS]
    parser = argparse.ArgumentParser(prog="benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="default: all")
    cli.add_output_option(parser, "benchmarks")
    options = parser.parse_args()
    failed = []
    for step in (step for step in STEPS if step.name in options.only):
        print(f"\n== {step.name}: {step.command_line()}\n", flush=True)
        try:
            print(step.run_and_keep(options.output / step.name)[0])
        except cli.UserError as error:
            print(error, file=sys.stderr)
            failed.append(step.name)
    print(f"The tables and graphs are in {options.output.absolute()}")
    if failed:
        raise cli.UserError(f"these benchmarks failed: {', '.join(failed)}")


if __name__ == "__main__":
    cli.run(main)
