"""The text of `zoo predict --explain`."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from zoo.cli import figures
from zoo.cli.columns import print_columns, print_lines
from zoo.costmodel.utilisation import kernel_share
from zoo.formats.faults import brief
from zoo.frontend.languages import LANGUAGES
from zoo.prediction.answers import ExplainedPrediction, Finding, LaunchPrediction
from zoo.system.words import abridged

_MOST_LINES = 12
_MOST_SAVINGS = 4
_SOURCE_WIDTH, _TEXT_WIDTH = 72, 100
_LEAST_SHARE = 0.005
"""A smaller share of a time rounds to 0%, and is not shown."""


def _place(prediction: LaunchPrediction, file: str, line: int) -> str:
    header = "" if file == prediction.file else f"{Path(file).name}:"
    return f"line {header}{line or 'unknown'}"


def _print_shares(prediction: LaunchPrediction) -> None:
    """Prints what the time consists of, and the lines that take most of it."""
    assert prediction.breakdown and prediction.lines is not None
    parts = [
        {
            "share of the whole": choice,
            "copying": figures.share(shares["transfer"]),
            "launching": figures.share(shares["launch"]),
            "kernel": figures.share(kernel_share(shares)),
        }
        for choice, shares in prediction.breakdown.items()
    ]
    print()
    print_columns(parts)
    ranked = sorted(prediction.lines, key=lambda line: -max(line.shares.values()))
    kept = {id(line) for line in ranked[:_MOST_LINES] if max(line.shares.values()) >= _LEAST_SHARE}
    rows = []
    for line in (line for line in prediction.lines if id(line) in kept):
        rows.append(
            {"share of the kernel": _place(prediction, line.file, line.line)}
            | {choice: figures.share(share) for choice, share in line.shares.items()}
            | {"source text": brief(line.source, _SOURCE_WIDTH)}
        )
    others = [line for line in prediction.lines if id(line) not in kept]
    rest = {
        choice: sum(line.shares.get(choice, 0) for line in others)
        for choice in prediction.breakdown
    }
    if max(rest.values()) >= _LEAST_SHARE:
        cells = {choice: figures.share(share) for choice, share in rest.items() if share}
        rows.append({"share of the kernel": "other lines", **cells, "source text": ""})
    if rows:
        print()
        print_columns(rows)


def _rate(rate: float, peak: float, unit: str) -> str:
    return f"{figures.rounded(rate)} {unit} ({figures.share(rate / peak)})" if rate else "none"


def _rates(prediction: LaunchPrediction) -> Iterator[dict[str, str]]:
    """Yields each device's row of reached rates, with a GPU's registers and occupancy."""
    language = LANGUAGES[prediction.language]
    limits = {
        "warps": f"{language.group} size",
        "groups": f"resident {language.group}s",
        "local memory": language.group_memory,
    }
    for choice, used in (prediction.utilisation or {}).items():
        row = {
            "reached (share of the peak)": choice,
            "arithmetic": _rate(used.gops, used.peak_gops, used.unit),
            "memory": _rate(used.gbps, used.peak_gbps, "GB/s"),
        }
        if used.occupancy is not None and (limit := used.occupancy_limit):
            row["registers"] = f"about {used.registers}"
            reason = "" if used.occupancy == 1 else f", limited by {limits.get(limit, limit)}"
            row["occupancy"] = figures.share(used.occupancy) + reason
        yield row


def _finding(prediction: LaunchPrediction, finding: Finding) -> Iterator[str]:
    """Yields a finding's heading, and then its cause, its remedy and its savings."""
    assert prediction.estimates and prediction.breakdown
    shares = {
        choice: saving / prediction.estimates[choice] / kernel_share(prediction.breakdown[choice])
        for choice, saving in finding.saving.items()
    }
    where = "under factor" if prediction.coarsening else "on"
    savings = [
        f"{figures.amount(finding.saving[choice], prediction.unit)} "
        f"({figures.share(shares[choice])} of the kernel) {where} {choice}"
        for choice in sorted(shares, key=lambda choice: -shares[choice])
        if shares[choice] >= _LEAST_SHARE
    ]
    yield f"{_place(prediction, finding.file, finding.line)}, {finding.kind.replace('_', ' ')}"
    saves = f"That would save about {abridged(savings, _MOST_SAVINGS)}."
    for sentence in (finding.message, finding.remedy, saves):
        yield textwrap.indent(textwrap.fill(sentence, _TEXT_WIDTH - 2), "  ")


def print_explanation(prediction: LaunchPrediction) -> None:
    """Prints where the time goes, how much of each device is used, and what to change."""
    _print_shares(prediction)
    print()
    print_columns(list(_rates(prediction)))
    for number, finding in enumerate(prediction.findings or (), 1):
        text = "\n".join(_finding(prediction, finding))
        print_lines(["", *f"Finding {number}: {text}".split("\n")])
    if not prediction.findings:
        devices = (prediction.utilisation or {}).values()
        has_gpu = any(used.registers is not None for used in devices)
        verdict = "No findings." if has_gpu else "Findings are made for GPUs. Add one to --devices."
        print_lines(["", verdict])


def print_attribution(prediction: ExplainedPrediction | LaunchPrediction) -> None:
    """Prints the lines that move a graph network's answer most."""
    assert prediction.lines
    ranked = sorted(prediction.lines, key=lambda line: -max(line.shares.values()))
    rows = [
        {"line": str(line.line or "none")}
        | {choice: figures.share(share) for choice, share in line.shares.items()}
        | {"source text": brief(line.source, _SOURCE_WIDTH)}
        for line in sorted(ranked[:_MOST_LINES], key=lambda line: line.line)
    ]
    print_lines(["", f"What moves the answer for {prediction.kernel}:"])
    print_columns(rows)
