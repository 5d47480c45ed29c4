"""Confidence intervals from resampling whole applications, whose rows are not independent."""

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

    def above(self, even: float) -> bool:
        """Whether all of it lies above `even`: 0 for a difference, and 1 for a ratio."""
        return self.low > even + _ROUNDING


def _interval(samples: Floats) -> Interval:
    low, high = np.quantile(samples[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Interval(float(samples[0]), float(low), float(high))


@lru_cache(maxsize=8)
def _weights(sizes: tuple[int, ...]) -> list[Floats]:
    """For each stratum, how often each sample draws each application. The first is the data.

    Equal sizes get equal samples, which is what pairs the differences.
    """
    random = np.random.default_rng(0)
    return [
        np.vstack([np.ones(n), random.multinomial(n, np.full(n, 1 / n), RESAMPLES)]) for n in sizes
    ]


@dataclass(frozen=True, eq=False)
class Tally:
    """Answers, summed over each application's test rows."""

    strata: Integers
    """Where accuracy is a mean over held-out suites, each is resampled on its own. Else all 0."""
    rows: Floats
    hits: Floats
    log_speedups: Floats

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Tally":
        """The mean of `runs`, which answer the same rows in the same order."""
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
    def _samples(self) -> dict[str, Floats]:
        members = [self.strata == stratum for stratum in np.unique(self.strata)]
        sizes = tuple(int(each.sum()) for each in members)
        if max(sizes) == 1:
            return {}
        sums = np.stack([self.rows, self.hits, self.log_speedups], axis=1)
        totals = [
            weights @ sums[own] for weights, own in zip(_weights(sizes), members, strict=True)
        ]
        rows, hits, log_speedups = np.moveaxis(np.stack(totals), 2, 0)
        return {
            "accuracy": (hits / rows).mean(axis=0),
            "speedup": np.exp(log_speedups.sum(axis=0) / rows.sum(axis=0)),
        }

    def intervals(self) -> dict[str, Interval]:
        """Of `accuracy` and `speedup`. Empty where there is nothing to resample."""
        return {name: _interval(samples) for name, samples in self._samples.items()}

    def against(self, other: "Tally") -> dict[str, Interval]:
        """The paired `accuracy_difference` and `speedup_ratio`, or nothing, as in `intervals`."""
        ours, theirs = self._samples, other._samples
        if not ours:
            return {}
        return {
            "accuracy_difference": _interval(ours["accuracy"] - theirs["accuracy"]),
            "speedup_ratio": _interval(ours["speedup"] / theirs["speedup"]),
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


def gain_of(score: str) -> str:
    """Returns the name of the paired gain in a score of times: factors divide, shares subtract."""
    return f"{score}_ratio" if "error" in score else f"{score}_difference"


@dataclass(frozen=True, eq=False)
class TimeTally:
    """The resampled scores of estimated times, as a mean over seeds. Its use is that of `Tally`."""

    samples: Mapping[str, Floats]

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "TimeTally":
        samples = {}
        for name in runs[0].observations:
            seeds = [_resampled(run.observations[name]) for run in runs]
            if known := [resampled for resampled in seeds if resampled is not None]:
                samples[name] = np.mean(known, axis=0)
        return cls(samples)

    def intervals(self) -> dict[str, Interval]:
        return {name: _interval(samples) for name, samples in self.samples.items()}

    def against(self, other: "TimeTally") -> dict[str, Interval]:
        """Returns the paired gain in each score that both have, under its `gain_of`."""
        return {
            gain: _interval(ours / theirs if gain.endswith("ratio") else ours - theirs)
            for name, ours in self.samples.items()
            if (theirs := other.samples.get(name)) is not None
            for gain in [gain_of(name)]
        }


def is_ahead(gains: Mapping[str, Interval], score: str) -> bool:
    """Whether `gains`, from `TimeTally.against`, show a better `score` beyond its interval."""
    name = gain_of(score)
    if name not in gains:
        return False
    return gains[name].high < 1 - _ROUNDING if name.endswith("ratio") else gains[name].above(0)


def wins(gains: dict[str, Interval]) -> dict[str, bool]:
    """Whether `gains`, from `Tally.against`, in `accuracy` and `speedup` pass their intervals."""
    return {
        "accuracy": bool(gains) and gains["accuracy_difference"].above(0),
        "speedup": bool(gains) and gains["speedup_ratio"].above(1),
    }


def against_static(run: Run) -> dict[str, Interval]:
    """The run's `Tally.intervals`, and its gains over the best fixed choice on the same rows."""
    tally = Tally.of([run])
    return tally.intervals() | tally.against(Tally.of([run.static()]))
