"""Turns the text of a column into numbers, whichever way its writer spelled them."""

import re
from collections.abc import Sequence

import numpy as np

from part2_lang.detect_gc.spikes import Floats
from tools.cli import UserError

UNIT_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}

_SPELLINGS = {
    # U+FFFD stands where an older Windows file had its micro sign.
    "us": r"[u\u00b5\u03bc\ufffd]s(?:ecs?)?|micros?(?:econds?)?",
    "ms": r"ms(?:ecs?)?|millis?(?:econds?)?",
    "ns": r"ns(?:ecs?)?|nanos?(?:econds?)?",
    "s": r"s|secs?|seconds?",
}
_UNIT = "|".join(f"(?P<{unit}>{spelling})" for unit, spelling in _SPELLINGS.items())
_UNIT_IN_NAME = re.compile(rf"(?<![a-z])(?:{_UNIT})(?![a-z])", re.IGNORECASE)
_DURATION = re.compile(
    rf"\s*'?([-+]?[.,]?\d(?:[\d.,]|['\u2019_\s](?=\d{{3}}(?!\d)))*(?:e[-+]?\d+)?)\s*(?:{_UNIT})?\s*",
    re.IGNORECASE,
)
_COMMA_GROUPS = re.compile(r"\+?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?")
_PLAIN_COMMA = re.compile(r"\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+")  # cannot group thousands
_POINT_GROUPS = re.compile(r"\+?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")


class BadCell(Exception):
    def __init__(self, index: int) -> None:
        self.index = index


def is_number(cell: str) -> bool:
    return _DURATION.fullmatch(cell) is not None


def unit_in_name(name: str) -> str | None:
    """The unit in a heading such as "wall_ns", "Time (ms)" or "elapsedMicros"."""
    match = _UNIT_IN_NAME.search(re.sub(r"([a-z])([A-Z])", r"\1 \2", name))
    return match.lastgroup if match else None


def parse(cells: Sequence[str], unit: str | None, decimal: str | None) -> tuple[Floats, str | None]:
    """The durations and their unit. A cell may name its own, as in "12 ms" or Go's "1.5µs"."""
    try:
        values = np.array(_with_decimal_points(cells, decimal), dtype=np.float64)
    except ValueError:
        values, unit = _parse_slowly(cells, unit, decimal)
    wrong = ~np.isfinite(values) | (values < 0)
    if wrong.any():
        raise BadCell(int(wrong.argmax()))
    return values, unit


def doubtful_mark(cells: Sequence[str], marks: str) -> str | None:
    """Which of `marks` could be a decimal mark or group thousands, as in "12,500".

    If every cell has it, the two readings differ only in scale and find the same collections.
    """
    for mark in marks:
        shape = re.compile(rf"\s*[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*")
        marked = [cell for cell in cells if mark in cell]
        if marked and all(map(shape.fullmatch, marked)):
            if len(marked) == len(cells):
                return mark
            if mark == ".":  # parse() decides about commas
                raise _ambiguous(marked[0], "point")
    return None


def _ambiguous(number: str, mark: str) -> UserError:
    return UserError(
        f'in "{number}" the {mark} could mark decimals or thousands. '
        "Give the decimal mark: --decimal , or --decimal ."
    )


def _with_decimal_points(cells: Sequence[str], decimal: str | None) -> Sequence[str]:
    """Lets numpy read a column of plain "12,5" too, many times faster than _parse_slowly."""
    if decimal == "," or (decimal is None and any(map(_PLAIN_COMMA.fullmatch, cells[:100]))):
        # Points become commas, which numpy refuses: here they would group thousands.
        return "\0".join(cells).translate(str.maketrans(",.", ".,")).split("\0")
    return cells


def _parse_slowly(
    cells: Sequence[str], unit: str | None, decimal: str | None
) -> tuple[Floats, str | None]:
    numbers, units = [], []
    for index, cell in enumerate(cells):
        if not (match := _DURATION.fullmatch(cell)):
            raise BadCell(index)
        numbers.append(match[1])
        units.append(match.lastgroup)
    unit = unit or next(filter(None, units), None)
    decimal = decimal or _decimal_mark(numbers)
    grouping, groups = (",", _COMMA_GROUPS) if decimal == "." else (".", _POINT_GROUPS)
    plain = str.maketrans(decimal, ".", grouping + "'\u2019 \u00a0\u202f")

    values = np.empty(len(cells))
    for index, (number, own_unit) in enumerate(zip(numbers, units, strict=True)):
        if grouping in number and not groups.fullmatch(number):
            raise BadCell(index)
        try:
            values[index] = float(number.translate(plain))
        except ValueError:
            raise BadCell(index) from None
        if unit and own_unit and own_unit != unit:
            values[index] *= UNIT_SECONDS[own_unit] / UNIT_SECONDS[unit]
    return values, unit


def _decimal_mark(numbers: Sequence[str]) -> str:
    """One number that can be read only one way settles it for the whole column."""
    with_comma = [number for number in numbers if "," in number]
    if not all(map(_COMMA_GROUPS.fullmatch, with_comma)):
        return ","
    if any(n.count(".") > 1 and _POINT_GROUPS.fullmatch(n) for n in numbers):
        return ","
    if not with_comma or any("." in number or number.count(",") > 1 for number in numbers):
        return "."
    raise _ambiguous(with_comma[0], "comma")
