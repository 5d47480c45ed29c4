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
    """The cost of each choice that was measured."""
    probabilities: Mapping[str, float]
    estimates: Mapping[str, float] = field(default_factory=dict)
    """The model's estimate of each cost, in the table's unit, where the task asks for it."""
    lows: Mapping[str, float] = field(default_factory=dict)
    highs: Mapping[str, float] = field(default_factory=dict)
    """The ends of each estimate's 80% interval, where the model gives one."""
    space: str = ""
    """The row's tuning space. Only a task of times gives this field and those that follow."""
    wgsize: str = ""
    """The work-group's shape, such as `16x16`."""
    controls: Mapping[str, float] = field(default_factory=dict)
    """The estimates of trees on the launch's sizes."""


@dataclass(frozen=True)
class FoldFacts:
    """What `result.json` says of one model, which was fitted on one fold's training rows."""

    platform: str
    fold: int
    name: str
    """The held-out suite or kernel, where the fold has a name; else empty."""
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
    """Each epoch's validation scores, such as `val_loss`, where rows were held out."""
    main_score: str = "accuracy"
    """The task's main score. With `error_factor`, the fold is scored on its times."""
    unit: str = ""
    """The unit of the costs."""


@dataclass(frozen=True)
class FoldResult(FoldFacts):
    """A fold with its model's answers for the test rows, which `predictions.csv` holds."""

    predictions: tuple[RowPrediction, ...] = field(kw_only=True)

    @property
    def facts(self) -> FoldFacts:
        """The fold without its predictions."""
        return FoldFacts(**{fact.name: getattr(self, fact.name) for fact in fields(FoldFacts)})


@dataclass(frozen=True)
class JobInfo:
    """The choices, settings and data that a job ran with."""

    task: str
    datamodule: str
    representation: str
    """`none` for a model that never sees the code."""
    model: str
    split: str
    seed: int
    config: Mapping[str, Any]
    """The job's whole config, with its interpolations resolved."""
    settings: Mapping[str, Any]
    """All that decides the predictions but `seed`, `fold` and `platform`, under dotted keys."""
    checksums: Mapping[str, str]
    fingerprint: str
    """A digest of the settings, seed, fold, platform, data and extractor, which names the job."""
    unit: str = ""
    notes: tuple[str, ...] = ()
    """Warnings that belong beside the scores."""
    command: str = ""
    """The command that runs the job again, if the result has it."""
    changed: Mapping[str, Any] = field(default_factory=dict)
    """Those of `settings` that differ from the defaults of the job's choices."""
