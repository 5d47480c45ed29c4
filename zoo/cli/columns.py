"""Plain aligned columns, which stay whole in a pipe."""

import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from zoo.system.text import plain


def print_lines(lines: Iterable[str]) -> None:
    """Prints lines without any character that could steer the terminal, or that it lacks."""
    for line in lines:
        print(plain(line, sys.stdout.encoding or "utf-8"))


def print_columns(rows: Sequence[dict[str, str]]) -> None:
    """Prints rows under their keys. A row that lacks a key has a dash there."""
    heads = list(dict.fromkeys(head for row in rows for head in row))
    cells = [heads, *([row.get(head, "-") for head in heads] for row in rows)]
    cells = [[plain(cell, sys.stdout.encoding or "utf-8") for cell in line] for line in cells]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True))
        print("  ".join(padded).rstrip())
