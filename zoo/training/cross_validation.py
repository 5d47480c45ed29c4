"""Fit and test one model on the folds of one platform."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.datamodules.base import DataModule
from zoo.datamodules.splits import Fold
from zoo.inference.encoding import CostScale, Numbers, distinct
from zoo.results.records import FoldResult
from zoo.results.times import ERROR, factors
from zoo.system.progress import Advance
from zoo.tasks import scoring
from zoo.training.fitting import FittedTask, Fitter


@dataclass(frozen=True)
class CrossValidation:
    """`data` has its platform, representation, split and validation selected."""

    data: DataModule
    fitter: Fitter
    inner_folds: int = 0
    """Also cross-validate within each fold's training rows, for a nested choice of settings."""

    def evaluate(self, folds: Sequence[Fold], advance: Advance) -> list[FoldResult]:
        """Fit on the training rows of each fold, as one unit of progress, and predict the rest."""
        inner = self._inner(folds) if self.inner_folds else [{} for _ in folds]
        fits = self.fitter.fit([self.data.select(fold=fold) for fold in folds], advance)
        return [_result(fitted, scores) for fitted, scores in zip(fits, inner, strict=True)]

    def _inner(self, folds: Sequence[Fold]) -> list[dict[str, float]]:
        """Returns each fold's scores from a cross-validation within its training rows."""
        rows, split = self.data.table(self.data.selected_platform()).rows, self.data.selection.split
        within = [split.within(rows, fold, self.inner_folds) for fold in folds]
        outcomes: list[dict[str, list[float]]] = [defaultdict(list) for _ in folds]
        # The inner folds with the same number are fitted together, so that solvers can stack them.
        for number in range(max(map(len, within))):
            selected = {
                outer: self.data.select(fold=inner[number], name=f"{folds[outer].index}.{number}")
                for outer, inner in enumerate(within)
                if number < len(inner)
            }
            fits = self.fitter.fit(list(selected.values()), lambda _: None)
            for outer, fitted in zip(selected, fits, strict=True):
                for name, values in _outcomes(fitted).items():
                    outcomes[outer][name] += values
        return [
            {
                f"inner_{name}": float((np.median if name == ERROR else np.mean)(values))
                for name, values in by_score.items()
            }
            for by_score in outcomes
        ]


def _outcomes(fitted: FittedTask) -> dict[str, list[float]]:
    """Returns what a fit's test rows add to each score by which settings can be chosen."""
    test = fitted.data.partition.test
    answers = fitted.task.answer(test)
    hits = {"accuracy": scoring.hits(test, answers).astype(float).tolist()}
    if answers.estimates is None:
        return hits
    if fitted.task.main_score == ERROR:
        return {ERROR: factors(answers.estimates, test.costs)[test.measured].tolist()}
    return hits | {"rmse": [_rmse(fitted, answers.estimates)]}


def _rmse(fitted: FittedTask, estimates: Numbers) -> float:
    partition = fitted.data.partition
    scale = CostScale.fit(partition.train.costs, log=False)
    errors = scale.apply(estimates) - scale.apply(partition.test.costs)
    return float(np.sqrt(np.mean(errors**2)))


def _result(fitted: FittedTask, measures: dict[str, float]) -> FoldResult:
    task, partition = fitted.task, fitted.data.partition
    began = time.perf_counter()
    answers = task.answer(partition.test)
    seconds = time.perf_counter() - began
    if partition.validation:
        measures |= task.scores(partition, partition.validation, "val")
    if (share := task.encoding.unknown_share(distinct(partition.test.values)[0])) is not None:
        measures["unknown_share"] = share
    if answers.estimates is not None and task.main_score != ERROR:
        measures["rmse"] = _rmse(fitted, answers.estimates)
        measures["rmse_static"] = _rmse(fitted, partition.train.costs.mean(axis=0))
    curves = dict(fitted.curves)
    return FoldResult(
        platform=partition.table.platform,
        fold=partition.fold.index,
        name=partition.fold.name,
        predictions=tuple(task.predictions(partition, partition.test, answers)),
        parameters=task.model.size(),
        train_seconds=fitted.seconds,
        inference_seconds=seconds,
        curve=curves.pop("train_loss", ()),
        measures=measures,
        curves=curves,
        main_score=task.main_score,
        unit=partition.table.unit,
    )
