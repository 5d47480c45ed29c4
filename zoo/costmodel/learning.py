"""Learns a `Fitted` from timed launches.

One fit on all of them gives the efficiencies. Further fits hold out applications or devices, and
their errors give the intervals.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zoo.costmodel import fitting
from zoo.costmodel.cost import Numbers
from zoo.costmodel.fitted import Fitted, TimedDevice, kind_of, untimed_terms
from zoo.costmodel.fitting import Solution, Timings
from zoo.costmodel.spread import NO_ERRORS, USUAL_RATIO, Errors, Spread
from zoo.costmodel.timing import CostTerms
from zoo.devices.profile import Profile

_DEVICE_WEIGHT = 50
"""A device's rows err alike when it is left out, so they weigh at most as much as this many."""
_STRANGER = 1.15
"""A device without rows is taken to err at least this many times as much as one with rows."""


@dataclass(frozen=True)
class Learned:
    """A fitted model, and the errors from which its intervals come."""

    fitted: Fitted
    held_out: Sequence[Errors]
    """For each device, the errors of its launches in the fit that did not see their application."""


def _errors(timings: Timings, efficiencies: Numbers, device: Profile) -> Errors:
    """Returns the errors with which `efficiencies` estimate the timed launches."""
    terms = CostTerms(timings.work, device)
    parts = terms.parts(efficiencies)
    errors = np.log(parts.sum(axis=0)) - timings.log_seconds
    return Errors(errors, terms.shares(parts), timings.weights)


def _held_out(timings: Sequence[Timings], whole: Solution, folds: int) -> list[Errors]:
    """Returns each device's errors where whole applications are held out in turn."""
    errors = [NO_ERRORS] * len(timings)
    places: list[list[NDArray[np.intp]]] = [[] for _ in timings]
    for fold in range(folds):
        tested = [timed.groups % folds == fold for timed in timings]
        kept = [timed.take(~is_tested) for timed, is_tested in zip(timings, tested, strict=True)]
        solution = fitting.fit(kept, whole)
        for position, (timed, is_tested) in enumerate(zip(timings, tested, strict=True)):
            device = fitting.shifted(timed.device, solution.shifts[position])
            efficiencies = solution.efficiencies(position, device)
            errors[position] += _errors(timed.take(is_tested), efficiencies, device)
            places[position].append(np.flatnonzero(is_tested))
    return [e.take(np.concatenate(rows).argsort()) for e, rows in zip(errors, places, strict=True)]


def _stranger_spreads(
    timings: Sequence[Timings], whole: Solution, held_out: Sequence[Errors], folds: int
) -> dict[str, Spread]:
    """Returns, for each kind of device, the spread where whole devices are held out in turn."""
    profiled = [
        position
        for position, timed in enumerate(timings)
        if len(timed.rows) and not {"gflops", "memory_gbps"} & timed.device.defaults.keys()
    ]
    errors: dict[str, tuple[Errors, Errors]] = {}
    for left_out in filter(None, (profiled[fold::folds] for fold in range(folds))):
        kept = [t.take(np.arange(0)) if i in left_out else t for i, t in enumerate(timings)]
        classes = fitting.fit(kept, whole).classes
        for position in left_out:
            timed = timings[position]
            alone, seen = errors.get(kind_of(timed.device), (NO_ERRORS, NO_ERRORS))
            by_class = _errors(timed, classes[timed.device_class], timed.device)
            alone += by_class.weighing(_DEVICE_WEIGHT)
            seen += held_out[position].weighing(_DEVICE_WEIGHT)
            errors[kind_of(timed.device)] = alone, seen
    return {
        kind: Spread(*np.maximum(alone.spread(), np.array(seen.spread()) * _STRANGER).tolist())
        for kind, (alone, seen) in errors.items()
    }


def _ratios(errors: Errors, partners: NDArray[np.intp]) -> Errors:
    """Returns the errors of the ratio between each launch and its partner, if that is another."""
    shares = (errors.shares + errors.shares[:, partners]) / 2
    ratios = Errors(errors.errors - errors.errors[partners], shares, errors.weights)
    return ratios.take(np.flatnonzero(partners != np.arange(len(partners))))


def _space_partners(spaces: NDArray[np.int64]) -> NDArray[np.intp]:
    """Returns for each launch another of its tuning space at random, or itself if it has none."""
    partners, generator = np.arange(len(spaces)), np.random.default_rng(0)
    for space in np.unique(spaces[spaces >= 0]):
        members = np.flatnonzero(spaces == space)
        partners[members] = generator.permutation(members)
    return partners


def learn(timings: Sequence[Timings], folds: int) -> Learned:
    """Returns the fit to `timings`. Its intervals come from holding out `folds` parts in turn."""
    whole = fitting.fit(timings)
    held_out = _held_out(timings, whole, folds)
    pooled: dict[str, Errors] = {}
    for timed, errors in zip(timings, held_out, strict=True):
        pooled[kind_of(timed.device)] = pooled.get(kind_of(timed.device), NO_ERRORS) + errors
    usual = {kind: errors.spread() for kind, errors in pooled.items()}
    devices, classes, ratios = [], {}, NO_ERRORS
    for position, timed in enumerate(timings):
        profile, device = timed.device, fitting.shifted(timed.device, whole.shifts[position])
        names = list(CostTerms(timed.take(np.arange(0)).work, device).costs)
        of_class = whole.classes[timed.device_class].tolist()
        classes[timed.device_class] = dict(zip(names, of_class, strict=True))
        figures = {name: getattr(device, name) for name in fitting.unknown(profile)}
        efficiencies = dict(zip(names, whole.efficiencies(position, device).tolist(), strict=True))
        spread = held_out[position].spread(usual[kind_of(profile)])
        untimed = untimed_terms(efficiencies, classes[timed.device_class])
        devices.append(TimedDevice(profile, figures, efficiencies, spread, untimed))
        ratios += _ratios(held_out[position], _space_partners(timed.spaces))
    fitted = Fitted(
        tuple(devices),
        classes,
        _stranger_spreads(timings, whole, held_out, folds),
        gain_spread=_ratios(held_out[0], timings[0].firsts).spread(),
        ratio_spread=ratios.spread(USUAL_RATIO),
    )
    return Learned(fitted, held_out)
