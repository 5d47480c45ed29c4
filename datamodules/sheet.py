"""Delimited text as people and spreadsheets save it: find the header, and read the numbers."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from zoo.errors import UserError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 200
"""Records. Titles and notes above the header are short, and the search runs once a delimiter."""
MARKS = {"point": ".", "comma": ","}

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
    """Trimmed cells, without the empty ones at the end."""

    line: int
    """Where the record starts, counted from 1 as an editor does."""
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Sheet:
    header: Record
    records: tuple[Record, ...]
    """What follows the header, without empty rows, comments and repeats of the header."""
    delimiter: str


def _records(text: str, delimiter: str) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw in reader:
            # Joining files leaves byte-order marks in the middle.
            cells = [cell.replace("\ufeff", "").replace("\u200b", "").strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (len(cells) == 1 and cells[0].startswith("#")):
                yield Record(line, tuple(cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"line {line}: {error}. Is a closing quote missing?") from error


def read_sheet(text: str, is_column: Callable[[str], bool]) -> Sheet | None:
    """Split `text`, taking as its header the record with the most names that `is_column` knows."""
    text = text.rstrip("\x1a")
    known, header, delimiter = 0, None, ","
    for candidate in DELIMITERS:
        try:
            for record in itertools.islice(_records(text, candidate), HEADER_WITHIN):
                if (count := sum(map(is_column, record.cells))) > known:
                    known, header, delimiter = count, record, candidate
        except UserError:
            continue  # Under the right delimiter, the full reading below reports it.
    if header is None:
        return None
    records = (r for r in _records(text, delimiter) if r.line > header.line)
    return Sheet(header, tuple(r for r in records if r.cells != header.cells), delimiter)


def _readings(cell: str) -> dict[str, float]:
    """The value of `cell` under each decimal mark that makes it a number."""
    text = re.sub(r"\s", " ", cell).replace("\u2212", "-")
    return {
        mark: float(re.sub(rf"[^0-9eE+{mark}-]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """The mark that the numbers of a file agree on, or None if they leave it open."""
    proven, commas = set[str](), False
    for cell in cells:
        if len(readings := _readings(cell)) == 1:
            proven.update(readings)
        commas = commas or (bool(readings) and "," in cell)
    if len(proven) == 1:
        return proven.pop()
    # Semicolons come from the locales that write 1.234 for a thousand and more.
    return "." if not commas and delimiter != ";" else None


def read_number(cell: str, mark: str | None) -> float:
    """`mark` settles only what could be read both ways. A ValueError says what is wrong."""
    readings = _readings(cell)
    if not readings:
        raise ValueError("is not a number")
    if mark in readings:
        return readings[mark]
    if len(values := sorted(set(readings.values()))) > 1:
        raise ValueError(
            f"could be {values[0]:g} or {values[1]:g}; "
            "set datamodule.decimal=point or datamodule.decimal=comma"
        )
    return values[0]
