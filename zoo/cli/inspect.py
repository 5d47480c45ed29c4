"""`zoo inspect`: show what a model reads of a kernel."""

import argparse
import json
import logging
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from zoo.cli import inputs, launches
from zoo.cli.columns import print_lines
from zoo.errors import UserError, failures, on_successes, paired_successes
from zoo.kernel import Kernel
from zoo.representations.base import Graph, LaunchRepresentation, Tokens, Value
from zoo.representations.catalogue import by_name
from zoo.representations.drawing import draw, is_drawing
from zoo.representations.extraction import extract_all
from zoo.system.files import add_force, guard_output, output_file, write_output
from zoo.system.text import plain

if TYPE_CHECKING:
    from zoo.prediction.options import LaunchOptions


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo inspect", description="Show what a model reads of each kernel."
    )
    parser.add_argument(
        "-r",
        "--representation",
        default="cdfg_call_mem",
        metavar="NAME",
        help="such as ast_df, tokens, traits, or work with a launch; default: cdfg_call_mem",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print all of it, not a summary")
    output.add_argument("--svg", metavar="FILE", help="draw the graphs into FILE")
    add_force(parser)
    launches.add_arguments(parser)
    inputs.add_arguments(parser)
    return parser


def _to_json(kernel: Kernel, value: Value) -> dict[str, object]:
    head = {"file": kernel.source.path, "kernel": kernel.name}
    if isinstance(value, Graph):
        edges = [[a, b, value.edge_types[kind]] for a, b, kind in value.edges.tolist()]
        return {**head, "nodes": value.nodes, "lines": value.node_lines, "edges": edges}
    if isinstance(value, Tokens):
        return {**head, "tokens": value.tokens}
    return {**head, "features": value.features}


def _table(rows: Iterable[tuple[str, float]]) -> Iterator[str]:
    cells = [(name, f"{n:,.0f}" if n == int(n) else f"{n:,.4f}") for name, n in rows]
    left, right = (max((len(cell[i]) for cell in cells), default=0) for i in (0, 1))
    return (f"  {name:<{left}}  {number:>{right}}" for name, number in cells)


def _commonest(labels: Iterable[str], shown: int = 12) -> Iterator[str]:
    ranked = Counter(labels).most_common()
    rest = [(f"({len(ranked) - shown} others)", sum(count for _, count in ranked[shown:]))]
    return _table(ranked if len(ranked) <= shown + 1 else ranked[:shown] + rest)


def _summary(value: Value) -> Iterator[str]:
    if isinstance(value, Graph):
        yield f"{len(value.nodes):,} nodes"
        yield from _commonest(value.nodes)
        yield f"{len(value.edges):,} edges"
        counts = Counter(value.edges[:, 2].tolist())
        yield from _table((name, counts[number]) for number, name in enumerate(value.edge_types))
    elif isinstance(value, Tokens):
        yield f"{len(value.tokens):,} tokens, {len(set(value.tokens)):,} distinct"
        # A token with spaces in it, such as a statement, needs a line of its own.
        if any(" " in token.strip() for token in value.tokens):
            lines = list(value.tokens)
        else:
            width = min(shutil.get_terminal_size().columns, 100) - 4
            lines = textwrap.wrap(" ".join(value.tokens[:5000]), max(width, 20))
        yield from (f"  {line}" for line in lines[:20])
        if len(lines) > 20:
            yield "  ... (--json has all)"
    else:
        yield from _table(value.features.items())


def _check_launch(options: argparse.Namespace, needs_launch: bool) -> None:
    names = "wgsize", "grid", "block", "shared", "arg", "launches", "trips"
    given = {name: getattr(options, name) for name in names}
    given |= {"transfer": options.transfer or None, "global": options.global_size}
    if needs_launch and options.global_size is options.grid is None:
        raise UserError(
            f"{options.representation} counts a launch. Give its size, such as --global 4096x4096."
        )
    if not needs_launch and (idle := [name for name, value in given.items() if value is not None]):
        raise UserError(
            f"{options.representation} reads only the code, so it cannot use --{idle[-1]}. Leave "
            "the launch out, or use --representation work."
        )


def _of_launch(
    representation: LaunchRepresentation, asked: "LaunchOptions", kernels: Sequence[Kernel]
) -> Sequence[Value | UserError]:
    """Returns each kernel's value under one launch, and warns of what its counts assume."""
    from zoo.prediction.queries import of_launch
    from zoo.prediction.warnings import about_launch
    from zoo.representations.work import account_all

    if len(asked.transfers) > 1:
        raise UserError("zoo inspect shows one launch. Give --transfer one size.")
    queries = of_launch(asked, kernels)
    pairs = [(query.kernel, query.launches[0]) for query in queries]
    accounts = account_all(pairs)
    for query, account in paired_successes(queries, accounts):
        for assumption in about_launch(account):
            logging.getLogger(__name__).warning("%s: %s", query.title, assumption)
    countable = [pair for pair, _ in paired_successes(pairs, accounts)]
    return on_successes(lambda _: representation.evaluate(countable), accounts)


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(list(launches.bind_sizes(arguments)))
    representation = by_name(options.representation)
    _check_launch(options, isinstance(representation, LaunchRepresentation))
    asked = None if options.global_size is options.grid is None else launches.read(options)
    svg = None if options.svg is None else output_file(options.svg, "--svg")
    if svg and representation.kind != "graph":
        raise UserError(
            f"--svg draws graphs, and {options.representation} is a {representation.kind}. "
            "Use --json, or a graph such as ast_df or cdfg_call_mem."
        )
    if svg:
        guard_output(svg, "a drawing of graphs", is_drawing, force=options.force)
    given = inputs.gather(options)
    if asked and isinstance(representation, LaunchRepresentation):
        extracted = _of_launch(representation, asked, given.kernels)
    else:
        extracted = extract_all(representation, given.kernels)
    values = paired_successes(given.kernels, extracted)
    titled = [(f"{k.source.path}: {k.name} ({options.representation})", v) for k, v in values]
    if options.json and (values or given.files > 1):
        print(json.dumps([_to_json(kernel, value) for kernel, value in values]))
    elif svg and values:
        graphs = [(plain(title), value) for title, value in titled if isinstance(value, Graph)]
        write_output(svg, draw(graphs))
    else:
        for number, (title, value) in enumerate(titled):
            print_lines([*[""] * bool(number), title, *(f"  {line}" for line in _summary(value))])
    return given.finish(len(values), failures(extracted))
