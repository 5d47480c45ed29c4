"""`zoo compare`: whether an edit made a kernel faster, as text, Markdown or a check for CI."""

import argparse
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from zoo.cli import figures, inputs, launches
from zoo.cli.columns import print_columns, print_lines
from zoo.cli.messages import say
from zoo.cli.predict import add_model_arguments, print_json, question
from zoo.errors import UserError, all_or_raise
from zoo.formats.faults import brief
from zoo.kernel import Kernel
from zoo.system.text import plain

if TYPE_CHECKING:
    from zoo.prediction.comparing import Comparison
    from zoo.results.text_table import TextTable

Table = list[dict[str, str]]
_PARTS = {"count": "The counts that changed most", "old line": "The lines that changed most"}
"""The titles of a kernel's further tables, by their first columns."""
_SLOWDOWN = re.compile(r"(\d{1,9}(?:\.\d*)?|\.\d+) ?([%x])")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo compare",
        usage="zoo compare OLD NEW --global SIZE [OPTION...]\n"
        "       zoo compare OLD.yaml NEW.yaml [OPTION...]",
        description="Estimate how an edit changes each kernel's time, and say what changed most.",
        epilog="example: zoo compare old.cl new.cl --global 16M --devices a100 --max-slowdown 10%",
        allow_abbrev=False,
    )
    launches.add_arguments(parser)
    parser.add_argument("old", metavar="OLD", help="a kernel's file, or a manifest")
    parser.add_argument("new", metavar="NEW", help="the same after the edit")
    option = add_model_arguments(parser).add_argument
    option("--format", choices=("text", "markdown", "json"), help="default: text")
    option("--max-slowdown", metavar="10%", help="exit with 1 where a time grows by more")
    inputs.add_build_options(parser).add_argument("--kernel", metavar="NAME", help="default: all")
    return parser


def _most_ratio(text: str) -> float:
    """Returns the largest ratio of times that `--max-slowdown` allows."""
    match = _SLOWDOWN.fullmatch(text.strip())
    if not match or (match[2] == "x" and float(match[1]) < 1):
        raise UserError(f"--max-slowdown '{text}' is not a share or a factor, such as 10% or 1.1x.")
    return 1 + float(match[1]) / 100 if match[2] == "%" else float(match[1])


def _ratios(comparison: "Comparison") -> Iterator[dict[str, str]]:
    for name in comparison.new.probabilities:
        row = {"device": name}
        for side, prediction in {"old": comparison.old, "new": comparison.new}.items():
            cost = (prediction.estimates or {}).get(name)
            row[side] = "cannot run" if cost is None else figures.amount(cost, prediction.unit)
        if name in comparison.ratios:
            ratio, (low, high) = comparison.ratios[name], comparison.intervals[name]
            verdict = "slower" if low > 1 else "faster" if high < 1 else "too close to tell"
            row["new over old"] = f"{figures.rounded(ratio, 3)}x"
            row["80% interval"] = f"{figures.rounded(low)} to {figures.rounded(high)}"
            row["verdict"] = "same work" if low == high else verdict
        yield row


def _tables(comparison: "Comparison") -> list[Table]:
    """Returns the ratios, and the counts and the lines that changed most, if any did."""
    counts = [
        {"count": name, "old": figures.rounded(old, 3), "new": figures.rounded(new, 3)}
        for name, (old, new) in comparison.counts.items()
    ]
    lines = [
        {"old line": str(line.old_line or "-"), "new line": str(line.new_line or "-")}
        | {
            f"on {name}": "-+"[change >= 0] + figures.amount(abs(change), comparison.new.unit)
            for name, change in line.changes.items()
        }
        | {"source text": brief(line.source, 72)}
        for line in comparison.lines
    ]
    return list(filter(None, [list(_ratios(comparison)), counts, lines]))


def _title(comparison: "Comparison") -> str:
    from zoo.cli.predict.text import describe

    old, new = describe(comparison.old), describe(comparison.new)
    launch = new if old == new else f"from {old} to {new}"
    return f"{comparison.kernel}, {launch}"


def _too_slow(comparison: "Comparison", most: float, limit: str) -> Iterator[str]:
    """Yields a sentence for each device on which the ratio passes `most`, typed as `limit`."""
    for name in comparison.slower(most):
        ratio = comparison.ratios.get(name)
        fault = f"takes {ratio:.2f} times as long" if ratio else "cannot run"
        yield (
            f"{_title(comparison)}: on {name}, the new version {fault}, which passes the limit of "
            f"{limit}."
        )


def _text_tables(sections: Sequence[tuple[str, list[Table]]]) -> Iterator["TextTable"]:
    from zoo.results.text_table import TextRow, TextTable

    for title, tables in sections:
        for rows in tables:
            header = tuple(dict.fromkeys(head for row in rows for head in row))
            lines = tuple(TextRow("", tuple(plain(row.get(h, "")) for h in header)) for row in rows)
            part = _PARTS.get(header[0], "")
            yield TextTable(part or plain(title), header, lines, names=len(header), within=part)


def _print(comparisons: Sequence["Comparison"], remarks: Sequence[str], form: str | None) -> None:
    from zoo.cli.predict.text import about, hardware_of, print_paragraphs
    from zoo.results.markup import to_markdown

    sections = [(_title(comparison), _tables(comparison)) for comparison in comparisons]
    footer = [*hardware_of(comparisons[0].new), *about([c.new for c in comparisons])]
    if form == "markdown":
        footer = ["All times are estimates, and no kernel was run.", *dict.fromkeys(footer)]
        paragraphs = [plain(text) for text in (*remarks, " ".join(footer))]
        print(to_markdown(list(_text_tables(sections)), paragraphs), end="")
        return
    for number, (title, tables) in enumerate(sections):
        print_lines([*[""] * bool(number), title])
        for table in tables:
            print()
            print_columns(table)
    print_paragraphs([remarks, footer])


def _kernels(options: argparse.Namespace, file: str) -> Sequence[Kernel]:
    given = inputs.gather(options, [file])
    return all_or_raise([*given.kernels, *given.failures])


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(list(launches.bind_sizes(arguments)))
    # Only now, so that --help does not wait for NumPy.
    from zoo.cli.predict import caveats
    from zoo.prediction.comparing import compare

    if options.json and options.format not in (None, "json"):
        raise UserError(f"--json and --format {options.format} ask for two formats. Keep one.")
    most = None if options.max_slowdown is None else _most_ratio(options.max_slowdown)
    compared = compare(
        question(options, launches.read(options)),
        (options.old, options.new),
        options.kernel,
        options.flags or (),
        lambda file: _kernels(options, file),
    )
    comparisons = compared.comparisons
    if not comparisons:
        all_or_raise(compared.failures)
    too_slow = []
    if most is not None:
        too_slow = [text for c in comparisons for text in _too_slow(c, most, options.max_slowdown)]
    remarks = [*compared.unmatched, *too_slow]
    if options.json or options.format == "json":
        print_json(comparisons, [comparison.new for comparison in comparisons])
        for remark in remarks:
            say(remark)
    else:
        _print(comparisons, remarks, options.format)
        caveats.warn([side for c in comparisons for side in (c.old, c.new)])
    return max(inputs.Inputs().finish(len(comparisons), compared.failures), int(bool(too_slow)))
