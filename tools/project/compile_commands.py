"""Turns `bazel aquery` output on standard input into a compilation database.

Its one argument is Bazel's execution root. tools/compile_commands runs it.
"""

import json
import sys
from pathlib import Path


def entry(arguments: list[str], execution_root: str) -> dict[str, object]:
    source = Path(arguments[arguments.index("-c") + 1]).absolute()
    # clangd rejects this flag of gcc's.
    kept = [word for word in arguments if word != "-fno-canonical-system-headers"]
    # Editors open the checkout's files, so its headers must be found there first.
    kept[1:1] = ["-iquote", str(Path.cwd())]
    kept[kept.index("-c") + 1] = str(source)
    return {"directory": execution_root, "file": str(source), "arguments": kept}


if __name__ == "__main__":
    actions = json.load(sys.stdin)["actions"]
    json.dump([entry(action["arguments"], sys.argv[1]) for action in actions], sys.stdout, indent=1)
