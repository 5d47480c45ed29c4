"""A report as aligned text. A narrow terminal wraps names and splits tables, but cuts nothing."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from rich.text import Text

from zoo.results.comparison import Report
from zoo.results.tables import cautions, legend
from zoo.results.text_table import TextTable

_GAP = "  "
_NARROWEST_NAME = 16
_PROSE = 100
_STYLES = {"static": "cyan", "oracle": "cyan", "published": "dim", "size": "dim"}


def _wrapped(text: str, width: int, indent: str = _GAP, breaks: str = " ") -> list[str]:
    """Returns `text` in lines that end after one of `breaks`, or else where the room does."""
    lines = [""]
    for word in re.split(f"(?<=[{breaks}])", text):
        if lines[-1].strip() and cell_len(lines[-1] + word.rstrip()) > width:
            lines.append(indent)
        lines[-1] += word
        while cell_len(lines[-1].rstrip()) > width > len(indent) + 1:
            head = chop_cells(lines[-1], width)[0]
            lines[-1:] = [head, indent + lines[-1][len(head) :]]
    return [line.rstrip() for line in lines]


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _blocks(widths: Sequence[int], names: int, width: int) -> list[list[int]]:
    """Returns the number columns in even groups, as few as fit beside the wrapped names."""
    numbers = range(names, len(widths))
    for count in range(1, len(numbers)):
        room = _NARROWEST_NAME if count == 1 else width // (2 * names)
        start = [min(natural, room) for natural in widths[:names]]
        size = -(-len(numbers) // count)
        blocks = [list(numbers[i : i + size]) for i in range(0, len(numbers), size)]
        if all(_span([*start, *(widths[i] for i in block)]) <= width for block in blocks):
            return blocks
    return [[i] for i in numbers]


def _row(cells: Sequence[str], widths: Sequence[int], names: int) -> Iterator[str]:
    stacks = [
        [cell] if cell_len(cell) <= width else _wrapped(cell, width, _GAP * (i < names), " /,-")
        for i, (cell, width) in enumerate(zip(cells, widths, strict=True))
    ]
    for parts in zip_longest(*stacks, fillvalue=""):
        padded = []
        for i, (part, width) in enumerate(zip(parts, widths, strict=True)):
            blank = " " * (width - cell_len(part))
            padded.append(part + blank if i < names else blank + part)
        yield _GAP.join(padded).rstrip()


def _aligned(table: TextTable) -> list[list[str]]:
    """Returns the cells, with room after a figure that has no spread, so that means line up."""
    cells = [list(line.cells) for line in table.lines]
    for i in range(table.names, len(table.header)):
        tails = [len(line[i]) - line[i].index(" ±") if " ±" in line[i] else 0 for line in cells]
        for line, tail in zip(cells, tails, strict=True):
            line[i] += " " * (max(tails) - tail)
    return cells


def _lines(table: TextTable, width: int) -> Iterator[Text]:
    body = _aligned(table)
    natural = [max(map(cell_len, column)) for column in zip(table.header, *body, strict=True)]
    if _span(natural) > width:
        # Stacking a title's words costs one line, where wrapping the names costs one for each.
        words = [max(title.split(), key=cell_len, default="") for title in table.header]
        natural = [max(map(cell_len, column)) for column in zip(words, *body, strict=True)]
    for position, block in enumerate(_blocks(natural, table.names, width)):
        columns = [*range(table.names), *block]
        widths = [natural[i] for i in columns]
        for _ in range(_span(widths) - width):
            widest = max(range(table.names), key=widths.__getitem__)
            widths[widest] -= widths[widest] > _NARROWEST_NAME
        if position:
            yield Text()
        yield from map(Text, _row([table.header[i] for i in columns], widths, table.names))
        yield Text("-" * _span(widths), "dim")
        for line, cells in zip(table.lines, body, strict=True):
            if any(line.cells[i] for i in block):
                for text in _row([cells[i] for i in columns], widths, table.names):
                    yield Text(text, _STYLES.get(line.kind, ""))


def to_text(report: Report, tables: Sequence[TextTable], width: int | None = None) -> Text:
    """Returns the report as text. With no `width`, as for a pipe, no line of a table wraps."""
    limit = width or 10**6
    prose = min(limit, _PROSE)
    lines: list[Text] = []
    for table in tables:
        style = "italic" if table.within else "bold"
        lines += [Text(part, style) for part in _wrapped(table.title, limit)]
        lines += _lines(table, limit)
        lines += [Text(part) for note in table.notes for part in _wrapped(note, limit)]
        lines.append(Text())
    lines += [Text(part, "dim") for text in legend(report) for part in _wrapped(text, prose)]
    # Unwrapped, so that the paths in them can be copied.
    lines += [Text(text, "yellow") for text in cautions(report)]
    return Text("\n").join(lines)
