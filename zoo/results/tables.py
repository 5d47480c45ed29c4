"""All tables of a report, and the remarks that go with them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from zoo.errors import UserError
from zoo.results.choice_tables import of_choices
from zoo.results.comparison import Report, Section, grouped
from zoo.results.entries import described
from zoo.results.published import unmet
from zoo.results.text_table import TextTable
from zoo.results.time_tables import of_times
from zoo.system.text import plain
from zoo.system.words import counted


def labels(texts: Iterable[str]) -> Iterator[str]:
    """Yields for each text a name that no other has, and that is safe in a path and in LaTeX."""
    uses: Counter[str] = Counter()
    for text in texts:
        words = re.findall(r"\w+", text, re.ASCII)
        name = "-".join(["-".join(words[:-1])[:100], words[-1]]).strip("-").lower()
        uses[name] += 1
        yield name if uses[name] == 1 else f"{name}-{uses[name]}"


def _of_section(section: Section, details: bool) -> Iterator[tuple[str, TextTable]]:
    folds = counted(len(set(section.rows.fold.tolist())), "draw" if section.has_draws else "fold")
    size = folds if section.has_draws else f"{counted(len(section.rows), 'row')}, {folds}"
    tabulate = of_times if section.of_times else of_choices
    return tabulate(f"{section.title} ({size})", section, details)


def tables(sections: Sequence[Section], details: bool) -> list[TextTable]:
    """Returns each section's main tables, and among them those that `details` adds."""
    names, filled = [], []
    for section in sections:
        place = f"{section.subject} {section.split} {section.platform} {section.variant}"
        for position, (kind, table) in enumerate(_of_section(section, details)):
            if table.lines:
                names.append(f"{place} {kind}")
                filled.append(replace(table, within=plain(section.title) if position else ""))
    return [replace(table, label=label) for table, label in zip(filled, labels(names), strict=True)]


def chosen(offered: Sequence[TextTable], name: str) -> list[TextTable]:
    """Returns the table with the label `name`, or else those whose labels have all its words."""
    name = name.removeprefix("tab:").lower()
    words = set(re.findall(r"\w+", name))
    matches = [table for table in offered if table.label == name] or [
        table for table in offered if words and words <= set(table.label.split("-"))
    ]
    if not matches:
        known = "".join(f"\n  {table.label}" for table in offered)
        raise UserError(f"--table '{plain(name)}' matches no table. Name one of these:{known}")
    # Alone, a table must say what it is about.
    return [
        replace(t, title=": ".join(filter(None, [t.title, t.within])), within="") for t in matches
    ]


def _remarks(sections: Sequence[Section]) -> Iterator[str]:
    models = [entry for section in sections for entry in section.models]
    choosing = [section for section in sections if not section.of_times]
    has_nested = any(entry.kind == "nested" for entry in models)
    if any(len(entry.runs) > 1 for entry in models):
        yield "± is the standard deviation over seeds."
    if choosing:
        yield "Static is the best fixed choice on the same test rows."
    if len(choosing) < len(sections):
        yield "Error is the median factor between estimated and measured time."
        yield "The trees on sizes see the launch and the device, but no code."
    if any("first_pick" in entry.scores for entry in models):
        yield "A pick's score is its share of the best speed in its space, on each device."
    if models:
        yield "Time is one seed's training on all folds."
    if any(section.holds_out_suites for section in choosing):
        yield "With suites held out, accuracy is the mean over suites."
    for flaws in sorted({section.flaws for section in sections} - {""}):
        yield f"{flaws} keeps a flaw of the published data that raises scores."
    for section in sections:
        if needs := unmet(section.datamodule, section.split, section.models[0].settings):
            yield f"Published figures stand only beside runs with {described(needs, needs)}."
    if any(section.joules for section in choosing):
        yield "Saved is the share of the baseline's energy."
    if any(entry.best_at for entry in models):
        yield "* is the best setup on the test rows themselves, so its score is optimistic."
        if not has_nested:
            yield "Run with inner_folds=3 to get a nested choice beside it."
    if has_nested:
        yield "Nested takes, in each fold, the setup that did best within the training rows."


def legend(report: Report) -> list[str]:
    """Returns a paragraph on how to read the report's tables, and one on its published figures."""
    reading = " ".join(dict.fromkeys(_remarks(report.sections)))
    figures = dict.fromkeys((f.source, f.name) for s in report.sections for f in s.published)
    sources = "; ".join(
        f"{', '.join(name for _, name in pairs)} ({source})"
        for source, pairs in grouped(figures, lambda pair: pair[0]).items()
    )
    return [text for text in (reading, sources and f"Published, not re-run: {sources}.") if text]


def cautions(report: Report) -> list[str]:
    """Returns the jobs' notes, and a line for each job that the tables lack."""
    return [
        plain(f"{title}: {text}")
        for title, texts in (
            ("Note", report.notes),
            ("Missing", report.missing),
            ("Left out", report.left_out),
        )
        for text in texts
    ]
