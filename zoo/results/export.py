"""A report as JSON and as CSV, with every figure unrounded."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from zoo.results.bootstrap import LEVEL, RESAMPLES, gain_of, is_ahead, wins
from zoo.results.breakdown import costliest, furthest_off
from zoo.results.comparison import Report, Section
from zoo.results.entries import Entry
from zoo.results.files import json_ready
from zoo.results.predictions import csv_text
from zoo.results.times import ERROR, RANKING_SCORES

Grid = tuple[list[str], list[list[Any]]]
"""A table's header and lines. None is an empty cell."""

FORMAT_VERSION = 1
_COSTLIEST = 10
_FIRST = ("task", "datamodule", "split", "platform", "variant", "kind", "model", "representation")


def _place(section: Section) -> dict[str, Any]:
    return {name: getattr(section, name) for name in _FIRST[:5]}


def _figures(section: Section, entry: Entry) -> dict[str, Any]:
    """Returns what both JSON and CSV say of an entry."""
    figures: dict[str, Any] = {
        "kind": entry.kind,
        "model": entry.model,
        "representation": entry.representation,
        "detail": entry.detail,
        "seeds": len(entry.runs) if entry.fitted else None,
        "optimistic": bool(entry.best_at),
    }
    for name, mean in entry.scores.items():
        figures |= {name: mean, f"{name}_std": entry.spread(name)}
    for name, interval in section.intervals.get(entry, {}).items():
        figures.setdefault(name, interval.value)
        figures |= {f"{name}_low": interval.low, f"{name}_high": interval.high}
    if section.of_times:
        gains = section.intervals.get(entry, {})
        paired = (score for score in (ERROR, *RANKING_SCORES) if gain_of(score) in gains)
        return figures | {f"beats_control_{score}": is_ahead(gains, score) for score in paired}
    if entry.fitted:
        ahead = wins(entry.tally.against(section.static.tally))
        figures |= {f"beats_static_{score}": verdict for score, verdict in ahead.items()}
    return figures | (entry.over_folds() if section.has_draws else {})


def _published(section: Section) -> list[dict[str, Any]]:
    return [
        {"kind": "published", "model": figure.name, "source": figure.source, **figure.scores}
        for figure in section.published
    ]


def _entry(section: Section, entry: Entry) -> dict[str, Any]:
    """Returns what JSON says of an entry."""
    record = _figures(section, entry) | {"suites": entry.suites}
    if entry.fitted:
        record["settings"] = entry.settings
        record["by_seed"] = {seed: run.scores for seed, run in entry.runs.items()}
        if section.of_times:
            record["furthest_off"] = [asdict(miss) for miss in furthest_off(entry, _COSTLIEST)]
        else:
            record["costliest"] = [asdict(mistake) for mistake in costliest(entry, _COSTLIEST)]
    return record


def to_json(report: Report) -> str:
    sections = [
        {
            **_place(section),
            "unit": section.unit,
            "test_rows": len(section.rows),
            "folds": sorted(set(section.rows.fold.tolist())),
            "control": section.control.label,
            **({"ranking_control": section.ranking_control.label} if section.of_times else {}),
            "entries": [_entry(section, entry) for entry in section.entries] + _published(section),
        }
        for section in report.sections
    ]
    document = {
        "format": "kernel-zoo report",
        "format_version": FORMAT_VERSION,
        "bootstrap": {"level": LEVEL, "resamples": RESAMPLES},
        **vars(report),
        "sections": sections,
    }
    return json.dumps(json_ready(document), indent=1) + "\n"


def grid_of(records: Sequence[Mapping[str, Any]], first: Sequence[str] = ()) -> Grid:
    """Returns a line for each record, with the columns `first` and then all that hold a value."""
    filled = (key for record in records for key, value in record.items() if value is not None)
    header = list(dict.fromkeys([*first, *filled]))
    return header, [[record.get(key) for key in header] for record in records]


def to_grid(report: Report) -> Grid:
    """Returns a header, and a line for each entry and published figure."""
    records = []
    for section in report.sections:
        shared = {"control": section.control.label, "unit": section.unit}
        ours = [_figures(section, entry) | shared for entry in section.entries]
        records += [_place(section) | record for record in ours + _published(section)]
    return grid_of(records, _FIRST)


def to_csv(report: Report) -> str:
    header, lines = to_grid(report)
    return csv_text([header, *lines])
