"""The records that hold an answer. Their fields are the keys of `zoo predict --json`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, Self

from zoo.costmodel.utilisation import Utilisation
from zoo.kernel import Launch
from zoo.pretrained.card import Score

TIME, ENERGY = "ms", "J"
"""The units in which the cost model answers."""
_ONLY_IF_ASKED = ("lines", "findings", "utilisation", "measured")
"""The keys that the JSON leaves out where they have no value."""


@dataclass(frozen=True)
class Answer:
    """What a model chooses for one kernel and one transfer size."""

    transfer: int | None
    """The bytes that are copied, or None where the model does not ask for them."""
    prediction: str
    probabilities: Mapping[str, float]
    """Each choice's chance of being the cheapest."""
    estimates: Mapping[str, float] | None
    """Each choice's cost in `Prediction.unit`, where the model estimates it."""


@dataclass(frozen=True)
class Flip:
    """The answer is `before` at `low` bytes, and `after` at the next size asked for, `high`."""

    low: int
    high: int
    before: str
    after: str


def flips(answers: Sequence[Answer]) -> Iterator[Flip]:
    """Yields each change of the choice between neighbouring transfer sizes."""
    for small, large in pairwise(answers):
        if small.prediction != large.prediction:
            assert small.transfer is not None and large.transfer is not None
            yield Flip(small.transfer, large.transfer, small.prediction, large.prediction)


@dataclass(frozen=True)
class Prediction(Answer):
    """The result for one kernel. Its `Answer` is the one for the smallest transfer size."""

    file: str
    kernel: str
    wgsize: int | None
    unit: str
    by_transfer: tuple[Answer, ...]
    """The answer for each transfer size, smallest first."""
    flips: tuple[Flip, ...]
    warnings: tuple[str, ...]
    checkpoint: str
    task: str
    platform: str
    score: Score | None
    """The checkpoint's score on unseen code."""
    beats_static: bool | None
    """Whether that score is clearly above the static choice's, in both accuracy and speedup."""

    def to_json(self) -> dict[str, Any]:
        """Returns the object that `--json` prints."""
        fields = {"file": self.file, "kernel": self.kernel} | asdict(self)
        return {k: v for k, v in fields.items() if v is not None or k not in _ONLY_IF_ASKED}


@dataclass(frozen=True)
class SourceLine:
    """One source line's part of a launch."""

    file: str
    line: int
    """The line's number, or 0 where the IR does not say."""
    shares: Mapping[str, float]
    """Under each choice, the line's share of the time that the kernel's own code takes."""
    source: str


@dataclass(frozen=True, kw_only=True)
class ExplainedPrediction(Prediction):
    """The prediction of a graph network that reads no launch, with the lines that move it."""

    lines: tuple[SourceLine, ...]
    notes: tuple[str, ...]
    """What the shares of `lines` mean."""


@dataclass(frozen=True)
class Finding:
    """Something in a kernel or its launch that is worth changing."""

    kind: str
    """`uncoalesced`, `bank_conflict`, `divergence`, `spill`, `occupancy`, `double_precision` or
    `contention`."""
    file: str
    line: int
    """The line's number, or 0 where the IR does not say."""
    message: str
    remedy: str
    saving: Mapping[str, float]
    """For each choice that is a GPU, the cost in `Prediction.unit` that the change would save."""


@dataclass(frozen=True)
class Gain:
    """What coarsening along one dimension is expected to gain."""

    dimension: int
    factor: str
    """The factor with the greatest gain. It is the prediction only where that gain is clear."""
    gains: Mapping[str, float]
    """For each factor, the time under factor 1 divided by its own."""
    intervals: Mapping[str, tuple[float, float]]
    """The 80% interval of each factor's gain."""
    command: str | None
    """The shell command that applies `factor`, unless that is 1."""
    refused: Mapping[str, str]
    """Why each of the other factors cannot be applied."""


@dataclass(frozen=True)
class TripCost:
    """The cost of running a loop more often than its guessed trip count."""

    line: int
    trips: tuple[float, float, float]
    """Few trips, the guess that the estimates rest on, and many. The intervals cover all three."""
    per_trip: Mapping[str, float]
    """What each further trip adds to each choice's cost."""
    winners: tuple[str, str]
    """The cheapest choice with few trips, and with many."""


@dataclass(frozen=True, kw_only=True)
class LaunchAnswer(Answer):
    """The answer for one launch. A choice that cannot run it has only the probability 0."""

    intervals: Mapping[str, tuple[float, float]] | None = None
    """The 80% interval of each choice's estimate."""
    limits: Mapping[str, str] | None = None
    """The largest part of each choice's `breakdown`."""
    breakdown: Mapping[str, Mapping[str, float]] | None = None
    """Each choice's shares of `launch`, `transfer`, `memory`, `compute` and `latency`."""
    close_to: tuple[str, ...] = ()
    """The choices that cannot be told apart from the prediction."""
    coarsening: Gain | None = None
    """The gains, where the choices are coarsening factors."""
    guessed_trips: tuple[TripCost, ...] = ()
    """The loops on data, where their guessed trips carry most of the time."""
    guessed_launch: str | None = None
    """The options that give the launch, where it was worked out from the transfer."""

    @property
    def depends_on_trips(self) -> bool:
        """Whether another choice wins if a guessed loop has few trips, or many."""
        return any({*loop.winners} != {self.prediction} for loop in self.guessed_trips)


@dataclass(frozen=True, kw_only=True)
class LaunchPrediction(Prediction, LaunchAnswer):
    """The result for one kernel from a model that reads its launch."""

    by_transfer: tuple[LaunchAnswer, ...]
    launch: Launch
    language: str
    """The source's language: `cl`, `cu`, `hip` or `ll`."""
    devices: Mapping[str, str]
    """Each choice's hardware, where the model knows it."""
    notes: tuple[str, ...]
    """What the estimates rest on."""
    lines: tuple[SourceLine, ...] | None = None
    """The lines that take any time, if an explanation was asked for."""
    findings: tuple[Finding, ...] | None = None
    """What to change, the largest saving first, if an explanation was asked for."""
    utilisation: Mapping[str, Utilisation] | None = None
    """Each choice's rates and occupancy, if an explanation was asked for."""

    def unexplained(self) -> Self:
        """Returns this prediction without the fields that `--explain` adds."""
        return replace(self, lines=None, findings=None, utilisation=None)


@dataclass(frozen=True)
class ProgramShare:
    """One launch's part in the program that a manifest's entries make up."""

    run: int
    """The position of the size at which the program runs, among the manifest's sizes."""
    totals: Mapping[str, float]
    """The whole program's cost on each device that can run all of it."""
    shares: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class ManifestPrediction(LaunchPrediction):
    """The prediction for one launch of a manifest."""

    size: str
    """The manifest's size, such as `n=256`."""
    measured: Mapping[str, float] | None = None
    """Each choice's measured milliseconds, if a file of measurements was given."""
    program: ProgramShare | None = None


@dataclass(frozen=True, kw_only=True)
class TunedPrediction(ManifestPrediction):
    """The prediction for one configuration. One that no device can run has no `estimates`."""

    parameters: Mapping[str, int | float | str]
    flags: tuple[str, ...]
    """The parameters as the compiler takes them."""
    refused: str | None
    """Why it cannot run on the first device, if it cannot."""
    close_to_best: bool = False
    """Whether the 80% interval of its ratio to the best estimate includes 1."""
