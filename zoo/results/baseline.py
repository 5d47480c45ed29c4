"""The row that a user names for all others to be compared with."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zoo.errors import UserError
from zoo.results.collect import questions
from zoo.results.comparison import Report, Section, grouped
from zoo.results.entries import Entry, described
from zoo.results.settings import completed
from zoo.system.text import plain


def _words(entry: Entry) -> set[str]:
    """Returns the words that a user may call `entry` by: those of its label and its overrides."""
    settings = completed(entry.settings) if entry.fitted else {}
    overrides = " ".join(described(settings, settings, short) for short in (True, False))
    names = f"{entry.model} model={entry.model} representation={entry.representation}"
    return set(f"{entry.label} {entry.spelled_out} {names} {overrides}".split())


def _matches(section: Section, job: str | Path) -> list[Entry]:
    entries = section.entries
    if isinstance(job, Path):
        return [entry for entry in entries if any(map(job.samefile, entry.folders))]
    words = job.split()
    exact = [
        entry for entry in entries if words in (entry.label.split(), entry.spelled_out.split())
    ]
    return exact or [entry for entry in entries if words and _words(entry) >= set(words)]


def _refusal(job: str | Path, problem: str, section: Section, rows: Sequence[Entry]) -> UserError:
    lines = [
        f"--baseline '{job}' {problem} in the table '{section.title}'. Name one of its rows:",
        *(f"  {entry.spelled_out}" for entry in rows),
    ]
    return UserError("\n".join(map(plain, lines)))


def with_baseline(report: Report, job: str | Path) -> Report:
    """Returns `report` with the row that `job` names as each section's baseline.

    `job` is a job's folder, or words that fit one row, such as `ggnn_ast rounds=1`. A section
    without such a row takes that of another section with the same test rows.
    """
    matches = {section: _matches(section, job) for section in report.sections}
    alike = grouped(report.sections, lambda section: questions(section.rows))

    def baseline(section: Section) -> Entry:
        rows = matches[section] or [
            replace(entry, detail=f"{entry.detail} {other.variant}".strip())
            for other in alike[questions(section.rows)]
            for entry in matches[other]
        ]
        if len(rows) > 1:
            raise _refusal(job, "matches several rows", section, rows)
        if rows:
            return rows[0]
        if elsewhere := next((other for other, rows in matches.items() if rows), None):
            problem = f"was tested on the rows of '{elsewhere.title}', which differ from those"
            raise _refusal(job, problem, section, section.entries)
        raise _refusal(job, "matches no row", section, section.entries)

    return replace(report, sections=tuple(replace(s, baseline=baseline(s)) for s in matches))
