"""The three shapes of table that every task has: scores, scores by suite, and intervals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace

from zoo.results.bootstrap import Interval, gain_of, is_ahead
from zoo.results.comparison import Section
from zoo.results.entries import FEW, Entry
from zoo.results.published import Published
from zoo.results.text_table import TextTable, table_of


def percent(value: float) -> str:
    return f"{100 * value:z.1f}"


def two_places(value: float) -> str:
    return f"{value:z.2f}"


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{1000 * seconds:.0f} ms" if seconds else ""


@dataclass(frozen=True)
class ScoreColumn:
    title: str
    score: str
    show: Callable[[float], str]
    sign: int = 0
    """1 where more is better, -1 where less is, and 0 where neither."""
    leading: bool = False
    """Whether the score comes with its spread over seeds, and its interval with a paired gain."""

    def cell(self, scores: Mapping[str, float], spread: float | None = None) -> str:
        """Returns this column's figure among `scores`, or nothing if they lack it."""
        text = self.show(scores[self.score]) if self.score in scores else ""
        return f"{text} ± {self.show(spread)}" if self.leading and spread is not None else text

    def interval_cell(self, interval: Interval | None, signed: bool = False) -> str:
        if interval is None:
            return ""
        # Rounded, so that the order of a sum does not decide the last digit that is shown.
        texts = (self.show(round(number, 12)) for number in astuple(interval))
        value, low, high = (f"+{text}" if signed and text[0] != "-" else text for text in texts)
        return f"{value} [{low}, {high}]"

    def part(self, title: str, score: str) -> "ScoreColumn":
        """Returns the column for this score on one device or suite."""
        return replace(self, title=title, score=score, leading=False)


EFFORT = (
    ScoreColumn("params", "parameters", "{:,.0f}".format),
    ScoreColumn("time", "train_seconds", duration),
)


def score_table(
    title: str,
    columns: Sequence[ScoreColumn],
    entries: Sequence[Entry],
    published: Sequence[Published] = (),
    scores_of: Callable[[Entry], Mapping[str, float]] = lambda entry: entry.scores,
    is_main: bool = False,
) -> TextTable:
    """Returns a line for each entry and each published figure.

    A section's main table also counts the seeds, and spells out the winner of a grid of setups.
    """
    lines: list[tuple[str, list[str]]] = []
    for entry in entries:
        scores, seeds = scores_of(entry), str(len(entry.runs)) if is_main and entry.fitted else ""
        cells = (column.cell(scores, entry.spread(column.score)) for column in columns)
        lines.append((entry.kind, [entry.label, seeds, *cells]))
    for figure in published:
        cells = (column.cell(figure.scores) for column in columns)
        lines.append(("published", [figure.label, "", *cells]))
    notes = [
        f"* {entry.label.removesuffix('*')} of {entry.among}: {entry.spelled_out}"
        for entry in entries
        if is_main and entry.best_at and entry.among > FEW
    ]
    header = ["model", "seeds", *(column.title for column in columns)]
    return table_of(title, header, lines, notes, signs=[column.sign for column in columns])


def suite_table(title: str, column: ScoreColumn, entries: Sequence[Entry]) -> TextTable:
    """Returns one score of each entry, with a column for each suite."""

    def by_suite(entry: Entry) -> dict[str, float]:
        suites = entry.suites.items()
        return {suite: scores[column.score] for suite, scores in suites if column.score in scores}

    columns = [column.part(suite, suite) for suite in entries[0].suites]
    return score_table(title, columns, entries, scores_of=by_suite)


def interval_table(title: str, columns: Sequence[ScoreColumn], section: Section) -> TextTable:
    """Returns each score with its interval, and each leading score's gain over the control."""
    entries = [entry for entry in section.intervals if entry.listed and entry.kind != "oracle"]
    intervals = [section.intervals[entry] for entry in entries]
    header, signs, stacks = ["model"], [0], [[entry.label for entry in entries]]
    for column in columns:
        header.append(column.title)
        signs.append(column.sign)
        stacks.append([column.interval_cell(known.get(column.score)) for known in intervals])
        if column.leading:
            gain = gain_of(column.score)
            is_difference = gain.endswith("difference")
            header.append("difference" if is_difference else "ratio")
            signs.append(0)
            stacks.append([column.interval_cell(i.get(gain), is_difference) for i in intervals])
    leading = [column for column in columns if column.leading]
    stacks.append([_verdict(leading, known) for known in intervals])
    lines = zip((entry.kind for entry in entries), zip(*stacks, strict=True), strict=True)
    return table_of(title, [*header, "beats it"], lines, signs=[*signs, 0])


def _verdict(columns: Sequence[ScoreColumn], intervals: Mapping[str, Interval]) -> str:
    """Returns the scores in which an entry beats the control. The control itself has no verdict."""
    if gain_of(columns[0].score) not in intervals:
        return ""
    won = (column.title.strip(" %") for column in columns if is_ahead(intervals, column.score))
    return ", ".join(won) or "no"
