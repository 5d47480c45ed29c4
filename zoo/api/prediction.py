"""An answer for one kernel. Its fields are those of `zoo predict --json`."""

from collections.abc import Mapping
from dataclasses import dataclass

from zoo.pretrained.card import Score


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
    """Whether that score is above the static choice's, in both accuracy and speedup."""
