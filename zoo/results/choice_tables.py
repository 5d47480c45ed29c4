"""The tables of a task that is scored on its choices."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from zoo.results.bootstrap import LEVEL
from zoo.results.breakdown import costliest
from zoo.results.comparison import Section
from zoo.results.entries import SIGNS, Entry
from zoo.results.score_tables import (
    EFFORT,
    ScoreColumn,
    duration,
    interval_table,
    percent,
    score_table,
    suite_table,
    two_places,
)
from zoo.results.text_table import TextRow, TextTable, table_of
from zoo.results.times import ERROR
from zoo.table import SECONDS

_COSTLIEST = 3
_ACCURACY = ScoreColumn("accuracy %", "accuracy", percent, 1, leading=True)
_SPEEDUP = ScoreColumn("speedup", "speedup", two_places, 1, leading=True)


def _columns(section: Section, details: bool) -> Iterator[ScoreColumn]:
    joules = section.joules
    yield _ACCURACY
    if section.holds_out_suites:
        yield ScoreColumn("pooled %", "pooled_accuracy", percent, 1)
    if joules or details:
        yield ScoreColumn("balanced %", "balanced_accuracy", percent, 1)
    yield ScoreColumn("saved %", "saved", percent, 1, leading=True) if joules else _SPEEDUP
    # On a linear scale the longest time decides the RMSE, whatever the errors of the others.
    if not section.has_draws and section.unit not in SECONDS:
        yield ScoreColumn("RMSE", "rmse", "{:.3f}".format, -1)
    if joules:
        yield ScoreColumn("error J", "error", lambda error: f"{error * joules:.3g}", -1)
    if details:
        yield ScoreColumn("unknown %", "unknown_share", percent)
    yield from EFFORT
    if details:
        yield ScoreColumn("inference", "inference_seconds", duration)


def _estimates(section: Section) -> TextTable:
    error = ScoreColumn("error", ERROR, two_places, -1, leading=True)
    columns = [
        error,
        *(error.part(choice, f"{ERROR}_{choice}") for choice in section.rows.choices),
        ScoreColumn("within 2x %", "within_2x", percent, 1),
        ScoreColumn("in 80% interval %", "within_interval", percent),
    ]
    title = "Estimated against measured cost: the median factor, overall and for each choice"
    return score_table(title, columns, section.listed)


def _draws(section: Section) -> TextTable:
    has_rmse = section.unit not in SECONDS
    titles = {"accuracy": "hit", "rmse": "RMSE"} if has_rmse else {"accuracy": "hit"}
    columns = [
        ScoreColumn(f"{title} {which}", f"{score}_{which}", "{:.3f}".format, SIGNS[score])
        for score, title in titles.items()
        for which in ("worst", "best", "mean")
    ]
    published = []
    for figure in section.published:
        means = {f"{score}_mean": value for score, value in figure.scores.items()}
        published.append(replace(figure, scores={**means, **figure.scores}))
    title = "Hit rate and RMSE over the draws" if has_rmse else "Hit rate over the draws"
    entries = [*section.listed, section.static]
    return score_table(title, columns, entries, published, Entry.over_folds)


def _suites(section: Section) -> TextTable:
    table = suite_table("Accuracy by suite, %", _ACCURACY, [*section.listed, section.static])
    sizes = [str(scores["rows"]) for scores in section.static.suites.values()]
    size_line = TextRow("size", ("rows", *sizes))
    return replace(table, lines=(*table.lines, size_line)) if sizes else table


def _mistakes(section: Section) -> TextTable:
    pairs = set(zip(section.rows.application, section.rows.kernel, strict=True))
    uses = Counter(kernel for _, kernel in pairs)
    lines = []
    for entry in section.listed:
        for rank, mistake in enumerate(costliest(entry, _COSTLIEST)):
            application = f" ({mistake.application})" if uses[mistake.kernel] > 1 else ""
            cells = [
                "" if rank else entry.label,
                mistake.kernel + application,
                str(mistake.rows),
                f"{100 * mistake.wrong:.0f}",
                f"{mistake.slowdown:.2f}",
                f"{mistake.lost:.3g}",
                percent(mistake.share),
            ]
            lines.append((entry.kind, cells))
    lost = f"lost {section.unit}".strip()
    header = ["model", "kernel", "rows", "wrong %", "x oracle", lost, "loss %"]
    return table_of("The kernels whose wrong answers cost the most", header, lines, names=2)


def of_choices(title: str, section: Section, details: bool) -> Iterator[tuple[str, TextTable]]:
    """Yields the kind and the content of each table of `section`. Some may have no lines."""
    columns, marks = list(_columns(section, details)), (section.static, section.oracle)
    published = () if section.has_draws else section.published
    yield "scores", score_table(title, columns, [*section.listed, *marks], published, is_main=True)
    if section.has_draws:
        yield "draws", _draws(section)
    yield "estimates", _estimates(section)
    if details or section.holds_out_suites:
        yield "suites", _suites(section)
    if details or section.baseline:
        title = f"{LEVEL:.0%} intervals, with the paired difference from {section.control.label}"
        gain = replace(_SPEEDUP, title=section.gain_name)
        yield "intervals", interval_table(title, [_ACCURACY, gain], section)
    if details:
        yield "mistakes", _mistakes(section)
        if section.unlisted:
            others = [*section.unlisted, *marks]
            yield (
                "others",
                score_table("The other setups", columns, others, published, is_main=True),
            )
