"""Scores of a model, the static choice and the oracle, all from the same test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from zoo.results import times
from zoo.results.predictions import Floats, Integers, Predictions, from_csv, joined, to_csv
from zoo.results.records import FoldFacts, FoldResult

Scores = dict[str, float]
"""Scores by name, as docs/reports.md defines them. A score that does not apply is absent."""
_MARKED = ("accuracy", "pooled_accuracy", "speedup", "saved")
"""Each of these scores has a best fixed choice of its own."""


def means_by(groups: Integers, values: Floats) -> Floats:
    """Returns the mean of each group that has members, in the groups' order."""
    sizes = np.bincount(groups)
    return np.bincount(groups, values)[sizes > 0] / sizes[sizes > 0]


def effort(folds: Sequence[FoldFacts]) -> Scores:
    """Returns the mean size of the folds' models, and the time that all of them took."""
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

    @staticmethod
    def of(folds: Sequence[FoldResult]) -> "Run":
        """Returns the run of one platform's `folds`, which scores as their stored result would."""
        (rows,) = from_csv(to_csv([row for fold in folds for row in fold.predictions])).values()
        return Run(rows, tuple(fold.facts for fold in folds))

    @property
    def hits(self) -> Floats:
        return np.asarray(self.rows.prediction == self.rows.truth, dtype=np.float64)

    @property
    def log_speedups(self) -> Floats:
        rows = self.rows
        return np.log(rows.cost(rows.baseline)) - np.log(rows.cost(rows.prediction))

    @property
    def of_times(self) -> bool:
        """Whether its task is scored on estimated times, and not on choices."""
        return self.folds[0].main_score == times.ERROR

    @cached_property
    def observations(self) -> dict[str, times.Observations]:
        """The values that each score of times sums up."""
        return times.errors(self.rows, self.folds[0].unit) | times.rankings(self.rows)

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
        """Returns the scores of the estimated costs, if every row has an estimate."""
        rows = self.rows
        if self.of_times:
            return times.summarised(self.observations, rows.choices)
        errors = np.abs(rows.estimates - rows.costs)
        known = ~np.isnan(errors)
        if not known.any(axis=1).all():
            return {}
        factors = times.factors(rows.estimates, rows.costs)
        scores = {
            "error": errors[known].mean(),
            times.ERROR: np.median(factors[known]),
            "within_2x": (factors[known] <= 2).mean(),
        }
        if not np.isnan(rows.lows + rows.highs)[known].any():
            inside = (rows.lows <= rows.costs) & (rows.costs <= rows.highs)
            scores["within_interval"] = inside[known].mean()
        for i, choice in enumerate(rows.choices):
            if known[:, i].any():
                scores[f"error_{choice}"] = errors[known[:, i], i].mean()
                scores[f"{times.ERROR}_{choice}"] = np.median(factors[known[:, i], i])
        return {name: float(value) for name, value in scores.items()}

    def _measures(self) -> Scores:
        """Returns the measures that all folds have, with each fold weighted by its test rows."""
        sizes = np.bincount(self.rows.fold)[[fold.fold for fold in self.folds]]
        return {
            name: float(np.dot([fold.measures[name] for fold in self.folds], sizes) / sizes.sum())
            for name in self.folds[0].measures
            if name != "rmse_static" and all(name in fold.measures for fold in self.folds)
        }

    def only(self, fold: FoldFacts) -> "Run":
        return Run(self.rows.where(self.rows.fold == fold.fold), (fold,))

    def static(self) -> "FixedChoice":
        """Returns the best fixed choice on these rows. It estimates the training rows' mean."""
        rows = self.rows
        folds = tuple(
            replace(fold, measures={"rmse": fold.measures["rmse_static"]})
            if "rmse_static" in fold.measures
            else replace(fold, measures={})
            for fold in self.folds
        )
        answers = {score: np.zeros_like(rows.truth) for score in _MARKED}
        for platform in set(rows.platform):
            members = rows.platform == platform
            part, tested = rows.where(members), tuple(f for f in folds if f.platform == platform)
            rivals = [Run(part.answering(part.always(c)), tested) for c in range(len(rows.choices))]
            for score, chosen in answers.items():
                merits = [(rival.scores[score], rival.scores["speedup"]) for rival in rivals]
                chosen[members] = rivals[merits.index(max(merits))].rows.prediction
        best = {score: Run(rows.answering(chosen), folds) for score, chosen in answers.items()}
        return FixedChoice(best["accuracy"].rows, folds, best)

    def control(self) -> "Run":
        """Returns the answers of the trees on the launch's sizes, where the rows have them."""
        rows, folds = self.rows, tuple(replace(fold, measures={}) for fold in self.folds)
        fastest = np.where(np.isnan(rows.costs), np.inf, np.nan_to_num(rows.controls)).argmin(1)
        return Run(replace(rows.answering(fastest), estimates=rows.controls), folds)

    def ranking_controls(self) -> dict[str, "Run"]:
        """Returns the ways to pick from a tuning space without any model, by their names."""
        control = self.control()
        orders = {
            "random pick": np.ones_like(self.rows.costs),
            "best fixed work-group": times.best_fixed_order(self.rows),
        }
        return {
            name: Ordering(replace(control.rows, estimates=order), control.folds)
            for name, order in orders.items()
        }

    def suite_scores(self, suite: str) -> Scores:
        """Returns the scores of the times of one suite's rows."""
        return replace(self, rows=self.rows.where(self.rows.suite == suite))._errors()

    def oracle(self) -> "Run":
        folds = tuple(replace(fold, measures={}) for fold in self.folds)
        return Run(self.rows.answering(self.rows.truth), folds)


class Ordering(Run):
    """A run whose estimates only order the configurations of a space, and are no times."""

    @cached_property
    def observations(self) -> dict[str, times.Observations]:
        return times.rankings(self.rows)


@dataclass(frozen=True, eq=False)
class FixedChoice(Run):
    """The mark to beat: for each score and platform, the one choice that does best on the rows.

    A choice made on the training rows would be an unfairly low mark, since holding out a large
    application tips it the wrong way. `rows` has the answers of the most accurate choice.
    """

    best: Mapping[str, Run]
    """The answers of the best choice for each score."""

    @property
    def log_speedups(self) -> Floats:
        return self.best["speedup"].log_speedups

    @cached_property
    def scores(self) -> Scores:
        return self.best["accuracy"].scores | {s: run.scores[s] for s, run in self.best.items()}

    def only(self, fold: FoldFacts) -> Run:
        same = next(f for f in self.folds if (f.platform, f.fold) == (fold.platform, fold.fold))
        best = {score: run.only(same) for score, run in self.best.items()}
        return FixedChoice(best["accuracy"].rows, (same,), best)

    def name(self, score: str) -> str:
        """Returns the name of the best choice for `score`, such as `always GPU`."""
        rows = self.best[score].rows
        chosen = {rows.prediction[rows.platform == name].max() for name in set(rows.platform)}
        return f"always {rows.choices[chosen.pop()]}" if len(chosen) == 1 else "per platform"


def pooled(runs: Sequence[Run]) -> Run:
    """Returns one run with the folds of all `runs`."""
    return Run(joined([run.rows for run in runs]), tuple(f for run in runs for f in run.folds))
