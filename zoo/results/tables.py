"""The tables of a report as plain text cells, which each format then lays out and escapes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from zoo.errors import UserError
from zoo.results.bootstrap import LEVEL, wins
from zoo.results.breakdown import by_suite, costliest
from zoo.results.comparison import Report, Section, grouped
from zoo.results.entries import FEW, SIGNS, Entry, described
from zoo.results.published import unmet
from zoo.results.text_table import (
    ScoreColumn,
    TextTable,
    cells_of,
    duration,
    interval_cell,
    percent,
    table_of,
)
from zoo.results.time_tables import of_times
from zoo.system.text import plain
from zoo.system.words import counted
from zoo.table import SECONDS

_COSTLIEST = 3


def labels(texts: Iterable[str]) -> Iterator[str]:
    """For each text, a name that no other has, and that is safe as a file's or in LaTeX."""
    uses: Counter[str] = Counter()
    for text in texts:
        words = re.findall(r"\w+", text, re.ASCII)
        name = "-".join(["-".join(words[:-1])[:100], words[-1]]).strip("-").lower()
        uses[name] += 1
        yield name if uses[name] == 1 else f"{name}-{uses[name]}"


def _columns(section: Section, details: bool) -> Iterator[ScoreColumn]:
    joules = section.joules
    yield ScoreColumn("accuracy %", "accuracy", percent, sign=1)
    if section.holds_out_suites:
        yield ScoreColumn("pooled %", "pooled_accuracy", percent, spread=False, sign=1)
    if joules or details:
        yield ScoreColumn("balanced %", "balanced_accuracy", percent, spread=False, sign=1)
    if joules:
        yield ScoreColumn("saved %", "saved", percent, sign=1)
    else:
        yield ScoreColumn("speedup", "speedup", "{:.2f}".format, sign=1)
    # On a linear scale the longest time decides the RMSE, whatever the errors of the others.
    if not section.has_draws and section.unit not in SECONDS:
        yield ScoreColumn("RMSE", "rmse", "{:.3f}".format, spread=False, sign=-1)
    if joules:
        yield ScoreColumn("error J", "error", lambda error: f"{error * joules:.3g}", False, -1)
    if details:
        yield ScoreColumn("unknown %", "unknown_share", percent, spread=False)
    yield ScoreColumn("params", "parameters", "{:,.0f}".format, spread=False)
    yield ScoreColumn("time", "train_seconds", duration, spread=False)
    if details:
        yield ScoreColumn("inference", "inference_seconds", duration, spread=False)


def _scores(title: str, section: Section, entries: Sequence[Entry], details: bool) -> TextTable:
    columns = list(_columns(section, details))
    lines: list[tuple[str, list[str]]] = [
        (e.kind, [e.label, str(len(e.runs)) if e.fitted else "", *cells_of(columns, e.scores, e)])
        for e in (*entries, section.static, section.oracle)
    ]
    if not section.has_draws:
        lines += [
            ("published", [figure.label, "", *cells_of(columns, figure.scores)])
            for figure in section.published
        ]
    notes = [
        f"* {entry.label.removesuffix('*')} of {entry.among}: {entry.spelled_out}"
        for entry in entries
        if entry.best_at and entry.among > FEW
    ]
    header = ["model", "seeds", *(column.title for column in columns)]
    return table_of(title, header, lines, notes, signs=[column.sign for column in columns])


def _estimates(section: Section) -> TextTable:
    factor = "{:.2f}".format
    columns = [
        ScoreColumn("error", "error_factor", factor, sign=-1),
        *(
            ScoreColumn(name, f"error_factor_{name}", factor, False, -1)
            for name in section.rows.choices
        ),
        ScoreColumn("within 2x %", "within_2x", percent, spread=False, sign=1),
        ScoreColumn("in 80% interval %", "within_interval", percent, spread=False),
    ]
    lines = [(e.kind, [e.label, *cells_of(columns, e.scores, e)]) for e in section.listed]
    title = "Estimated against measured cost: the median factor, overall and for each choice"
    signs = [column.sign for column in columns]
    return table_of(title, ["model", *(column.title for column in columns)], lines, signs=signs)


