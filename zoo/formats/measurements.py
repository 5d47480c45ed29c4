"""The CSV of a user's measurements: what each of its lines says.

A line that is not empty is a title, the header, a comment or a row, or else a fault. Kernel files
are not opened here, and torch is not imported, so `zoo measure` reads with this too.
"""

import itertools
import logging
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import UserError, unknown
from zoo.formats import header
from zoo.formats.faults import Fault, brief
from zoo.formats.header import AUX, COSTS, EXAMPLE, LAUNCH, MOST_CHOICES, MOST_COLUMNS
from zoo.formats.sheet import (
    DELIMITERS,
    MARKS,
    Record,
    decimal_mark,
    read_number,
    read_records,
    readings,
)
from zoo.kernel import Launch
from zoo.system.formats import check_version
from zoo.system.sizes import LARGEST, parse_args, parse_shape, read_size
from zoo.system.text import MIB, read_text, undefuse
from zoo.system.words import abridged
from zoo.table import are_factors

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
LARGEST_FILE = 64 * MIB
HEADER_WITHIN = 1000
COST_RANGE = (1e-18, 1e18)
"""The least and the greatest cost. Any ratio within it fits the 32-bit floats of the models."""

_DELIMITER = re.compile(f"[{DELIMITERS}]")
_COST = re.compile("run.?time|energy", re.I)
_KERNEL_FILE = re.compile(r"\w\.(cl|ocl|cuh?|hip|ll|bc)\W*$", re.I)
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|average|avg|mean|median|geo.?mean", re.I)
_NO_MEASUREMENT = "a total or an average is no measurement. Remove the line, or start it with #."
_PREFIXED = re.compile(r"(?<=[0-9]) ?([KMGT]i?B?|B)$", re.I)


@dataclass(frozen=True)
class Line:
    """One data line. Its numbers mean nothing if a fault names it."""

    number: int
    cells: Mapping[str, str]
    """The cells by their column's plain name, such as `source` or `spread_cpu`."""
    costs: tuple[float, ...]
    spreads: tuple[float, ...]
    """The spread of each cost, or 0 where the file gives none."""
    aux: Mapping[str, float]
    launch: Launch | None


@dataclass(frozen=True)
class Measurements:
    """All that a CSV says, with its faults."""

    header_line: int
    columns: tuple[str, ...]
    choices: tuple[str, ...]
    unit: str
    lines: tuple[Line, ...]
    comments: tuple[int, ...]
    """The lines below the header that are skipped for their `#`."""
    faults: tuple[Fault, ...]
    cost: str
    """The kind of its costs, which is one of `COSTS`."""


def noisy(costs: Sequence[float], spreads: Sequence[float]) -> bool:
    """Tells whether the spread of either of the two cheapest choices is larger than their gap."""
    best = sorted(pair for pair in zip(costs, spreads, strict=True) if not math.isnan(pair[0]))[:2]
    return len(best) == 2 and max(best[0][1], best[1][1]) > best[1][0] - best[0][0]


def _split(path: Path, faults: list[Fault]) -> tuple[list[Record], str]:
    """Returns the records from the header on, and the delimiter. Lines above it are a title."""
    text = read_text(path, LARGEST_FILE, "Is it a workbook? Save it as CSV.")
    lines = text.split("\n", HEADER_WITHIN)
    top = [_DELIMITER.split(line[: 2**16], MOST_COLUMNS) for line in lines[:HEADER_WITHIN]]
    scores = (
        (header.likeness(cells), not line.startswith("#"), -index)
        for index, (line, cells) in enumerate(zip(lines, top, strict=False))
        if _COST.search(line) or "source" in line.lower()
    )
    likeness, _, start = max(scores, default=(0, False, 0))
    if not likeness:
        raise UserError(
            f"{path} has no header. It needs a line such as '{EXAMPLE}', with commas, semicolons "
            "or tabs."
        )
    for number, cells in enumerate(top[:-start], 1):
        numbers = sum(bool(readings(cell.strip(' "'))) for cell in cells)
        if numbers > 1 and any(map(_KERNEL_FILE.search, cells)) and not cells[0].startswith("#"):
            faults.append(Fault(number, f"a row stands above the header, on line {1 - start}."))
    try:
        return read_records(lines, -start)
    except UserError as error:
        raise UserError(f"{path}, {error}") from error


