"""Learns efficiencies and unknown figures of profiles, by robust least squares on log time.

A device's efficiency at a term is its class's times its own, and each is drawn towards 1 as far as
the term's `Prior` says. So a term that no row exercises keeps the value that its profile gives.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.costmodel.cost import Counts, Numbers
from zoo.costmodel.timing import Terms
from zoo.devices.profile import Profile

_FIGURES = {
    "units": 0.7,
    "clock_mhz": 0.2,
    "gflops": 0.7,
    "scalar_gflops": 0.8,
    "memory_gbps": 0.7,
    "copy_gbps": 0.7,
    "launch_us": 1.2,
    "cache_bytes": 0.7,
}
"""Those that are fitted where a profile has only a default, with the prior of each logarithm."""
_NOISE = 0.2
"""The error in log time beyond which a row counts for less, as under Student's t."""
_ROWS_THAT_COUNT = 4
"""An application's rows err alike, so together they weigh at most as much as this many."""
_STEP, _NEAR = 1e-3, 0.15
_MOST_ROUNDS = 60


@dataclass(frozen=True)
class Timings:
    """Launches that were timed on one device."""

    device: Profile
    work: Counts
    log_seconds: Numbers
    groups: NDArray[np.int64]
    """Each launch's application."""
    rows: NDArray[np.intp]
    """Each launch's row. The launches of one row are coarsenings of its first."""

    @property
    def device_class(self) -> str:
        return self.device.device_class

    def take(self, at: NDArray[Any]) -> "Timings":
        work = {name: counts[at] for name, counts in self.work.items()}
        return Timings(self.device, work, self.log_seconds[at], self.groups[at], self.rows[at])

    @cached_property
    def firsts(self) -> NDArray[np.intp]:
        """For each launch, the first of its row."""
        _, first, row = np.unique(self.rows, return_index=True, return_inverse=True)
        return np.asarray(first[row])

    @property
    def _per_row(self) -> float:
        return len(self.rows) / max(len(np.unique(self.rows)), 1)

    @property
    def weights(self) -> Numbers:
        _, group, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        return np.asarray(np.minimum(_ROWS_THAT_COUNT * self._per_row / sizes, 1)[group])


@dataclass(frozen=True)
class Solution:
    """Efficiencies are logarithms of factors on the terms' times."""

    classes: Mapping[str, Numbers]
    own: Sequence[Numbers]
    """Each device's efficiencies, beyond its class's."""
    shifts: Sequence[Numbers]
    """The logarithm of a factor on each of its unknown figures."""

    def efficiencies(self, at: int, device: Profile) -> Numbers:
        return self.classes[device.device_class] + self.own[at]


def unknown(device: Profile) -> list[str]:
    """The figures that are fitted."""
    return [name for name in _FIGURES if name in device.defaults]


def shifted(device: Profile, shifts: Numbers) -> Profile:
    """With its unknown figures moved. Whole numbers stay fractional."""
    factors = zip(unknown(device), np.exp(shifts).tolist(), strict=True)
    figures: dict[str, Any] = {name: getattr(device, name) * factor for name, factor in factors}
    figures["units"] = max(figures.get("units", device.units), 1)
    return replace(device, **figures)


