"""Which of a kernel's loops the optimiser must unroll, and which it must leave as they are."""

from collections.abc import Collection

from zoo.analysis.counting.points import PointSet
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.kernel import CountedLoop, SymbolicKernel, private_arrays
from zoo.frontend import limits
from zoo.frontend.optimiser import Unrolling

_SMALL_ARRAY = 1024
"""The most bytes of a private array that compilers try to keep in registers."""
_FOR_ARRAYS = 12_000
"""The most instructions that unrolling may add to a loop over such an array, without a pragma."""
_UNASKED = 2000
"""The same for a loop that indexes no such array, which LLVM then weighs by itself."""
_BRANCH_SIZE = 60
"""A branch costs the optimiser as much time as this many instructions."""


def _indexing_arrays(symbolic: SymbolicKernel) -> set[int]:
    """Returns the lines of the loops whose counters index a small private array."""
    lines = set()
    for reference in symbolic.references:
        arrays = (symbolic.function.instructions[i] for i in private_arrays(reference.address))
        if any(array.steps[0] <= _SMALL_ARRAY for array in arrays):
            lines |= {loop.line for loop in reference.loops if reference.address.depends_on(loop)}
    return lines


def _constant_trips(loop: CountedLoop) -> float:
    """Returns about how often `loop` runs once the loops around it are unrolled, or else 0."""
    if loop.is_fixed:
        return float(PointSet.of_launches({}, [{}])[loop.trips][0]) + loop.tested_last
    needs_launch = terms.subterms([loop.trips], "given", "undecided")
    if needs_launch or loop.trips.variables & (terms.IDS | terms.DATA):
        return 0
    return max(map(_constant_trips, loop.outer[:2]), default=0)


def plan(symbolic: SymbolicKernel, stated: Collection[int]) -> Unrolling:
    """Returns how a kernel's loops are to be unrolled, where the lines `stated` have given trips.

    Such a loop stays, and so does one whose trips depend on data, since unrolling would put other
    assumptions in their place. So does a loop that would make the kernel too large to optimise.
    """
    indexing, rolled, unrolled = _indexing_arrays(symbolic), set(stated), set()
    sizes: dict[CountedLoop | None, float] = dict.fromkeys([None, *symbolic.loops.values()], 0)
    for index in symbolic.paths:
        loop, block = symbolic.loop_of(index), symbolic.function.blocks[index]
        # The test that ends a loop goes with the loop. LLVM is slow on the branches that stay.
        stays = len(block.successors) > 1 and not (loop and loop.natural.header == index)
        sizes[loop] += len(block.instructions) + _BRANCH_SIZE * stays
    room: float = limits.UNROLLED_INSTRUCTIONS
    for loop in sorted(symbolic.loops.values(), key=lambda loop: -len(loop.outer)):
        trips = _constant_trips(loop)
        growth = sizes[loop] * max(trips - 1, 0)
        without_pragma = _FOR_ARRAYS if loop.line in indexing else _UNASKED
        most = room if loop.back_branch.unroll else without_pragma
        if growth > room or loop.ends_on_data:
            rolled.add(loop.line)
        elif trips and growth <= most and loop.line in indexing:
            unrolled.add(loop.line)
        if trips and growth <= most and loop.line not in rolled:
            sizes[loop] += growth
            room -= growth
        else:
            sizes[loop] += _BRANCH_SIZE
        sizes[loop.parent] += sizes[loop]
    return Unrolling(rolled, unrolled - rolled)
