"""The predictor for any torch model, whose choices are those of its training data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

import torch

from zoo.analysis.work.account import Account
from zoo.errors import UserError, all_or_raise, attempt, successes
from zoo.kernel import Kernel, Launch
from zoo.prediction import warnings
from zoo.prediction.answers import LaunchAnswer
from zoo.prediction.candidates import Candidate, Outcome, Outcomes
from zoo.prediction.counts import accounts_of
from zoo.pretrained import Checkpoint
from zoo.representations.base import Features, Graph, LaunchRepresentation, Value
from zoo.representations.extraction import extract_all
from zoo.system.progress import track
from zoo.table import SYSTEM


def values_of(
    checkpoint: Checkpoint, pairs: Sequence[tuple[Kernel, Launch]]
) -> Sequence[Value | UserError | None]:
    """Returns what the model reads of each launch's kernel, which is None if it reads no code."""
    representation, encoding = checkpoint.representation, checkpoint.encoding
    values: Sequence[Value | UserError]
    if representation is None:
        return [None] * len(pairs)
    if isinstance(representation, LaunchRepresentation):
        values = representation.evaluate(pairs)
    else:
        values = extract_all(representation, [kernel for kernel, _ in pairs])
    for value in successes(values):
        # A representation may have gained features since the model was trained.
        if (isinstance(value, Graph) and value.edge_types != encoding.edge_types) or (
            isinstance(value, Features) and not value.features.keys() >= set(encoding.features)
        ):
            raise UserError(
                f"{checkpoint.name} was trained on other features or edge types than its "
                "representation now has. Train it again."
            )
    return values


@contextmanager
def _one_thread() -> Iterator[None]:
    """One kernel is too little work to share, and rounding depends on the number of threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class TorchPredictor:
    """Asks the model once for each launch, since one pass weighs all of its choices."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._predictor = checkpoint, checkpoint.predictor
        known = {"transfer", "wgsize", *[SYSTEM] * checkpoint.needs_launch}
        if others := set(checkpoint.encoding.aux) - known:
            raise UserError(
                f"{checkpoint.name} needs inputs that cannot be given here: "
                f"{', '.join(sorted(others))}. Only transfer and wgsize can."
            )

    def _outcome(self, inputs: Sequence[Any]) -> Outcome:
        """Runs the model on a candidate, its account and its value, unless those are errors."""
        candidate, account, value = all_or_raise(inputs)
        checkpoint, kernel = self._checkpoint, candidate.kernel
        launch = account.launch if account else candidate.launch
        # As the data sets have it, a work-group size of 0 is the driver's choice.
        aux = {"transfer": launch.transfer, "wgsize": prod(launch.local_size or [0]), SYSTEM: 0}
        try:
            # Each launch is a batch of its own, because rounding depends on a batch's size.
            with _one_thread():
                output = self._predictor.answer([value], [aux])
        # The trial at loading cannot reach every branch of a faulty tree.
        except (FloatingPointError, IndexError, RuntimeError) as error:
            raise UserError(
                f"{kernel.source.path}: {checkpoint.name} gave no answer for {kernel.name} "
                f"({error}). Try another checkpoint."
            ) from error
        choices, costs = checkpoint.encoding.choices, output.estimates
        answer = LaunchAnswer(
            launch.transfer if account or "transfer" in checkpoint.encoding.aux else None,
            choices[output.choices[0]],
            dict(zip(choices, output.probabilities[0].tolist(), strict=True)),
            None if costs is None else dict(zip(choices, costs[0].tolist(), strict=True)),
        )
        doubts = [] if value is None else [*warnings.about_kernel(checkpoint, kernel.source, value)]
        doubts += warnings.about_estimates(checkpoint.encoding, answer)
        return Outcome(candidate, account, warnings=doubts, answer=answer)

    def estimate(self, candidates: Sequence[Candidate]) -> list[Outcome | UserError]:
        distinct = {(c.kernel, id(c.launch)): c for c in candidates}
        asked = list(distinct.values())
        accounts: Sequence[Account | UserError | None] = [None] * len(asked)
        if self._checkpoint.needs_launch:
            accounts = accounts_of(asked)
        pairs = [(candidate.kernel, candidate.launch) for candidate in asked]
        rows = zip(asked, accounts, values_of(self._checkpoint, pairs), strict=True)
        outcomes = {}
        with track("Predicting", len(asked)) as advance:
            for key, row in zip(distinct, rows, strict=True):
                outcomes[key] = attempt(self._outcome, row)
                advance(1)
        return [outcomes[c.kernel, id(c.launch)] for c in candidates]

    def choose(self, outcomes: Outcomes, refused: Mapping[str, str]) -> LaunchAnswer:
        answer = next(iter(outcomes.values())).answer
        assert answer
        return answer

    def notes(self, outcomes: Outcomes) -> Sequence[str]:
        return ()

    def explain(self, outcomes: Outcomes) -> Mapping[str, Any]:
        return {}
