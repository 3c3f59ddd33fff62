"""Reads timings from a file: one duration a line, or a table as people and spreadsheets save it."""

import contextlib
import csv
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from part2_lang.detect_gc import durations
from part2_lang.detect_gc.durations import UNIT_SECONDS
from part2_lang.detect_gc.spikes import MIN_CALLS, Floats, Timings
from part2_lang.detect_gc.table import Table
from tools.cli import UserError

_WALL_NAME = re.compile(r"wall|^real(?![a-z])", re.IGNORECASE)
_DURATION_NAME = re.compile(r"dur|elapsed|latency|time(?! ?stamp)|took", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    """What the user said. None leaves it to the file."""

    column: str | None = None
    cpu_column: str | None = None
    unit: str | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class TimingsFile:
    timings: Timings
    unit: str | None
    column: str
    cpu_column: str | None
    notes: list[str]  # what had to be guessed


def read_timings(path: Path, choices: Choices) -> TimingsFile:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    try:
        table = Table(raw.decode(json.detect_encoding(raw), errors="replace"), choices.decimal)
        return _select(table, choices)
    except (UserError, csv.Error) as error:
        raise UserError(f"{path}: {error}") from error


def _is_counter(table: Table, column: int) -> bool:
    """Call numbers and time stamps rise, and fall only where a second run starts."""
    values = []
    for cell in table.first_cells(column):
        with contextlib.suppress(ValueError):
            values.append(float(cell.replace(",", ".")))
    steps = np.diff(values)
    return bool((steps > 0).sum() > 10 * (1 + (steps < 0).sum()))


def _guess_column(table: Table, taken: int | None) -> int:
    columns = [column for column in table.numeric if column != taken] or table.numeric
    columns = [column for column in columns if not _is_counter(table, column)]
    if not columns:
        raise UserError(
            "no column of durations: its numbers only rise, as call numbers and time stamps do. "
            "If they are durations, choose with --column"
        )
    if any(table.names):  # without a heading, the "0" of "0,25" would pass for a constant column
        columns = [c for c in columns if len(set(table.first_cells(c))) > 1] or columns
    named = [c for c in columns if _DURATION_NAME.search(table.names[c]) or table.units[c]]
    wall = [column for column in columns if _WALL_NAME.search(table.names[column])]
    columns = wall or named or columns
    if len(columns) > 1:
        hint = "" if any(table.names) else ", or give --decimal , if a comma is a decimal mark"
        raise UserError(
            f"columns {table.listing(columns)} could each hold the durations. "
            f"Choose with --column{hint}"
        )
    return columns[0]


def _guess_cpu_column(table: Table, column: int | None) -> int | None:
    """A column called "cpu_ns" or "CPU time", or "cpu" beside "wall"; not "cpu %" or "cpu id"."""
    has_wall = any(map(_WALL_NAME.fullmatch, table.names))
    found = [
        other
        for other in table.numeric
        if other != column
        and "cpu" in table.names[other].casefold()
        and (
            table.units[other]
            or _DURATION_NAME.search(table.names[other])
            or (has_wall and table.names[other].casefold() == "cpu")
        )
        and not _is_counter(table, other)
    ]
    return found[0] if len(found) == 1 else None


def _require_rows(count: int) -> None:
    if count < MIN_CALLS:
        raise UserError(f"too few rows: it has {count}, and {MIN_CALLS} are needed")


def _select(table: Table, choices: Choices) -> TimingsFile:
    _require_rows(len(table.first_cells(0)))
    wall_column = None if choices.column is None else table.find(choices.column)
    if choices.cpu_column is None:
        cpu_column = _guess_cpu_column(table, wall_column)
    else:
        cpu_column = table.find(choices.cpu_column)
    if wall_column is None:
        wall_column = _guess_column(table, cpu_column)
    if cpu_column == wall_column:
        cpu_column = None

    lines, texts = table.cells([wall_column] if cpu_column is None else [wall_column, cpu_column])
    _require_rows(len(lines))

    notes: list[str] = []

    def parse(cells: Sequence[str], column: int, unit: str | None) -> tuple[Floats, str | None]:
        decimal = choices.decimal
        # Where semicolons separate the columns, a point often groups thousands.
        if decimal is None and (
            decimal := durations.doubtful_mark(cells, ",." if table.separator == ";" else ",")
        ):
            notes.append(
                f'"{cells[0]}" is read with "{decimal}" as its decimal mark. If that groups '
                "thousands, the same calls are found; give --decimal to get their times right"
            )
        try:
            return durations.parse(cells, unit, decimal)
        except durations.BadCell as bad:
            raise UserError(
                f'line {lines[bad.index]}: column "{table.label(column)}" holds '
                f"{cells[bad.index][:40]!r}, which is no duration. Mend or delete that line"
            ) from None

    wall, unit = parse(texts[0], wall_column, choices.unit or table.units[wall_column])
    if not wall.any():
        raise UserError("every duration is 0. Time longer calls, or use a finer clock")
    if cpu_column is None:
        return TimingsFile(Timings(wall), unit, table.label(wall_column), None, notes)

    cpu, cpu_unit = parse(texts[1], cpu_column, table.units[cpu_column])
    if cpu_unit and unit:
        cpu *= UNIT_SECONDS[cpu_unit] / UNIT_SECONDS[unit]
    labels = table.label(wall_column), table.label(cpu_column)
    return TimingsFile(Timings(wall, cpu), unit, *labels, notes[:1])
