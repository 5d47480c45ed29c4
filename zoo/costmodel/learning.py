"""From timed launches to a `Fitted`: one fit on all, and others that hold some out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zoo.costmodel import fitting
from zoo.costmodel.cost import Numbers
from zoo.costmodel.fitted import Fitted, Trained, kind_of
from zoo.costmodel.fitting import Solution, Timings
from zoo.costmodel.spread import NO_ERRORS, Errors, Spread
from zoo.costmodel.timing import Terms
from zoo.devices.profile import Profile

_DEVICE_WEIGHT = 50
"""A device's rows err alike when it is left out, so they weigh at most as much as this many."""
_STRANGER = 1.2
"""A device without rows is taken to err at least this much more than those of its kind with."""


@dataclass(frozen=True)
class Learned:
    fitted: Fitted
    held_out: Sequence[Errors]
    """For each device, of each of its launches in the fit that did not see its application."""


def _errors(timings: Timings, efficiencies: Numbers, device: Profile) -> Errors:
    terms = Terms(timings.work, device)
    parts = terms.parts(efficiencies)
    errors = np.log(parts.sum(axis=0)) - timings.log_seconds
    return Errors(errors, terms.shares(parts), timings.weights)


def _held_out(timings: Sequence[Timings], whole: Solution, folds: int) -> list[Errors]:
    found = [NO_ERRORS] * len(timings)
    places: list[list[NDArray[np.intp]]] = [[] for _ in timings]
    for fold in range(folds):
        tested = [each.groups % folds == fold for each in timings]
        kept = [each.take(~out) for each, out in zip(timings, tested, strict=True)]
        solution = fitting.fit(kept, whole)
        for at, (each, out) in enumerate(zip(timings, tested, strict=True)):
            device = fitting.shifted(each.device, solution.shifts[at])
            found[at] += _errors(each.take(out), solution.efficiencies(at, device), device)
            places[at].append(np.flatnonzero(out))
    return [e.take(np.concatenate(at).argsort()) for e, at in zip(found, places, strict=True)]


def _without_rows(timings: Sequence[Timings], whole: Solution, at: int) -> Errors:
    """The errors for one device, from its profile and the other devices of its class."""
    own = timings[at]
    members = [i for i, each in enumerate(timings) if each.device_class == own.device_class]
    kept = [timings[i].take(np.arange(0)) if i == at else timings[i] for i in members]
    start = Solution(
        whole.classes, *([each[i] for i in members] for each in (whole.own, whole.shifts))
    )
    return _errors(own, fitting.fit(kept, start).classes[own.device_class], own.device)


def learn(timings: Sequence[Timings], folds: int) -> Learned:
    """`folds` is the number of groups of applications that are held out in turn."""
    whole = fitting.fit(timings)
    held_out = _held_out(timings, whole, folds)
    devices, classes = [], {}
    strangers: dict[str, tuple[Errors, Errors]] = {}
    for at, each in enumerate(timings):
        profile, device = each.device, fitting.shifted(each.device, whole.shifts[at])
        names = list(Terms(each.take(np.arange(0)).work, device).costs)
        own, usual = whole.efficiencies(at, device), whole.classes[each.device_class]
        classes[each.device_class] = dict(zip(names, usual.tolist(), strict=True))
        figures = {name: getattr(device, name) for name in fitting.unknown(profile)}
        efficiencies = dict(zip(names, own.tolist(), strict=True))
        devices.append(Trained(profile, figures, efficiencies, held_out[at].spread()))
        if not {"gflops", "memory_gbps"} & profile.defaults.keys():
            alone, seen = strangers.get(kind_of(profile), (NO_ERRORS, NO_ERRORS))
            alone += _without_rows(timings, whole, at).weighing(_DEVICE_WEIGHT)
            strangers[kind_of(profile)] = alone, seen + held_out[at].weighing(_DEVICE_WEIGHT)
    spreads = {
        kind: Spread(*np.maximum(alone.spread(), np.array(seen.spread()) * _STRANGER).tolist())
        for kind, (alone, seen) in strangers.items()
    }
    firsts, first = timings[0].firsts, held_out[0]
    later = np.flatnonzero(firsts != np.arange(len(firsts)))
    ratios = Errors(first.errors - first.errors[firsts], first.shares[:, firsts], first.weights)
    fitted = Fitted(tuple(devices), classes, spreads, gain_spread=ratios.take(later).spread())
    return Learned(fitted, held_out)
