"""`zoo predict --plot`: which of a manifest's launches share a panel, and the file."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from zoo.errors import UserError
from zoo.prediction.answers import ENERGY, ManifestPrediction
from zoo.prediction.queries import Query
from zoo.results.crossover import Curve, Panel, draw
from zoo.results.plots import Plot, is_plot
from zoo.system.files import guard_output, output_file, write_output
from zoo.system.sizes import format_args, format_shape

MOST_PANELS = 24
_FORMS = ("svg", "png", "pdf")


@dataclass(frozen=True)
class _Series:
    """Launches of one kernel that differ in one size."""

    title: str
    axis: str
    sizes: dict[int, float]
    """By the position of a launch among all."""


def _split(title: str, sizes: Mapping[int, Mapping[str, float]]) -> Iterator[_Series]:
    """Along the size with the most values, with a series for each value of those that vary too."""
    rows = list(sizes.values())
    names = [name for name in rows[0] if all(row.get(name, 0) > 0 for row in rows)]
    axis = max(names, key=lambda name: len({row[name] for row in rows}))
    alone = len({row[axis] for row in rows}) == len(rows)
    series: dict[str, dict[int, float]] = {}
    for at, row in sizes.items():
        others = {name: value for name, value in row.items() if name not in (axis, "work-items")}
        series.setdefault("" if alone else format_args(others), {})[at] = row[axis]
    for label, own in series.items():
        yield _Series(", ".join(filter(None, [title, label])), axis, own)


def _series(queries: Sequence[Query]) -> Iterator[_Series]:
    groups: dict[tuple[object, str], dict[int, Mapping[str, float]]] = {}
    for at, query in enumerate(queries):
        case = query.case
        assert case
        words = [str(case.kernel.name), *case.kernel.source.flags]
        local = f", groups of {format_shape(case.local_size)}" if case.local_size else ""
        sizes = {name: value for name, value in case.names.items() if name not in ("wg", "groups")}
        own = groups.setdefault((case.kernel, " ".join(words) + local), {})
        own[at] = sizes | {"work-items": query.launches[0].items}
    return (series for (_, title), own in groups.items() for series in _split(title, own))


def _panel(series: _Series, shown: Mapping[int, ManifestPrediction]) -> Panel:
    curves: dict[str, Curve] = {}
    for at in sorted(series.sizes.keys() & shown, key=series.sizes.__getitem__):
        each, measured = shown[at], shown[at].measured or {}
        for choice, cost in (each.estimates or {}).items():
            low, high = (each.intervals or {})[choice]
            point = series.sizes[at], cost, low, high, measured.get(choice, float("nan"))
            curves.setdefault(choice, []).append(point)
    return Panel(series.title, series.axis, curves)


class Crossover:
    """Whatever would stop the plot is refused before any estimate is made."""

    def __init__(self, options: argparse.Namespace, queries: Sequence[Query]) -> None:
        self._path = output_file(options.plot, "--plot")
        self._form = self._path.suffix.lower().removeprefix(".")
        sources = {Path(query.kernel.source.path) for query in queries}
        read = [*options.files, *filter(None, [options.measured]), *sources]
        guard_output(self._path, "a plot", is_plot, read, options.force)
        if self._form not in _FORMS:
            raise UserError(f"Cannot draw {self._path}. End its name in .svg, .png or .pdf.")
        self._series = list(_series(queries))
        if len(self._series) > MOST_PANELS:
            raise UserError(
                f"--plot would draw {len(self._series)} panels, and the limit is {MOST_PANELS}. "
                "Choose a kernel with --kernel, or list fewer sizes."
            )

    def write(self, shown: Mapping[int, ManifestPrediction]) -> None:
        """`shown` has the launches that were answered, by their positions."""
        first = next(iter(shown.values()))
        what = "energy" if first.unit == ENERGY else "time"
        panels = [panel for each in self._series if (panel := _panel(each, shown)).curves]
        drawing = partial(draw, panels, list(first.probabilities), f"{what}, {first.unit}")
        plot = Plot("crossover", f"Estimated {what}, with 80% intervals", "", (), drawing)
        write_output(self._path, plot.render(self._form))
