"""What `roofline` has learned, and the estimates that follow from it for any device."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from zoo.analysis.work.features import FEATURES
from zoo.costmodel import spread
from zoo.costmodel.cost import Counts, Limit, Numbers
from zoo.costmodel.spread import USUAL, USUAL_RATIO, Spread
from zoo.costmodel.timing import LIMITS, CostTerms, kernel_costs
from zoo.devices.profile import Profile

_LEAST_SPREAD = Spread(host=0, streaming=0.08, regular=0.3, erratic=0.6, assumed=0)
"""Rows whose time is mostly the host's cannot show that a kernel's is known better."""
_HOST_LIMITS: tuple[Limit, ...] = ("launch", "transfer")
_LEAST_STRANGE_WIDTH = 0.4
"""The least width of a gain on a device without rows. It is a guess, since only one CPU has any."""


def counts_of(features: Sequence[Mapping[str, float]]) -> Counts:
    """Returns the features of some launches, or of some lines, as columns."""
    return {name: np.array([row.get(name, 0.0) for row in features]) for name in FEATURES}


def kind_of(device: Profile) -> str:
    """Returns the kind of `device`. Those of one kind are known equally well, and so err alike."""
    if device.device_class == "cpu":
        return "calibrated" if "loop_gops" in device.measured else "peaks"
    return device.device_class


@dataclass(frozen=True)
class Estimate:
    """The estimated times of some launches on one device."""

    seconds: Numbers
    """The time of the copy and all its launches."""
    widths: Numbers
    """An 80% interval reaches from `seconds` divided by exp(width) to `seconds` times that."""
    shares: Mapping[Limit, Numbers]
    """What the time consists of."""
    least: Numbers
    """The seconds that the device's peak rates allow."""
    ratio_widths: Numbers
    """Like `widths`, for the ratio of this time to that of another version of the kernel."""

    @property
    def intervals(self) -> Numbers:
        """The 80% intervals in seconds, as [launches, 2]. None reaches below the peak rates."""
        low = np.maximum(self.seconds / np.exp(self.widths), self.least)
        return np.stack([np.minimum(low, self.seconds), self.seconds * np.exp(self.widths)], axis=1)


@dataclass(frozen=True)
class TimedDevice:
    """The fitted factors of a device that has training timings."""

    profile: Profile
    """The profile as the data set gives it."""
    figures: Mapping[str, float]
    """What was fitted in place of the profile's defaults."""
    efficiencies: Mapping[str, float]
    """The logarithm of a factor on each term."""
    spread: Spread
    untimed: frozenset[str] = frozenset()
    """The terms that none of its rows exercised. They follow from the fit, and are not stored."""


def untimed_terms(of_device: Mapping[str, float], of_class: Mapping[str, float]) -> frozenset[str]:
    """Returns the terms whose efficiencies no row has moved away from those of the class."""
    return frozenset(name for name in of_device if of_device[name] == of_class.get(name))


