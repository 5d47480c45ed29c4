"""From kernels to predictions through a torch model, for `zoo predict` and `zoo.predict`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch

from zoo import pretrained
from zoo.errors import UserError
from zoo.kernel import Kernel
from zoo.prediction import warnings
from zoo.prediction.prediction import Answer, Prediction, flips, provenance
from zoo.prediction.request import Request
from zoo.pretrained import Checkpoint
from zoo.pretrained.index import Index
from zoo.representations.base import Features, Graph, Value
from zoo.representations.extraction import extract_all
from zoo.system.progress import track


def check_value(checkpoint: Checkpoint, value: Value | UserError) -> None:
    encoding = checkpoint.encoding
    if (isinstance(value, Graph) and value.edge_types != encoding.edge_types) or (
        isinstance(value, Features) and value.features.keys() != set(encoding.features)
    ):
        raise UserError(
            f"{checkpoint.name} was trained on other features or edge types than its "
            "representation now has. Train it again."
        )


def values_of(checkpoint: Checkpoint, kernels: Sequence[Kernel]) -> list[Value | UserError | None]:
    """What the model reads of each kernel: None if it reads no code."""
    if checkpoint.representation is None:
        return [None] * len(kernels)
    values = extract_all(checkpoint.representation, kernels)
    for value in values:
        check_value(checkpoint, value)
    return list(values)


@contextmanager
def _one_thread() -> Iterator[None]:
    """One kernel is too little work to share, and rounding depends on the number of threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _answers(
    checkpoint: Checkpoint, value: Value | None, rows: Sequence[Mapping[str, int]]
) -> Iterator[Answer]:
    choices = checkpoint.predictor.encoding.choices
    # Each kernel is a batch of its own, because rounding depends on a batch's size.
    found = checkpoint.predictor.answer([value] * len(rows), rows)
    for at, row in enumerate(rows):
        costs = None if found.estimates is None else found.estimates[at].tolist()
        yield Answer(
            row.get("transfer"),
            choices[found.choices[at]],
            dict(zip(choices, found.probabilities[at].tolist(), strict=True)),
            None if costs is None else dict(zip(choices, costs, strict=True)),
        )


def ask(
    checkpoint: Checkpoint, kernel: Kernel, value: Value | None, rows: Sequence[Mapping[str, int]]
) -> tuple[Answer, ...]:
    """The model's answer for `value` with each of the auxiliary inputs."""
    try:
        with _one_thread():
            return tuple(_answers(checkpoint, value, rows))
    # The trial at loading cannot reach every branch of a faulty tree.
    except (FloatingPointError, IndexError, RuntimeError) as error:
        raise UserError(
            f"{kernel.source.path}: {checkpoint.name} gave no answer for {kernel.name} "
            f"({error}). Try another checkpoint."
        ) from error


def answer(
    checkpoint: Checkpoint, kernels: Sequence[Kernel], request: Request
) -> list[Prediction | UserError]:
    """Each kernel's prediction, or the reason why it has none."""
    card, rows = checkpoint.card, request.rows(checkpoint)
    shared = tuple(warnings.about_call(checkpoint, request, rows))

    def predicted(kernel: Kernel, value: Value | None) -> Prediction | UserError:
        try:
            answers = ask(checkpoint, kernel, value, rows)
        except UserError as error:
            return error
        own = () if value is None else warnings.about_kernel(checkpoint, kernel.source, value)
        estimates = warnings.about_estimates(checkpoint.predictor.encoding, answers)
        return Prediction(
            **vars(answers[0]),
            file=kernel.source.path,
            kernel=str(kernel.name),
            wgsize=rows[0].get("wgsize"),
            unit=card.unit,
            by_transfer=answers,
            flips=tuple(flips(answers)),
            warnings=tuple(dict.fromkeys([*shared, *own, *estimates])),
            **provenance(card),
        )

    results = []
    values = values_of(checkpoint, kernels)
    with track("Predicting", len(kernels)) as advance:
        for kernel, value in zip(kernels, values, strict=True):
            results.append(value if isinstance(value, UserError) else predicted(kernel, value))
            advance(1)
    return results


def assign(
    chosen: Checkpoint, kernels: Sequence[Kernel], by_default: bool
) -> list[Checkpoint | UserError]:
    """Who answers for each kernel. A default that cannot read IR hands it to the best that can."""
    for_ir: Checkpoint | UserError = chosen
    if by_default and any(kernel.source.language == "ll" for kernel in kernels):
        try:
            entry = Index.read().choose(chosen.card.task, chosen.card.platform, for_ir=True)
            for_ir = chosen if entry.name == chosen.name else pretrained.load(entry.name)
        except UserError as error:
            for_ir = error
    return [for_ir if kernel.source.language == "ll" else chosen for kernel in kernels]


def answer_all(
    checkpoints: Sequence[Checkpoint | UserError], kernels: Sequence[Kernel], request: Request
) -> list[Prediction | UserError]:
    """`answer`, for each kernel by the checkpoint at its position."""
    results: dict[int, Prediction | UserError] = {}
    for checkpoint in {id(each): each for each in checkpoints}.values():
        own = [at for at, each in enumerate(checkpoints) if each is checkpoint]
        if isinstance(checkpoint, UserError):
            results |= {at: UserError(f"{kernels[at].source.path}: {checkpoint}") for at in own}
        else:
            found = answer(checkpoint, [kernels[at] for at in own], request)
            results |= dict(zip(own, found, strict=True))
    return [results[at] for at in range(len(kernels))]
