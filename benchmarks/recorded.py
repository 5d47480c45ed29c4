"""The lines of results.csv, and their means."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean, stdev
from typing import Self

RESULTS = Path(__file__).with_name("results.csv")
Line = dict[str, str]


@dataclass(frozen=True)
class Recorded:
    lines: Sequence[Line]

    @classmethod
    def read(cls) -> Self:
        text = RESULTS.read_text(encoding="utf-8") if RESULTS.exists() else ""
        return cls(list(csv.DictReader(text.splitlines())))

    def __bool__(self) -> bool:
        return bool(self.lines)

    def where(self, **wanted: str) -> Self:
        return type(self)([line for line in self.lines if wanted.items() <= line.items()])

    def setup(self, text: str) -> Self:
        """The lines of a model with exactly these overrides, as in `lvq model.neurons=8`."""
        model, *words = text.split()
        own = self.where(model=model).lines
        return type(self)([line for line in own if set(line["settings"].split()) == set(words)])

    def by(self, column: str) -> dict[str, Self]:
        groups = defaultdict(list)
        for line in self.lines:
            groups[line[column]].append(line)
        return {value: type(self)(lines) for value, lines in groups.items()}

    def mean(self, column: str) -> float | None:
        """Geometric for speedups. None where no line has the figure."""
        figures = [float(line[column]) for line in self.lines if line[column]]
        return (geometric_mean if "speedup" in column else fmean)(figures) if figures else None

    def spread(self, column: str, among: str = "seed") -> float:
        """The standard deviation of the seeds' means."""
        means = [m for own in self.by(among).values() if (m := own.mean(column)) is not None]
        return stdev(means) if len(means) > 1 else 0

    def text(self, column: str, among: str | None = None) -> str:
        """The mean as the docs print it, with the spread `among` the values of a column, if any."""
        mean = self.mean(column)
        if mean is None:
            return ""
        spread = self.spread(column, among) if among else 0
        return printed(column, mean) + (f" ± {printed(column, spread)}" if spread else "")


def printed(column: str, figure: float) -> str:
    """Shares are in %."""
    if column.endswith(("accuracy", "saved")):
        return f"{100 * figure:z.1f}"
    if column.endswith("seconds"):
        return f"{float(f'{figure:.3g}'):,.8f}".rstrip("0").rstrip(".")
    if column == "parameters":
        return f"{figure:,.0f}"
    return f"{figure:.3f}" if column.endswith("rmse") else f"{figure:.2f}"
