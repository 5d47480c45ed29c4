"""The tables of a task that is scored on its estimated times."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from zoo.results.bootstrap import LEVEL, gain_of, is_ahead
from zoo.results.breakdown import furthest_off
from zoo.results.comparison import Section
from zoo.results.entries import Entry
from zoo.results.text_table import (
    ScoreColumn,
    TextTable,
    cells_of,
    duration,
    interval_cell,
    percent,
    table_of,
)
from zoo.results.times import ERROR, SLOW, SLOW_SECONDS
from zoo.system.words import counted
from zoo.table import SECONDS

_FURTHEST = 5
_factor = "{:z.2f}".format
_ERRORS = (
    ScoreColumn("error", ERROR, _factor, sign=-1),
    ScoreColumn("90th percentile", "error_p90", _factor, False, -1),
    ScoreColumn("within 2x %", "within_2x", percent, False, 1),
    ScoreColumn("in 80% interval %", "within_interval", percent, False),
)
_SLOW_ERRORS = tuple(
    ScoreColumn(c.title, SLOW + c.score, c.show, c.spread, c.sign) for c in _ERRORS
)
_RANKINGS = (
    ScoreColumn("Spearman", "spearman", _factor, sign=1),
    ScoreColumn("first pick %", "first_pick", percent, sign=1),
    ScoreColumn("best of ten %", "best_of_ten", percent, False, 1),
)
_EFFORT = (
    ScoreColumn("params", "parameters", "{:,.0f}".format, spread=False),
    ScoreColumn("time", "train_seconds", duration, spread=False),
)
_ABOVE = f"above {1000 * SLOW_SECONDS:g} ms"


def _scores(
    title: str, entries: Sequence[Entry], columns: Sequence[ScoreColumn], seeds: bool = False
) -> TextTable:
    lines = [
        (
            e.kind,
            [e.label, str(len(e.runs)) * (seeds and e.fitted), *cells_of(columns, e.scores, e)],
        )
        for e in entries
    ]
    header = ["model", "seeds", *(column.title for column in columns)]
    return table_of(title, header, lines, signs=[column.sign for column in columns])


def _by_device(
    what: str, column: ScoreColumn, section: Section, entries: Sequence[Entry]
) -> TextTable:
    scores = {name: f"{column.score}_{name}" for name in section.rows.choices}
    scores = {"mean": f"mean_{column.score}", **scores}
    columns = [
        ScoreColumn(name, key, column.show, False, column.sign) for name, key in scores.items()
    ]
    return _scores(f"{what} on each device", entries, columns)


def _by_suite(what: str, column: ScoreColumn, entries: Sequence[Entry]) -> TextTable:
    def line(entry: Entry) -> list[str]:
        return [text for own in entry.suites.values() for text in cells_of([column], own)]

    names = list(entries[0].suites)
    lines = [(entry.kind, [entry.label, *line(entry)]) for entry in entries]
    return table_of(
        f"{what} on each suite", ["model", *names], lines, signs=[column.sign] * len(names)
    )


def _intervals(
    what: str, columns: Sequence[ScoreColumn], section: Section, control: Entry
) -> TextTable:
    """Returns each score with its interval, and the paired gain in those that lead the table."""
    forms: Mapping[bool, tuple[str, float]] = {True: ("z.1f", 100), False: ("z.2f", 1)}
    paired = [column for column in columns if column.spread]
    lines = []
    for entry, intervals in section.intervals.items():
        cells = []
        for column in columns:
            form, scale = forms[column.show is percent]
            cells.append(interval_cell(intervals.get(column.score), form, scale))
            if column in paired:
                sign = "+" * (column.sign > 0)
                cells.append(
                    interval_cell(intervals.get(gain_of(column.score)), sign + form, scale)
                )
        if entry.listed and any(cells):
            won = ", ".join(c.title.strip(" %") for c in paired if is_ahead(intervals, c.score))
            is_paired = gain_of(paired[0].score) in intervals
            lines.append((entry.kind, [entry.label, *cells, (won or "no") * is_paired]))
    header = [
        title
        for column in columns
        for title in (column.title, "difference" if column.sign > 0 else "ratio")[
            : 1 + column.spread
        ]
    ]
    title = f"{what}: {LEVEL:.0%} intervals, paired with {control.label}"
    return table_of(title, ["model", *header, "beats it"], lines)


def _furthest_off(section: Section) -> TextTable:
    lines = [
        (
            entry.kind,
            [
                entry.label * (not rank),
                miss.application,
                miss.kernel,
                str(miss.times),
                f"{miss.ratio:.3g}",
            ],
        )
        for entry in section.listed
        for rank, miss in enumerate(furthest_off(entry, _FURTHEST))
    ]
    header = ["model", "application", "kernel", "times", "estimated / measured"]
    return table_of("The kernels whose estimates are furthest off", header, lines, names=3)


def of_times(title: str, section: Section, details: bool) -> Iterator[tuple[str, TextTable]]:
    """Yields the kind and the content of each table of `section`. Some may have no lines."""
    entries, costs = [*section.listed, *section.controls], section.rows.costs
    slow = int(np.sum(costs * SECONDS.get(section.unit, 0) > SLOW_SECONDS))
    yield "scores", _scores(title, entries, [*_ERRORS, *_EFFORT], seeds=True)
    all_times = counted(int(np.sum(~np.isnan(costs))), "time")
    yield "slow", _scores(f"The {slow:,} of {all_times} {_ABOVE}", entries, _SLOW_ERRORS)
    yield "devices", _by_device("Error", _ERRORS[0], section, entries)
    yield "rankings", _scores("Ranking each tuning space on each device", entries, _RANKINGS)
    several = len(entries[0].suites) > 1
    if several:
        yield "suites", _by_suite("Error", _ERRORS[0], entries)
        for column in _RANKINGS:
            yield f"suites {column.score}", _by_suite(column.title.capitalize(), column, entries)
    if details or section.baseline:
        yield "intervals", _intervals("All times", _ERRORS, section, section.control)
        yield (
            "slow intervals",
            _intervals(f"Times {_ABOVE}", _SLOW_ERRORS, section, section.control),
        )
        yield (
            "ranking intervals",
            _intervals("Rankings", _RANKINGS, section, section.ranking_control),
        )
    if details:
        for column in _RANKINGS:
            what = column.title.capitalize()
            yield f"devices {column.score}", _by_device(what, column, section, entries)
        yield "misses", _furthest_off(section)
        rest = [entry for entry in section.models if not entry.listed]
        yield "others", _scores("The other setups", rest, [*_ERRORS, *_EFFORT], seeds=True)