@dataclass(frozen=True)
class Fitted:
    """A fitted cost model. With no arguments, it estimates from profiles alone."""

    devices: tuple[TimedDevice, ...] = ()
    """The devices with rows. The training platform's come first, in the order of its choices."""
    classes: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """The efficiencies of a device without rows, by its class."""
    spreads: Mapping[str, Spread] = field(default_factory=dict)
    """The spread of a device without rows, by `kind_of`."""
    sharpness: float = 1.5
    """How quickly a lead in the estimates becomes a sure choice, as `spread.logits` uses it."""
    scales: Sequence[float] = ()
    """For each of `devices`, the training cost of a second."""
    gain_spread: Spread = USUAL
    """The spread of the ratio between two factors' times, on a device with rows."""
    ratio_spread: Spread = USUAL_RATIO
    """The spread of the ratio between the times of two configurations of one kernel."""

    def backed_by(self, other: "Fitted") -> Self:
        """Returns this model with what `other` knows of the devices and classes that it lacks."""
        has_ratios = self.ratio_spread != USUAL_RATIO
        return replace(
            self,
            devices=(*self.devices, *other.devices),
            classes={**self.classes, **other.classes},
            spreads={**self.spreads, **other.spreads},
            ratio_spread=self.ratio_spread if has_ratios else other.ratio_spread,
        )

    def with_rows(self, profile: Profile) -> TimedDevice | None:
        """Returns what was learned of this very device, if anything."""
        same = [timed for timed in self.devices if timed.profile.is_same_device(profile)]
        # Only their names tell apart devices of which nothing was measured.
        return min(same, key=lambda timed: timed.profile.name != profile.name, default=None)

    def _known(self, profile: Profile) -> TimedDevice:
        """Returns what was learned of a device, or else of its class."""
        return self.with_rows(profile) or self._without_rows(profile)

    def _without_rows(self, profile: Profile) -> TimedDevice:
        """Returns what holds for a device by its class alone."""
        efficiencies = self.classes.get(profile.device_class, {})
        return TimedDevice(profile, {}, efficiencies, self.spreads.get(kind_of(profile), USUAL))

    def _parts(self, work: Counts, profile: Profile) -> tuple[Profile, CostTerms, Numbers]:
        """Returns the device with its fitted figures, its terms, and what each adds to the time."""
        known = self._known(profile)
        figures: dict[str, Any] = dict(known.figures)
        device = replace(profile, **figures)
        terms = CostTerms(work, device)
        efficiencies = np.array([known.efficiencies.get(name, 0.0) for name in terms.costs])
        return device, terms, terms.parts(efficiencies)

    def estimate(self, work: Counts, profile: Profile) -> Estimate:
        """Returns the times of the launches whose counts are `work`, on one device."""
        _, terms, parts = self._parts(work, profile)
        seconds, limits = parts.sum(axis=0), np.array([c.limit for c in terms.costs.values()])
        known, shares = self._known(profile), terms.shares(parts)
        widths = Spread(*np.maximum(known.spread, _LEAST_SPREAD)).widths(shares)
        # Times that were taken on the device say nothing of what its host pays to launch and copy.
        is_untimed = np.isin(limits, _HOST_LIMITS) & [name in known.untimed for name in terms.costs]
        wider = max(self._without_rows(profile).spread.host - known.spread.host, 0)
        return Estimate(
            seconds,
            widths + wider * parts[is_untimed].sum(axis=0) / seconds,
            {limit: parts[limits == limit].sum(axis=0) / seconds for limit in LIMITS},
            terms.least,
            self.ratio_spread.widths(shares),
        )

    def line_shares(
        self, features: Mapping[str, float], lines: Sequence[Mapping[str, float]], profile: Profile
    ) -> Numbers:
        """Returns each line's share of the time of one launch's code, or zeros if it takes none."""
        whole = counts_of([features])
        device, terms, parts = self._parts(whole, profile)
        seconds = dict(zip(terms.costs, parts[:, 0], strict=True))
        taken = np.zeros(len(lines))
        for name, cost in kernel_costs(counts_of(lines), whole, device).items():
            taken += seconds[name] * cost.seconds / max(cost.seconds.sum(), 1e-300)
        return taken / max(taken.sum(), 1e-300)

    def gain_widths(self, work: Counts, profile: Profile) -> Numbers:
        """Returns the width of the 80% interval around any gain from coarsening each launch."""
        _, terms, parts = self._parts(work, profile)
        widths = self.gain_spread.widths(terms.shares(parts))
        if self.devices and self.devices[0].profile.is_same_device(profile):
            return widths
        return np.maximum(widths, _LEAST_STRANGE_WIDTH)

    def probabilities(self, costs: Numbers, widths: Numbers) -> Numbers:
        """Returns the chance that each device is cheapest. All arrays are [launches, devices]."""
        odds = np.exp(spread.logits(np.log(costs), widths, self.sharpness))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
