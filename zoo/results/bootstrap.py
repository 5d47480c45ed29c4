"""Confidence intervals from resampling whole applications, whose rows are not independent."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from zoo.results.comparison import Section
from zoo.results.entries import Entry
from zoo.results.predictions import Floats

RESAMPLES = 2000
LEVEL = 0.95


@dataclass(frozen=True)
class Interval:
    """A figure, and the central `LEVEL` of its resampled values."""

    value: float
    low: float
    high: float


class _Resamples:
    """The same resamples for every entry, which is what pairs the differences.

    Where accuracy is a mean over held-out suites, each suite is resampled on its own. The first
    sample is the data itself.
    """

    def __init__(self, section: Section) -> None:
        rows = section.rows
        strata = rows.fold if section.holds_out_suites else np.zeros_like(rows.fold)
        _, applications = np.unique(rows.application, return_inverse=True)
        pairs = np.stack([strata, applications], axis=1)
        clusters, self.cluster = np.unique(pairs, axis=0, return_inverse=True)
        self.strata = [np.flatnonzero(clusters[:, 0] == s) for s in np.unique(strata)]
        self.varies = any(len(members) > 1 for members in self.strata)
        random = np.random.default_rng(0)
        self.weights = [
            np.vstack([np.ones(n), random.multinomial(n, np.full(n, 1 / n), RESAMPLES)])
            for n in map(len, self.strata)
        ]
        self.sizes = self._totals(np.ones(len(rows)))

    def _totals(self, values: Floats) -> Floats:
        """(strata, samples)"""
        sums = np.bincount(self.cluster.ravel(), values)
        return np.array([w @ sums[s] for w, s in zip(self.weights, self.strata, strict=True)])

    def accuracy(self, entry: Entry) -> Floats:
        return np.asarray((self._totals(entry.hits) / self.sizes).mean(axis=0))

    def speedup(self, entry: Entry) -> Floats:
        return np.asarray(np.exp(self._totals(entry.log_speedups).sum(0) / self.sizes.sum(0)))


def _interval(samples: Floats) -> Interval:
    low, high = np.quantile(samples[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Interval(float(samples[0]), float(low), float(high))


@lru_cache(maxsize=16)
def intervals(section: Section) -> dict[Entry, dict[str, Interval]]:
    """Each entry's `accuracy` and `speedup`, and against the section's control its
    `accuracy_difference` and `speedup_ratio`. Empty where there is nothing to resample.
    """
    resamples = _Resamples(section)
    if not resamples.varies:
        return {}
    control = section.control
    control_accuracy, control_speedup = resamples.accuracy(control), resamples.speedup(control)
    found = {}
    for entry in section.entries:
        accuracy, speedup = resamples.accuracy(entry), resamples.speedup(entry)
        samples = {"accuracy": accuracy, "speedup": speedup}
        if entry is not control:
            samples["accuracy_difference"] = accuracy - control_accuracy
            samples["speedup_ratio"] = speedup / control_speedup
        found[entry] = {name: _interval(values) for name, values in samples.items()}
    return found
