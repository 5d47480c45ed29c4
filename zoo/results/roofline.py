"""A kernel's rate under a device's two ceilings (Williams, Waterman and Patterson, CACM 2009)."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.results import drawing
from zoo.system.text import plain

_REACH = 1e3
"""A kernel with next to no traffic is drawn at this many times the ridge's intensity."""


@dataclass(frozen=True)
class Roofline:
    """The rates of one kernel on one device, and that device's peaks, in billions a second."""

    title: str
    operations: str
    unit: str
    gops: float
    peak_gops: float
    gbps: float
    peak_gbps: float

    @property
    def ridge(self) -> float:
        """The operations for each byte from which memory no longer bounds a kernel."""
        return self.peak_gops / self.peak_gbps

    @property
    def intensity(self) -> float:
        """The kernel's operations for each byte to or from memory."""
        return self.gops / max(self.gbps, self.gops / self.ridge / _REACH) if self.gops else 0

    def ceiling(self, intensity: float) -> float:
        return min(self.peak_gops, intensity * self.peak_gbps)


def _panel(axes: Axes, roofline: Roofline) -> None:
    ridge, peak = roofline.ridge, roofline.peak_gops
    intensity = roofline.intensity or ridge
    left, right = min(intensity, ridge / 10) / 8, max(intensity, ridge * 10) * 8
    corners = [left, ridge, right]
    roof = [roofline.ceiling(corner) for corner in corners]
    axes.plot(corners, roof, color=drawing.INK, linewidth=1.5, label="the device's peaks")
    peaks = f"{peak:,.0f} {roofline.unit}, {roofline.peak_gbps:,.0f} GB/s "
    axes.text(right, peak * 1.25, peaks, ha="right")
    if roofline.gops:
        ceiling, colour = roofline.ceiling(intensity), drawing.PALETTE[0]
        axes.vlines(intensity, roofline.gops, ceiling, color=colour, linestyle=":", linewidth=1)
        axes.plot(intensity, roofline.gops, "o", color=colour, label="the kernel, as estimated")
        is_left = intensity**2 < left * right
        axes.annotate(
            f"{float(f'{100 * roofline.gops / ceiling:.2g}'):g}% of its ceiling",
            (intensity, roofline.gops),
            (6 if is_left else -6, -12),
            textcoords="offset points",
            ha="left" if is_left else "right",
            color=colour,
        )
    axes.set(xscale="log", yscale="log", xlim=(left, right))
    axes.set_ylim(min(roof[0], roofline.gops / 4 or peak), peak * 3)
    axes.set(xlabel=f"{roofline.operations} per byte of memory traffic", ylabel=roofline.unit)
    axes.set_title(drawing.wrapped(plain(roofline.title)))
    axes.grid()
    for axis in (axes.xaxis, axes.yaxis):
        drawing.plain_numbers(axis, "{x:,g}")


def draw(rooflines: Sequence[Roofline], figure: Figure) -> None:
    """Draws a panel for each of `rooflines`."""
    grid = drawing.panels(figure, len(rooflines), 3.4, shared=False)
    for axes, roofline in zip(grid, rooflines, strict=True):
        _panel(axes, roofline)
    drawing.legend(figure, grid)
