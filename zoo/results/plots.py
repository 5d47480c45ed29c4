"""The plots that a report allows. Those of scores follow Brauckmann et al. (CC 2020)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.results import curves, drawing
from zoo.results.bootstrap import LEVEL
from zoo.results.comparison import ALL, SPLITS, Report, Section, grouped
from zoo.results.drawing import GREY, INK, Bar, Colours
from zoo.results.entries import Entry
from zoo.results.published import Published
from zoo.results.tables import labels
from zoo.results.times import ERROR
from zoo.system.text import plain

_WHISKERS = f"Whiskers are {LEVEL:.0%} intervals over applications."
_BARS = {
    "accuracy": (100, 0, ".1f"),
    "accuracy_difference": (100, 0, "+z.1f"),
    "speedup": (1, 1, ".2f"),
    ERROR: (1, 1, ".2f"),
    "first_pick": (100, 0, ".0f"),
}
"""The scale, the origin and the format of each score that is drawn as bars."""
_TIME_SCORES = {
    ERROR: "median error factor",
    "first_pick": "the first pick's share of the best speed, %",
}
_HELD_OUT = {
    "random": "random\n(new rows)",
    "kernel": "kernel\n(new kernels)",
    "application": "application\n(new programs)",
    "suite": "suite\n(new suites)",
}


@dataclass(frozen=True)
class Plot:
    name: str
    """A name that no other plot of its report has, and that is safe in a path."""
    title: str
    caption: str
    sections: tuple[Section, ...]
    """The sections that it shows."""
    draw: Callable[[Figure], None]

    def render(self, form: str) -> bytes:
        return drawing.render(self.title, self.draw, form)


class _BarPanel(NamedTuple):
    """The bars of one section."""

    title: str
    section: Section
    entries: Sequence[Entry]
    published: Sequence[Published] = ()


def _bars_of(panel: _BarPanel, score: str, colours: Colours) -> dict[str, Bar]:
    """Returns by label a bar for each entry and each published figure that has `score`."""
    scale, bars = _BARS[score][0], {}
    for entry in panel.entries:
        colour = colours.get(entry.label, GREY)
        if interval := panel.section.intervals.get(entry, {}).get(score):
            ends = scale * interval.low, scale * interval.high
            bars[plain(entry.label)] = Bar(scale * interval.value, colour, ends)
        elif score in entry.scores:
            bars[plain(entry.label)] = Bar(scale * entry.scores[score], colour)
    for figure in panel.published:
        if score in figure.scores:
            bars[figure.label] = Bar(scale * figure.scores[score], None)
    return bars


def _annotate(axes: Axes, score: str, section: Section) -> None:
    """Names the axis of a panel of bars, and draws the lines that the bars are read against."""
    if score in _TIME_SCORES:
        axes.set_xlabel(_TIME_SCORES[score])
    elif score == "accuracy_difference":
        axes.axvline(0, color=INK, linewidth=1)
        axes.set_xlabel(f"points over {plain(section.control.label)}")
    else:
        static = _BARS[score][0] * section.static.scores[score]
        axes.axvline(static, color=INK, linestyle="--", linewidth=1, label="static choice")
        if score == "accuracy":
            axes.set(xlim=(0, 100), xticks=range(0, 101, 25), xlabel="accuracy, %")
        else:
            oracle = section.oracle.scores[score]
            axes.axvline(oracle, color=INK, linestyle=":", linewidth=1.2, label="oracle")
            axes.set_xlabel(section.gain_name)


def _bar_plot(score: str, panels: Sequence[_BarPanel], colours: Colours, figure: Figure) -> None:
    """Draws one score as bars. All panels have the same rows, with the published figures last."""
    bars = [_bars_of(panel, score, colours) for panel in panels]
    is_published = {label: bar.colour is None for shown in bars for label, bar in shown.items()}
    rows = sorted(is_published, key=is_published.__getitem__)
    grid = drawing.panels(figure, len(panels), drawing.bars_height(rows))
    for axes, panel, shown in zip(grid, panels, bars, strict=True):
        drawing.bars(axes, rows, shown, *_BARS[score][1:])
        axes.set_title(plain(panel.title))
        _annotate(axes, score, panel.section)
    drawing.same_range(grid)
    drawing.legend(figure, grid)


def _rivals(section: Section) -> list[Entry]:
    """Returns the models that have a paired difference from the control."""
    return [e for e in section.listed if e is not section.control and e in section.intervals]


def _suites(sections: Sequence[Section], colours: Colours, figure: Figure) -> None:
    grid = drawing.panels(figure, len(sections), 2.3, across=1)
    for axes, section in zip(grid, sections, strict=True):
        series = {}
        for entry in (*section.listed, section.static):
            values = [100 * scores["accuracy"] for scores in entry.suites.values()]
            label = plain(entry.label) if entry.fitted else "static choice"
            colour = colours[entry.label] if entry.fitted else GREY
            series[label] = (colour, [*values, sum(values) / len(values)])
        drawing.columns(axes, [*map(plain, section.static.suites), "mean"], series)
        axes.set(title=plain(section.where), ylabel="accuracy, %", ylim=(0, 100))
    drawing.legend(figure, grid)


def _memory(ladders: Sequence[Sequence[Section]], colours: Colours, figure: Figure) -> None:
    """Draws accuracy against the split. A ladder has one platform's section for each split."""
    grid = drawing.panels(figure, len(ladders), 3.6)
    for axes, ladder in zip(grid, ladders, strict=True):
        points = ((x, entry) for x, section in enumerate(ladder) for entry in section.listed)
        lines = grouped(points, lambda point: point[1].label)
        for label, line in lines.items():
            scores = {x: 100 * entry.scores["accuracy"] for x, entry in line}
            marker = "s" if line[0][1].blind else "o"
            (drawn,) = axes.plot(list(scores), list(scores.values()), marker=marker, markersize=5)
            drawn.set(color=colours[label], label=drawing.wrapped(plain(label)))
        static = [100 * section.static.scores["accuracy"] for section in ladder]
        axes.plot(static, "--", color=GREY, linewidth=1.2, label="static choice", zorder=1)
        axes.set_xticks(range(len(ladder)), [_HELD_OUT[section.split] for section in ladder])
        axes.set(
            title=plain(f"{ladder[0].where} {ladder[0].flaws}".strip()),
            xlim=(-0.35, len(ladder) - 0.65),
        )
        axes.grid(axis="y")
    grid[0].set_ylabel("accuracy, %")
    drawing.legend(figure, grid)


