"""The functions of the public API. A user's mistake raises `zoo.UserError`.

Each imports torch only when it needs it, because an estimate for a launch does not.
"""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from zoo.errors import UserError, all_or_raise, or_raise
from zoo.frontend import kernels_of_all
from zoo.frontend.kernels import name_of, named
from zoo.frontend.source import parse_source, read_source
from zoo.kernel import Kernel, Launch, Source
from zoo.prediction import comparing, queries
from zoo.prediction.answers import Prediction, TunedPrediction
from zoo.prediction.comparing import Comparison
from zoo.prediction.driver import Driver, Question
from zoo.prediction.keywords import naming_keywords
from zoo.prediction.options import LaunchOptions, is_manifest, one_or_more, whole_number
from zoo.prediction.selection import Reference, select
from zoo.pretrained import Checkpoint
from zoo.representations.base import Features, Graph
from zoo.representations.extraction import extract_all
from zoo.system.files import from_home

if TYPE_CHECKING:
    from torch_geometric.data import Data

Code = str | os.PathLike[str] | Source
"""The path of a `.cl`, `.cu`, `.hip`, `.ll` or `.bc` file, or text in a `Source`."""
Sides = int | str | Sequence[int]
"""One to three sizes: `4096`, `(64, 64)` or `"64x64"`."""


def _source(code: Code, flags: Sequence[str]) -> Source:
    if isinstance(flags, str):
        raise UserError(f"Give flags as a list with a word for each: flags={flags.split()}.")
    if isinstance(code, Source):
        parsed = parse_source(code.text.encode(errors="replace"), code.path, (*code.flags, *flags))
        return parsed if code.language == "cl" else replace(parsed, language=code.language)
    if isinstance(code, str) and ("\n" in code or code.rstrip().endswith("}")):
        raise UserError("A string is taken as a path. Wrap a kernel's text in zoo.Source(text).")
    return read_source(from_home(os.fspath(code)), flags)


def _one_kernel(code: Code, name: str | None, flags: Sequence[str]) -> Kernel:
    source = _source(code, flags)
    return Kernel(source, name_of(Kernel(source, name)))


def _kernels(given: Sequence[Code], name: str | None, flags: Sequence[str]) -> list[Kernel]:
    by_file = all_or_raise(kernels_of_all([_source(code, flags) for code in given]))
    everything = [kernel for kernels in by_file for kernel in kernels]
    return all_or_raise(named(everything, name)) if everything and name is not None else everything


@naming_keywords()
def load(
    checkpoint: Reference | None = None,
    *,
    task: str | None = None,
    platform: str | None = None,
    sha256: str | None = None,
    classes: Sequence[type] = (),
) -> Checkpoint:
    """Loads what `--checkpoint` would, or else the default for `task` and `platform`.

    `classes` are models and representations of your own that the checkpoint may use.
    """
    chosen = select(checkpoint, task, platform, sha256, classes)
    if not chosen.is_cost_model:
        _ = chosen.predictor  # A faulty model is refused at once.
    return chosen


@naming_keywords()
def predict(
    code: Code | Iterable[Code],
    checkpoint: Checkpoint | Reference | None = None,
    *,
    task: str | None = None,
    platform: str | None = None,
    transfer: float | str | Iterable[float] | None = None,
    wgsize: Sides | None = None,
    kernel: str | None = None,
    flags: Sequence[str] = (),
    classes: Sequence[type] = (),
    global_size: Sides | None = None,
    args: Mapping[str, float] | None = None,
    launches: int | None = None,
    trips: Mapping[int, float] | None = None,
    devices: Reference | Iterable[Reference] | None = None,
    explain: bool = False,
    dimension: int | None = None,
    grid: Sides | None = None,
    block: Sides | None = None,
    shared: int | str | None = None,
    timed: Mapping[str, str] | str | Iterable[str] | None = None,
) -> list[Prediction]:
    """Returns what `zoo predict` says of each kernel in `code`, or of those called `kernel`.

    `flags` are the compiler's, a word each: `-Iinclude`, `-DN=4`, `-cl-std=CL2.0`. `classes` are
    as for `load`. Each is a `LaunchPrediction`, unless the checkpoint reads only the code.
    """
    given = [code] if isinstance(code, str | os.PathLike | Source) else list(code)
    options = LaunchOptions.of(
        global_size, wgsize, args, transfer, launches, trips, grid, block, shared
    )
    question = Question(
        options, checkpoint, task, platform, None, classes, devices, explain, dimension, timed
    )
    driver = Driver(question, has_manifest := any(map(is_manifest, given)))
    if has_manifest:
        return all_or_raise(driver.answer(queries.of_manifest(options, given, kernel, flags)))
    return all_or_raise(driver.answer_kernels(_kernels(given, kernel, flags)))


