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
"""The ratio of any two such costs fits the 32-bit floats of the models."""

_DELIMITER = re.compile(f"[{DELIMITERS}]")
_COST = re.compile("run.?time|energy", re.I)
_KERNEL_FILE = re.compile(r"\w\.(cl|ocl|cuh?|hip|ll|bc)\W*$", re.I)
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|average|avg|mean|median|geo.?mean", re.I)
_PREFIXED = re.compile(r"(?<=[0-9]) ?([KMGT]i?B?|B)$", re.I)


@dataclass(frozen=True)
class Line:
    """One data line. Its numbers mean nothing if a fault names it."""

    number: int
    cells: Mapping[str, str]
    """By the column's plain name, such as `source` or `spread_cpu`."""
    costs: tuple[float, ...]
    spreads: tuple[float, ...]
    """0 where the file gives none."""
    aux: Mapping[str, float]
    launch: Launch | None


@dataclass(frozen=True)
class Measurements:
    header_line: int
    columns: tuple[str, ...]
    choices: tuple[str, ...]
    unit: str
    lines: tuple[Line, ...]
    comments: tuple[int, ...]
    """The lines below the header that are skipped for their `#`."""
    faults: tuple[Fault, ...]
    cost: str
    """One of `COSTS`."""


def noisy(costs: Sequence[float], spreads: Sequence[float]) -> bool:
    """Whether the spread of either of the two cheapest choices is larger than their gap."""
    best = sorted(pair for pair in zip(costs, spreads, strict=True) if not math.isnan(pair[0]))[:2]
    return len(best) == 2 and max(best[0][1], best[1][1]) > best[1][0] - best[0][0]


def _split(path: Path, faults: list[Fault]) -> tuple[list[Record], str]:
    """The header with the records below it, and the delimiter. What stands above it is a title."""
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


def _misshapen(record: Record, head: Record, delimiter: str, last: int, usual: int) -> str:
    """Why the cells may not lie under their names. Numbers end at the column `last`."""
    cells = record.cells
    if any(map(_COST.search, cells)) and header.likeness(cells) == 3:
        return "a second header has other columns. Give both tables the same, or a file each."
    # Under an unclosed quote, whole lines would vanish into a cell that nothing reads.
    for pieces in (cell.split(delimiter) for cell in cells if record.multiline):
        if len(pieces) > max(2, len(cells) - 1) and any(readings(p.strip()) for p in pieces):
            return "a quote is opened and not closed, so the lines after it are one cell."
    if len(cells) > len(head.cells):
        return (
            f"{len(cells)} cells under {len(head.cells)} column names. Quote any cell that holds "
            f"{delimiter!r}, such as a number with a decimal comma."
        )
    # A comma in a number pushes the last number into the next column, if that one was empty.
    if delimiter == "," and record.width > usual and readings("".join(cells[last + 1 :][:1])):
        for joined in map(",".join, itertools.pairwise(cells[: last + 2])):
            if readings(joined):
                return (
                    f"'{joined}' may be one number, as this line has more cells than another. "
                    "Quote it if so, or else give all lines as many cells."
                )
    return ""


def _number(name: str, cell: str, mark: str | None, faults: list[str]) -> float:
    """A cost, or in the columns of sizes a whole number, which may end in a prefix such as `M`."""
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
    """In `flags`, an apostrophe with a partner is a shell's quote."""
    return {
        name: cell if name == "flags" and cell.count("'") % 2 == 0 else undefuse(cell)
        for name, cell in zip(names, record.cells, strict=False)
    }


def _names_kernel(row: Mapping[str, str], folder: Path) -> bool:
    """Such a line is a row, even if it starts with `#1` or its kernel is called `sum`."""
    source = row.get("source", "")
    looks = _KERNEL_FILE.search(source) and not source.startswith("#")
    return bool(looks) or os.path.isfile(folder / source)  # noqa: PTH113 (never raises)


