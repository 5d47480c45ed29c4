"""One term of a launch's time."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.work.features import CAPACITIES

Numbers = NDArray[np.float64]
Counts = Mapping[str, Numbers]
"""The features of `work`, each for some launches."""
Limit = Literal["launch", "transfer", "memory", "compute", "latency"]
COPYING, LAUNCHING = "copying", "launching"
"""The two pipes that nothing overlaps."""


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
    seconds: Numbers
    """Before its efficiency."""
    limit: Limit
    pipe: str
    """Terms of one pipe add up, and pipes overlap."""
    prior: Prior = TYPICAL


def refetched(work: Counts, order: str, capacity: float) -> Numbers:
    """The bytes that a cache of this size fetches again, between the sizes that `work` gives."""
    sizes = list(CAPACITIES.items())
    for (small, low), (large, high) in pairwise(sizes):
        if capacity <= high:
            share = max(np.log(capacity / low) / np.log(high / low), 0)
            # Traffic falls by factors, so a plain mean would keep too much of the smaller cache's.
            fewer, more = work[f"{order}_{large}"], work[f"{order}_{small}"]
            return np.asarray((more + 1) ** (1 - share) * (fewer + 1) ** share - 1)
    return work[f"{order}_{sizes[-1][0]}"]
