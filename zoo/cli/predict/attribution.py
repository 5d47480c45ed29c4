"""The text of `zoo predict --explain` for a graph network."""

import textwrap

from zoo.cli import figures
from zoo.cli.columns import print_columns, print_lines
from zoo.prediction.answers import ExplainedPrediction, LaunchPrediction

_MOST_LINES = 12


def print_attribution(prediction: ExplainedPrediction | LaunchPrediction) -> None:
    """Prints the lines that move the network's answer most."""
    assert prediction.lines
    ranked = sorted(prediction.lines, key=lambda line: -max(line.shares.values()))
    print_lines(["", f"What moves the answer for {prediction.kernel}:"])
    print_columns(
        [
            {"line": str(line.line or "none")}
            | {choice: figures.share(share) for choice, share in line.shares.items()}
            | {"source text": textwrap.shorten(line.source, 72, placeholder="...")}
            for line in sorted(ranked[:_MOST_LINES], key=lambda line: line.line)
        ]
    )
