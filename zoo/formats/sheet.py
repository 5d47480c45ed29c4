"""Delimited text as people and spreadsheets save it: its records, and their numbers."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass

from zoo.errors import UserError

DELIMITERS = ",;\t|"
MARKS = {"point": ".", "comma": ","}

# Joining files leaves byte-order marks in the middle, and pasting brings spaces that do not break.
_INVISIBLE = str.maketrans("\u00a0\u2007\u2009\u202f", "    ", "\ufeff\u200b")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '\u2019][0-9]{{3}})+"
        rf"|[1-9][0-9]?(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}})(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Record:
    """One row of cells, which a quoted line break may spread over several lines."""

    line: int
    """Where the record starts, counted from 1 as an editor does."""
    cells: tuple[str, ...]
    """The cells, trimmed and without the empty ones at the end."""
    width: int
    """The number of cells as written."""
    multiline: bool


def read_records(lines: list[str], start: int) -> tuple[list[Record], str]:
    """Returns the filled records from the header `lines[start]` on, and the delimiter."""
    import clevercsv

    # The header's names alone are the sample, since commas abound in numbers and in remarks.
    sample = re.sub(r"\([^()]*\)", "", lines[start][:4096]).strip(f" {DELIMITERS}")
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=DELIMITERS)
    if not dialect or not dialect.delimiter:
        raise UserError(f"line {start + 1}: separate the cells by commas, semicolons or tabs.")
    text = io.StringIO("\n".join(lines[start:]).translate(_INVISIBLE))
    reader = csv.reader(text, delimiter=dialect.delimiter, skipinitialspace=True)
    records, line = [], start + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                records.append(Record(line, tuple(cells), len(raw), "\n" in "".join(raw)))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"line {line}: {error}. Is a closing quote missing?") from error
    return records, dialect.delimiter


def readings(cell: str) -> dict[str, float]:
    """Returns the value of `cell` under each decimal mark that makes it a number."""
    text = cell.replace("\u2212", "-")
    return {
        mark: float(re.sub(rf"[^0-9eE+{mark}-]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """Returns the mark that the numbers of a file agree on, or None if they leave it open."""
    proven, commas = set[str](), False
    for cell in cells:
        if len(by_mark := readings(cell)) == 1:
            proven.update(by_mark)
        commas = commas or (bool(by_mark) and "," in cell)
    if len(proven) == 1:
        return proven.pop()
    # Where commas are decimal marks, cells are not separated by them.
    return "." if delimiter == "," and not commas else None


def read_number(cell: str, mark: str | None) -> float:
    """Returns a cell's number, or raises a `ValueError`. `mark` settles an ambiguous one."""
    by_mark = readings(cell)
    if not by_mark:
        raise ValueError("is not a number")
    if mark in by_mark:
        return by_mark[mark]
    if len(values := sorted(set(by_mark.values()))) > 1:
        raise ValueError(
            f"could be {values[0]:g} or {values[1]:g}; "
            "set datamodule.decimal=point or datamodule.decimal=comma"
        )
    return values[0]
