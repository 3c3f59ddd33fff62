"""Pastes the private headers that a source includes into it, so that it builds on its own."""

import argparse
import re
from pathlib import Path

LOCAL_INCLUDE = re.compile(r'^#include "([^"]+)".*\n', re.MULTILINE)


def expand(source: Path, delivered: set[str], pasted: set[Path]) -> str:
    def replace(include: re.Match[str]) -> str:
        if include[1] in delivered:
            return include[0]
        header = source.parent / include[1]
        if header.resolve() in pasted:
            return ""
        pasted.add(header.resolve())
        text = expand(header, delivered, pasted)
        return f"\n/* ---- {header.name} ---- */\n{text}/* ---- end of {header.name} ---- */\n\n"

    return LOCAL_INCLUDE.sub(replace, source.read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("delivered", nargs="*", help="files of the same set, which stay included")
    args = parser.parse_args()
    args.output.write_text(expand(args.source, set(args.delivered), set()), encoding="utf-8")


if __name__ == "__main__":
    main()
