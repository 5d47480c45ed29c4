"""Scores of a model, the static choice and the oracle, all from the same test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from zoo.results.predictions import Floats, Integers, Predictions, joined
from zoo.results.records import FoldFacts

Scores = dict[str, float]
"""By name; docs/reports.md defines them. A score that does not apply is absent."""


def means_by(groups: Integers, values: Floats) -> Floats:
    """The mean of each group that has members, in the groups' order."""
    sizes = np.bincount(groups)
    return np.bincount(groups, values)[sizes > 0] / sizes[sizes > 0]


def effort(folds: Sequence[FoldFacts]) -> Scores:
    """The mean size of the folds' models, and the time that all of them took."""
    return {
        "parameters": sum(fold.parameters for fold in folds) / len(folds),
        "train_seconds": sum(fold.train_seconds for fold in folds),
        "inference_seconds": sum(fold.inference_seconds for fold in folds),
    }


@dataclass(frozen=True, eq=False)
class Run:
    """One seed's answers on some folds: `rows` are all the test rows of `folds`."""

    rows: Predictions
    folds: tuple[FoldFacts, ...]

    @property
    def hits(self) -> Floats:
        return np.asarray(self.rows.prediction == self.rows.truth, dtype=np.float64)

    @property
    def log_speedups(self) -> Floats:
        rows = self.rows
        return np.log(rows.cost(rows.baseline)) - np.log(rows.cost(rows.prediction))

    @cached_property
    def holds_out_suites(self) -> bool:
        """Whether each fold is the suite that it is named after."""
        rows = self.rows
        return all(f.name and (rows.suite[rows.fold == f.fold] == f.name).all() for f in self.folds)

    @cached_property
    def scores(self) -> Scores:
        rows, hits = self.rows, self.hits
        per_suite = self.holds_out_suites
        return {
            "accuracy": float((means_by(rows.fold, hits) if per_suite else hits).mean()),
            "pooled_accuracy": float(hits.mean()),
            "balanced_accuracy": float(means_by(rows.truth, hits).mean()),
            "speedup": float(np.exp(self.log_speedups.mean())),
            "saved": float(1 - rows.cost(rows.prediction).sum() / rows.cost(rows.baseline).sum()),
            **self._errors(),
            **self._measures(),
        }

    def _errors(self) -> Scores:
        errors = np.abs(self.rows.estimates - self.rows.costs)
        known = ~np.isnan(errors)
        if not known.any(axis=1).all():
            return {}
        return {"error": float(errors[known].mean())} | {
            f"error_{choice}": float(errors[known[:, i], i].mean())
            for i, choice in enumerate(self.rows.choices)
            if known[:, i].any()
        }

    def _measures(self) -> Scores:
        """The measures that all folds have, with each fold weighted by its test rows."""
        sizes = np.bincount(self.rows.fold)[[fold.fold for fold in self.folds]]
        return {
            name: float(np.dot([fold.measures[name] for fold in self.folds], sizes) / sizes.sum())
            for name in self.folds[0].measures
            if name != "rmse_static" and all(name in fold.measures for fold in self.folds)
        }

    def only(self, fold: FoldFacts) -> "Run":
        return Run(self.rows.where(self.rows.fold == fold.fold), (fold,))

    def static(self) -> "Run":
        """The static choice on the same rows. Its estimate of a cost is the training mean."""
        folds = [
            replace(fold, measures={"rmse": fold.measures["rmse_static"]})
            if "rmse_static" in fold.measures
            else replace(fold, measures={})
            for fold in self.folds
        ]
        return self._answering(self.rows.static, folds)

    def oracle(self) -> "Run":
        return self._answering(self.rows.truth, [replace(f, measures={}) for f in self.folds])

    def _answering(self, answers: Integers, folds: Sequence[FoldFacts]) -> "Run":
        none = np.full_like(self.rows.costs, np.nan)
        return Run(replace(self.rows, prediction=answers, estimates=none), tuple(folds))


def pooled(runs: Sequence[Run]) -> Run:
    """One run with the folds of all `runs`."""
    return Run(joined([run.rows for run in runs]), tuple(f for run in runs for f in run.folds))