class _Device:
    """One device's part of the problem."""

    def __init__(self, timings: Timings) -> None:
        self.timings, self.weights = timings, timings.weights
        self._slopes: tuple[Numbers, list[Numbers]] | None = None
        self._terms: dict[bytes, Terms] = {}
        self.figures = np.array([_FIGURES[name] for name in unknown(timings.device)])
        costs = self.terms(np.zeros(len(self.figures))).costs.values()
        self.of_class, self.of_device = np.array([cost.prior for cost in costs]).T

    def terms(self, shifts: Numbers) -> Terms:
        if (key := shifts.tobytes()) not in self._terms:
            self._terms = {key: Terms(self.timings.work, shifted(self.timings.device, shifts))}
        return self._terms[key]

    def _contrasted(self, values: Numbers) -> Numbers:
        """A row's launches share their error, and what counts in a coarsening is the rest."""
        firsts = self.timings.firsts
        if not (later := firsts != np.arange(len(firsts))).any():
            return values
        return np.asarray(values - values[..., firsts] * later)

    def errors(self, efficiencies: Numbers, shifts: Numbers) -> Numbers:
        seconds = self.terms(shifts).seconds(efficiencies)
        return self._contrasted(np.log(seconds) - self.timings.log_seconds)

    def loss(self, efficiencies: Numbers, shifts: Numbers) -> float:
        return float(
            2 * self.weights @ np.log1p(np.square(self.errors(efficiencies, shifts) / _NOISE) / 3)
        )

    def linearised(self, efficiencies: Numbers, shifts: Numbers) -> tuple[Numbers, Numbers]:
        """The gradient and the curvature of `loss`."""
        by_term = self.terms(shifts).slopes(efficiencies)
        errors = self.errors(efficiencies, shifts)
        # These slopes cost the most, and change little, so they are kept for short distances.
        if self._slopes is None or np.abs(shifts - self._slopes[0]).max(initial=0) > _NEAR:
            nudges = shifts + _STEP * np.eye(len(shifts))
            self._slopes = shifts, [(self.errors(efficiencies, n) - errors) / _STEP for n in nudges]
        slopes = np.vstack([self._contrasted(by_term), *self._slopes[1]])
        weighted = slopes * (4 * self.weights / (3 * _NOISE**2 + np.square(errors)))
        return weighted @ errors, weighted @ slopes.T


def _fit_class(devices: Sequence[_Device], start: Numbers | None) -> Numbers:
    """The class's efficiencies, and then each device's own and its shifts, in one vector."""
    priors = [devices[0].of_class, *(np.r_[each.of_device, each.figures] for each in devices)]
    precision, ends = np.concatenate(priors) ** -2.0, np.cumsum([len(each) for each in priors])
    terms, unit = ends[0], np.eye(ends[-1])
    # Each of these takes the vector to one device's efficiencies and shifts.
    views = [unit[first:end].copy() for first, end in pairwise(ends)]
    for view in views:
        view[:terms] += unit[:terms]

    def loss(x: Numbers) -> float:
        own = (d.loss(*np.split(v @ x, [terms])) for d, v in zip(devices, views, strict=True))
        return float(sum(own) + precision @ np.square(x) / 2)

    x = np.zeros(ends[-1]) if start is None else start
    least = loss(x)
    for _ in range(_MOST_ROUNDS):
        gradient, curvature = precision * x, np.diag(precision)
        for device, view in zip(devices, views, strict=True):
            slope, bend = device.linearised(*np.split(view @ x, [terms]))
            gradient, curvature = gradient + view.T @ slope, curvature + view.T @ bend @ view
        step = np.linalg.solve(curvature, gradient)
        step /= max(np.abs(step).max(), 1)
        trials = ((loss(x - size * step), size) for size in (1.5, 0.7, 0.2, 0.05))
        reached, size = next((each for each in trials if each[0] < least), (least, 0))
        x, gain, least = x - size * step, least - reached, reached
        if gain < 0.05 + 1e-3 * least:
            break
    return x


def fit(timings: Sequence[Timings], start: Solution | None = None) -> Solution:
    """The most probable efficiencies. A device may have no rows."""
    classes: dict[str, Numbers] = {}
    own: dict[int, Numbers] = {}
    shifts: dict[int, Numbers] = {}
    for name in dict.fromkeys(each.device_class for each in timings):
        members = [at for at, each in enumerate(timings) if each.device_class == name]
        devices = [_Device(timings[at]) for at in members]
        first = None
        if start:
            each_own = (np.r_[start.own[at], start.shifts[at]] for at in members)
            first = np.concatenate([start.classes[name], *each_own])
        terms = [len(devices[0].of_class)]
        classes[name], rest = np.split(_fit_class(devices, first), terms)
        for at, device in zip(members, devices, strict=True):
            own[at], shifts[at], rest = np.split(rest, np.cumsum([*terms, len(device.figures)]))
    order = range(len(timings))
    return Solution(classes, [own[at] for at in order], [shifts[at] for at in order])
