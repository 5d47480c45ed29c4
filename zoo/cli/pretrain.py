"""`zoo pretrain`: learn inst2vec's statement vectors, or show how much code they cover."""

import argparse
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import yaml

from zoo import errors
from zoo.cli.columns import print_lines
from zoo.cli.inputs import add_arguments, gather
from zoo.errors import UserError, unknown
from zoo.frontend import kernels_of_all
from zoo.kernel import Kernel
from zoo.representations.base import Graph, SourceRepresentation, Tokens, Value
from zoo.representations.extraction import extract_all
from zoo.representations.inst2vec import SHIPPED, Inst2Vec, count_unknown, write_vectors
from zoo.representations.statements import ContextualFlow
from zoo.system.files import add_force, guard_output, output_file, shipped_configs
from zoo.system.words import counted

log = logging.getLogger(__name__)


def _from(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**63:
            raise argparse.ArgumentTypeError(f"give a whole number from {least} up, not '{text}'")
        return int(text)

    return whole_number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo pretrain",
        description="Learn a vector for each LLVM statement, without labels, from the given files "
        "and folders, or else from the 1,000 CLgen kernels.",
        epilog="Train on the result with: zoo model=inst2vec representation.vectors=FILE",
    )
    add_arguments(parser)
    add_force(parser)
    add = parser.add_argument_group("learning").add_argument
    add("--output", default=SHIPPED, metavar="FILE", help="default: %(default)s")
    for name, least, default, meaning in (
        ("--min-count", 1, 2, "uses for a statement to be known"),
        ("--steps", 1, 3000, "passes over all context pairs"),
        ("--seed", 0, 0, "of the starting vectors"),
    ):
        add(name, type=_from(least), default=default, metavar="N", help=f"{meaning} ({default})")
    add = parser.add_argument_group("judging").add_argument
    add(
        "--coverage",
        action="store_true",
        help="learn nothing; print the share of unknown statements in each FILE, which may also be "
        "the name of a datamodule",
    )
    add("--vectors", metavar="FILE", help="the vectors to judge; default: the shipped ones")
    return parser


def _skip(failures: Sequence[UserError], total: int, what: str) -> None:
    """Names and counts what cannot be used, and raises if nothing is left."""
    if len(failures) >= total:
        raise UserError("\n".join(map(str, failures)))
    for failure in failures:
        log.warning("Skipped: %s", failure)
    if failures:
        log.warning("Skipped %d of %d %s.", len(failures), total, what)


def _given(options: argparse.Namespace, files: Sequence[str]) -> Sequence[Kernel]:
    given = gather(options, files)
    _skip(given.failures, given.files, "files")
    return given.kernels


def _extract(forms: Sequence[SourceRepresentation], kernels: Sequence[Kernel]) -> list[list[Value]]:
    """Returns all forms of each kernel that has them all."""
    usable, failures = [], []
    for values in zip(*(extract_all(form, kernels) for form in forms), strict=True):
        if causes := errors.failures(values):
            failures.append(causes[0])
        else:
            usable.append(list(values))
    _skip(failures, len(kernels), "kernels")
    return usable


def _named(options: argparse.Namespace, name: str) -> Sequence[Kernel]:
    """Returns the kernels of a datamodule that needs no path, or else of a file or folder."""
    configs = {
        option: config
        for option, text in shipped_configs("datamodule").items()
        if "path" not in (config := yaml.safe_load(text))
    }
    if config := configs.get(name.replace("-", "_")):
        from zoo.jobs.job import Job

        data = Job({"datamodule": config}, {}).datamodule
        codes = {row.code for platform in data.platforms for row in data.table(platform).rows}
        return data.kernels(sorted(codes))
    if name != "-" and not Path(name).exists():
        raise UserError(f"{unknown('datamodule', name, sorted(configs))} Or give a file or folder.")
    return _given(options, [name])


def _coverage(options: argparse.Namespace) -> None:
    if not options.files:
        raise UserError("Name a datamodule, file or folder, as in: zoo pretrain --coverage devmap")
    representation = Inst2Vec(options.vectors)
    embedding = representation.embedding()
    for name in options.files:
        values = _extract([representation], _named(options, name))
        sequences = [value for (value,) in values if isinstance(value, Tokens)]
        missing, total = count_unknown(embedding, sequences)
        counts = f"{missing:,} of {total:,} statements in {counted(len(sequences), 'kernel')}"
        print_lines([f"{name}: {missing / total:.1%} unknown ({counts})"])


def _corpus(options: argparse.Namespace) -> tuple[Sequence[Kernel], dict[str, object]]:
    """Returns the kernels to learn from, and what the file of vectors must say of them."""
    if options.files:
        return _given(options, options.files), {}
    if options.flags or options.kernel:
        raise UserError("-I, -D, --std and --kernel are for your own kernels. Name their folder.")
    from zoo.datamodules.clgen import CREDIT, clgen_sources

    results = kernels_of_all(clgen_sources())
    _skip(errors.failures(results), len(results), "files")
    kernels = [kernel for compiled in errors.successes(results) for kernel in compiled]
    return kernels, {"credit": CREDIT}


def _is_vectors(head: bytes) -> bool:
    return head[8:].startswith(b'{"__metadata__":{"inst2vec"')


def _learn(options: argparse.Namespace) -> None:
    if options.vectors:
        raise UserError("--vectors goes with --coverage. Name the file to write with --output.")
    output = output_file(options.output, "--output")
    guard_output(output, "a file of statement vectors", _is_vectors, options.files, options.force)
    kernels, origin = _corpus(options)
    # As in the paper, the corpus is compiled in more than one way, for a wider range of statements.
    usable = _extract([ContextualFlow(promote=True), ContextualFlow(promote=False)], kernels)
    graphs = [graph for forms in usable for graph in forms if isinstance(graph, Graph)]

    from zoo.representations.skipgram import in_double_precision, pretrain

    settings = {key: getattr(options, key) for key in ("min_count", "steps", "seed")}
    embedding = pretrain(graphs + in_double_precision(graphs), **settings)
    write_vectors(output, embedding, origin | {"kernels": len(usable)} | settings)
    learned = f"vectors for {len(embedding.vocabulary):,} statements"
    print_lines([f"Wrote {output}: {learned}, from {counted(len(usable), 'kernel')}."])


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    for name in ("output", "force", "min_count", "steps", "seed"):
        if options.coverage and getattr(options, name) != parser.get_default(name):
            raise UserError(f"--coverage learns nothing. Leave out --{name.replace('_', '-')}.")
    (_coverage if options.coverage else _learn)(options)
    return 0
