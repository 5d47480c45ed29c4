"""The kinds of chart that the plots use. Each draws one panel, and knows nothing of results."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray

from zoo.system.text import plain

GREY = "#8a9099"
INK = "#1f2530"
# Okabe and Ito's colours, which stay apart for colour-blind readers, and then six more.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#9988dd", "#999933", "#cc6677", "#44aa99", "#ddcc77", "#aa4499"),
)
_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "font.size": 9,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "kernel-zoo",
    "text.parse_math": False,  # a `$` in a name is a dollar sign
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}
WIDTH = 9.5
_ACROSS = 100
"""About this many letters fit side by side under a panel of the full width."""
_MOST_VECTORS = 5000
"""More values than this are drawn as pixels, which keeps a page small."""

Colours = Mapping[str, str]
"""The colour of each entry's label, or of each device."""


@dataclass(frozen=True)
class Bar:
    value: float
    colour: str | None
    """None for a published figure, which is drawn hollow."""
    interval: tuple[float, float] | None = None


def render(title: str, draw: Callable[[Figure], None], form: str) -> bytes:
    """Returns what `draw` puts on a figure, as `svg`, `png` or `pdf`. The bytes hold no date."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form)
    file = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure()
        figure.set_layout_engine("constrained", wspace=0.05, hspace=0.06)
        figure.suptitle(wrapped(plain(title), 75), x=0.005, ha="left", fontsize=11)
        draw(figure)
        _fit_names(figure)
        figure.savefig(file, format=form, dpi=150, metadata=undated)
    return file.getvalue()


def is_plot(head: bytes) -> bool:
    """Whether a file that starts with `head` may be one that `render` made."""
    return head.startswith(b"%PDF") or b"Matplotlib" in head


def colours_for(names: Iterable[str]) -> Colours:
    """Returns another colour for each name: those of `PALETTE`, and then darker shades of them."""
    distinct = list(dict.fromkeys(names))
    shades = -(-len(distinct) // len(PALETTE))
    colours = {}
    for position, name in enumerate(distinct):
        shade, hue = divmod(position, len(PALETTE))
        red, green, blue = ((1 - shade / shades) * part for part in to_rgb(PALETTE[hue]))
        colours[name] = to_hex((red, green, blue))
    return colours


def plain_numbers(axis: Axis, form: str = "{x:g}", minor: bool = False) -> None:
    """Labels a logarithmic axis without mathematics, which is off so that a name stays text."""
    axis.set_major_formatter(form)
    axis.set_minor_formatter(form if minor else "")


def wrapped(label: str, width: int = 38, most_lines: int = 4) -> str:
    """Returns `label` in lines. A long one loses its middle, since names differ at the ends."""
    lines = textwrap.wrap(label, width, break_on_hyphens=False)
    if len(lines) > most_lines:
        lines[most_lines - 2 : -1] = [f"{lines[most_lines - 2][: width - 3]}..."]
    return "\n".join(lines)


def panels(
    figure: Figure, count: int, height: float, across: int = 2, shared: bool = True
) -> list[Axes]:
    """Returns `count` panels in rows of about `across`, with one vertical axis if `shared`."""
    rows = -(-count // across)
    columns = -(-count // rows)
    figure.set_size_inches(WIDTH if columns > 1 or across == 1 else 7, rows * height + 0.7)
    grid = list(figure.subplots(rows, columns, squeeze=False, sharey=shared).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]


def bars_height(labels: Sequence[str]) -> float:
    lines = max(wrapped(label).count("\n") for label in labels)
    return 0.8 + len(labels) * (0.26 + 0.19 * lines)


def bars(
    axes: Axes, labels: Sequence[str], shown: Mapping[str, Bar], origin: float, form: str
) -> None:
    """Draws a horizontal bar from `origin`, with its figure, for each label that is `shown`."""
    for y, label in enumerate(labels):
        if (bar := shown.get(label)) is None:
            continue
        face, edge = (bar.colour, bar.colour) if bar.colour else ("white", GREY)
        hatch = None if bar.colour else "////"
        axes.barh(y, bar.value - origin, 0.66, origin, color=face, edgecolor=edge, hatch=hatch)
        if bar.interval:
            axes.plot(bar.interval, (y, y), color=INK, linewidth=0.9, marker="|", markersize=5)
        # In a column of their own, the figures never meet a whisker or a reference line.
        place = axes.get_yaxis_transform()
        axes.text(1.02, y, format(bar.value, form), transform=place, va="center", fontsize=8.5)
    axes.set_yticks(range(len(labels)), [wrapped(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.use_sticky_edges = False
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x")


def same_range(grid: Sequence[Axes]) -> None:
    """Gives all panels one horizontal scale."""
    ends = [end for axes in grid for end in axes.get_xlim()]
    for axes in grid:
        axes.set_xlim(min(ends), max(ends))


def columns(
    axes: Axes, groups: Sequence[str], series: Mapping[str, tuple[str, Sequence[float]]]
) -> None:
    """Draws for each of `groups` a vertical bar of each series, given as its colour and values."""
    width = 0.8 / len(series)
    for i, (label, (colour, values)) in enumerate(series.items()):
        places = [x - 0.4 + (i + 0.5) * width for x in range(len(groups))]
        axes.bar(places, values, width * 0.92, color=colour, label=wrapped(label))
    if max(map(len, groups)) <= _ACROSS / len(groups):
        axes.set_xticks(range(len(groups)), groups)
    else:
        names = [wrapped(name, 24, 2) if len(groups) < 20 else name[:24] for name in groups]
        axes.set_xticks(range(len(groups)), names, rotation=90)
        figure = axes.get_figure(root=True)
        assert figure
        figure.set_figheight(figure.get_figheight() + 1.3)
    axes.tick_params(axis="x", length=0)
    axes.grid(axis="y")


def parity(axes: Axes, series: Mapping[str, tuple[str, NDArray[Any], NDArray[Any]]]) -> None:
    """Draws each series, given as its colour, x and y, log-log around the line of equality."""
    values = np.concatenate([side for _, x, y in series.values() for side in (x, y)])
    values = values[np.isfinite(values) & (values > 0)]
    ends = np.array([values.min() / 2, values.max() * 2])
    axes.fill_between(ends, ends / 2, ends * 2, color=GREY, alpha=0.18, linewidth=0)
    axes.plot(ends, ends, color=INK, linewidth=0.8)
    many = len(values) > _MOST_VECTORS
    for label, (colour, x, y) in series.items():
        (points,) = axes.plot(x, np.clip(y, *ends), "o", color=colour, label=wrapped(label))
        points.set(markersize=2 if many else 3.5, markeredgewidth=0, alpha=0.3 if many else 0.6)
        points.set(rasterized=many, clip_on=False, in_layout=False)
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, box_aspect=1)
    plain_numbers(axes.xaxis)
    plain_numbers(axes.yaxis)


def legend(figure: Figure, grid: Sequence[Axes]) -> None:
    """Draws one legend under all panels."""
    artists: list[Any] = [artist for axes in grid for artist in (*axes.containers, *axes.lines)]
    named = {str(artist.get_label()): artist for artist in artists}
    named = {label: artist for label, artist in named.items() if not label.startswith("_")}
    if named:
        across = max(1, min(5, 100 // (8 + max(len(label.split("\n")[0]) for label in named))))
        drawn = figure.legend(named.values(), named, loc="outside lower center", ncols=across)
        for line in drawn.get_lines():
            line.set(alpha=1, markersize=5)
        figure.set_figheight(figure.get_figheight() + 0.2 * ((len(named) - 1) // across))


def _fit_names(figure: Figure) -> None:
    """Wraps each panel's title and lower label to its width, so that neighbours do not overlap."""
    for axes in figure.axes:
        grid = axes.get_gridspec()
        width = int(7.5 * figure.get_figwidth() / (grid.ncols if grid else 1))
        for text in (axes.title, axes.xaxis.label):
            lines = text.get_text().split("\n")
            text.set_text("\n".join(wrapped(line, width, 3) for line in lines))
    # The lines that this adds must not come out of the panels' own height.
    titles = [
        axes.title.get_text().count("\n") + axes.get_xlabel().count("\n") for axes in figure.axes
    ]
    figure.set_figheight(figure.get_figheight() + 0.17 * max(titles, default=0))
