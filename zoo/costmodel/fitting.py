"""Learns efficiencies and unknown figures of profiles, by robust least squares on log time.

A device's efficiency at a term is its class's times its own, and each is drawn towards 1 as far as
the term's `Prior` says. So a term that no row exercises keeps the value that its profile gives.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.costmodel.cost import Counts, Numbers
from zoo.costmodel.timing import CostTerms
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
"""The figures that are fitted where a profile has only defaults, with each logarithm's prior."""
_NOISE = 0.2
"""The error in log time beyond which a row counts for less, as under Student's t."""
_ROWS_THAT_COUNT = 4
"""An application's rows err alike, so together they weigh at most as much as this many."""
_CONFIGURATIONS_THAT_COUNT = 24
"""The same for the configurations of a tuning space, which differ more."""
_STEP, _NEAR = 1e-3, 0.15
"""The step of the finite differences by a figure, and how far from it their slopes are reused."""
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
    spaces: NDArray[np.int64]
    """Each launch's tuning space, or -1."""

    @property
    def device_class(self) -> str:
        return self.device.device_class

    def take(self, chosen: NDArray[Any]) -> "Timings":
        """Returns the launches that a mask or some positions select."""
        work = {name: counts[chosen] for name, counts in self.work.items()}
        columns = self.log_seconds, self.groups, self.rows, self.spaces
        return Timings(self.device, work, *(column[chosen] for column in columns))

    @cached_property
    def firsts(self) -> NDArray[np.intp]:
        """For each launch, the first of its row."""
        _, first, row = np.unique(self.rows, return_index=True, return_inverse=True)
        return np.asarray(first[row])

    @property
    def weights(self) -> Numbers:
        """Each launch's weight in the fit, which is less in an application with many."""
        _, group, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        per_row = len(self.rows) / max(len(np.unique(self.rows)), 1)
        most = np.where(self.spaces < 0, _ROWS_THAT_COUNT * per_row, _CONFIGURATIONS_THAT_COUNT)
        return np.asarray(np.minimum(most / sizes[group], 1))


@dataclass(frozen=True)
class Solution:
    """The result of a fit. An efficiency is the logarithm of a factor on one term's time."""

    classes: Mapping[str, Numbers]
    """The efficiencies of each class of device."""
    deviations: Sequence[Numbers]
    """What each device's efficiencies add to those of its class."""
    shifts: Sequence[Numbers]
    """For each device, the logarithm of a factor on each of its unknown figures."""

    def efficiencies(self, position: int, device: Profile) -> Numbers:
        """Returns the efficiencies of `device`, which was fitted at `position`."""
        return self.classes[device.device_class] + self.deviations[position]


def unknown(device: Profile) -> list[str]:
    """Returns the names of the figures that are fitted."""
    return [name for name in _FIGURES if name in device.defaults]


def shifted(device: Profile, shifts: Numbers) -> Profile:
    """Returns the device with its unknown figures moved. Whole numbers stay fractional."""
    factors = zip(unknown(device), np.exp(shifts).tolist(), strict=True)
    figures: dict[str, Any] = {name: getattr(device, name) * factor for name, factor in factors}
    figures["units"] = max(figures.get("units", device.units), 1)
    return replace(device, **figures)


class _DeviceLoss:
    """One device's misfit, as a function of its efficiencies and of the shifts of its figures."""

    def __init__(self, timings: Timings) -> None:
        self.timings, self.weights = timings, timings.weights
        self._slopes: tuple[Numbers, list[Numbers]] | None = None
        self._terms: dict[bytes, CostTerms] = {}
        of_figures = [_FIGURES[name] for name in unknown(timings.device)]
        costs = self.terms(np.zeros(len(of_figures))).costs.values()
        self.of_class, of_device = np.array([cost.prior for cost in costs]).T
        self.precision = np.r_[of_device, of_figures] ** -2.0
        """The prior's precision of each deviation from the class, and then of each shift."""

    def terms(self, shifts: Numbers) -> CostTerms:
        """Returns the terms under `shifts`. Those of the latest call are kept."""
        if (key := shifts.tobytes()) not in self._terms:
            self._terms = {key: CostTerms(self.timings.work, shifted(self.timings.device, shifts))}
        return self._terms[key]

    def _contrasted(self, values: Numbers) -> Numbers:
        """Subtracts from each coarsening's value that of its row's first launch.

        A row's launches share most of their error, and only the rest decides between factors.
        """
        firsts = self.timings.firsts
        if not (later := firsts != np.arange(len(firsts))).any():
            return values
        return np.asarray(values - values[..., firsts] * later)

    def errors(self, efficiencies: Numbers, shifts: Numbers) -> Numbers:
        """Returns each launch's error in log time."""
        seconds = self.terms(shifts).seconds(efficiencies)
        return self._contrasted(np.log(seconds) - self.timings.log_seconds)

    def loss(self, efficiencies: Numbers, shifts: Numbers) -> float:
        """Returns the negative log likelihood under Student's t with three degrees of freedom."""
        scaled = self.errors(efficiencies, shifts) / _NOISE
        return float(2 * self.weights @ np.log1p(np.square(scaled) / 3))

    def linearised(self, efficiencies: Numbers, shifts: Numbers) -> tuple[Numbers, Numbers]:
        """Returns the gradient of `loss`, and its curvature as Gauss and Newton approximate it."""
        by_term = self.terms(shifts).slopes(efficiencies)
        errors = self.errors(efficiencies, shifts)
        # These slopes cost the most, and change little, so they are kept for short distances.
        if self._slopes is None or np.abs(shifts - self._slopes[0]).max(initial=0) > _NEAR:
            nudges = shifts + _STEP * np.eye(len(shifts))
            self._slopes = shifts, [(self.errors(efficiencies, n) - errors) / _STEP for n in nudges]
        slopes = np.vstack([self._contrasted(by_term), *self._slopes[1]])
        weighted = slopes * (4 * self.weights / (3 * _NOISE**2 + np.square(errors)))
        return weighted @ errors, weighted @ slopes.T


