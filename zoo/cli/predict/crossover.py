"""`zoo predict --plot` for a manifest: each kernel's time against its size."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from zoo.cli.predict import plots
from zoo.prediction.answers import ENERGY, ManifestPrediction
from zoo.prediction.queries import Query
from zoo.results.crossover import Curve, Panel, draw
from zoo.system.sizes import format_args, format_shape


@dataclass(frozen=True)
class _Series:
    """Launches of one kernel that differ in one size."""

    title: str
    axis: str
    sizes: dict[int, float]
    """Each launch's size on the axis, by its position in the manifest."""


def _split(title: str, sizes: Mapping[int, Mapping[str, float]]) -> Iterator[_Series]:
    """Plots along the size with the most values, in a series for each value of the others."""
    rows = list(sizes.values())
    names = [name for name in rows[0] if all(row.get(name, 0) > 0 for row in rows)]
    axis = max(names, key=lambda name: len({row[name] for row in rows}))
    axis_suffices = len({row[axis] for row in rows}) == len(rows)
    series: dict[str, dict[int, float]] = {}
    for position, row in sizes.items():
        others = {name: value for name, value in row.items() if name not in (axis, "work-items")}
        series.setdefault("" if axis_suffices else format_args(others), {})[position] = row[axis]
    for label, points in series.items():
        yield _Series(", ".join(filter(None, [title, label])), axis, points)


def _series(queries: Sequence[Query]) -> Iterator[_Series]:
    """Yields a series for each panel. Its launches share a kernel and a work-group size."""
    groups: dict[tuple[object, str], dict[int, Mapping[str, float]]] = {}
    for position, query in enumerate(queries):
        case = query.case
        assert case
        words = [str(case.kernel.name), *case.kernel.source.flags]
        local = f", groups of {format_shape(case.local_size)}" if case.local_size else ""
        sizes = {name: value for name, value in case.names.items() if name not in ("wg", "groups")}
        points = groups.setdefault((case.kernel, " ".join(words) + local), {})
        points[position] = sizes | {"work-items": query.launches[0].items}
    return (series for (_, title), points in groups.items() for series in _split(title, points))


def _panel(series: _Series, shown: Mapping[int, ManifestPrediction]) -> Panel:
    curves: dict[str, Curve] = {}
    for position in sorted(series.sizes.keys() & shown, key=series.sizes.__getitem__):
        prediction, measured = shown[position], shown[position].measured or {}
        for choice, cost in (prediction.estimates or {}).items():
            low, high = (prediction.intervals or {})[choice]
            point = series.sizes[position], cost, low, high, measured.get(choice, float("nan"))
            curves.setdefault(choice, []).append(point)
    return Panel(series.title, series.axis, curves)


class Crossover:
    """A manifest's plot. It is made before any estimate, so that a bad --plot is refused early."""

    def __init__(self, options: argparse.Namespace, queries: Sequence[Query]) -> None:
        sources = {Path(query.kernel.source.path) for query in queries}
        read = [*options.files, *filter(None, [options.measured]), *sources]
        self._path = plots.output(options.plot, read, options.force)
        self._series = list(_series(queries))
        plots.check_panels(len(self._series), "list fewer sizes")

    def write(self, shown: Mapping[int, ManifestPrediction]) -> None:
        """Draws the file. `shown` has the launches that were answered, by their positions."""
        first = next(iter(shown.values()))
        what = "energy" if first.unit == ENERGY else "time"
        panels = [panel for series in self._series if (panel := _panel(series, shown)).curves]
        drawing = partial(draw, panels, list(first.probabilities), f"{what}, {first.unit}")
        plots.write(self._path, f"Estimated {what}, with 80% intervals", drawing)
