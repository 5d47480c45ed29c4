"""`zoo pretrain`: learn inst2vec's statement vectors, or show how much code they cover."""

import argparse
import logging
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path

import yaml

from zoo.errors import UserError, unknown
from zoo.frontend import kernels_of_all
from zoo.frontend.source import SUFFIXES, read_source
from zoo.kernel import Kernel, Source
from zoo.representations.base import Graph, Tokens
from zoo.representations.extraction import extract_all
from zoo.representations.inst2vec import Inst2Vec, count_unknown, write_vectors
from zoo.representations.statements import ContextualFlow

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
        description="Learn a vector for each LLVM statement, without labels.",
        epilog="Train on the result with: zoo model=inst2vec representation.vectors=FILE",
    )
    add = parser.add_argument
    goal = parser.add_mutually_exclusive_group()
    goal.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="FOLDER",
        help="searched at any depth for .cl, .ll and .bc files (default: the 1,000 CLgen kernels)",
    )
    goal.add_argument(
        "--coverage",
        nargs="+",
        metavar="DATA",
        help="learn nothing; print the share of unknown statements in each datamodule or folder",
    )
    add("--vectors", metavar="FILE", help="what --coverage judges (default: the shipped vectors)")
    add(
        "--output",
        type=Path,
        default=Path("inst2vec-vectors.safetensors"),
        metavar="FILE",
        help="default: %(default)s",
    )
    add(
        "--min-count",
        type=_from(1),
        default=2,
        help="uses for a statement to be known (default: 2)",
    )
    add("--steps", type=_from(1), default=3000, help="passes over all pairs (default: 3000)")
    add("--seed", type=_from(0), default=0, help="default: 0")
    add("-I", action="append", default=[], metavar="DIR", help="a folder of headers")
    add("-D", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    return parser


def _kernels(count: int) -> str:
    return f"{count:,} kernel{'s' * (count != 1)}"


def _read_folder(folder: Path, flags: Sequence[str]) -> list[Source | UserError]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give a folder of kernels.")
    paths = [p for p in folder.rglob("*") if p.suffix.lower() in SUFFIXES and not p.is_dir()]
    if not paths:
        raise UserError(f"{folder} holds no {', '.join(SUFFIXES)} file. Give a folder of kernels.")
    sources: list[Source | UserError] = []
    for path in sorted(paths):
        try:
            sources.append(read_source(path, flags))
        except UserError as error:
            sources.append(error)
    return sources


def _skip(results: Sequence[object], what: str) -> None:
    """Name and count the failures among `results`."""
    errors = [result for result in results if isinstance(result, UserError)]
    for error in errors:
        log.warning("Skipped: %s", error)
    if len(errors) == len(results):
        raise UserError(f"None of the {what} can be used. Mend them, or pass -I or -D.")
    if errors:
        log.warning("Skipped %d of %d %s.", len(errors), len(results), what)


def _compile(sources: Sequence[Source | UserError]) -> list[Kernel]:
    results = kernels_of_all([source for source in sources if isinstance(source, Source)])
    _skip([*(source for source in sources if isinstance(source, UserError)), *results], "files")
    return [kernel for found in results if isinstance(found, list) for kernel in found]


def _datamodule_kernels(name: str) -> list[Kernel]:
    from zoo.job import Job

    configs = {
        file.name.removesuffix(".yaml"): yaml.safe_load(file.read_text())
        for file in (resources.files("zoo.conf") / "datamodule").iterdir()
    }
    offered = sorted(key for key, config in configs.items() if "path" not in config)
    chosen = name.replace("-", "_")
    if chosen not in offered:
        raise UserError(f"{unknown('datamodule', name, offered)} Or give a folder of kernels.")
    data = Job({"datamodule": configs[chosen]}, {}).datamodule
    codes = {row.code for platform in data.platforms for row in data.table(platform).rows}
    return data.kernels(sorted(codes))


def _coverage(names: Sequence[str], representation: Inst2Vec, flags: Sequence[str]) -> None:
    embedding = representation.embedding()
    for name in names:
        if Path(name).is_dir():
            kernels = _compile(_read_folder(Path(name), flags))
        else:
            kernels = _datamodule_kernels(name)
        values = extract_all(representation, kernels)
        _skip(values, "kernels")
        sequences = [value for value in values if isinstance(value, Tokens)]
        missing, total = count_unknown(embedding, sequences)
        print(
            f"{name}: {missing / total:.1%} unknown "
            f"({missing:,} of {total:,} statements in {_kernels(len(sequences))})"
        )


def _learn(options: argparse.Namespace, flags: Sequence[str]) -> None:
    if options.output.is_dir():
        raise UserError(f"{options.output} is a folder. Give --output the name of a file.")
    origin: dict[str, object] = {}
    if options.folder:
        kernels = _compile(_read_folder(options.folder, flags))
    else:
        from zoo.datamodules.clgen import CREDIT, clgen_sources

        origin["credit"] = CREDIT
        kernels = _compile(clgen_sources())
    # As in the paper, the corpus is compiled in more than one way, for a wider range of statements.
    forms = [extract_all(ContextualFlow(promote), kernels) for promote in (True, False)]
    both = [
        next((v for v in pair if isinstance(v, UserError)), pair)
        for pair in zip(*forms, strict=True)
    ]
    _skip(both, "kernels")
    usable = [pair for pair in both if isinstance(pair, tuple)]
    graphs = [graph for pair in usable for graph in pair if isinstance(graph, Graph)]

    from zoo.representations.skipgram import in_double_precision, pretrain

    settings = {key: getattr(options, key) for key in ("min_count", "steps", "seed")}
    embedding = pretrain(graphs + in_double_precision(graphs), **settings)
    write_vectors(options.output, embedding, origin | {"kernels": len(usable)} | settings)
    print(
        f"Wrote {options.output}: vectors for {len(embedding.vocabulary):,} statements, "
        f"from {_kernels(len(usable))}."
    )


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    flags = [f"-{letter}{value}" for letter in "ID" for value in getattr(options, letter)]
    if options.coverage:
        _coverage(options.coverage, Inst2Vec(options.vectors), flags)
    elif options.vectors:
        parser.error("--vectors goes with --coverage; name the file to write with --output")
    else:
        _learn(options, flags)
    return 0
