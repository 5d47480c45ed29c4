"""What a job hands over to be stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

GROUPS = ("task", "datamodule", "representation", "model", "split")
"""The config groups whose chosen options name a job. Each is a field of `JobInfo`."""


@dataclass(frozen=True)
class RowPrediction:
    """One test row of one fold."""

    platform: str
    fold: int
    row: int
    kernel: str
    truth: str
    prediction: str
    """As scored: a choice that was not measured counts as the nearest measured one before it."""
    static: str
    """The fixed choice that this fold's training rows favour. Marks are made on the test rows."""
    baseline: str
    """The choice that speedup and energy saved are measured against."""
    application: str
    """The group of the `application` split; the kernel's own group where the data has none."""
    suite: str
    costs: Mapping[str, float]
    """Of the measured choices."""
    probabilities: Mapping[str, float]
    estimates: Mapping[str, float] = field(default_factory=dict)
    """The model's estimate of each cost, in the table's unit, where the task asks for it."""
    lows: Mapping[str, float] = field(default_factory=dict)
    highs: Mapping[str, float] = field(default_factory=dict)
    """The ends of each estimate's 80% interval, where the model gives one."""
    space: str = ""
    wgsize: str = ""
    controls: Mapping[str, float] = field(default_factory=dict)
    """For a task of times: the row's tuning space, its work-group's shape, and what trees on the
    launch's sizes estimate."""


@dataclass(frozen=True)
class FoldFacts:
    """A stored `FoldResult`, whose predictions are in `predictions.csv`."""

    platform: str
    fold: int
    name: str
    parameters: int
    train_seconds: float
    inference_seconds: float
    curve: tuple[float, ...]
    measures: Mapping[str, float]
    curves: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    main_score: str = "accuracy"
    unit: str = ""


@dataclass(frozen=True)
class FoldResult:
    """One model, fitted on one fold's training rows and asked about its test rows."""

    platform: str
    fold: int
    name: str
    """The held-out suite or kernel, where the fold has a name; else empty."""
    predictions: tuple[RowPrediction, ...]
    parameters: int
    train_seconds: float
    inference_seconds: float
    curve: tuple[float, ...] = ()
    """The training loss of each epoch."""
    measures: Mapping[str, float] = field(default_factory=dict)
    """Figures that cannot be derived from the predictions, each present where it applies.

    `rmse`: of the estimates, with each cost scaled linearly to [0, 1] by the training rows.
    `rmse_static`: the same for the training rows' mean cost.
    `unknown_share`: of the test kernels' labels or tokens, those outside the vocabulary.
    `inner_accuracy`, `inner_rmse`: cross-validated within the training rows, for a nested choice.
    """
    curves: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """Each epoch's `val_loss`, `val_accuracy` and `val_speedup`, where rows were held out."""
    main_score: str = "accuracy"
    """That of the task. With `error_factor`, the fold is scored on its times."""
    unit: str = ""
    """Of the costs."""

    @property
    def facts(self) -> FoldFacts:
        return FoldFacts(**{each.name: getattr(self, each.name) for each in fields(FoldFacts)})


@dataclass(frozen=True)
class JobInfo:
    """What was run."""

    task: str
    datamodule: str
    representation: str
    """`none` for a model that never sees the code."""
    model: str
    split: str
    seed: int
    config: Mapping[str, Any]
    """Resolved."""
    settings: Mapping[str, Any]
    """All that decides the predictions but `seed`, `fold` and `platform`, under dotted keys."""
    checksums: Mapping[str, str]
    fingerprint: str
    """Of the settings, seed, fold, platform, data and extractor: equal jobs have equal ones."""
    unit: str = ""
    notes: tuple[str, ...] = ()
    """Warnings that belong beside the scores."""
    command: str = ""
    """One that runs the job again. Version 0.1 did not always store it."""
    changed: Mapping[str, Any] = field(default_factory=dict)
    """Those of `settings` that differ from the defaults of the job's choices."""
