"""The plots that a report allows. Those of scores follow Brauckmann et al. (CC 2020)."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.results import curves, drawing
from zoo.results.bootstrap import LEVEL
from zoo.results.breakdown import by_suite
from zoo.results.comparison import ALL, SPLITS, Report, Section, grouped
from zoo.results.drawing import GREY, INK, PALETTE, Bar, Colours
from zoo.results.entries import Entry
from zoo.results.tables import labels
from zoo.results.times import ERROR
from zoo.system.text import plain

_WHISKERS = f"Whiskers are {LEVEL:.0%} intervals over applications."
_TIME_SCORES = {
    ERROR: (1, 1, ".2f", "median error factor"),
    "first_pick": (100, 0, ".0f", "the first pick's share of the best speed, %"),
}
"""The scale, origin, format and axis of each plot of times."""
_HELD_OUT = {
    "random": "random\n(new rows)",
    "kernel": "kernel\n(new kernels)",
    "application": "application\n(new programs)",
    "suite": "suite\n(new suites)",
}


@dataclass(frozen=True)
class Plot:
    name: str
    """Unique in its report, and safe as a file's."""
    title: str
    caption: str
    sections: tuple[Section, ...]
    """Those that it shows."""
    draw: Callable[[Figure], None]

    def render(self, form: str) -> bytes:
        """As `svg`, `png` or `pdf`. The same results give the same bytes."""
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
        file = io.BytesIO()
        with matplotlib.style.context(["default", drawing.STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(layout="constrained")
            figure.set_layout_engine("constrained", wspace=0.05, hspace=0.06)
            figure.suptitle(drawing.wrapped(plain(self.title), 75), x=0.005, ha="left", fontsize=11)
            self.draw(figure)
            drawing.fit_names(figure)
            figure.savefig(file, format=form, dpi=150, metadata=undated)
        return file.getvalue()


def is_plot(head: bytes) -> bool:
    """Whether a file that starts so may be one that `Plot.render` made."""
    return head.startswith(b"%PDF") or b"Matplotlib" in head


def _bar(section: Section, entry: Entry, score: str, scale: float, colours: Colours) -> Bar:
    found = section.intervals.get(entry, {}).get(score)
    value = found.value if found else entry.scores[score]
    ends = (scale * found.low, scale * found.high) if found else None
    return Bar(scale * value, colours.get(entry.label, GREY), ends)


def _bar_panels(
    figure: Figure, found: Sequence[Mapping[str, Bar]], origin: float, form: str
) -> list[Axes]:
    hollow = {label: bar.colour is None for each in found for label, bar in each.items()}
    rows = sorted(hollow, key=hollow.__getitem__)
    grid = drawing.panels(figure, len(found), drawing.bars_height(rows))
    for axes, each in zip(grid, found, strict=True):
        drawing.bars(axes, rows, each, origin, form)
    return grid


def _scores(
    score: str,
    shown: Sequence[tuple[str, Section, Sequence[Entry]]],
    published: bool,
    colours: Colours,
    figure: Figure,
) -> None:
    """A panel for each title, section and entries that are `shown`."""
    scale, origin, form = (100, 0, ".1f") if score == "accuracy" else (1, 1, ".2f")
    found = [
        {plain(entry.label): _bar(section, entry, score, scale, colours) for entry in entries}
        | {
            each.label: Bar(scale * each.scores[score], None)
            for each in section.published
            if published and score in each.scores
        }
        for _, section, entries in shown
    ]
    grid = _bar_panels(figure, found, origin, form)
    for axes, (title, section, _) in zip(grid, shown, strict=True):
        axes.set_title(title)
        static, oracle = (scale * e.scores[score] for e in (section.static, section.oracle))
        axes.axvline(static, color=INK, linestyle="--", linewidth=1, label="static choice")
        if score == "accuracy":
            axes.set(xlim=(0, 100), xticks=range(0, 101, 25), xlabel="accuracy, %")
        else:
            axes.axvline(oracle, color=INK, linestyle=":", linewidth=1.2, label="oracle")
            axes.set_xlabel("energy gain" if section.joules else "speedup")
    drawing.same_range(grid)
    drawing.legend(figure, grid)


def _rivals(section: Section) -> list[Entry]:
    return [e for e in section.listed if e is not section.control and e in section.intervals]


def _differences(sections: Sequence[Section], colours: Colours, figure: Figure) -> None:
    found = [
        {plain(e.label): _bar(s, e, "accuracy_difference", 100, colours) for e in _rivals(s)}
        for s in sections
    ]
    grid = _bar_panels(figure, found, 0, "+z.1f")
    for axes, section in zip(grid, sections, strict=True):
        axes.axvline(0, color=INK, linewidth=1)
        axes.set(title=plain(section.where), xlabel=f"points over {plain(section.control.label)}")
    drawing.same_range(grid)


def _suites(sections: Sequence[Section], colours: Colours, figure: Figure) -> None:
    grid = drawing.panels(figure, len(sections), 2.3, across=1)
    for axes, section in zip(grid, sections, strict=True):
        series = {}
        for entry in (*section.listed, section.static):
            values = [100 * scores.accuracy for scores in by_suite(entry).values()]
            label = plain(entry.label) if entry.fitted else "static choice"
            colour = colours[entry.label] if entry.fitted else GREY
            series[label] = (colour, [*values, sum(values) / len(values)])
        drawing.columns(axes, [*map(plain, by_suite(section.static)), "mean"], series)
        axes.set(title=plain(section.where), ylabel="accuracy, %", ylim=(0, 100))
    drawing.legend(figure, grid)


def _memory(ladders: Sequence[Sequence[Section]], colours: Colours, figure: Figure) -> None:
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
    grid = drawing.panels(figure, len(shown), 3.3, across=3, shared=False)
    choices = dict.fromkeys(choice for section, _ in shown for choice in section.rows.choices)
    colours = dict(zip(choices, cycle(PALETTE), strict=False))
    for axes, (section, entry) in zip(grid, shown, strict=True):
        rows, unit = entry.rows, f", {plain(section.unit)}" if section.unit else ""
        series = {
            plain(choice): (colours[choice], rows.costs[:, i], rows.estimates[:, i])
            for i, choice in enumerate(rows.choices)
            if not np.isnan(rows.costs[:, i]).all()
        }
        drawing.parity(axes, series)
        error = f"{plain(section.where)}, error {entry.scores['error_factor']:.2f}"
        axes.set_title(f"{plain(entry.label)}\n{error}")
        axes.set(xlabel=f"measured{unit}", ylabel=f"estimated{unit}")
    drawing.legend(figure, grid)


def _time_scores(score: str, sections: Sequence[Section], colours: Colours, figure: Figure) -> None:
    scale, origin, form, axis = _TIME_SCORES[score]
    found = [
        {
            plain(e.label): _bar(s, e, score, scale, colours)
            for e in s.entries
            if score in e.scores and e.listed
        }
        for s in sections
    ]
    grid = _bar_panels(figure, found, origin, form)
    for axes, section in zip(grid, sections, strict=True):
        axes.set(title=plain(section.where), xlabel=axis)
    drawing.same_range(grid)


def _of_times(
    name: str, title: str, sections: tuple[Section, ...], colours: Colours
) -> Iterator[Plot]:
    for score, (*_, axis) in _TIME_SCORES.items():
        if scored := tuple(s for s in sections if score in s.models[0].scores):
            draw = partial(_time_scores, score, scored, colours)
            yield Plot(f"{name} {score}", title, f"{axis.capitalize()}. {_WHISKERS}", scored, draw)


def _of_choices(
    name: str, title: str, sections: tuple[Section, ...], colours: Colours
) -> Iterator[Plot]:
    first = sections[0]
    shown = [(plain(section.where), section, section.listed) for section in sections]
    gain = "energy gain" if first.joules else "speedup"
    for score, what in (("accuracy", "Accuracy"), ("speedup", f"Geometric-mean {gain}")):
        draw = partial(_scores, score, shown, True, colours)
        yield Plot(f"{name} {score}", title, f"{what}. {_WHISKERS}", sections, draw)
    if paired := tuple(section for section in sections if _rivals(section)):
        other = "the baseline" if first.baseline else "a control that never sees code"
        caption = f"Paired difference in accuracy from {other}. {_WHISKERS}"
        draw = partial(_differences, paired, colours)
        yield Plot(f"{name} difference", title, caption, paired, draw)
    if held := tuple(s for s in sections if s.holds_out_suites and s.platform != ALL):
        caption = "Accuracy on each suite, after training on the others."
        yield Plot(f"{name} suites", title, caption, held, partial(_suites, held, colours))


def _of_split(sections: tuple[Section, ...], colours: Colours) -> Iterator[Plot]:
    """`sections` differ only in their platform; or there is one, of all platforms."""
    first = sections[0]
    name = f"{first.subject} {first.split} {first.variant} {ALL * (first.platform == ALL)}"
    title = ", ".join(
        filter(None, [first.subject, f"{first.split} split", first.variant, first.shared])
    )
    yield from (_of_times if first.of_times else _of_choices)(name, title, sections, colours)
    if estimating := [(s, e) for s in sections for e in s.listed if "error_factor" in e.scores]:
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
    """The entries of the models that ran on several representations."""
    families = grouped(section.listed, lambda entry: entry.model).values()
    return [e for each in families if len({e.representation for e in each}) > 1 for e in each]


def _of_subject(subject: str, sections: Sequence[Section], colours: Colours) -> Iterator[Plot]:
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
        shown = [
            (plain(f"{s.split}, {s.where} {s.flaws}".strip()), s, _variations(s)) for s in varied
        ]
        for score in ("accuracy", "speedup"):
            caption = f"One model's {score} on several representations. {_WHISKERS}"
            draw = partial(_scores, score, shown, False, colours)
            title = f"{subject}: representations"
            yield Plot(f"{subject} representations {score}", title, caption, tuple(varied), draw)


def plots(report: Report) -> list[Plot]:
    """Every plot that the results allow. Nothing is drawn until one is rendered."""
    found: list[Plot] = []
    for subject, sections in grouped(report.sections, lambda section: section.subject).items():
        rows = sorted({entry.label for section in sections for entry in section.listed})
        colours = dict(zip(rows, cycle(PALETTE), strict=False))
        found += _of_subject(subject, [s for s in sections if not s.of_times], colours)
        for same in grouped(sections, lambda s: (s.split, s.variant, s.platform == ALL)).values():
            found += _of_split(tuple(same), colours)
    names = labels(plot.name for plot in found)
    return [replace(plot, name=name) for plot, name in zip(found, names, strict=True)]
