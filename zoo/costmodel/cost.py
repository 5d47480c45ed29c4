"""One term of a launch's time."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Counts = Mapping[str, Numbers]
"""The features of `work`, each for some launches."""
Limit = Literal["launch", "transfer", "memory", "compute", "latency"]
COPYING, LAUNCHING, STALLING = "copying", "launching", "stalling"
"""The pipes that nothing overlaps. The first two are the host's."""


class Prior(NamedTuple):
    """How far a term may be off, as standard deviations of its logarithm."""

    of_class: float
    of_device: float


PEAK = Prior(0.08, 0.25)
"""For a count over a measured rate: rows of light launches must not bend it."""
TYPICAL = Prior(0.5, 0.5)
"""For a typical figure of such hardware."""
DRIVER = Prior(0.2, 1.0)
"""For what depends on one machine's driver, and says little about another's."""


class Cost(NamedTuple):
    """One term of the time of some launches."""

    seconds: Numbers
    """What it takes before its fitted efficiency is applied."""
    limit: Limit
    pipe: str
    """Terms of one pipe add up, and pipes overlap."""
    prior: Prior = TYPICAL
    is_erratic: bool = False
    """Whether it is hard to foresee, as atomics and spills are, so that it widens an interval."""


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
