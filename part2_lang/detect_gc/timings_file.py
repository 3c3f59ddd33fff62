"""Reads timings from a file: one duration a line, or a table as people and spreadsheets save it."""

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

_DURATION_NAME = re.compile(r"wall|dur|elapsed|latency|time(?! ?stamp)|took", re.IGNORECASE)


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
    """Call numbers and time stamps only ever rise."""
    try:
        values = [float(cell.replace(",", ".")) for cell in table.first_cells(column, MIN_CALLS)]
    except ValueError:
        return False
    return bool((np.diff(values) > 0).all())


def _guess_column(table: Table, taken: int | None) -> int:
    columns = [column for column in table.numeric if column != taken] or table.numeric
    columns = [column for column in columns if not _is_counter(table, column)] or columns
    named = [c for c in columns if _DURATION_NAME.search(table.names[c]) or table.units[c]]
    wall = [column for column in named if "wall" in table.names[column].casefold()]
    columns = wall or named or columns
    if len(columns) > 1:
        raise UserError(
            f"columns {table.listing(columns)} could each hold the durations. Choose with "
            "--column, or give --decimal , if a comma here is a decimal mark"
        )
    return columns[0]


def _guess_cpu_column(table: Table, column: int | None) -> int | None:
    """A column called "cpu_ns" or "CPU time", but not "cpu %" or "cpu id"."""
    found = [
        other
        for other in table.numeric
        if other != column
        and "cpu" in table.names[other].casefold()
        and (table.units[other] or _DURATION_NAME.search(table.names[other]))
        and not _is_counter(table, other)
    ]
    return found[0] if len(found) == 1 else None


def _select(table: Table, choices: Choices) -> TimingsFile:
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
    if len(lines) < MIN_CALLS:
        raise UserError(f"too few rows: it has {len(lines)}, and {MIN_CALLS} are needed")

    def parse(cells: Sequence[str], column: int, unit: str | None) -> tuple[Floats, str | None]:
        try:
            return durations.parse(cells, unit, choices.decimal)
        except durations.BadCell as bad:
            raise UserError(
                f'line {lines[bad.index]}: column "{table.label(column)}" holds '
                f"{cells[bad.index][:40]!r}, which is no duration. Mend or delete that line"
            ) from None

    wall, unit = parse(texts[0], wall_column, choices.unit or table.units[wall_column])
    if not wall.any():
        raise UserError("every duration is 0. Time longer calls, or use a finer clock")
    if cpu_column is None:
        return TimingsFile(Timings(wall), unit, table.label(wall_column), None)

    cpu, cpu_unit = parse(texts[1], cpu_column, table.units[cpu_column])
    if cpu_unit and unit:
        cpu *= UNIT_SECONDS[cpu_unit] / UNIT_SECONDS[unit]
    return TimingsFile(Timings(wall, cpu), unit, table.label(wall_column), table.label(cpu_column))
