"""Finds the table in a text file: its separator, its headings, and the rows that are calls."""

import csv
import re
import statistics
from collections.abc import Iterator, Sequence
from itertools import islice

from part2_lang.detect_gc.durations import is_number, unit_in_name
from tools.cli import UserError

SAMPLE_ROWS = 500  # the layout is worked out from this many rows
_MISSING = re.compile(r'[ "]*([-+]?(nan|inf(inity)?)|n/?a|null|none|#(n/a|\S+[!?]))[ "]*', re.I)
_SUMMARY_LABEL = re.compile(r"\s*(grand |sub)?(total|sum|mean|average|median|min|max)\b", re.I)


class Table:
    def __init__(self, text: str, decimal: str | None) -> None:
        if "\0" in text:
            raise UserError("this is not a text file. From a spreadsheet, save it as CSV")
        self._lines = text.splitlines()
        self.separator = _separator(self._lines, decimal)
        sample = list(islice(self._rows(), SAMPLE_ROWS))
        filled = [row for _, row in sample if any(map(is_number, row))]
        width = statistics.mode(map(len, filled)) if filled else 0
        self.numeric = [
            column
            for column in range(width)
            if sum(is_number(_cell(row, column)) for row in filled) > len(filled) / 2
        ]
        if not self.numeric:
            raise UserError("no numeric column. It needs one duration a line, or a column of them")

        start = next(i for i, (_, row) in enumerate(sample) if self._starts_data(row, width))
        # A spoilt first value under a lone heading must not pass for the heading.
        if width == 1 and start > 1 and re.search(r"\d[.,]\d+$|\d{5}$", sample[start - 1][1][0]):
            start -= 1
        self._first_line = sample[start][0]
        self._sample = [row for _, row in sample[start:]]
        above = [row for _, row in sample[:start] if _cell(row, self.numeric[-1]).strip()]
        # Units may have a row of their own under the names.
        units = above.pop() if len(above) > 1 and _names_only_units(above[-1]) else []
        self._header = above[-1] if above else []
        if not above:  # a log, in which the unit is the word after the number
            units = [cell if cell.isalpha() else "" for cell in self._sample[0][1:]]
        self.names = [
            _cell(self._header, column).lstrip("#% \t").rstrip() for column in range(width)
        ]
        self.units = [unit_in_name(f"{_cell(units, i)} {self.names[i]}") for i in range(width)]

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with its line number."""
        if self.separator == " ":
            rows = ((number, line.split()) for number, line in enumerate(self._lines, 1))
        else:
            reader = csv.reader(self._lines, delimiter=self.separator, skipinitialspace=True)
            rows = ((reader.line_num, row) for row in reader)
        return ((number, row) for number, row in rows if "".join(row).strip())

    def _starts_data(self, row: Sequence[str], width: int) -> bool:
        cells = [_cell(row, column) for column in self.numeric]
        numbers = [is_number(cell) or bool(_MISSING.fullmatch(cell)) for cell in cells]
        if list(row) == ["", *map(str, range(width - 1))]:
            return False  # the heading that pandas gives to unnamed columns
        # One spoilt cell does not make a heading of a row that holds other numbers.
        return all(numbers) or (len(row) == width and (numbers[0] or numbers[-1]))

    def first_cells(self, column: int) -> list[str]:
        return [_cell(row, column) for row in self._sample]

    def label(self, column: int) -> str:
        return self.names[column] or str(column + 1)

    def listing(self, columns: Sequence[int]) -> str:
        return ", ".join(f'"{self.label(column)}"' for column in columns)

    def find(self, wanted: str) -> int:
        """A column by its name in any letter case, or by its number, counting from 1."""
        plain = [re.sub(r"[\W_]", "", name).casefold() for name in (wanted, *self.names)]
        found = [column for column, name in enumerate(plain[1:]) if name and name == plain[0]]
        if len(found) > 1:
            raise UserError(f'{len(found)} columns are called "{wanted}". Give a number')
        if not found and wanted.isdecimal() and 0 < int(wanted) <= len(self.names):
            found = [int(wanted) - 1]
        if not found or found[0] not in self.numeric:
            known = self.listing(self.numeric)
            raise UserError(f'no numeric column "{wanted}". The numeric columns are {known}')
        return found[0]

    def cells(self, columns: Sequence[int]) -> tuple[list[int], list[list[str]]]:
        """The line number of each call, and the text of each of these columns."""
        lines: list[int] = []
        texts: list[list[str]] = [[] for _ in columns]
        wanted, width = list(zip(columns, texts, strict=True)), len(self.names)
        for number, row in self._rows():
            if number < self._first_line or row == self._header or _is_comment(row[0]):
                continue
            if len(row) > width and "".join(row[width:]).strip():
                row = ["".join(row)] if width > 1 else [self._lines[number - 1]]
            lines.append(number)
            for column, text in wanted:
                text.append(row[column] if column < len(row) else "")
        # Totals and notes under the table are no calls.
        while lines and self._is_footer(self._lines[lines[-1] - 1], texts[0][-1]):
            lines.pop()
            for text in texts:
                text.pop()
        return lines, texts

    def _is_footer(self, line: str, duration: str) -> bool:
        if _SUMMARY_LABEL.match(line.lstrip('",;\t')) and not any(
            _SUMMARY_LABEL.match(row[0]) for row in self._sample[:2]
        ):
            return True
        is_call = (
            is_number(duration) or _MISSING.fullmatch(duration) or re.match(r'[" ]*-?\d', line)
        )
        return not is_call


def _cell(row: Sequence[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _is_comment(cell: str) -> bool:
    return cell.startswith("#") and not _MISSING.fullmatch(cell)


def _names_only_units(row: Sequence[str]) -> bool:
    return all(not cell.strip("-()[] ") or is_number("1" + cell.strip("()[] ")) for cell in row)


def _separator(lines: Sequence[str], decimal: str | None) -> str:
    """The first of the usual separators that most rows of numbers have outside quotes."""
    sample = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in lines[:SAMPLE_ROWS]]
    rows = [line for line in sample if re.search(r"\d", line)]
    heading = next((line for line in reversed(sample[:10]) if re.match(r"[^\W\d]", line)), None)
    lone_numbers = sum(map(is_number, rows)) > len(rows) / 2
    for separator in "\t;|, ":
        if sum(separator in line for line in rows) <= len(rows) / 2:
            continue
        if separator in ", " and lone_numbers:
            # "1,25" and "12 ms" are one number each, unless the heading is split as well.
            if heading is not None and (separator == " " or separator not in heading):
                continue
            if separator == " " and not all(is_number(line.split()[-1]) for line in rows):
                continue
            if separator == "," and decimal == ",":
                continue
        return separator
    return "\t"