def _estimates(shown: Sequence[tuple[Section, Entry]], figure: Figure) -> None:
    """Draws each entry's estimates against the measured costs, with a colour for each choice."""
    grid = drawing.panels(figure, len(shown), 3.3, across=3, shared=False)
    colours = drawing.colours_for(choice for section, _ in shown for choice in section.rows.choices)
    for axes, (section, entry) in zip(grid, shown, strict=True):
        rows, unit = entry.rows, f", {plain(section.unit)}" if section.unit else ""
        series = {
            plain(choice): (colours[choice], rows.costs[:, i], rows.estimates[:, i])
            for i, choice in enumerate(rows.choices)
            if not np.isnan(rows.costs[:, i]).all()
        }
        drawing.parity(axes, series)
        error = f"{plain(section.where)}, error {entry.scores[ERROR]:.2f}"
        axes.set_title(f"{plain(entry.label)}\n{error}")
        axes.set(xlabel=f"measured{unit}", ylabel=f"estimated{unit}")
    drawing.legend(figure, grid)


def _of_times(
    name: str, title: str, sections: tuple[Section, ...], colours: Colours
) -> Iterator[Plot]:
    for score, axis in _TIME_SCORES.items():
        if scored := tuple(s for s in sections if score in s.models[0].scores):
            panels = [_BarPanel(s.where, s, [*s.listed, *s.controls]) for s in scored]
            draw = partial(_bar_plot, score, panels, colours)
            yield Plot(f"{name} {score}", title, f"{axis.capitalize()}. {_WHISKERS}", scored, draw)


def _of_choices(
    name: str, title: str, sections: tuple[Section, ...], colours: Colours
) -> Iterator[Plot]:
    first = sections[0]
    panels = [_BarPanel(s.where, s, s.listed, s.published) for s in sections]
    for score, what in (("accuracy", "Accuracy"), ("speedup", f"Geometric-mean {first.gain_name}")):
        draw = partial(_bar_plot, score, panels, colours)
        yield Plot(f"{name} {score}", title, f"{what}. {_WHISKERS}", sections, draw)
    if paired := tuple(section for section in sections if _rivals(section)):
        other = "the baseline" if first.baseline else "a control that never sees code"
        caption = f"Paired difference in accuracy from {other}. {_WHISKERS}"
        panels = [_BarPanel(s.where, s, _rivals(s)) for s in paired]
        draw = partial(_bar_plot, "accuracy_difference", panels, colours)
        yield Plot(f"{name} difference", title, caption, paired, draw)
    if held := tuple(s for s in sections if s.holds_out_suites and s.platform != ALL):
        caption = "Accuracy on each suite, after training on the others."
        yield Plot(f"{name} suites", title, caption, held, partial(_suites, held, colours))


