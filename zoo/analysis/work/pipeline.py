"""A launch in an FPGA's pipeline, which takes in a work-item or an iteration each cycle."""

import math
from collections.abc import Mapping

import numpy as np

from zoo.analysis.work import terms
from zoo.analysis.work.chains import CarriedChain
from zoo.analysis.work.counting import ExecutionCounter
from zoo.analysis.work.ledger import Ledger
from zoo.analysis.work.points import PointSet
from zoo.analysis.work.symbolic import CountedLoop, SymbolicKernel
from zoo.frontend.program import Program

_LOAD_DEPTH = 100
"""Cycles that an iteration takes to pass a pipeline that reads global memory."""
_DEPTH = 10


def pipelines(program: Program) -> int:
    """The work-items that enter together, by the kernel's attributes."""
    names = ("num_simd_work_items", "num_compute_units")
    return max(math.prod(size for name in names for size in program.attributes.get(name, ())), 1)


def count(
    symbolic: SymbolicKernel,
    recurrences: Mapping[CountedLoop, CarriedChain],
    counter: ExecutionCounter,
    sizes: PointSet,
    ledger: Ledger,
) -> None:
    """An unrolled loop is laid out in space, and takes no cycles of its own."""
    first = symbolic.function.blocks[0].instructions[-1]
    ledger.add("pipeline_slots", first, sizes[terms.ITEMS])
    # Only a single work-item's iterations overlap. Otherwise each waits for the one before.
    alone = (sizes[terms.ITEMS] == 1) | symbolic.program.single_task
    loading = {
        each.loops[-1]
        for each in symbolic.references
        if each.loops and each.space == "global" and each.access.reads
    }
    copies: dict[CountedLoop | None, terms.Numbers] = {None: np.ones(len(sizes))}
    for loop in sorted(symbolic.loops.values(), key=lambda each: len(each.outer)):
        runs, trips = counter.iterations(loop), counter.mean_trips(loop)
        hint = loop.place.unroll
        whole = (hint == -1 and loop.is_fixed) | (trips <= hint)
        copies[loop] = copies[loop.parent] * np.where(whole, trips, max(hint, 1))
        slots, longest = runs[[0, 3]] / copies[loop] * ~whole
        ledger.add("pipeline_slots", loop.place, slots)
        # An operation has about twice a CPU's stages, and counters take one cycle.
        interval = max(2 * recurrences[loop].cpu_cycles - 2, 0)
        depth = _LOAD_DEPTH if loop in loading else _DEPTH
        ledger.add("pipeline_waits", loop.place, longest * (interval + depth * ~alone))
