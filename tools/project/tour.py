"""Runs every task once, briefly, and says where the pictures are."""

import argparse
import sys
import textwrap

from tools import cli
from tools.project.steps import Step

HERE = ["--output", "."]
STEPS = [
    Step("timing", "//part1_c/timing", ["--repeats", "3", *HERE]),
    Step("detect_garbage", "//part1_c/detect_garbage", ["--draw", "detect_garbage.png"]),
    Step("gc_lib", "//part1_c/gc_lib"),
    Step("hw4", "//part1_c/malloc_gc"),
    Step(
        "my_malloc",
        "//part1_c/my_malloc",
        ["--percent", "5", "--repeats", "1", "--no-lists", *HERE],
    ),
    Step("talloc", "//part1_c/talloc:linkedlist"),
    Step("python", "//part2_lang/python"),
    Step("java", "//part2_lang/java", ["references"]),
    Step("c", "//part2_lang/c"),
    Step("detect_gc", "//part2_lang/detect_gc", HERE),
    Step("refcount", "//extensions/refcount"),
    Step("gc", "//extensions/gc"),
    Step("malloc", "//extensions/malloc"),
    Step("find_leaks", "//extensions/find_leaks", ["--draw", "find_leaks.png"]),
    Step("glibc_malloc", "//extensions/glibc_malloc"),
    Step("haiku", "//extensions/haiku"),
    Step("profiling", "//extensions/profiling", ["--allocator", "gc", *HERE], needs="perf"),
]
SHOWN_LINES = 16


def main() -> int:
    parser = argparse.ArgumentParser(prog="tour", description=__doc__)
    cli.add_output_option(parser, "tour")
    folder = parser.parse_args().output.absolute()
    failed = []
    for step in STEPS:
        print(f"\n== {step.name}: {step.command_line()}", flush=True)
        if not step.is_possible():
            print(f"   Left out: {step.needs} is not installed.")
            continue
        try:
            output, log = step.run_and_keep(folder / step.name)
        except cli.UserError as error:
            print(error, file=sys.stderr)
            # The kernel may refuse an optional tool, and that is no fault of the task's.
            failed += [] if step.needs else [step.name]
            continue
        lines = output.strip().splitlines()
        if len(lines) > SHOWN_LINES:
            lines[SHOWN_LINES - 1 :] = [f"... the rest is in {log}"]
        print(textwrap.indent("\n".join(lines), "   "))

    print("\nThe pictures are:", *sorted(folder.glob("*/*.png")), sep="\n  ")
    if failed:
        raise cli.UserError(f"these tasks failed: {', '.join(failed)}")
    return 0


if __name__ == "__main__":
    cli.run(main)
