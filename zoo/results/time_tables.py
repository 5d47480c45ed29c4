"""The tables of a task that is scored on its estimated times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from zoo.results.bootstrap import LEVEL
from zoo.results.breakdown import furthest_off
from zoo.results.comparison import Section
from zoo.results.entries import Entry
from zoo.results.score_tables import (
    EFFORT,
    ScoreColumn,
    interval_table,
    percent,
    score_table,
    suite_table,
    two_places,
)
from zoo.results.text_table import TextTable, table_of
from zoo.results.times import ERROR, SLOW, SLOW_SECONDS, is_slow
from zoo.system.words import counted

_FURTHEST = 5
_ERROR = ScoreColumn("error", ERROR, two_places, -1, leading=True)
_ERRORS = (
    _ERROR,
    ScoreColumn("90th percentile", "error_p90", two_places, -1),
    ScoreColumn("within 2x %", "within_2x", percent, 1),
    ScoreColumn("in 80% interval %", "within_interval", percent),
)
_SLOW_ERRORS = tuple(replace(column, score=SLOW + column.score) for column in _ERRORS)
_RANKINGS = (
    ScoreColumn("Spearman", "spearman", two_places, 1, leading=True),
    ScoreColumn("first pick %", "first_pick", percent, 1, leading=True),
    ScoreColumn("best of ten %", "best_of_ten", percent, 1),
)
_ABOVE = f"above {1000 * SLOW_SECONDS:g} ms"


def _by_device(column: ScoreColumn, entries: Sequence[Entry]) -> TextTable:
    columns = [
        column.part("mean", f"mean_{column.score}"),
        *(column.part(name, f"{column.score}_{name}") for name in entries[0].rows.choices),
    ]
    return score_table(f"{column.title.capitalize()} on each device", columns, entries)


def _by_suite(column: ScoreColumn, entries: Sequence[Entry]) -> TextTable:
    return suite_table(f"{column.title.capitalize()} on each suite", column, entries)


def _intervals(subject: str, columns: Sequence[ScoreColumn], section: Section) -> TextTable:
    control = section.control_for(columns[0].score)
    title = f"{subject}: {LEVEL:.0%} intervals, paired with {control.label}"
    return interval_table(title, columns, section)


def _furthest_off(section: Section) -> TextTable:
    lines = []
    for entry in section.listed:
        for rank, miss in enumerate(furthest_off(entry, _FURTHEST)):
            names = ["" if rank else entry.label, miss.application, miss.kernel]
            lines.append((entry.kind, [*names, str(miss.times), f"{miss.ratio:.3g}"]))
    header = ["model", "application", "kernel", "times", "estimated / measured"]
    return table_of("The kernels whose estimates are furthest off", header, lines, names=3)


def of_times(title: str, section: Section, details: bool) -> Iterator[tuple[str, TextTable]]:
    """Yields the kind and the content of each table of `section`. Some may have no lines."""
    entries, costs = [*section.listed, *section.controls], section.rows.costs
    main_columns = [*_ERRORS, *EFFORT]
    yield "scores", score_table(title, main_columns, entries, is_main=True)
    slow, measured = is_slow(costs, section.unit).sum(), int(np.sum(~np.isnan(costs)))
    title = f"The {slow:,} of {counted(measured, 'time')} {_ABOVE}"
    yield "slow", score_table(title, _SLOW_ERRORS, entries)
    yield "devices", _by_device(_ERROR, entries)
    yield "rankings", score_table("Ranking each tuning space on each device", _RANKINGS, entries)
    if len(entries[0].suites) > 1:
        yield "suites", _by_suite(_ERROR, entries)
        for column in _RANKINGS:
            yield f"suites {column.score}", _by_suite(column, entries)
    if details or section.baseline:
        yield "intervals", _intervals("All times", _ERRORS, section)
        yield "slow intervals", _intervals(f"Times {_ABOVE}", _SLOW_ERRORS, section)
        yield "ranking intervals", _intervals("Rankings", _RANKINGS, section)
    if details:
        for column in _RANKINGS:
            yield f"devices {column.score}", _by_device(column, entries)
        yield "misses", _furthest_off(section)
        others = section.unlisted
        yield "others", score_table("The other setups", main_columns, others, is_main=True)
