"""The scores of estimated times: how far off they are, and how well they rank a tuning space."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zoo.results.predictions import Floats, Integers, Names, Predictions
from zoo.table import SECONDS

ERROR = "error_factor"
"""The main score of a task that estimates times."""
SLOW = "slow_"
"""The prefix of a score that counts only the times above `SLOW_SECONDS`."""
SLOW_SECONDS = 1e-4
"""Shorter times are mostly the launch's overhead, which is easy to estimate."""
RANKING_SCORES = ("spearman", "first_pick", "best_of_ten")
_PICKS = 10


@dataclass(frozen=True)
class Observations:
    """What one score sums up: a value for each measured time, or for each ranking."""

    values: Floats
    application: Names
    choice: Integers
    quantile: float | None = None
    """The score is this quantile of error factors, so less is better. None stands for a mean."""

    def score(self, choice: int | None = None) -> float:
        values = self.values if choice is None else self.values[self.choice == choice]
        if self.quantile is None:
            return float(values.mean())
        return float(np.quantile(values, self.quantile))


def factors(estimates: Floats, costs: Floats) -> Floats:
    """Returns the factor between each estimate and its cost, whichever of the two is greater.

    An estimate of zero or less is off by an infinite factor.
    """
    estimates = np.maximum(estimates, 0)
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray(np.maximum(estimates / costs, costs / estimates))


def is_slow(costs: Floats, unit: str) -> NDArray[np.bool_]:
    """Marks the costs that are times above `SLOW_SECONDS`."""
    return costs * SECONDS.get(unit, 0) > SLOW_SECONDS


def errors(rows: Predictions, unit: str) -> dict[str, Observations]:
    """Returns the observations behind each score of the errors, over all times and slow ones."""
    known = ~np.isnan(rows.estimates + rows.costs)
    slow = known & is_slow(rows.costs, unit)
    observed = {}
    for prefix, cells in {"": known, SLOW: slow}.items():
        row, choice = np.nonzero(cells)
        if not len(row):
            continue
        costs, lows, highs = rows.costs[cells], rows.lows[cells], rows.highs[cells]
        off, place = factors(rows.estimates[cells], costs), (rows.application[row], choice)
        observed[prefix + ERROR] = Observations(off, *place, 0.5)
        observed[prefix + "error_p90"] = Observations(off, *place, 0.9)
        observed[prefix + "within_2x"] = Observations((off <= 2).astype(float), *place)
        if not np.isnan(lows + highs).any():
            inside = (lows <= costs) & (costs <= highs)
            observed[prefix + "within_interval"] = Observations(inside.astype(float), *place)
    return observed


def _ranks(values: Floats) -> Floats:
    """Returns ranks around a mean of 0. Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((sizes.cumsum() - sizes / 2)[group] - len(values) / 2)


def spearman(estimates: Floats, costs: Floats) -> float:
    """Returns Spearman's correlation, which is 0 for estimates that are all equal."""
    ours, theirs = _ranks(estimates), _ranks(costs)
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1))


def best_of(estimates: Floats, costs: Floats, picks: int) -> float:
    """Returns the share of the best speed that the best of the `picks` lowest estimates reaches.

    Among equal estimates the picks are drawn at random, and the result is the exact expectation.
    """
    speeds, picks = costs.min() / costs, min(picks, len(costs))
    last = np.sort(estimates)[picks - 1]
    sure, tied = speeds[estimates < last], np.sort(speeds[estimates == last])
    # The chance that all draws fall among the slowest 0, 1, 2... of the tied configurations.
    drawn, slowest = np.arange(picks - len(sure)), np.arange(len(tied) + 1)[:, None]
    chances = ((slowest - drawn).clip(0) / (len(tied) - drawn)).prod(axis=1)
    return float(np.diff(chances) @ np.maximum(tied, sure.max(initial=0)))


def _rankable(rows: Predictions) -> Iterator[tuple[Integers, int]]:
    """Yields the rows and the choice of each space on each device, if it has two times or more."""
    spaces = defaultdict(list)
    for position in np.flatnonzero(rows.space != ""):
        spaces[rows.space[position]].append(position)
    for space in map(np.array, spaces.values()):
        measured = ~np.isnan(rows.costs[space])
        for choice in np.flatnonzero(measured.sum(axis=0) > 1).tolist():
            yield space[measured[:, choice]], choice


def rankings(rows: Predictions) -> dict[str, Observations]:
    """Returns the observations behind each of `RANKING_SCORES`, or none without a tuning space."""
    places, values = list(_rankable(rows)), []
    if not places or np.isnan(rows.estimates).all():
        return {}
    for members, choice in places:
        times = rows.estimates[members, choice], rows.costs[members, choice]
        values.append((spearman(*times), best_of(*times, 1), best_of(*times, _PICKS)))
    application = rows.application[[members[0] for members, _ in places]]
    choices = np.array([choice for _, choice in places])
    columns = zip(RANKING_SCORES, np.array(values).T, strict=True)
    return {name: Observations(column, application, choices) for name, column in columns}


def summarised(observed: dict[str, Observations], choices: tuple[str, ...]) -> dict[str, float]:
    """Returns each score. Some also come for each device, and as the mean over the devices."""
    scores = {name: observations.score() for name, observations in observed.items()}
    for name in (ERROR, *RANKING_SCORES):
        if name in observed:
            devices = np.unique(observed[name].choice).tolist()
            by_device = {f"{name}_{choices[i]}": observed[name].score(i) for i in devices}
            scores |= by_device | {f"mean_{name}": float(np.mean([*by_device.values()]))}
    return scores


def best_fixed_order(rows: Predictions) -> Floats:
    """Returns stand-in estimates that put one work-group size first, on each device of each suite.

    It is the size whose configurations are fastest on these very rows, so it is a hard mark.
    """
    spaces = defaultdict(list)
    for members, choice in _rankable(rows):
        spaces[rows.suite[members[0]], choice].append(members)
    order = np.full(rows.costs.shape, 2.0)
    for (_, choice), alike in spaces.items():
        gains: dict[str, float] = defaultdict(float)
        for members in alike:
            speeds = rows.costs[members, choice].min() / rows.costs[members, choice]
            sizes, size = np.unique(rows.wgsize[members], return_inverse=True)
            means = np.bincount(size, speeds) / np.bincount(size)
            # A space without the size gets a random pick, which is the gain of 0.
            for name, mean in zip(sizes, means - speeds.mean(), strict=True):
                gains[name] += mean
        members = np.concatenate(alike)
        order[members[rows.wgsize[members] == max(gains, key=gains.__getitem__)], choice] = 1
    return order
