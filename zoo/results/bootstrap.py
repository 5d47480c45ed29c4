"""Confidence intervals from resampling whole applications, whose rows are not independent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from zoo.results.metrics import Run
from zoo.results.predictions import Floats, Integers
from zoo.results.times import Observations

RESAMPLES = 2000
LEVEL = 0.95
_ROUNDING = 1e-9
_STEPS = 1000
"""A resampled quantile is one of this many of the observed values, which keeps its cost linear."""


@dataclass(frozen=True)
class Interval:
    """A figure, and the central `LEVEL` of its resampled values."""

    value: float
    low: float
    high: float


def _interval(samples: Floats) -> Interval:
    low, high = np.quantile(samples[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Interval(float(samples[0]), float(low), float(high))


@lru_cache(maxsize=8)
def _weights(sizes: tuple[int, ...]) -> list[Floats]:
    """Returns for each stratum how often each sample draws each of its applications.

    The first sample is the data itself. Equal sizes get equal samples, which pairs the gains.
    """
    random = np.random.default_rng(0)
    return [
        np.vstack([np.ones(n), random.multinomial(n, np.full(n, 1 / n), RESAMPLES)]) for n in sizes
    ]


def gain_of(score: str) -> str:
    """Returns the name of the paired gain in a score: factors divide, and shares subtract."""
    return f"{score}_ratio" if score == "speedup" or "error" in score else f"{score}_difference"


def is_ahead(gains: Mapping[str, Interval], score: str) -> bool:
    """Whether `gains`, from `Resampled.against`, show a better `score` beyond its interval."""
    if (gain := gains.get(gain_of(score))) is None:
        return False
    even = 1 if gain_of(score).endswith("ratio") else 0
    return gain.high < even - _ROUNDING if "error" in score else gain.low > even + _ROUNDING


class Resampled(ABC):
    """The scores of one setup, as a mean over its seeds, on each resample of the applications."""

    @property
    @abstractmethod
    def samples(self) -> Mapping[str, Floats]:
        """Each score on the data and then on each resample. One application allows none."""

    def intervals(self) -> dict[str, Interval]:
        return {score: _interval(samples) for score, samples in self.samples.items()}

    def against(self, other: "Resampled") -> dict[str, Interval]:
        """Returns the paired gain in each score that both have, under its `gain_of`."""
        gains = {}
        for score, ours in self.samples.items():
            if (theirs := other.samples.get(score)) is not None:
                name = gain_of(score)
                gains[name] = _interval(ours / theirs if name.endswith("ratio") else ours - theirs)
        return gains


@dataclass(frozen=True, eq=False)
class Tally(Resampled):
    """The `accuracy` and `speedup` of choices, from sums over each application's test rows."""

    strata: Integers
    """Each application's held-out suite, which is resampled on its own. Otherwise all are 0."""
    rows: Floats
    hits: Floats
    log_speedups: Floats

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Tally":
        """Returns the mean of `runs`, which answer the same rows in the same order."""
        rows = runs[0].rows
        strata = rows.fold if runs[0].holds_out_suites else np.zeros_like(rows.fold)
        names, application = np.unique(rows.application, return_inverse=True)
        pairs, group = np.unique(strata * len(names) + application, return_inverse=True)

        def summed(weights: Floats | None) -> Floats:
            return np.bincount(group, weights).astype(np.float64)

        return cls(
            pairs // len(names),
            summed(None),
            summed(np.mean([run.hits for run in runs], axis=0)),
            summed(np.mean([run.log_speedups for run in runs], axis=0)),
        )

    @cached_property
    def samples(self) -> dict[str, Floats]:
        members = [self.strata == stratum for stratum in np.unique(self.strata)]
        sizes = tuple(int(member.sum()) for member in members)
        if max(sizes) == 1:
            return {}
        sums = np.stack([self.rows, self.hits, self.log_speedups], axis=1)
        totals = [
            weights @ sums[member] for weights, member in zip(_weights(sizes), members, strict=True)
        ]
        rows, hits, log_speedups = np.moveaxis(np.stack(totals), 2, 0)
        return {
            "accuracy": (hits / rows).mean(axis=0),
            "speedup": np.exp(log_speedups.sum(axis=0) / rows.sum(axis=0)),
        }


def _resampled(observed: Observations) -> Floats | None:
    """Returns the score, and then its value in each resample. One application allows none."""
    names, application = np.unique(observed.application, return_inverse=True)
    if len(names) < 2:
        return None
    (weights,), values = _weights((len(names),)), observed.values
    if observed.quantile is None:
        sums = np.bincount(application, values)
        return np.asarray(weights @ sums / (weights @ np.bincount(application)))
    steps = np.unique(np.quantile(values, np.linspace(0, 1, _STEPS), method="higher"))
    counts = np.zeros((len(names), len(steps)))
    np.add.at(counts, (application, np.searchsorted(steps, values)), 1)
    below = weights @ counts.cumsum(axis=1)
    samples = steps[(below < observed.quantile * below[:, -1:]).sum(axis=1)]
    return np.concatenate([[observed.score()], samples[1:]])


@dataclass(frozen=True, eq=False)
class TimeTally(Resampled):
    """The scores of estimated times. A quantile has no sums, so each observation is resampled."""

    runs: Sequence[Run]

    @cached_property
    def samples(self) -> dict[str, Floats]:
        samples = {}
        for score in self.runs[0].observations:
            seeds = [_resampled(run.observations[score]) for run in self.runs]
            if known := [resampled for resampled in seeds if resampled is not None]:
                samples[score] = np.mean(known, axis=0)
        return samples


def wins(gains: Mapping[str, Interval]) -> dict[str, bool]:
    """Returns `is_ahead` for the two scores of choices."""
    return {score: is_ahead(gains, score) for score in ("accuracy", "speedup")}


def against_static(run: Run) -> dict[str, Interval]:
    """Returns the run's intervals, and its gains over the best fixed choice on the same rows."""
    tally = Tally.of([run])
    return tally.intervals() | tally.against(Tally.of([run.static()]))