def _of_split(sections: tuple[Section, ...], colours: Colours) -> Iterator[Plot]:
    """Yields the plots of `sections`, which differ only in their platform."""
    first = sections[0]
    name = f"{first.subject} {first.split} {first.variant} {ALL * (first.platform == ALL)}"
    title = ", ".join(
        filter(None, [first.subject, f"{first.split} split", first.variant, first.shared])
    )
    yield from (_of_times if first.of_times else _of_choices)(name, title, sections, colours)
    if estimating := [(s, e) for s in sections for e in s.listed if ERROR in e.scores]:
        caption = (
            "Estimated against measured cost on the test rows, for the first seed. The band is a "
            "factor of two either way. An estimate of zero or less lies on the lower edge."
        )
        yield Plot(f"{name} estimates", title, caption, sections, partial(_estimates, estimating))
    if grown := tuple(section for section in sections if curves.by_share(section)):
        caption = f"The score on the same test rows, with {LEVEL:.0%} intervals over applications."
        yield Plot(f"{name} learning", title, caption, grown, partial(curves.learning, grown))
    if watched := tuple(s for s in sections if any(map(curves.by_epoch, s.listed))):
        caption = (
            "Scores on the validation rows, as a mean over the folds and seeds that were still "
            "training. The dotted line is the loss on the training rows."
        )
        draw = partial(curves.validation, watched, colours)
        yield Plot(f"{name} validation", title, caption, watched, draw)


def _variations(section: Section) -> list[Entry]:
    """Returns the entries of the models that ran on several representations."""
    families = grouped(section.listed, lambda entry: entry.model).values()
    return [e for family in families if len({e.representation for e in family}) > 1 for e in family]


def _of_subject(subject: str, sections: Sequence[Section], colours: Colours) -> Iterator[Plot]:
    """Yields the plots that span the splits of one task and data set."""
    # Other folds are never averaged in; the fullest section stands for its split.
    fullest = [
        max(rivals, key=lambda section: (len(section.rows), len(section.models)))
        for rivals in grouped(sections, lambda s: (s.split, s.platform, s.data, s.flaws)).values()
    ]
    steps = (s for s in fullest if s.split in SPLITS and s.platform != ALL)
    ladders = list(grouped(steps, lambda s: (s.platform, s.data, s.flaws)).values())
    ladders = [ladder for ladder in ladders if len(ladder) > 1]
    if ladders:
        caption = (
            "Accuracy as ever more is held out. What a model loses from left to right is how "
            "much of its score was memory. Squares mark models that never see the code. With "
            "suites held out, accuracy is the mean over suites."
        )
        used = tuple(section for ladder in ladders for section in ladder)
        title = f"{subject}: how much of a score is memory"
        yield Plot(f"{subject} memory", title, caption, used, partial(_memory, ladders, colours))
    varied = [section for section in fullest if _variations(section)]
    pooled = {section.split for section in varied if section.platform == ALL}
    varied = [s for s in varied if s.platform == ALL or s.split not in pooled]
    if varied:
        panels = [
            _BarPanel(f"{s.split}, {s.where} {s.flaws}".strip(), s, _variations(s)) for s in varied
        ]
        for score in ("accuracy", "speedup"):
            caption = f"One model's {score} on several representations. {_WHISKERS}"
            draw = partial(_bar_plot, score, panels, colours)
            title = f"{subject}: representations"
            yield Plot(f"{subject} representations {score}", title, caption, tuple(varied), draw)


def plots(report: Report) -> list[Plot]:
    """Returns every plot that the results allow. Nothing is drawn until one is rendered."""
    allowed: list[Plot] = []
    for subject, sections in grouped(report.sections, lambda section: section.subject).items():
        rows = sorted({entry.label for section in sections for entry in section.listed})
        colours = drawing.colours_for(rows)
        allowed += _of_subject(subject, [s for s in sections if not s.of_times], colours)
        for same in grouped(sections, lambda s: (s.split, s.variant, s.platform == ALL)).values():
            allowed += _of_split(tuple(same), colours)
    names = labels(plot.name for plot in allowed)
    return [replace(plot, name=name) for plot, name in zip(allowed, names, strict=True)]