def _step(
    devices: Sequence[_DeviceLoss], usual: Numbers, by_device: Sequence[Numbers]
) -> list[Numbers]:
    """Returns a Gauss-Newton step for the class's efficiencies, and then for each device's values.

    Devices are tied only through the class, so each one's values are eliminated in turn.
    """
    terms, precision = len(usual), devices[0].of_class ** -2.0
    gradient, curvature, eliminated = precision * usual, np.diag(precision), []
    for device, values in zip(devices, by_device, strict=True):
        slope, bend = device.linearised(usual + values[:terms], values[terms:])
        sides = np.c_[slope + device.precision * values, bend[:, :terms]]
        eliminated.append(np.linalg.solve(bend + np.diag(device.precision), sides))
        gradient = gradient + slope[:terms] - bend[:terms] @ eliminated[-1][:, 0]
        curvature = curvature + bend[:terms, :terms] - bend[:terms] @ eliminated[-1][:, 1:]
    shared = np.linalg.solve(curvature, gradient)
    return [shared, *(solved[:, 0] - solved[:, 1:] @ shared for solved in eliminated)]


def _fit_class(devices: Sequence[_DeviceLoss], start: list[Numbers] | None) -> list[Numbers]:
    """Returns the class's efficiencies, and then each device's deviations and shifts."""
    precisions = [devices[0].of_class ** -2.0, *(device.precision for device in devices)]
    terms = len(precisions[0])

    def loss(values: Sequence[Numbers]) -> float:
        usual, pairs = values[0], zip(devices, values[1:], strict=True)
        misfit = (device.loss(usual + v[:terms], v[terms:]) for device, v in pairs)
        prior = (p @ np.square(v) / 2 for p, v in zip(precisions, values, strict=True))
        return float(sum(misfit) + sum(prior))

    values = start or [np.zeros(len(precision)) for precision in precisions]
    least = loss(values)
    for _ in range(_MOST_ROUNDS):
        step = _step(devices, values[0], values[1:])
        longest = max(np.abs(np.concatenate(step)).max(), 1)
        for size in (1.5, 0.7, 0.2, 0.05):
            trial = [v - size / longest * s for v, s in zip(values, step, strict=True)]
            if (reached := loss(trial)) < least:
                break
        else:
            break
        values, gain, least = trial, least - reached, reached
        if gain < 0.05 + 5e-4 * least:
            break
    return values


def fit(timings: Sequence[Timings], start: Solution | None = None) -> Solution:
    """Returns the most probable efficiencies. A device may have no rows."""
    classes: dict[str, Numbers] = {}
    deviations, shifts = [np.empty(0)] * len(timings), [np.empty(0)] * len(timings)
    for name in dict.fromkeys(timed.device_class for timed in timings):
        members = [i for i, timed in enumerate(timings) if timed.device_class == name]
        first = None
        if start:
            first = [start.classes[name]]
            first += (np.r_[start.deviations[i], start.shifts[i]] for i in members)
        classes[name], *by_device = _fit_class([_DeviceLoss(timings[i]) for i in members], first)
        for member, values in zip(members, by_device, strict=True):
            deviations[member], shifts[member] = np.split(values, [len(classes[name])])
    return Solution(classes, deviations, shifts)
