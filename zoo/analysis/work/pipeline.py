"""A launch in an FPGA's pipeline, which takes in a work-item or an iteration each cycle."""

import math

import numpy as np

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.counting.points import PointSet
from zoo.analysis.operations import operations
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.kernel import CountedLoop, SymbolicKernel
from zoo.analysis.work.ledger import Ledger
from zoo.analysis.work.machine.chains import recurrences
from zoo.frontend.program import Program

_LOAD_DEPTH, _DEPTH = 100, 10
"""The cycles that an iteration takes to pass a pipeline that reads global memory, or any other."""
_GROUPS_IN_FLIGHT = 2
"""How many work-groups a pipeline with barriers holds at once."""


def pipelines(program: Program) -> int:
    """Returns how many work-items enter together, by the kernel's attributes."""
    names = ("num_simd_work_items", "num_compute_units")
    return max(math.prod(size for name in names for size in program.attributes.get(name, ())), 1)


def count(
    symbolic: SymbolicKernel, counter: ExecutionCounter, inputs: PointSet, ledger: Ledger
) -> None:
    """Adds the pipeline's slots and waits to `ledger`.

    An unrolled loop is laid out in space, and takes no cycles of its own. Every other loop is a
    stage, and the stages hold different work-items at once, so only the busiest one counts. A
    single work-item passes them one after another.
    """
    is_alone = (inputs[terms.ITEMS] == 1) | symbolic.program.single_task
    loads = (r for r in symbolic.references if r.space == "global" and r.access.reads)
    loading = {load.loops[-1] for load in loads if load.loops}
    calls = (instruction for instruction in symbolic.function.instructions if instruction.callee)
    has_barriers = any("barrier" in operations(call).counts for call in calls)
    groups = inputs[terms.ITEMS] / inputs[terms.GROUP_SIZE]
    turns = np.maximum(groups / _GROUPS_IN_FLIGHT, 1) if has_barriers else 1
    chains = recurrences(symbolic)
    copies: dict[CountedLoop | None, Numbers] = {None: np.ones(len(inputs))}
    stages = [(symbolic.code_of(0)[-1], inputs[terms.ITEMS])]
    for loop in sorted(symbolic.loops.values(), key=lambda loop: len(loop.outer)):
        iterations, trips = counter.count(loop.body), counter.mean_trips(loop)
        hint = loop.back_branch.unroll
        is_unrolled = (hint == -1 and loop.is_fixed) | (trips <= hint)
        copies[loop] = copies[loop.parent] * np.where(is_unrolled, trips, max(hint, 1))
        slots, longest = np.array([iterations.total, iterations.item]) / copies[loop] * ~is_unrolled
        stages.append((loop.back_branch, slots))
        # An operation has about twice a CPU's stages, and counters take one cycle. Only a single
        # work-item's iterations overlap. Otherwise each waits for the one before.
        interval = max(2 * chains[loop].cpu_cycles - 2, 0)
        depth = _LOAD_DEPTH if loop in loading else _DEPTH
        waits = longest * turns * (interval + depth * ~is_alone)
        ledger.add("pipeline_waits", loop.back_branch, waits)
    busiest = np.argmax([slots for _, slots in stages], axis=0)
    for position, (branch, slots) in enumerate(stages):
        ledger.add("pipeline_slots", branch, slots * (is_alone | (busiest == position)))
