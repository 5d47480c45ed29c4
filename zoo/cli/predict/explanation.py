"""The text of `zoo predict --explain`."""

from pathlib import Path

from zoo.cli import figures
from zoo.cli.columns import print_columns
from zoo.prediction.answers import LaunchPrediction

_MOST_LINES = 12
_SOURCE_WIDTH = 72


def print_explanation(prediction: LaunchPrediction) -> None:
    """Prints what the time consists of, and the lines that take most of it."""
    assert prediction.breakdown and prediction.lines is not None
    parts = [
        {"share of the whole": choice}
        | {
            "copying": figures.share(shares["transfer"]),
            "launching": figures.share(shares["launch"]),
        }
        | {"kernel": figures.share(shares["memory"] + shares["compute"] + shares["latency"])}
        for choice, shares in prediction.breakdown.items()
    ]
    print()
    print_columns(parts)
    ranked = sorted(prediction.lines, key=lambda line: -max(line.shares.values()))
    kept = {id(line) for line in ranked[:_MOST_LINES] if max(line.shares.values()) >= 0.005}
    rows = []
    for line in (line for line in prediction.lines if id(line) in kept):
        file = "" if line.file == prediction.file else f"{Path(line.file).name}:"
        cut = "..." * (len(line.source) > _SOURCE_WIDTH)
        rows.append(
            {"share of the kernel": f"line {file}{line.line or 'unknown'}"}
            | {choice: figures.share(share) for choice, share in line.shares.items()}
            | {"source text": line.source[: _SOURCE_WIDTH - len(cut)] + cut}
        )
    others = [line for line in prediction.lines if id(line) not in kept]
    rest = {
        choice: sum(line.shares.get(choice, 0) for line in others)
        for choice in prediction.breakdown
    }
    if max(rest.values()) >= 0.005:
        cells = {choice: figures.share(share) for choice, share in rest.items() if share}
        rows.append({"share of the kernel": "other lines", **cells, "source text": ""})
    if rows:
        print()
        print_columns(rows)
