"""Draws every picture in docs/images again. It takes about ten minutes, on an idle machine."""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tools import cli
from tools.project import benchmarks
from tools.project.benchmarks import HERE
from tools.project.steps import Step

BENCHMARKS = {step.name: step for step in benchmarks.STEPS}


def detect_garbage(example: str, *arguments: str) -> Step:
    return Step("detect_garbage", "//part1_c/detect_garbage", ["--example", example, *arguments])


DRAW = ["--draw", "heap.png"]
EVERY_STEP = ["--steps", ".", "--steps-format", "png"]

# Each step, and for each file that it writes the name of its picture, less the step's name.
PICTURES = [
    (detect_garbage("cycle", *DRAW), {"heap": "_cycle"}),
    (detect_garbage("cycle", *EVERY_STEP), {"step-015": "_marking"}),
    (detect_garbage("reachable_cycle", *DRAW), {"heap": "_reachable_cycle"}),
    (
        detect_garbage("reassignment", *EVERY_STEP),
        {f"step-00{step}": f"_reassignment_{step}" for step in (1, 2, 3, 5)},
    ),
    (Step("find_leaks", "//extensions/find_leaks", DRAW), {"heap": "_example"}),
    (Step("glibc_malloc", "//extensions/glibc_malloc:diagram", HERE), {"glibc_malloc": ""}),
    (
        Step("timing", "//part1_c/timing", HERE),
        {name: f"_{name}" for name in ("size", "faults", "chunks")},
    ),
    (Step("detect_gc", "//part2_lang/detect_gc", HERE), {"detect_gc": ""}),
    (Step("profiling", "//extensions/profiling", HERE), {"profiling": ""}),
    (BENCHMARKS["my_malloc"], {"results": "_results", "layout": "_layout"}),
    (BENCHMARKS["gc_lib"], {"growth": "_growth"}),
    (BENCHMARKS["hw4"], {"growth": "_growth"}),
    (BENCHMARKS["malloc"], {"malloc": ""}),
    (benchmarks.gc("gc", "--sweep", *HERE), {"time_against_memory": "_time_against_memory"}),
]


def draw_architecture(images: Path) -> None:
    dot, source = cli.require_program("dot", "graphviz"), cli.runfile("docs/architecture.dot")
    with cli.whole_file(images / "architecture.png") as partial:
        partial.write_bytes(subprocess.check_output([dot, "-Tpng", source]))


def main() -> None:
    names = sorted({step.name for step, _ in PICTURES} | {"architecture"})
    parser = argparse.ArgumentParser(prog="pictures", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="default: all")
    only = parser.parse_args().only
    images = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."), "docs/images")
    if "architecture" in only:
        draw_architecture(images)
    for step, files in PICTURES:
        if step.name not in only:
            continue
        print(f"== {step.command_line()}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            print(step.run(Path(scratch)))  # the page's table should come from the same run
            for file, suffix in files.items():
                with cli.whole_file(images / f"{step.name}{suffix}.png") as partial:
                    shutil.copyfile(Path(scratch, f"{file}.png"), partial)
    print(f"The pictures are in {images}")


if __name__ == "__main__":
    cli.run(main)
