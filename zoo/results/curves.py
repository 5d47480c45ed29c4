"""Plots of how a model learns: epoch by epoch, and from more and more of the training groups."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle, zip_longest
from statistics import fmean

from matplotlib.figure import Figure

from zoo.results import drawing
from zoo.results.comparison import Section, grouped
from zoo.results.drawing import GREY, PALETTE, Colours
from zoo.results.entries import Entry
from zoo.results.settings import completed
from zoo.results.times import ERROR
from zoo.system.text import plain

_SHARE = "split.train_share"


def _share(entry: Entry) -> float:
    return float(completed(entry.settings)[_SHARE])


def _apart_from_share(entry: Entry) -> str:
    words = entry.spelled_out.split(" ")
    return " ".join(word for word in words if not _SHARE.endswith(word.rpartition("=")[0] or " "))


def by_share(section: Section) -> dict[str, list[Entry]]:
    """The setups that ran on several shares of the training groups, from the least share up."""
    models = sorted((entry for entry in section.models if entry.kind == "model"), key=_share)
    lines = grouped(models, _apart_from_share)
    return {label: lines[label] for label in sorted(lines) if len(lines[label]) > 1}


def learning(sections: Sequence[Section], figure: Figure) -> None:
    grid = drawing.panels(figure, len(sections), 3.4)
    labels = sorted({label for section in sections for label in by_share(section)})
    colours = dict(zip(labels, cycle(PALETTE), strict=False))
    for axes, section in zip(grid, sections, strict=True):
        score, scale = (ERROR, 1) if section.of_times else ("accuracy", 100)
        for label, entries in by_share(section).items():
            shares, colour = [100 * _share(entry) for entry in entries], colours[label]
            scores = [scale * entry.scores[score] for entry in entries]
            axes.plot(shares, scores, "o-", color=colour, label=drawing.wrapped(plain(label)))
            if section.intervals:
                found = [section.intervals[entry][score] for entry in entries]
                lows, highs = [scale * i.low for i in found], [scale * i.high for i in found]
                axes.fill_between(shares, lows, highs, color=colour, alpha=0.12, linewidth=0)
        mark = scale * section.static.scores[score]
        name = section.static.label if section.of_times else "static choice"
        axes.axhline(mark, color=GREY, linestyle="--", linewidth=1.2, label=name)
        axes.set(title=plain(section.where), xlabel="training groups used, %", xlim=(0, 104))
        axes.grid(axis="y")
    grid[0].set_ylabel("median error factor" if sections[0].of_times else "accuracy, %")
    drawing.legend(figure, grid)


def _mean(curves: Iterable[Sequence[float]]) -> list[float]:
    """Each epoch's mean, over the fits that had not stopped by then."""
    return [fmean(x for x in epoch if x is not None) for epoch in zip_longest(*curves)]


def by_epoch(entry: Entry) -> dict[str, list[float]]:
    """The training `loss` and the validation scores. Empty if no rows were held out for them."""
    curves = defaultdict(list)
    for fold in (fold for run in entry.runs.values() for fold in run.folds if fold.curves):
        for name, curve in {"loss": fold.curve, **fold.curves}.items():
            curves[name].append(curve)
    return {name: _mean(each) for name, each in curves.items()}


def validation(sections: Sequence[Section], colours: Colours, figure: Figure) -> None:
    columns = {"val_loss": "loss", "val_accuracy": "accuracy", "val_speedup": "speedup"}
    if sections[0].of_times:
        columns = {"val_loss": "loss", f"val_{ERROR}": "error", "val_within_2x": "within 2x"}
    figure.set_size_inches(drawing.WIDTH, 2.5 * len(sections) + 0.9)
    rows = figure.subplots(len(sections), len(columns), squeeze=False)
    for row, section in zip(rows, sections, strict=True):
        found = {entry: by_epoch(entry) for entry in section.listed}
        for axes, (name, title) in zip(row, columns.items(), strict=True):
            for entry, curves in found.items():
                label, colour = drawing.wrapped(plain(entry.label)), colours[entry.label]
                for style, key in (("-", name), (":", title)):
                    if curve := curves.get(key):
                        (line,) = axes.plot(range(1, len(curve) + 1), curve, style, color=colour)
                        line.set(marker="o" * (len(curve) == 1), label=label * (key == name) or "_")
            axes.set(title=plain(f"{section.where}: {title}"), xlabel="epoch")
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
            axes.grid(axis="y")
    drawing.legend(figure, list(rows.flat))
