"""The predictor for any torch model, which answers for its training choices or any devices."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import log, prod
from typing import Any

import torch

from zoo.analysis.work.account import Account
from zoo.analysis.work.features import FEATURES
from zoo.devices.profile import Profile
from zoo.errors import UserError, map_successes, or_raise, successes
from zoo.frontend.languages import language_of
from zoo.inference import inputs
from zoo.inference.per_device import USUAL_WIDTH, PerDevicePredictor
from zoo.kernel import Kernel, Launch
from zoo.prediction import hardware, warnings
from zoo.prediction.answers import LaunchAnswer, SourceLine
from zoo.prediction.candidates import Candidate, Outcome, Outcomes, devices_of
from zoo.prediction.cost_model import close_calls
from zoo.prediction.counts import accounts_of
from zoo.pretrained import Checkpoint
from zoo.representations.base import Features, Graph, LaunchRepresentation, Value
from zoo.representations.extraction import extract_all
from zoo.system.progress import track
from zoo.system.words import abridged
from zoo.table import SYSTEM

_ATTRIBUTION = (
    "A line's share says how far its nodes move this network's answer, in either direction.",
    "It is no share of the time, and does not say what an edit would gain.",
    "A node also carries what it heard from its neighbours, and the launch belongs to no line.",
)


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
    """Keeps torch to one thread, since its rounding depends on the number of threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _aux(checkpoint: Checkpoint, launch: Launch, account: Account | None) -> dict[str, float]:
    """Returns a launch's inputs as a data set would give them."""
    if checkpoint.encoding.inputs == "aux":
        # A work-group size of 0 is the driver's choice.
        return {"transfer": launch.transfer, "wgsize": prod(launch.local_size or [0]), SYSTEM: 0}
    assert account
    if not launch.local_size and checkpoint.encoding.ranges["wgsize"][0] > 0:
        # It has seen no launch whose groups the driver chose, so it gets the size that was counted.
        launch = replace(launch, local_size=(round(account.features["group_size"]),))
    return {**inputs.of_launch(launch, account.features), SYSTEM: 0}