def _draws(section: Section) -> TextTable:
    columns = [
        ScoreColumn(f"{title} {which}", f"{score}_{which}", "{:.3f}".format, sign=SIGNS[score])
        for title, score in (("hit", "accuracy"), ("RMSE", "rmse"))
        if score != "rmse" or section.unit not in SECONDS
        for which in ("worst", "best", "mean")
    ]
    lines: list[tuple[str, list[str]]] = [
        (entry.kind, [entry.label, *cells_of(columns, entry.over_folds())])
        for entry in (*section.listed, section.static)
    ]
    for figure in section.published:
        scores = {f"{name}_mean": value for name, value in figure.scores.items()}
        cells = cells_of(columns, {**scores, **figure.scores})
        lines.append(("published", [figure.label, *cells]))
    title = f"Hit rate{' and RMSE' * (section.unit not in SECONDS)} over the draws"
    signs = [column.sign for column in columns]
    return table_of(title, ["model", *(column.title for column in columns)], lines, signs=signs)


def _intervals(section: Section) -> TextTable:
    columns = {
        "accuracy %": ("accuracy", ".1f", 100),
        "difference": ("accuracy_difference", "+z.1f", 100),
        "energy gain" if section.joules else "speedup": ("speedup", ".2f", 1),
        "ratio": ("speedup_ratio", ".2f", 1),
    }
    lines = [
        (
            e.kind,
            [
                e.label,
                *(
                    interval_cell(found.get(key), form, scale)
                    for key, form, scale in columns.values()
                ),
                ""
                if e is section.control
                else ", ".join(s for s, won in wins(found).items() if won) or "no",
            ],
        )
        for e, found in section.intervals.items()
        if e.listed and e is not section.oracle
    ]
    title = f"{LEVEL:.0%} intervals, with the paired difference from {section.control.label}"
    return table_of(title, ["model", *columns, "beats it"], lines, signs=[1, 0, 1, 0, 0])


def _suites(section: Section) -> TextTable:
    found = {entry: by_suite(entry) for entry in (*section.listed, section.static)}
    sizes = found[section.static]
    lines: list[tuple[str, list[str]]] = [
        (entry.kind, [entry.label, *(percent(scores.accuracy) for scores in suites.values())])
        for entry, suites in found.items()
    ]
    lines.append(("size", ["rows", *(str(scores.rows) for scores in sizes.values())]))
    return table_of("Accuracy by suite, %", ["model", *sizes], lines, signs=[1] * len(sizes))


def _mistakes(section: Section) -> TextTable:
    pairs = set(zip(section.rows.application, section.rows.kernel, strict=True))
    uses = Counter(kernel for _, kernel in pairs)
    lines = [
        (
            entry.kind,
            [
                entry.label if rank == 0 else "",
                mistake.kernel + f" ({mistake.application})" * (uses[mistake.kernel] > 1),
                str(mistake.rows),
                f"{100 * mistake.wrong:.0f}",
                f"{mistake.slowdown:.2f}",
                f"{mistake.lost:.3g}",
                percent(mistake.share),
            ],
        )
        for entry in section.listed
        for rank, mistake in enumerate(costliest(entry, _COSTLIEST))
    ]
    lost = f"lost {section.unit}".strip()
    header = ["model", "kernel", "rows", "wrong %", "x oracle", lost, "loss %"]
    return table_of("The kernels whose wrong answers cost the most", header, lines, names=2)


def _of_section(section: Section, details: bool) -> Iterator[tuple[str, TextTable]]:
    folds = counted(len(set(section.rows.fold.tolist())), "draw" if section.has_draws else "fold")
    size = folds if section.has_draws else f"{counted(len(section.rows), 'row')}, {folds}"
    if section.of_times:
        yield from of_times(f"{section.title} ({size})", section, details)
        return
    yield "scores", _scores(f"{section.title} ({size})", section, section.listed, details)
    if section.has_draws:
        yield "draws", _draws(section)
    yield "estimates", _estimates(section)
    if details or section.holds_out_suites:
        yield "suites", _suites(section)
    if details or section.baseline:
        yield "intervals", _intervals(section)
    if details:
        yield "mistakes", _mistakes(section)
        if rest := [entry for entry in section.models if not entry.listed]:
            yield "others", _scores("The other setups", section, rest, details)


