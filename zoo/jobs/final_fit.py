"""Fit a job's model on all rows, and save it with its score on code that it has not seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zoo.datamodules.splits import Grouped, UnavailableError
from zoo.jobs.folders import checkpoint_folder
from zoo.jobs.job import Job
from zoo.pretrained import Card, Checkpoint, Score, save
from zoo.pretrained.card import kernel_digest
from zoo.representations.base import SourceRepresentation
from zoo.results import bootstrap
from zoo.results.metrics import Run
from zoo.results.records import FoldResult
from zoo.results.times import ERROR
from zoo.system.progress import Advance
from zoo.table import Row

_FEW_KERNELS = 20
"""Up to this many are left out one at a time, as the results page does for coarsening."""


def scoring_job(job: Job, platform: str) -> Job | None:
    """The job whose folds give the card its score, or None if the data has only one kernel.

    It holds out whole applications or, where each kernel stands alone, kernels.
    """
    rows = job.datamodule.table(platform).rows
    grouped = _groups(rows, "application") > 1 and any(r.application != r.name for r in rows)
    name = "application" if grouped else "kernel"
    split = job.config["split"]
    if split.get("by") != name:
        if (groups := _groups(rows, name)) < 2:
            return None
        target = f"{Grouped.__module__}.{Grouped.__name__}"
        folds = None if not grouped and groups <= _FEW_KERNELS else min(groups, 10)
        share = job.split.train_share
        split = {"_target_": target, "by": name, "folds": folds, "train_share": share}
    config = {**job.config, "split": split, "fold": "all"}
    return replace(job, config=config, names={**job.names, "split": name})


def _groups(rows: Sequence[Row], by: str) -> int:
    """How many groups could be held out: none if some row lacks one."""
    try:
        return len(set(Grouped(by=by).groups(rows)))
    except UnavailableError:
        return 0


def score(split: str, folds: Sequence[FoldResult]) -> Score:
    """The pooled accuracy and the geometric-mean speedup, for the model and the static choice."""
    run = Run.of(folds)
    leads = bootstrap.against_static(run)
    static = run.static().scores
    ends = {name: (interval.low, interval.high) for name, interval in leads.items()}
    error = run.scores.get("error_factor", math.inf)
    choices = Score(
        split,
        run.scores["pooled_accuracy"],
        run.scores["speedup"],
        static["pooled_accuracy"],
        static["speedup"],
        accuracy_interval=ends.get("accuracy"),
        speedup_interval=ends.get("speedup"),
        wins=tuple(name for name, won in bootstrap.wins(leads).items() if won),
        error_factor=error if math.isfinite(error) else None,
        answers={c: int((run.rows.prediction == i).sum()) for i, c in enumerate(run.rows.choices)},
    )
    return _with_times(choices, run) if run.of_times else choices


def _with_times(choices: Score, run: Run) -> Score:
    """Adds the error's interval, and how the error compares with that of trees on sizes."""
    control = run.control()
    ours, theirs = (bootstrap.TimeTally([answers]) for answers in (run, control))
    interval = ours.intervals().get(ERROR)
    won = [ERROR] if bootstrap.is_ahead(ours.against(theirs), ERROR) else []
    return replace(
        choices,
        wins=(*(choices.wins or ()), *won),
        error_interval=(interval.low, interval.high) if interval else None,
        control_error_factor=control.scores[ERROR],
    )


def fit_and_save(
    job: Job, platform: str, unseen: Score | None, folder: Path, advance: Advance
) -> None:
    """Write `checkpoint-<platform>` in `folder`. The fit is one unit of progress."""
    (fitted,) = job.fitter(folder).fit([job.data(platform)], advance)
    partition, info = fitted.data.partition, job.info
    rows = (*partition.train.rows, *partition.validation.rows)
    inherited = job.pretrained.card.rows if job.pretrained else ()
    kernels = set(map(kernel_digest, job.datamodule.kernels(sorted({row.code for row in rows}))))
    kernels.update(job.pretrained.card.kernels if job.pretrained else ())
    card = Card(
        info.task,
        info.datamodule,
        platform,
        info.model,
        info.representation,
        partition.table.unit,
        job.datamodule.credit,
        info.checksums,
        len(partition.train),
        tuple(sorted({*inherited, *(row.digest for row in rows)})),
        job.command,
        info.config,
        unseen,
        kernels=tuple(sorted(kernels)),
    )
    representation = job.representation
    assert representation is None or isinstance(representation, SourceRepresentation)
    model, view = info.config["model"], info.config["representation"]
    save(
        Checkpoint.of(fitted.task.predictor, representation, model, view, card),
        checkpoint_folder(folder, platform),
    )