class TorchPredictor:
    """Asks the model once for each launch, since one pass weighs all of its choices.

    `devices` are the choices, with their profiles where the model goes by those.
    """

    def __init__(
        self, checkpoint: Checkpoint, devices: Mapping[str, Profile | None], explains: bool
    ) -> None:
        self._checkpoint, self._predictor = checkpoint, checkpoint.predictor
        self._explains, encoding = explains, checkpoint.encoding
        known = {name for name in inputs.ASKED if checkpoint.needs_launch or name != SYSTEM}
        if encoding.inputs != "aux":
            known |= {*inputs.of_launch(Launch((1,))), *FEATURES}
        if others := {name.partition("@")[0] for name in encoding.aux} - known:
            raise UserError(
                f"{checkpoint.name} needs inputs that cannot be given here: "
                f"{', '.join(sorted(others))}. Only transfer and wgsize can."
            )
        if isinstance(self._predictor, PerDevicePredictor) and encoding.any_device:
            self._predictor = self._predictor.on([*devices], [*filter(None, devices.values())])

    def _answer(
        self, candidate: Candidate, account: Account | None, value: Value | None
    ) -> Outcome:
        """Runs the model on a candidate's launch, and on the `value` that represents its kernel."""
        checkpoint, kernel = self._checkpoint, candidate.kernel
        launch = account.launch if account else candidate.launch
        aux, encoding = _aux(checkpoint, launch, account), self._predictor.encoding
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

        def by_choice(numbers: Iterable[Any]) -> dict[str, Any]:
            return dict(zip(encoding.choices, numbers, strict=True))

        costs, ends = output.estimates, output.intervals
        answer = LaunchAnswer(
            launch.transfer if account or "transfer" in encoding.aux else None,
            encoding.choices[output.choices[0]],
            by_choice(output.probabilities[0].tolist()),
            None if costs is None else by_choice(costs[0].tolist()),
            intervals=None if ends is None else by_choice(map(tuple, ends[0].tolist())),
        )
        doubts = [] if value is None else [*warnings.about_kernel(checkpoint, kernel.source, value)]
        doubts += warnings.about_inputs(encoding, aux)
        doubts += warnings.about_estimates(encoding, answer)
        return Outcome(candidate, account, warnings=doubts, answer=answer)

    def _of_choice(self, candidate: Candidate, shared: Outcome) -> Outcome:
        """Returns one choice's part of the outcome that all choices of a launch share."""
        if not (shared.answer and shared.answer.estimates):
            return shared
        account = shared.account if candidate.device else None
        if account and (obstacle := hardware.obstacle(candidate, account, needs_power=False)):
            raise UserError(obstacle)
        cost = shared.answer.estimates[candidate.name]
        interval = (shared.answer.intervals or {}).get(candidate.name)
        width = log(interval[1] / cost) if interval else 0
        return replace(shared, candidate=candidate, cost=cost, interval=interval, width=width)

    def estimate(self, candidates: Sequence[Candidate]) -> list[Outcome | UserError]:
        asked = list({(c.kernel, id(c.launch)): c for c in candidates}.values())
        accounts: Sequence[Account | UserError | None] = [None] * len(asked)
        if self._checkpoint.needs_launch:
            accounts = accounts_of(asked)
        values = values_of(self._checkpoint, [(c.kernel, c.launch) for c in asked])
        shared: dict[tuple[Kernel, int], Outcome | UserError] = {}
        with track("Predicting", len(asked)) as advance:
            for candidate, account, value in zip(asked, accounts, values, strict=True):
                key = candidate.kernel, id(candidate.launch)
                try:
                    shared[key] = self._answer(candidate, or_raise(account), or_raise(value))
                except UserError as error:
                    shared[key] = error
                advance(1)
        return map_successes(
            lambda c: self._of_choice(c, or_raise(shared[c.kernel, id(c.launch)])), candidates
        )

    def choose(self, outcomes: Outcomes, refused: Mapping[str, str]) -> LaunchAnswer:
        answer = next(iter(outcomes.values())).answer
        assert answer
        if not (refused or answer.intervals):
            return answer
        costs = {name: outcome.cost for name, outcome in outcomes.items()}
        # A device that cannot run the launch may have taken all of the probability.
        odds = {name: answer.probabilities[name] + 1e-300 / cost for name, cost in costs.items()}
        best = min(costs, key=costs.__getitem__)
        ends = {name: outcome.interval for name, outcome in outcomes.items() if outcome.interval}
        return replace(
            answer,
            prediction=best,
            probabilities={name: chance / sum(odds.values()) for name, chance in odds.items()},
            estimates=costs,
            intervals=ends or None,
            close_to=close_calls(ends, best),
        )

    def ratio_width(self, outcome: Outcome) -> float:
        """A network's errors on ratios were not measured, so they count as those on times."""
        return outcome.width or USUAL_WIDTH

    def notes(self, outcomes: Outcomes) -> Iterator[str]:
        encoding = self._checkpoint.encoding
        yield from _ATTRIBUTION if self._explains else ()
        if encoding.per_device and encoding.ranges.get("kernel_only", (0,))[0]:
            yield "The model learned times of the kernel alone, so these leave out any copying."
        devices = devices_of(outcomes)
        if unseen := [
            name
            for name, device in devices.items()
            if not any(map(device.is_same_device, encoding.profiles))
        ]:
            yield (
                f"The model has no timings of {abridged(unseen)}, and goes by those of similar "
                "devices. Its interval is that of the devices it was trained on."
            )

    def explain(self, outcomes: Outcomes) -> Mapping[str, Any]:
        if not self._explains:
            return {}
        first = next(iter(outcomes.values()))
        kernel, account = first.candidate.kernel, first.account
        launch = account.launch if account else first.candidate.launch
        (graph,) = values_of(self._checkpoint, [(kernel, launch)])
        assert isinstance(graph, Graph)
        with _one_thread():
            shares = self._predictor.attribute(graph, _aux(self._checkpoint, launch, account))
        text = kernel.source.text.split("\n") if language_of(kernel.source).is_source else []
        lines = []
        for line, row in shares.items():
            by_choice = zip(self._predictor.encoding.choices, row.tolist(), strict=True)
            kept = {name: share for name, share in by_choice if name in outcomes}
            code = "".join(text[line - 1 : line]).strip()
            lines.append(SourceLine(kernel.source.path, line, kept, code))
        return {"lines": tuple(lines)}