def _number(name: str, cell: str, mark: str | None, faults: list[str]) -> float:
    """Returns a cost or a size, which may end in a prefix like `M`. A fault gives NaN instead."""
    size = name in (*AUX, *LAUNCH)
    prefix = _PREFIXED.search(cell) if size else None
    try:
        value = read_number(cell[: prefix.start()] if prefix else cell, mark)
        value *= read_size(f"1{prefix[1] if prefix else ''}") or 1
        if value < 0:
            raise ValueError("is negative")
        if value > (limit := LARGEST if size else COST_RANGE[1]):
            raise ValueError(f"is too large: the limit is {limit:.3g}")
        if not size and value < COST_RANGE[0]:
            raise ValueError(f"is {'too small' if value else 'zero'}: costs start at 1e-18")
        if size and not prefix and not value.is_integer():
            raise ValueError(
                "is not a whole number. If its mark separates thousands, set datamodule.decimal "
                f"to the other one ({' or '.join(MARKS)})"
            )
    except ValueError as error:
        faults.append(f"{name} '{brief(cell)}' {error}." if cell else f"{name} is empty.")
        return math.nan
    return float(round(value)) if size else value


def _launch(row: Mapping[str, str], aux: Mapping[str, float], mark: str | None) -> Launch:
    def shape(name: str) -> tuple[int, ...]:
        faults: list[str] = []
        side = _number(name, row[name], mark, faults)
        if faults and readings(row[name]):
            raise UserError(faults[0])
        return parse_shape(row[name] if faults else f"{side:.0f}", name)

    grid, wgsize = shape("global"), int(aux.get("wgsize", 0))
    local: tuple[int, ...] | None = (wgsize,) if wgsize and len(grid) == 1 else None
    if row.get("local", "").lower() not in ("", "auto", "0"):
        local = shape("local")
        if len(local) != len(grid):
            raise UserError("global and local need as many dimensions, as in 4096x4096 and 16x16.")
        if wgsize not in (0, math.prod(local)):
            raise UserError(f"local has {math.prod(local)} work-items, and wgsize {wgsize}.")
    args = parse_args(row.get("args", ""), "args")
    faults: list[str] = []
    shared = _number("shared", row.get("shared") or "0", mark, faults)
    if faults:
        raise UserError(faults[0])
    return Launch(grid, local, args, int(aux.get("transfer", 0)), shared=int(shared))


def _cells(names: Sequence[str], record: Record) -> dict[str, str]:
    """Returns a record's cells by name. In `flags`, paired apostrophes are a shell's quotes."""
    return {
        name: cell if name == "flags" and cell.count("'") % 2 == 0 else undefuse(cell)
        for name, cell in zip(names, record.cells, strict=False)
    }


def _names_kernel(row: Mapping[str, str], folder: Path) -> bool:
    """Tells whether a line names a kernel file, which makes it a row despite a `#` or a `sum`."""
    source = row.get("source", "")
    looks = _KERNEL_FILE.search(source) and not source.startswith("#")
    return bool(looks) or os.path.isfile(folder / source)  # noqa: PTH113 (never raises)


class _Rows:
    """Reads the rows of one file, with what only all of them together can tell."""

    def __init__(
        self,
        head: Record,
        names: Sequence[str],
        choices: Sequence[header.Column],
        rows: Mapping[Record, Mapping[str, str]],
        delimiter: str,
        decimal: str | None,
    ) -> None:
        self._head, self._names, self._delimiter = head, names, delimiter
        self._costs = [column.name for column in choices]
        self._spreads = [f"spread_{column.choice.lower()}" for column in choices]
        self._aux = [name for name in AUX if any(row.get(name) for row in rows.values())]
        cells = (row.get(name, "") for row in rows.values() for name in (*self._costs, *self._aux))
        self._mark = MARKS[decimal] if decimal else decimal_mark(cells, delimiter)
        numeric = {*self._costs, *self._spreads, *self._aux, "format_version"}
        self._last_number = max((i for i, name in enumerate(names) if name in numeric), default=0)
        self._least_width = min(record.width for record in (head, *rows))
        # A factor that was not tried is scored as the one below it. A device has no such stand-in.
        has_factors = are_factors([column.choice for column in choices])
        self._optional = set(self._costs[1:] if has_factors else ())

    def misshapen(self, record: Record) -> str:
        """Returns why a record's cells may not lie under their names, or "" if they do."""
        cells, delimiter, last = record.cells, self._delimiter, self._last_number
        if any(map(_COST.search, cells)) and header.likeness(cells) == 3:
            return "a second header has other columns. Give both tables the same, or a file each."
        # Under an unclosed quote, whole lines would vanish into a cell that nothing reads.
        for pieces in (cell.split(delimiter) for cell in cells if record.multiline):
            if len(pieces) > max(2, len(cells) - 1) and any(readings(p.strip()) for p in pieces):
                return "a quote is opened and not closed, so the lines after it are one cell."
        if len(cells) > len(self._head.cells):
            return (
                f"{len(cells)} cells under {len(self._head.cells)} column names. Quote any cell "
                f"that holds {delimiter!r}, such as a number with a decimal comma."
            )
        # A comma in a number pushes the last number into the next column, if that one was empty.
        is_wider = record.width > self._least_width
        if delimiter == "," and is_wider and readings("".join(cells[last + 1 :][:1])):
            for joined in map(",".join, itertools.pairwise(cells[: last + 2])):
                if readings(joined):
                    return (
                        f"'{joined}' may be one number, as this line has more cells than another. "
                        "Quote it if so, or else give all lines as many cells."
                    )
        return ""

    def line(self, number: int, row: Mapping[str, str]) -> tuple[Line, list[str]]:
        """Returns a row's numbers and launch, and the messages of its faults."""
        faults = ["source is empty."] if "source" in self._names and not row.get("source") else []
        costs = tuple(
            _number(name, row.get(name, ""), self._mark, faults)
            if row.get(name) or name not in self._optional
            else math.nan
            for name in self._costs
        )
        spreads = tuple(
            by_mark.get(self._mark or ".", min(by_mark.values(), default=0))
            for by_mark in (readings(row.get(name, "")) for name in self._spreads)
        )
        aux = {name: _number(name, row.get(name, ""), self._mark, faults) for name in self._aux}
        launch = None
        if row.get("global") and not faults:
            try:
                launch = _launch(row, aux, self._mark)
            except UserError as error:
                faults.append(str(error))
        return Line(number, row, costs, spreads, aux, launch), faults


