"""An answer for one kernel. Its fields are those of `zoo predict --json`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from zoo.kernel import Launch
from zoo.pretrained.card import Card, Score


@dataclass(frozen=True)
class Answer:
    """For one transfer size."""

    transfer: int | None
    """In bytes; None where the model does not ask for it."""
    prediction: str
    probabilities: Mapping[str, float]
    """By choice."""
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
    for small, large in pairwise(answers):
        if small.prediction != large.prediction:
            assert small.transfer is not None and large.transfer is not None
            yield Flip(small.transfer, large.transfer, small.prediction, large.prediction)


@dataclass(frozen=True)
class Prediction(Answer):
    """The fields of `Answer` are those for the smallest transfer size."""

    file: str
    kernel: str
    wgsize: int | None
    unit: str
    by_transfer: tuple[Answer, ...]
    """For each size, smallest first."""
    flips: tuple[Flip, ...]
    warnings: tuple[str, ...]
    checkpoint: str
    task: str
    platform: str
    score: Score | None
    """The checkpoint's, on unseen code."""
    beats_static: bool | None
    """Whether that score is clearly above the static choice's, in both accuracy and speedup."""


def provenance(card: Card) -> dict[str, Any]:
    """The fields of a `Prediction` that say what answered."""
    return {
        "checkpoint": card.name,
        "task": card.task,
        "platform": card.platform,
        "score": card.score,
        "beats_static": not card.score.shortfalls() if card.score else None,
    }


@dataclass(frozen=True)
class SourceLine:
    """One source line's part of a launch."""

    file: str
    line: int
    """0 where the IR does not say."""
    shares: Mapping[str, float]
    """By choice: of the time that the kernel's own code takes."""
    source: str


@dataclass(frozen=True)
class Gain:
    """What coarsening along the most promising dimension is expected to gain."""

    dimension: int
    factor: str
    """The one with the greatest gain. It is the prediction only where that gain is clear."""
    gains: Mapping[str, float]
    """By factor: the time under factor 1, divided by its own."""
    intervals: Mapping[str, tuple[float, float]]
    """By factor: the 80% interval of its gain."""
    command: str | None
    """What applies `factor`, unless that is 1."""
    refused: Mapping[str, str]
    """By factor: why it cannot be applied."""


@dataclass(frozen=True, kw_only=True)
class LaunchAnswer(Answer):
    """For one launch. A choice that cannot run it has the probability 0, and no other figure."""

    intervals: Mapping[str, tuple[float, float]] | None = None
    """By choice: the 80% interval of its estimate."""
    limits: Mapping[str, str] | None = None
    """By choice: the largest part of its `breakdown`."""
    breakdown: Mapping[str, Mapping[str, float]] | None = None
    """By choice: the shares of `launch`, `transfer`, `memory`, `compute` and `latency`."""
    close_to: tuple[str, ...] = ()
    """The choices whose intervals mostly overlap that of the prediction."""
    coarsening: Gain | None = None
    """Where the choices are factors."""


@dataclass(frozen=True, kw_only=True)
class LaunchPrediction(Prediction, LaunchAnswer):
    by_transfer: tuple[LaunchAnswer, ...]
    launch: Launch
    devices: Mapping[str, str]
    """By choice: its hardware, where the model knows it."""
    notes: tuple[str, ...]
    """What the estimates rest on."""
    lines: tuple[SourceLine, ...] | None = None
    """Only if they were asked for."""
