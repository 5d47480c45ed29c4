"""A report as aligned text. A narrow terminal wraps names and splits tables, but cuts nothing."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.text import Text

from zoo.results.comparison import Report
from zoo.results.tables import Table, cautions, legend, tables

_GAP = "  "
_NARROWEST_NAME = 16
_PROSE = 100
_STYLES = {"static": "cyan", "oracle": "cyan", "published": "dim", "size": "dim"}


def _wrapped(text: str, width: int, indent: bool = True) -> list[str]:
    hanging = _GAP if indent and width > len(_GAP) else ""
    return textwrap.wrap(text, width, subsequent_indent=hanging, break_on_hyphens=False)


def _blocks(widths: Sequence[int], names: int, width: int) -> list[list[int]]:
    """The number columns, in as few groups as fit beside the names."""
    room = width - sum(min(each, _NARROWEST_NAME) for each in widths[:names]) - 2 * (names - 1)
    blocks: list[list[int]] = [[]]
    for i in range(names, len(widths)):
        if blocks[-1] and sum(widths[j] + len(_GAP) for j in [*blocks[-1], i]) > room:
            blocks.append([])
        blocks[-1].append(i)
    return blocks


def _row(cells: Sequence[str], widths: Sequence[int], names: int) -> Iterator[str]:
    stacks = [
        [cell] if cell_len(cell) <= width else _wrapped(cell, width, indent=i < names)
        for i, (cell, width) in enumerate(zip(cells, widths, strict=True))
    ]
    for parts in zip_longest(*stacks, fillvalue=""):
        padded = []
        for i, (part, width) in enumerate(zip(parts, widths, strict=True)):
            blank = " " * (width - cell_len(part))
            padded.append(part + blank if i < names else blank + part)
        yield _GAP.join(padded).rstrip()


def _aligned(table: Table) -> list[list[str]]:
    """The cells, with room after a figure that has no spread, so that the means line up."""
    cells = [list(line.cells) for line in table.lines]
    for i in range(table.names, len(table.header)):
        tails = [len(line[i]) - line[i].index(" ±") if " ±" in line[i] else 0 for line in cells]
        for line, tail in zip(cells, tails, strict=True):
            line[i] += " " * (max(tails) - tail)
    return cells


def _lines(table: Table, width: int) -> Iterator[Text]:
    body = _aligned(table)
    natural = [max(map(cell_len, column)) for column in zip(table.header, *body, strict=True)]
    if sum(natural) + len(_GAP) * (len(natural) - 1) > width:
        # Stacking a title's words costs one line, where wrapping the names costs one for each.
        words = [max(title.split(), key=cell_len, default="") for title in table.header]
        natural = [max(map(cell_len, column)) for column in zip(words, *body, strict=True)]
    for block in _blocks(natural, table.names, width):
        columns = [*range(table.names), *block]
        widths = [natural[i] for i in columns]
        for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - width):
            widest = max(range(table.names), key=widths.__getitem__)
            if widths[widest] > _NARROWEST_NAME:
                widths[widest] -= 1
        yield from map(Text, _row([table.header[i] for i in columns], widths, table.names))
        yield Text("-" * (sum(widths) + len(_GAP) * (len(widths) - 1)), "dim")
        for line, cells in zip(table.lines, body, strict=True):
            for text in _row([cells[i] for i in columns], widths, table.names):
                yield Text(text, _STYLES.get(line.kind, ""))


def to_text(report: Report, width: int | None = None, details: bool = False) -> Text:
    """With no `width`, as for a pipe or a file, each line of a table stays one line."""
    limit = width or 10**6
    prose = min(limit, _PROSE)
    lines: list[Text] = []
    for section in report.sections:
        for position, table in enumerate(tables(section, details)):
            style = "italic" if position else "bold"
            lines += [Text(part, style) for part in _wrapped(table.title, limit)]
            lines += _lines(table, limit)
            lines += [Text(part) for note in table.notes for part in _wrapped(note, limit)]
            lines.append(Text())
    lines += [Text(part, "dim") for text in legend(report) for part in _wrapped(text, prose)]
    # Unwrapped, so that the paths in them can be copied.
    lines += [Text(text, "yellow") for text in cautions(report)]
    return Text("\n").join(lines)