def read_measurements(
    path: Path, cost: str | None = None, decimal: str | None = None
) -> Measurements:
    """Reads every line, and collects the faults for the caller to add to and `report`."""
    if cost not in (None, *COSTS):
        raise unknown("datamodule.cost", cost, COSTS)
    if decimal not in (None, *MARKS):
        raise unknown("datamodule.decimal", decimal, MARKS)
    faults: list[Fault] = []
    (head, *records), delimiter = _split(path, faults)
    columns = [header.read_column(cell) for cell in head.cells[: MOST_COLUMNS + 1]]
    names = [column.name for column in columns]
    of_header: list[str] = []
    choices = header.find_choices(columns, cost, of_header)
    if len(columns) > MOST_COLUMNS or len(choices) > MOST_CHOICES:
        raise UserError(
            f"{path}, line {head.line}: the limit is {MOST_CHOICES} choices and {MOST_COLUMNS:,} "
            "columns. Remove some."
        )
    rows, comments = {}, []
    for record in records:
        row = _cells(names, record)
        may_be_header = row.get("source", "").lower() == "source"
        if record.cells[0].startswith("#") and not _names_kernel(row, path.parent):
            comments.append(record.line)
        elif not (may_be_header and columns == list(map(header.read_column, record.cells))):
            rows[record] = row
    for version in {row.get("format_version", "") for row in rows.values()}:
        check_version(path, max(readings(version).values(), default=0), FORMAT_VERSION)
    if unused := header.ignored(names, choices):
        log.warning("These columns of %s are ignored: %s.", path, abridged([*map(brief, unused)]))
    stated = (row.get("unit", "") for row in rows.values() if row.get("source") != "source")
    unit = header.find_unit(choices, stated, of_header)
    for written in (unit for c in columns if c.name == "transfer" for unit in c.units):
        if written.lower() not in ("b", "byte", "bytes"):
            of_header.append(f"transfer is in {written}. Give it in bytes.")
    if not rows:
        of_header.append("no measurements follow the header.")
    faults += [Fault(head.line, message) for message in of_header]

    reader, lines = _Rows(head, names, choices, rows, delimiter, decimal), []
    for record, row in rows.items():
        if any(map(_SUMMARY.fullmatch, record.cells)) and not _names_kernel(row, path.parent):
            faults.append(Fault(record.line, _NO_MEASUREMENT))
        elif message := reader.misshapen(record):
            faults.append(Fault(record.line, message))
        else:
            line, messages = reader.line(record.line, row)
            lines.append(line)
            faults += [Fault(record.line, message) for message in messages]
    return Measurements(
        header_line=head.line,
        columns=tuple(names),
        choices=tuple(column.choice for column in choices),
        unit=unit,
        lines=tuple(lines),
        comments=tuple(comments),
        faults=tuple(faults),
        cost=choices[0].cost if choices else "",
    )
