"""The lines of results.csv, with their means and intervals.

tallies.csv holds what intervals need: each line's answers summed by application, under its command,
and the same for the best fixed choice, under the line's `test_rows`. speeds.csv holds the
benchmarks' headlines, tables.json their tables, and times.csv the scores of `task=runtime`.
"""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any, Self

import numpy as np

from zoo.results.bootstrap import Interval, Tally
from zoo.system.files import write_atomically

FOLDER = Path(__file__).parent
PUBLISHED = "datamodule.transfer=published"
Cells = dict[str, str]
_SUMS = tuple(each.name for each in fields(Tally))


def _read(path: Path) -> list[Cells]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []


def _write(path: Path, header: Sequence[str], lines: Iterable[Cells]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, header, lineterminator="\n")
    writer.writeheader()
    writer.writerows(lines)
    write_atomically(path, text.getvalue())


def tally_cells(tally: Tally, names: Sequence[str] = _SUMS) -> Cells:
    return {name: " ".join(f"{round(x, 4):zg}" for x in getattr(tally, name)) for name in names}


@dataclass(frozen=True)
class Recorded:
    lines: Sequence[Cells]
    tallies: Mapping[str, Cells] = field(default_factory=dict)
    speeds: Sequence[Cells] = ()
    times: Sequence[Cells] = field(default_factory=list)
    tables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By benchmark: the `rows` and the `protocol` that it printed, its `commit` and `hardware`."""

    @classmethod
    def read(cls, folder: Path = FOLDER) -> Self:
        tallies = {line["key"]: line for line in _read(folder / "tallies.csv")}
        lines, speeds, times = (_read(folder / f"{n}.csv") for n in ("results", "speeds", "times"))
        tables = json.loads((folder / "tables.json").read_bytes())
        return cls(lines, tallies, speeds, times, tables)

    def write(self, folder: Path = FOLDER) -> None:
        """Tallies come first, so that a line never lacks its own."""
        keys = sorted({line[name] for line in self.lines for name in ("command", "test_rows")})
        used = (self.tallies[key] | {"key": key} for key in keys if key in self.tallies)
        _write(folder / "tallies.csv", ("key", *_SUMS), used)
        lines = sorted(self.lines, key=lambda line: line["command"])
        _write(folder / "results.csv", list(max(lines, key=len)), lines)
        speeds = sorted(self.speeds, key=lambda line: line["benchmark"])
        _write(folder / "speeds.csv", ("benchmark", "what", "figure", "commit", "hardware"), speeds)
        write_atomically(folder / "tables.json", json.dumps(self.tables, indent=1) + "\n")
        if self.times:
            _write(folder / "times.csv", list(self.times[0]), self.times)

    def __bool__(self) -> bool:
        return bool(self.lines)

    def where(self, **wanted: str) -> Self:
        return replace(self, lines=[line for line in self.lines if wanted.items() <= line.items()])

    def setup(self, text: str) -> Self:
        """The lines of a model with just these overrides, as in `lvq model.neurons=8`."""
        model, *words = text.split()
        own = self.where(model=model).lines
        return replace(
            self, lines=[line for line in own if set(line["settings"].split()) == set(words)]
        )

    @property
    def leaks(self) -> bool:
        return any(PUBLISHED in line["settings"].split() for line in self.lines)

    def by(self, column: str) -> dict[str, Self]:
        groups = defaultdict(list)
        for line in self.lines:
            groups[line[column]].append(line)
        return {value: replace(self, lines=lines) for value, lines in groups.items()}

    def figures(self, column: str) -> list[float]:
        return [float(line[column]) for line in self.lines if line[column]]

    def mean(self, column: str) -> float | None:
        """Geometric for ratios. None where no line has the figure."""
        average = geometric_mean if column.endswith(("speedup", "factor")) else fmean
        return average(figures) if (figures := self.figures(column)) else None

    def tally(self, prefix: str = "") -> Tally | None:
        """The mean over seeds and platforms. With the prefix `static_`, the best fixed choice's."""
        if not self.lines:
            return None
        sums = defaultdict(list)
        for line in self.lines:
            own = {} if prefix else self.tallies[line["command"]]
            for name in _SUMS:
                text = own.get(name) or self.tallies[line["test_rows"]][name]
                sums[name].append(np.array(text.split(), dtype=np.float64))
        if len({len(rows) for rows in sums["rows"]}) > 1:
            return None
        strata = sums.pop("strata")[0].astype(np.intp)
        return Tally(strata, *(np.mean(each, axis=0) for each in sums.values()))

    def against(self, other: Self, prefix: str = "") -> dict[str, Interval]:
        """The paired gains over `other`. Empty unless both have the same inputs and test rows."""
        ours, theirs = self.tally(), other.tally(prefix)
        alike = (
            self.leaks == other.leaks
            and self.by("test_rows").keys() == other.by("test_rows").keys()
        )
        return ours.against(theirs) if ours and theirs and alike else {}

    def text(self, column: str, interval: bool = False) -> str:
        """The mean as the docs print it, with its `interval` if asked."""
        mean = self.mean(column)
        if mean is None:
            return ""
        score = column.removeprefix("static_")
        tally = self.tally(column.removesuffix(score)) if interval else None
        found = tally.intervals().get(score) if tally else None
        return printed(column, mean) + (f" {ends(column, found)}" if found else "")


def printed(column: str, figure: float) -> str:
    """Shares are in %."""
    if column.endswith("difference"):
        return f"{100 * figure:+z.1f}"
    if column.endswith(("accuracy", "saved")) or column.startswith("within"):
        return f"{100 * figure:z.1f}"
    if column.endswith("seconds"):
        return f"{float(f'{figure:.3g}'):,.8f}".rstrip("0").rstrip(".")
    if column == "parameters":
        return f"{figure:,.0f}"
    return f"{figure:.3f}" if column.endswith("rmse") else f"{figure:.2f}"


def ends(column: str, interval: Interval) -> str:
    return f"[{printed(column, interval.low)}, {printed(column, interval.high)}]"
