"""Each choice's cost against a launch's size, and the sizes at which the cheapest one changes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.results import drawing
from zoo.system.text import plain

Curve = list[tuple[float, float, float, float, float]]
"""Each point has a size, its estimate, the interval's ends, and the measured cost or NaN."""


@dataclass(frozen=True)
class Panel:
    title: str
    axis: str
    curves: Mapping[str, Curve]


def crossings(curves: Mapping[str, Curve]) -> Iterator[float]:
    """Yields the sizes at which the lines of the cheapest choices at neighbouring sizes meet."""
    costs: dict[float, dict[str, float]] = {}
    for choice, curve in curves.items():
        for size, cost, *_ in curve:
            costs.setdefault(size, {})[choice] = cost
    for (small, before), (large, after) in pairwise(sorted(costs.items())):
        old, new = (min(point, key=point.__getitem__) for point in (before, after))
        if old != new and new in before and old in after:
            lead, lag = math.log(before[new] / before[old]), math.log(after[old] / after[new])
            yield small * (large / small) ** (lead / (lead + lag or 1))


def _panel(axes: Axes, panel: Panel, colours: Mapping[str, str]) -> None:
    for choice, curve in panel.curves.items():
        (sizes, costs, low, high, measured), colour = np.array(curve).T, colours[choice]
        # A leading space keeps a name that starts with an underscore in the legend.
        name = f" {plain(choice)}"
        axes.fill_between(sizes, low, high, color=colour, alpha=0.16, linewidth=0)
        if len(curve) == 1:
            axes.vlines(sizes, low, high, color=colour, alpha=0.3, linewidth=6)
        axes.plot(sizes, costs, ".-", color=colour, linewidth=1.5, label=name)
        if np.isfinite(measured).any():
            axes.plot(sizes, measured, "x", color=colour, label=f"{name}, measured")
    for number, size in enumerate(crossings(panel.curves)):
        axes.axvline(size, color=drawing.INK, linestyle=":", linewidth=1, label="crossover")
        text, place = f" about {float(f'{size:.2g}'):,.10g} ", axes.get_xaxis_transform()
        side = "left" if size**2 < sizes[0] * sizes[-1] else "right"
        axes.text(size, 0.97 - 0.06 * (number % 4), text, transform=place, ha=side, va="top")
    axes.set(xscale="log", yscale="log", xlabel=plain(panel.axis))
    axes.set_title(drawing.wrapped(plain(panel.title)))
    axes.grid()
    bottom, top = axes.get_ylim()
    drawing.plain_numbers(axes.yaxis, minor=top < 6 * bottom)
    sizes = sorted({point[0] for curve in panel.curves.values() for point in curve})
    ticks = sizes[:: -(-len(sizes) // 7)]
    axes.set_xticks(ticks, [f"{size:,.10g}" if size < 1e7 else f"{size:.2g}" for size in ticks])
    axes.set_xticks([], minor=True)


def draw(panels: Sequence[Panel], choices: Sequence[str], label: str, figure: Figure) -> None:
    colours = drawing.colours_for(choices)
    grid = drawing.panels(figure, len(panels), 3.4, shared=False)
    for axes, panel in zip(grid, panels, strict=True):
        _panel(axes, panel, colours)
        axes.set_ylabel(label)
    drawing.legend(figure, grid)
