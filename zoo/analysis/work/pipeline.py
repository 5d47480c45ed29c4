"""A launch in an FPGA's pipeline, which takes in a work-item or an iteration each cycle."""

import math
from collections.abc import Mapping

import numpy as np

from zoo.analysis.work import terms
from zoo.analysis.work.counting import Counter
from zoo.analysis.work.ledger import Ledger
from zoo.analysis.work.points import PointSet
from zoo.analysis.work.skeleton import Cycle, Skeleton
from zoo.frontend.program import Program

_LOAD_DEPTH = 100
"""Cycles that an iteration takes to pass a pipeline that reads global memory."""
_DEPTH = 10


def pipelines(program: Program) -> int:
    """The work-items that enter together, by the kernel's attributes."""
    names = ("num_simd_work_items", "num_compute_units")
    return max(math.prod(size for name in names for size in program.attributes.get(name, ())), 1)


def count(
    skeleton: Skeleton,
    recurrences: Mapping[Cycle, float],
    counter: Counter,
    sizes: PointSet,
    ledger: Ledger,
) -> None:
    """An unrolled loop is laid out in space, and takes no cycles of its own."""
    first = skeleton.function.blocks[0].instructions[-1]
    ledger.add("pipeline_slots", first, sizes[terms.ITEMS])
    # Only a single work-item's iterations overlap. Otherwise each waits for the one before.
    alone = (sizes[terms.ITEMS] == 1) | skeleton.program.single_task
    loading = {
        each.cycles[-1]
        for each in skeleton.references
        if each.cycles and each.space == "global" and each.access.reads
    }
    copies: dict[Cycle | None, terms.Numbers] = {None: np.ones(len(sizes))}
    for cycle in sorted(skeleton.cycles.values(), key=lambda each: len(each.outer)):
        runs, trips = counter.iterations(cycle), counter.mean_trips(cycle)
        hint = cycle.place.unroll
        whole = (hint == -1 and cycle.is_fixed) | (trips <= hint)
        copies[cycle] = copies[cycle.parent] * np.where(whole, trips, max(hint, 1))
        slots, longest = runs[[0, 3]] / copies[cycle] * ~whole
        ledger.add("pipeline_slots", cycle.place, slots)
        # An operation has about twice a CPU's stages, and counters take one cycle.
        interval = max(2 * recurrences[cycle] - 2, 0)
        depth = _LOAD_DEPTH if cycle in loading else _DEPTH
        ledger.add("pipeline_waits", cycle.place, longest * (interval + depth * ~alone))