@naming_keywords()
def tune(
    code: Code,
    checkpoint: Checkpoint | Reference | None = None,
    *,
    parameters: Mapping[str, Iterable[object]] | None = None,
    where: str | Sequence[str] = (),
    factors: Iterable[int] = (),
    dimension: int | None = None,
    budget: int | None = None,
    top: int | None = None,
    measure: int | None = None,
    device: str | None = None,
    devices: Reference | Iterable[Reference] | None = None,
    platform: str | None = None,
    kernel: str | None = None,
    flags: Sequence[str] = (),
    **launch: Any,
) -> list[TunedPrediction]:
    """Returns what `zoo tune` says of each configuration, the fastest first and the refused last.

    `code` may be a manifest or a T1 file. `parameters` has each macro's values, as `--try` does.
    The launch's keywords are those of `predict`, but a list as `wgsize` or `block` holds several.
    """
    from zoo.prediction.tuning import tuner
    from zoo.prediction.tuning.problems import TuneOptions, is_space_file

    top = None if top is None else whole_number("top", top, 1, "a number such as 10")
    asked = TuneOptions(launch, parameters or {}, one_or_more(where), factors)
    source = from_home(str(code)) if is_space_file(code) else _source(code, flags)
    problems = asked.problems(source, kernel, flags)
    question = Question(
        asked.fixed(), checkpoint, None, platform, devices=devices, dimension=dimension
    )
    rankings = tuner.tune(question, problems, budget, measure, one_or_more(device))
    for note in (note for ranking in rankings for note in ranking.notes):
        logging.getLogger(__name__).warning("%s", note)
    return [trial.prediction for ranking in rankings for trial in ranking.trials[:top]]


@naming_keywords()
def compare(
    old: Code,
    new: Code,
    checkpoint: Checkpoint | Reference | None = None,
    *,
    devices: Reference | Iterable[Reference] | None = None,
    platform: str | None = None,
    kernel: str | None = None,
    flags: Sequence[str] = (),
    **launch: Any,
) -> list[Comparison]:
    """Returns what `zoo compare` says of each kernel that two files or two manifests both have.

    The launch's keywords are those of `predict`. A kernel that only one side has is logged.
    """
    question = Question(LaunchOptions.of(**launch), checkpoint, None, platform, devices=devices)
    compared = comparing.compare(
        question, (old, new), kernel, flags, lambda code: _kernels([code], kernel, flags)
    )
    for sentence in compared.unmatched:
        logging.getLogger(__name__).warning("%s", sentence)
    return all_or_raise([*compared.comparisons, *compared.failures])


@naming_keywords()
def represent(
    code: Code, representation: str, *, kernel: str | None = None, flags: Sequence[str] = ()
) -> "Data | list[str] | dict[str, float]":
    """Returns one kernel as `zoo inspect` shows it: a PyG graph, tokens, or named features.

    A graph has `edge_index` and `edge_type`, without the reverse edges; `edge_type_names`; and
    each node's label in `labels`, with its source line in `lines`.
    """
    from zoo.representations.catalogue import by_name

    chosen = by_name(representation)
    value = or_raise(extract_all(chosen, [_one_kernel(code, kernel, flags)])[0])
    if not isinstance(value, Graph):
        return dict(value.features) if isinstance(value, Features) else list(value.tokens)
    import torch
    from torch_geometric.data import Data

    edges = torch.from_numpy(value.edges).long().T.contiguous()
    return Data(
        edge_index=edges[:2],
        edge_type=edges[2],
        edge_type_names=list(value.edge_types),
        labels=list(value.nodes),
        lines=torch.tensor(value.node_lines),
        num_nodes=len(value.nodes),
    )


@naming_keywords()
def embed(
    code: Code,
    checkpoint: Checkpoint | Reference,
    *,
    kernel: str | None = None,
    flags: Sequence[str] = (),
) -> NDArray[np.float32]:
    """Returns the vector that a network's encoder makes of a kernel, and its head decides on."""
    import torch

    from zoo.models.network import Network
    from zoo.prediction.torch_model import values_of

    chosen = select(checkpoint, None, None)
    model = chosen.predictor.model
    if not isinstance(model, Network):
        raise UserError(
            f"{chosen.name} learns no embedding. Use the checkpoint of a graph or sequence "
            "network, or zoo.represent for a kernel's features."
        )
    value = or_raise(values_of(chosen, [(_one_kernel(code, kernel, flags), Launch(()))])[0])
    with torch.no_grad():
        batch = model.eval().collate([chosen.predictor.encoding.item(value)], np.zeros(1, np.int64))
        return model.embed(batch)[0].numpy()