def tables(sections: Sequence[Section], details: bool) -> list[TextTable]:
    """Each section's main tables, and after them those that `details` adds."""
    found = [
        (f"{s.subject} {s.split} {s.platform} {s.variant} {kind}", table, plain(s.title) * bool(i))
        for s in sections
        for i, (kind, table) in enumerate(_of_section(s, details))
        if table.lines
    ]
    return [
        replace(table, label=label, within=within)
        for (_, table, within), label in zip(found, labels(text for text, *_ in found), strict=True)
    ]


def chosen(found: Sequence[TextTable], name: str) -> list[TextTable]:
    """The table with the label `name`, or else those whose labels have all its words."""
    name = name.removeprefix("tab:").lower()
    words = set(re.findall(r"\w+", name))
    matches = [table for table in found if table.label == name] or [
        table for table in found if words and words <= set(table.label.split("-"))
    ]
    if not matches:
        known = "".join(f"\n  {table.label}" for table in found)
        raise UserError(f"--table '{plain(name)}' matches no table. Name one of these:{known}")
    # Alone, a table must say what it is about.
    return [
        replace(t, title=": ".join(filter(None, [t.title, t.within])), within="") for t in matches
    ]


def legend(report: Report) -> list[str]:
    """How to read the tables, as far as it applies to this report."""
    sections = report.sections
    models = [entry for section in sections for entry in section.models]
    of_choices = [section for section in sections if not section.of_times]
    remarks = {
        "± is the standard deviation over seeds.": any(len(e.runs) > 1 for e in models),
        "Static is the best fixed choice on the same test rows.": bool(of_choices),
        "Error is the median factor between estimated and measured time. The trees on sizes see "
        "the launch and the device, but no code.": len(of_choices) < len(sections),
        "A pick's score is its share of the best speed in its space, on each device.": any(
            "first_pick" in entry.scores for entry in models
        ),
        "Time is one seed's training on all folds.": bool(models),
        "With suites held out, accuracy is the mean over suites.": any(
            section.holds_out_suites for section in of_choices
        ),
        **{
            f"{flaws} keeps a flaw of the published data that raises scores.": True
            for flaws in sorted({section.flaws for section in sections} - {""})
        },
        **{
            f"Published figures stand only beside runs with {described(needs, needs)}.": True
            for s in sections
            if (needs := unmet(s.datamodule, s.split, s.models[0].settings))
        },
        "Saved is the share of the baseline's energy.": any(s.joules for s in of_choices),
        "* is the best setup on the test rows themselves, so its score is optimistic.": any(
            entry.best_at for entry in models
        ),
        "Run with inner_folds=3 to get a nested choice beside it.": any(
            entry.best_at for entry in models
        )
        and not any(entry.kind == "nested" for entry in models),
        "Nested takes, in each fold, the setup that did best within the training rows.": any(
            entry.kind == "nested" for entry in models
        ),
    }
    figures = dict.fromkeys((f.source, f.name) for s in sections for f in s.published)
    sources = "; ".join(
        f"{', '.join(name for _, name in pairs)} ({source})"
        for source, pairs in grouped(figures, lambda pair: pair[0]).items()
    )
    reading = " ".join(remark for remark, applies in remarks.items() if applies)
    return [text for text in (reading, sources and f"Published, not re-run: {sources}.") if text]


def cautions(report: Report) -> list[str]:
    """The jobs' notes, and what the tables lack."""
    return [
        plain(f"{title}: {text}")
        for title, texts in (
            ("Note", report.notes),
            ("Missing", report.missing),
            ("Left out", report.left_out),
        )
        for text in texts
    ]
