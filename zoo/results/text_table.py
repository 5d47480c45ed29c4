"""A table as plain text cells, and how figures become such cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from zoo.results.bootstrap import Interval
from zoo.results.entries import Entry
from zoo.system.text import plain

_RIVALS = ("model", "nested", "static")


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
    """Unique in its report."""
    within: str = ""
    """Its section's title, unless it is the section's first table, which bears that title."""

    def best(self) -> set[tuple[int, int]]:
        """The line and column of each best figure, as printed, among our models and the mark."""
        rivals = [(at, line) for at, line in enumerate(self.lines) if line.kind in _RIVALS]
        found = set()
        for i, sign in enumerate(self.signs):
            merits = {
                at: sign * float(line.cells[i].split()[0])
                for at, line in rivals
                if sign and line.cells[i]
            }
            if len(merits) > 1:
                most = max(merits.values())
                found |= {(at, i) for at, merit in merits.items() if merit == most}
        return found


@dataclass(frozen=True)
class ScoreColumn:
    title: str
    score: str
    show: Callable[[float], str]
    spread: bool = True
    sign: int = 0


def percent(value: float) -> str:
    return f"{100 * value:.1f}"


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{1000 * seconds:.0f} ms" if seconds else ""


def table_of(
    title: str,
    header: Sequence[str],
    lines: Iterable[tuple[str, Sequence[str]]],
    notes: Iterable[str] = (),
    names: int = 1,
    signs: Sequence[int] = (),
) -> TextTable:
    """A table without the lines and columns that hold no figure. `signs` are of the last ones."""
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


def cells_of(
    columns: Sequence[ScoreColumn], scores: Mapping[str, float], entry: Entry | None = None
) -> Iterator[str]:
    for column in columns:
        spread = entry.spread(column.score) if entry and column.spread else None
        text = column.show(scores[column.score]) if column.score in scores else ""
        yield text if spread is None else f"{text} ± {column.show(spread)}"


def interval_cell(interval: Interval | None, form: str, scale: float = 1) -> str:
    if interval is None:
        return ""
    value, low, high = (format(round(scale * x, 9), form) for x in vars(interval).values())
    return f"{value} [{low}, {high}]"
