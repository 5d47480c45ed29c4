"""Plots of how a model learns: epoch by epoch, and from more and more of the training groups."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.results import drawing
from zoo.results.comparison import Section, grouped
from zoo.results.drawing import GREY, Colours
from zoo.results.entries import Entry
from zoo.results.settings import completed
from zoo.results.times import ERROR
from zoo.system.text import plain

_SHARE = "split.train_share"


def _share(entry: Entry) -> float:
    return float(completed(entry.settings)[_SHARE])


def _apart_from_share(entry: Entry) -> str:
    """Returns the entry's label without its share of the training groups."""
    words = entry.spelled_out.split(" ")
    return " ".join(word for word in words if not word.startswith((f"{_SHARE}=", "train_share=")))


def by_share(section: Section) -> dict[str, list[Entry]]:
    """Returns the setups that ran on several shares of the training groups, the least first."""
    models = sorted((entry for entry in section.models if entry.kind == "model"), key=_share)
    lines = grouped(models, _apart_from_share)
    return {label: lines[label] for label in sorted(lines) if len(lines[label]) > 1}


def learning(sections: Sequence[Section], figure: Figure) -> None:
    """Draws each setup's main score against its share of the training groups."""
    grid = drawing.panels(figure, len(sections), 3.4)
    labels = sorted({label for section in sections for label in by_share(section)})
    colours = drawing.colours_for(labels)
    for axes, section in zip(grid, sections, strict=True):
        score, scale = (ERROR, 1) if section.of_times else ("accuracy", 100)
        for label, entries in by_share(section).items():
            shares, colour = [100 * _share(entry) for entry in entries], colours[label]
            scores = [scale * entry.scores[score] for entry in entries]
            axes.plot(shares, scores, "o-", color=colour, label=drawing.wrapped(plain(label)))
            if section.intervals:
                ends = [section.intervals[entry][score] for entry in entries]
                lows, highs = [scale * i.low for i in ends], [scale * i.high for i in ends]
                axes.fill_between(shares, lows, highs, color=colour, alpha=0.12, linewidth=0)
        mark = scale * section.static.scores[score]
        name = section.static.label if section.of_times else "static choice"
        axes.axhline(mark, color=GREY, linestyle="--", linewidth=1.2, label=name)
        axes.set(title=plain(section.where), xlabel="training groups used, %", xlim=(0, 104))
        axes.grid(axis="y")
    grid[0].set_ylabel("median error factor" if sections[0].of_times else "accuracy, %")
    drawing.legend(figure, grid)


def _mean(curves: Iterable[Sequence[float]]) -> list[float]:
    """Returns each epoch's mean, over the fits that had not stopped by then."""
    return [fmean(x for x in epoch if x is not None) for epoch in zip_longest(*curves)]


def by_epoch(entry: Entry) -> dict[str, list[float]]:
    """Returns the mean training `loss` and validation scores, or nothing without validation."""
    curves = defaultdict(list)
    for fold in (fold for run in entry.runs.values() for fold in run.folds if fold.curves):
        for name, curve in {"loss": fold.curve, **fold.curves}.items():
            curves[name].append(curve)
    return {name: _mean(fits) for name, fits in curves.items()}


def validation(sections: Sequence[Section], colours: Colours, figure: Figure) -> None:
    """Draws each validation score against the epoch, and the training loss beside the first."""
    columns = {"val_loss": "loss", "val_accuracy": "accuracy", "val_speedup": "speedup"}
    if sections[0].of_times:
        columns = {"val_loss": "loss", f"val_{ERROR}": "error", "val_within_2x": "within 2x"}
    figure.set_size_inches(drawing.WIDTH, 2.5 * len(sections) + 0.9)
    rows = figure.subplots(len(sections), len(columns), squeeze=False)
    for row, section in zip(rows, sections, strict=True):
        for entry in section.listed:
            curves, colour = by_epoch(entry), colours[entry.label]
            label = drawing.wrapped(plain(entry.label))
            for axes, score in zip(row, columns, strict=True):
                _line(axes, curves.get(score), color=colour, label=label)
            _line(row[0], curves.get("loss"), color=colour, linestyle=":")
        for axes, title in zip(row, columns.values(), strict=True):
            axes.set(title=plain(f"{section.where}: {title}"), xlabel="epoch")
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
            axes.grid(axis="y")
    drawing.legend(figure, list(rows.flat))


def _line(axes: Axes, curve: Sequence[float] | None, **style: Any) -> None:
    if curve:
        axes.plot(range(1, len(curve) + 1), curve, marker="" if curve[1:] else "o", **style)
