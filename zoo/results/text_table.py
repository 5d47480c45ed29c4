"""A table of plain text cells, which each output format then lays out and escapes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from zoo.system.text import plain

_RIVALS = ("model", "nested", "static")
"""The kinds of line that compete for the best figure of a column."""


@dataclass(frozen=True)
class TextRow:
    kind: str
    """An entry's kind, `published`, or `size` for a line that counts rows."""
    cells: tuple[str, ...]


@dataclass(frozen=True)
class TextTable:
    title: str
    header: tuple[str, ...]
    lines: tuple[TextRow, ...]
    notes: tuple[str, ...] = ()
    names: int = 1
    """How many of the first columns hold names. The rest hold numbers."""
    signs: tuple[int, ...] = ()
    """For each column, 1 where more is better, -1 where less is, and 0 where neither."""
    label: str = ""
    """A name that no other table of its report has."""
    within: str = ""
    """Its section's title, unless it is the section's first table, which bears that title."""

    def best(self) -> set[tuple[int, int]]:
        """Returns the line and the column of each best figure, as it is printed."""
        best = set()
        for column, sign in enumerate(self.signs):
            merits = {
                number: sign * float(line.cells[column].split()[0])
                for number, line in enumerate(self.lines)
                if sign and line.kind in _RIVALS and line.cells[column]
            }
            if len(merits) > 1:
                most = max(merits.values())
                best |= {(number, column) for number, merit in merits.items() if merit == most}
        return best


def table_of(
    title: str,
    header: Sequence[str],
    lines: Iterable[tuple[str, Sequence[str]]],
    notes: Iterable[str] = (),
    names: int = 1,
    signs: Sequence[int] = (),
) -> TextTable:
    """Returns a table without the lines and the columns that hold no figure.

    Each of `lines` is a kind with its cells. `signs` are those of the last columns.
    """
    signs = [*[0] * (len(header) - len(signs)), *signs]
    filled = [(kind, cells) for kind, cells in lines if any(cells[names:])]
    used = [i for i in range(len(header)) if any(cells[i] for _, cells in filled)]
    return TextTable(
        plain(title),
        tuple(plain(header[i]) for i in used),
        tuple(TextRow(kind, tuple(plain(cells[i]) for i in used)) for kind, cells in filled),
        tuple(map(plain, notes)),
        names,
        tuple(signs[i] for i in used),
    )
