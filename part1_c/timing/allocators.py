"""Turns the allocators that the user names into libraries that are known to replace malloc."""

import itertools
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tools.cli import UserError, runfile

GLIBC = "glibc"
HEAPKIT = "heapkit"


def choose(words: Sequence[str]) -> dict[str, str]:
    """Each allocator's name, and its value for LD_PRELOAD. glibc is always there, and first."""
    preloads = {GLIBC: ""}
    for word in dict.fromkeys(words):
        if word == GLIBC:
            continue
        ours = word == HEAPKIT
        path = runfile("extensions/malloc/libheapkit_malloc.so") if ours else Path(word)
        stem = HEAPKIT if ours else _name_of(path)
        names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        name = next(name for name in names if name not in preloads)
        preloads[name] = _preload_for(path)
        _require_replacement(path, preloads[name])
    return preloads


def _name_of(path: Path) -> str:
    """libjemalloc.so.2 is jemalloc. Nothing is left that a spreadsheet or a graph would act on."""
    stem = path.name.removeprefix("lib").partition(".so")[0]
    return "-".join(re.findall(r"[^\W_]+", stem)) or "library"


def _preload_for(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"{path} is not a file; give {GLIBC}, {HEAPKIT} or a shared library's path")
    absolute = str(path.resolve())
    if not re.search(r"[ :$]", absolute):
        return absolute
    # LD_PRELOAD gives these characters a meaning, and has no way to quote them.
    return f"/proc/{os.getpid()}/fd/{os.open(path, os.O_RDONLY)}"


def _require_replacement(path: Path, preload: str) -> None:
    """The loader only warns about a library that it cannot preload, and glibc would be timed."""
    probe = subprocess.run(
        [runfile("part1_c/timing/probe")],
        env={**os.environ, "LD_PRELOAD": preload},
        capture_output=True,
        errors="replace",
        check=False,
    )
    if probe.returncode:
        cause = probe.stderr.strip() or "a program that preloads it crashes"
        raise UserError(f"{path} does not replace malloc: {cause}")
