"""Runs the worked example of a binding, and shows the classic mistakes beside the right way."""

import argparse

from extensions.refcount.example import mistakes, tree
from tools import cli

PARTS = {"example": tree.main, "mistakes": mistakes.main}


def main() -> None:
    parser = argparse.ArgumentParser(prog="refcount", description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS, help="default: both")
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else PARTS:
        PARTS[name]()


if __name__ == "__main__":
    cli.run(main)
