"""Shows how CPython manages memory, one lesson at a time. //part2_lang/c does the same in C."""

import argparse
import gc
import platform

from part2_lang.python import leaks, lifetimes, pools
from tools import cli

LESSONS = {
    "creation": pools.creation,
    "counts": lifetimes.counts,
    "cycles": lifetimes.cycles,
    "generations": lifetimes.generations,
    "pools": pools.pools,
    "weak": lifetimes.weak_references,
    "finalizers": lifetimes.finalizers,
    "leaks": leaks.leaks,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python", description=__doc__)
    parser.add_argument("lesson", nargs="?", choices=LESSONS, help="default: all")
    lesson = parser.parse_args().lesson
    print(platform.python_implementation(), platform.python_version())
    for name in [lesson] if lesson else LESSONS:
        print(f"\n== {name}")
        gc.collect()
        gc.disable()  # so that only the collections that a lesson asks for happen
        LESSONS[name]()


if __name__ == "__main__":
    cli.run(main)
