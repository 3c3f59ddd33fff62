"""Runs commands side by side and measures them. Every benchmark goes through here."""

import statistics
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tools.cli import UserError, runfile


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    wall: float  # seconds
    cpu: float  # seconds, user and system, all threads
    peak_mb: float  # MiB resident
    stdout: bytes
    stderr: bytes


def measure(command: Command, statuses: Sequence[int] = (0,)) -> Run:
    """Runs the command once. Its `env` reaches the command alone, not the launcher."""
    settings = [f"{name}={value}" for name, value in command.env.items()]
    with tempfile.NamedTemporaryFile("r") as report:
        argv = [runfile("tools/launch"), report.name, *settings, *command.argv]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode not in statuses:
            line = " ".join([*settings, *map(str, command.argv)])
            cause = done.stderr.decode(errors="replace")[-2000:]
            raise UserError(f"{line} ended with status {done.returncode}\n{cause}")
        wall, cpu, peak_kb = map(float, report.read().split())
    return Run(wall, cpu, peak_kb / 1024, done.stdout, done.stderr)


def compare(
    commands: Mapping[str, Command], repeats: int, statuses: Sequence[int] = (0,)
) -> dict[str, Run]:
    """Gives each command's run of median wall time. Turns alternate, so drift hits all alike."""
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            runs[name].append(measure(command, statuses))
    medians = {name: statistics.median_low(run.wall for run in runs[name]) for name in runs}
    return {name: next(run for run in runs[name] if run.wall == medians[name]) for name in runs}


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A Markdown table that also reads well on a terminal. Only the first column is flush left."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def peer_library(soname: str, package: str) -> Path:
    """Where the system keeps a peer's shared library."""
    answer = subprocess.check_output(["gcc", f"-print-file-name={soname}"], text=True)
    path = Path(answer.strip())
    if not path.is_absolute():
        raise UserError(f"{soname} is missing. On Debian: sudo apt-get install {package}")
    return path.resolve()
