"""The file that `--plot` names, which is checked before any work and written after it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from zoo.errors import UserError
from zoo.system.files import guard_output, output_file, write_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_MOST_PANELS = 24


def check_panels(panels: int, remedy: str) -> None:
    """Refuses a plot with too many panels. `remedy` is a way to fewer, beside --kernel."""
    if panels > _MOST_PANELS:
        raise UserError(
            f"--plot would draw {panels} panels, and the limit is {_MOST_PANELS}. Choose a kernel "
            f"with --kernel, or {remedy}."
        )


def output(name: str, inputs: Iterable[Path | str], force: bool) -> Path:
    """Returns the plot's path, unless its kind is unknown or it would replace another file."""
    from zoo.results.drawing import is_plot

    path = output_file(name, "--plot")
    guard_output(path, "a plot", is_plot, inputs, force)
    if path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise UserError(f"Cannot draw {path}. End its name in .svg, .png or .pdf.")
    return path


def write(path: Path, title: str, draw: Callable[["Figure"], None]) -> None:
    """Draws a figure into a path that `output` returned."""
    from zoo.results.drawing import render

    write_output(path, render(title, draw, path.suffix.lower()[1:]))
