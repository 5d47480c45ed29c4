"""Scores of a model, the static choice and the oracle, all from the same test rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.results.predictions import Floats, Integers, Predictions
from zoo.results.records import FoldFacts

Scores = dict[str, float]
"""By name; docs/reports.md defines them. A score that does not apply is absent."""


@dataclass(frozen=True)
class Metrics:
    """The scores on some folds of one platform."""

    model: Scores
    static: Scores
    oracle: Scores


def log_speedups(rows: Predictions, answers: Integers) -> Floats:
    """The logarithm of each row's speedup over the baseline choice."""
    return np.log(rows.cost(rows.baseline)) - np.log(rows.cost(answers))


def holds_out_suites(rows: Predictions, folds: Sequence[FoldFacts]) -> bool:
    """Whether each fold is the suite that it is named after."""
    return all(
        fold.name and (rows.suite[rows.fold == fold.fold] == fold.name).all() for fold in folds
    )


def _mean_over(groups: Integers, values: Floats) -> float:
    """The mean of the groups' own means."""
    sizes = np.bincount(groups)
    return float((np.bincount(groups, values)[sizes > 0] / sizes[sizes > 0]).mean())


def _choice_scores(rows: Predictions, answers: Integers, by_suite: bool) -> Scores:
    hits = (answers == rows.truth).astype(float)
    return {
        "accuracy": _mean_over(rows.fold, hits) if by_suite else float(hits.mean()),
        "pooled_accuracy": float(hits.mean()),
        "balanced_accuracy": _mean_over(rows.truth, hits),
        "speedup": float(np.exp(log_speedups(rows, answers).mean())),
        "saved": float(1 - rows.cost(answers).sum() / rows.cost(rows.baseline).sum()),
    }


def _estimate_scores(rows: Predictions) -> Scores:
    errors = np.abs(rows.estimates - rows.costs)
    known = ~np.isnan(errors)
    if not known.any():
        return {}
    return {"error": float(errors[known].mean())} | {
        f"error_{choice}": float(errors[known[:, i], i].mean())
        for i, choice in enumerate(rows.choices)
        if known[:, i].any()
    }


def _mean_measures(rows: Predictions, folds: Sequence[FoldFacts]) -> Scores:
    """The measures that all folds have, with each fold weighted by its test rows."""
    sizes = np.bincount(rows.fold)[[fold.fold for fold in folds]]
    return {
        name: float(np.dot([fold.measures[name] for fold in folds], sizes) / sizes.sum())
        for name in folds[0].measures
        if all(name in fold.measures for fold in folds)
    }


def score(rows: Predictions, folds: Sequence[FoldFacts]) -> Metrics:
    """Score `rows`, which are all the test rows of `folds`."""
    by_suite = holds_out_suites(rows, folds)
    measures = _mean_measures(rows, folds)
    static = _choice_scores(rows, rows.static, by_suite)
    if "rmse_static" in measures:
        static["rmse"] = measures.pop("rmse_static")
    return Metrics(
        model=_choice_scores(rows, rows.prediction, by_suite) | _estimate_scores(rows) | measures,
        static=static,
        oracle=_choice_scores(rows, rows.truth, by_suite),
    )