def read_measurements(
    path: Path, cost: str | None = None, decimal: str | None = None
) -> Measurements:
    """Read every line, and collect the faults for the caller to add to and `report`."""
    if cost not in (None, *COSTS):
        raise unknown("datamodule.cost", cost, COSTS)
    if decimal not in (None, *MARKS):
        raise unknown("datamodule.decimal", decimal, MARKS)
    faults: list[Fault] = []
    (head, *records), delimiter = _split(path, faults)
    columns = [header.read_column(cell) for cell in head.cells[: MOST_COLUMNS + 1]]
    names = [column.name for column in columns]
    general: list[str] = []
    choices = header.find_choices(columns, cost, general)
    if len(columns) > MOST_COLUMNS or len(choices) > MOST_CHOICES:
        raise UserError(
            f"{path}, line {head.line}: the limit is {MOST_CHOICES} choices and {MOST_COLUMNS:,} "
            "columns. Remove some."
        )
    rows, comments = {}, []
    for record in records:
        row = _cells(names, record)
        if record.cells[0].startswith("#") and not _names_kernel(row, path.parent):
            comments.append(record.line)
        elif row.get("source", "").lower() != "source" or columns != [
            header.read_column(cell) for cell in record.cells
        ]:
            rows[record] = row
    for version in {row.get("format_version", "") for row in rows.values()}:
        check_version(path, max(readings(version).values(), default=0), FORMAT_VERSION)
    if unused := header.ignored(names, choices):
        log.warning("These columns of %s are ignored: %s.", path, abridged([*map(brief, unused)]))
    stated = (row.get("unit", "") for row in rows.values() if row.get("source") != "source")
    unit = header.find_unit(choices, stated, general)
    for written in (unit for c in columns if c.name == "transfer" for unit in c.units):
        if written.lower() not in ("b", "byte", "bytes"):
            general.append(f"transfer is in {written}. Give it in bytes.")
    if not rows:
        general.append("no measurements follow the header.")
    faults += [Fault(head.line, message) for message in general]

    costs = [column.name for column in choices]
    spreads = [f"spread_{column.choice.lower()}" for column in choices]
    aux = [name for name in AUX if any(row.get(name) for row in rows.values())]
    numeric = {*costs, *spreads, *aux, "format_version"}
    numbers = (row.get(name, "") for row in rows.values() for name in (*costs, *aux))
    mark = MARKS[decimal] if decimal else decimal_mark(numbers, delimiter)
    last = max((index for index, name in enumerate(names) if name in numeric), default=0)
    usual = min(record.width for record in (head, *rows))
    labels = tuple(column.choice for column in choices)
    # A factor that was not tried is scored as the one below it. A device has no such stand-in.
    optional = set(costs[1:] if are_factors(labels) else ())
    lines = []
    for record, row in rows.items():
        fault = _misshapen(record, head, delimiter, last, usual)
        if any(map(_SUMMARY.fullmatch, record.cells)) and not _names_kernel(row, path.parent):
            fault = "a total or an average is no measurement. Remove the line, or start it with #."
        if fault:
            faults.append(Fault(record.line, fault))
            continue
        found = ["source is empty."] if "source" in names and not row.get("source") else []
        times = tuple(
            _number(name, row.get(name, ""), mark, found)
            if row.get(name) or name not in optional
            else math.nan
            for name in costs
        )
        widths = tuple(
            (value := readings(row.get(name, ""))).get(mark or ".", min(value.values(), default=0))
            for name in spreads
        )
        inputs = {name: _number(name, row.get(name, ""), mark, found) for name in aux}
        launch = None
        if row.get("global") and not found:
            try:
                launch = _launch(row, inputs, mark)
            except UserError as error:
                found.append(str(error))
        faults += [Fault(record.line, message) for message in found]
        lines.append(Line(record.line, row, times, widths, inputs, launch))
    return Measurements(
        head.line,
        tuple(names),
        labels,
        unit,
        tuple(lines),
        tuple(comments),
        tuple(faults),
        next((c.cost for c in choices), ""),
    )
