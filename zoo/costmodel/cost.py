"""One term of a launch's time, and the ways in which all devices' terms read the counts."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.work.features import OTHER_WARPS, WARP

Numbers = NDArray[np.float64]
Counts = Mapping[str, Numbers]
"""The features of `work` by name, each with a value for each of some launches."""
Amount = TypeVar("Amount", float, Numbers)
Limit = Literal["launch", "transfer", "memory", "compute", "latency"]
COPYING, LAUNCHING, STALLING = "copying", "launching", "stalling"
"""The pipes that nothing overlaps. The first two are the host's."""


class Prior(NamedTuple):
    """How far a term may be off, as standard deviations of its logarithm."""

    of_class: float
    """The part that all CPUs, all GPUs or all FPGAs share."""
    of_device: float
    """The part by which one device differs from its class."""


PEAK = Prior(0.08, 0.25)
"""The prior of a count over a measured rate, which rows of light launches must not bend."""
TYPICAL = Prior(0.5, 0.5)
"""The prior of a term that rests on a typical figure of such hardware."""
DRIVER = Prior(0.2, 1.0)
"""The prior of a term that depends on one machine's driver, and says little about another's."""


class Cost(NamedTuple):
    """One term of the time of some launches."""

    seconds: Numbers
    """What it takes before its fitted efficiency is applied."""
    limit: Limit
    """What an answer says that the launch is bound by, where this term dominates."""
    pipe: str
    """The resource that the term occupies. Terms of one pipe add up, and pipes overlap."""
    prior: Prior = TYPICAL
    is_erratic: bool = False
    """Whether it is hard to foresee, as atomics and spills are, so that it widens an interval."""


def issued_slots(counts: Mapping[str, Amount], warp: int = WARP) -> Amount:
    """Returns the instructions that a GPU issues in warps of some width, idle lanes included."""
    width = min((WARP, *OTHER_WARPS), key=lambda width: abs(width - warp))
    if width == WARP:
        return counts["lane_operations"] + counts["lane_indexing"]
    return counts[f"slots_{width}"]


def interpolated(
    work: Counts, prefix: str, capacities: Mapping[str, int], capacity: Numbers | float
) -> Numbers:
    """Returns the traffic at a cache of `capacity` bytes, between the sizes that `work` gives."""
    place = np.interp(np.log(capacity), np.log(list(capacities.values())), range(len(capacities)))
    # Traffic falls by factors, so a plain mean would keep too much of the smaller cache's.
    logs = (
        np.log1p(work[f"{prefix}_{label}"]) * np.maximum(1 - np.abs(place - position), 0)
        for position, label in enumerate(capacities)
    )
    return np.asarray(np.expm1(sum(logs)))
