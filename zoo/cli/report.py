"""`zoo report`: compare the results in one or more folders."""

import argparse
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.console import Console

from zoo.errors import UserError
from zoo.results.baseline import with_baseline
from zoo.results.comparison import Report, compare
from zoo.results.export import to_csv, to_json
from zoo.results.files import PREDICTIONS, RESULT
from zoo.results.markup import to_latex, to_markdown
from zoo.results.tables import cautions, chosen, legend, tables
from zoo.results.terminal import to_text
from zoo.results.text_table import TextTable
from zoo.system.files import add_force, guard_output, output_file, write_output
from zoo.system.text import plain

log = logging.getLogger(__name__)

_SUFFIXES = {
    ".txt": "table",
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".tex": "latex",
    ".html": "html",
}
_TABULAR = ("table", "markdown", "latex")
_REPORT = re.compile(
    rb"""
    (?:\#\#\ )?[^\n]*\ split,\ [^\n]*\n+(?:\|\ )?model\ [^\n]*\n(?:-{9}|\|\ ---)  # table, markdown
    | %\ Needs\ \\usepackage\{booktabs
    | \{\s*"format":\ "kernel-zoo\ report"
    | task,datamodule,split,platform,variant,kind,
    | <!doctype\ html>.{0,400}<title>kernel-zoo\ report
    """,
    re.VERBOSE | re.DOTALL,
)
"""How a report starts, in each format."""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo report",
        description="Compare every job under the folders, beside the static choice, the oracle "
        "and the published figures.",
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    parser.add_argument(
        "--format",
        choices=_SUFFIXES.values(),
        help="default: what the name of --output suggests, or else table",
    )
    parser.add_argument("--output", metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--details",
        action="store_true",
        help="add intervals, suites and the costliest kernels to the table; "
        "the other formats always have them",
    )
    parser.add_argument(
        "--baseline",
        metavar="JOB",
        help="compare every row with this one: a job's folder, or words that fit one row, "
        "such as forest or 'ggnn_ast rounds=1'",
    )
    parser.add_argument(
        "--table",
        metavar="LABEL",
        help="only the table with this label, such as devmap-random-amd-scores, or those whose "
        "labels have its words",
    )
    parser.add_argument("--plots", type=Path, metavar="DIR", help="also save each plot in DIR")
    parser.add_argument("--plot-format", choices=("svg", "png", "pdf"), help="default: svg")
    add_force(parser)
    return parser


def _folder(path: Path) -> Path:
    if path.name in (RESULT, PREDICTIONS) and path.is_file():
        return path.parent
    if not path.is_dir():
        problem = "is not a folder" if path.exists() else "does not exist"
        raise UserError(f"{path} {problem}. Name the folder that a run wrote to, its `out`.")
    return path


def _print(report: Report, shown: Sequence[TextTable]) -> None:
    console = Console()
    text = to_text(report, shown, console.width if console.is_terminal else None)
    # One character for another, so that the styles and the columns stay in place.
    text.plain = text.plain.encode(console.encoding, "replace").decode(console.encoding)
    with console.capture() as captured:
        console.print(text, soft_wrap=True)
    sys.stdout.write(captured.get())


def print_table(folders: Sequence[Path], missing: Sequence[str] = ()) -> None:
    """Prints the comparison of the jobs at or under `folders`, and names the `missing` ones."""
    report = compare(folders, missing)
    if not report.sections:
        print("No job has finished.")
    if report.sections or report.missing or report.left_out:
        _print(report, tables(report.sections, details=False))


def _document(report: Report, form: str, shown: Sequence[TextTable]) -> str:
    if form == "table":
        return to_text(report, shown).plain + "\n"
    if form == "html":
        from zoo.results.page import to_html  # matplotlib is slow to import

        return to_html(report)
    if form in _TABULAR:
        write = to_latex if form == "latex" else to_markdown
        return write(shown, legend(report) + cautions(report))
    return to_json(report) if form == "json" else to_csv(report)


def _write(content: str, output: Path | None) -> None:
    if output:
        write_output(output, content)
    else:
        sys.stdout.buffer.write(content.encode(errors="replace"))


def _plot_files(report: Report, options: argparse.Namespace) -> dict[Path, Callable[[], bytes]]:
    """Returns the function that draws each file, once none of them would replace another file."""
    from zoo.results.drawing import is_plot  # matplotlib is slow to import
    from zoo.results.plots import plots

    folder, form = options.plots, options.plot_format or "svg"
    files = {folder / f"{plot.name}.{form}": partial(plot.render, form) for plot in plots(report)}
    for path in files:
        guard_output(path, "a plot", is_plot, force=options.force)
    return dict(files)


def _report(options: argparse.Namespace) -> Report:
    folders = [_folder(path) for path in options.folders]
    job = options.baseline
    if job and any(os.path.isfile(Path(job, name)) for name in (RESULT, "")):  # noqa: PTH113 (never raises)
        job = _folder(Path(job))
    report = compare([*folders, job] if isinstance(job, Path) else folders)
    for reason in report.left_out:
        log.warning("Left out: %s", plain(reason))
    if not report.sections:
        raise UserError(
            f"No finished job under {', '.join(map(str, folders))}: there is no usable {RESULT}. "
            "Name the folder that a run wrote to, its `out`."
        )
    return report if job is None else with_baseline(report, job)


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    output = None if options.output is None else output_file(options.output, "--output")
    form = options.format or _SUFFIXES.get(output.suffix.lower() if output else "", "table")
    if output and output.name in (RESULT, PREDICTIONS):
        raise UserError(f"{output.name} is the name of a job's own file. Give --output another.")
    if output:
        guard_output(output, "a report", _REPORT.match, force=options.force)
    if options.plot_format and not options.plots:
        raise UserError("--plot-format is that of the files in --plots. Add --plots DIR.")
    is_picked = options.table is not None
    if is_picked and form not in _TABULAR:
        raise UserError(f"{form} holds all tables. With --table, choose {', '.join(_TABULAR)}.")
    report = _report(options)
    details = options.details or is_picked or form != "table"
    shown = tables(report.sections, details) if form in _TABULAR else []
    shown = chosen(shown, options.table) if is_picked else shown
    plots = _plot_files(report, options) if options.plots else {}
    try:
        if form == "table" and not output:
            _print(replace(report, left_out=()), shown)
        else:
            _write(_document(report, form, shown), output)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"Cannot write the report: {error.strerror}.") from error
    for path, render in plots.items():
        write_output(path, render())
    return 1 if report.left_out else 0
