"""A model's answers beside the measurements of the same rows."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from zoo.datamodules.base import Partition
from zoo.datamodules.batching import Subset
from zoo.inference.predictor import Answers
from zoo.results.records import RowPrediction


def hits(subset: Subset, answers: Answers) -> NDArray[np.bool_]:
    """Whether each row's answer is scored as its cheapest choice."""
    return np.equal(subset.counted[np.arange(len(subset)), answers.choices], subset.labels)


def scores(subset: Subset, answers: Answers, baseline: int) -> dict[str, float]:
    """The pooled accuracy, and the geometric mean of the speedups over the `baseline` choice."""
    chosen = np.arange(len(subset)), answers.choices
    return {
        "accuracy": float(hits(subset, answers).mean()),
        "speedup": float(np.exp(np.log(subset.costs[:, baseline] / subset.costs[chosen]).mean())),
    }


def by_choice(choices: Sequence[str], numbers: Iterable[float]) -> dict[str, float]:
    """Returns `numbers` under the names of their choices, without those that are NaN."""
    named = zip(choices, map(float, numbers), strict=True)
    return {choice: number for choice, number in named if not math.isnan(number)}


def predictions(
    partition: Partition, subset: Subset, answers: Answers, static: int, baseline: int
) -> list[RowPrediction]:
    """Returns a line of `predictions.csv` for each row."""
    choices, estimates, intervals = partition.table.choices, answers.estimates, answers.intervals
    return [
        RowPrediction(
            platform=partition.table.platform,
            fold=partition.fold.index,
            row=row.index,
            kernel=row.name,
            truth=choices[subset.labels[position]],
            prediction=choices[subset.counted[position, answers.choices[position]]],
            static=choices[subset.counted[position, static]],
            baseline=choices[subset.counted[position, baseline]],
            application=subset.applications[position],
            suite=row.suite,
            costs=by_choice(choices, row.costs),
            probabilities=by_choice(choices, answers.probabilities[position]),
            estimates={} if estimates is None else by_choice(choices, estimates[position]),
            lows={} if intervals is None else by_choice(choices, intervals[position, :, 0]),
            highs={} if intervals is None else by_choice(choices, intervals[position, :, 1]),
        )
        for position, row in enumerate(subset.rows)
    ]
