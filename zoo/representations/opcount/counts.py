"""Operations along a kernel's longest paths, with each block weighted by its loops' trip counts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from zoo.analysis.calls import callees_first
from zoo.analysis.loops import LoopNest
from zoo.analysis.trips import TripCounts
from zoo.frontend.program import Function, Instruction, Program
from zoo.representations.opcount.paths import Paths, Weight

_BARRIERS = ("barrier", "work_group_barrier")


@dataclass(frozen=True)
class Counts:
    """Of one run of a function, with all that it calls. The integers are exact, however large."""

    longest: Weight = (0, 0)
    """Instructions and bytes, on the path with the most instructions."""
    heaviest: Weight = (0, 0)
    """Bytes and instructions, on the path with the most bytes."""
    floating: int = 0
    barriers: int = 0
    trips: int = 1
    """The largest product of trip counts down a loop nest."""
    depth: int = 0


# OpCount's guess at a function without a body: ten instructions, three of which move four bytes.
_UNDEFINED = Counts(longest=(10, 12), heaviest=(12, 10))
_UNDEFINED_FLOATING = replace(_UNDEFINED, floating=10)
_BARRIER = replace(_UNDEFINED, barriers=1)
_NO_CALL = Counts()


def count(program: Program, default_trips: int) -> Counts:
    """The counts of the kernel. A call that closes a recursion counts as one without a body."""
    counted: dict[str, Counts] = {}
    for function in callees_first(program):
        counted[function.name] = _count_function(function, counted, default_trips)
    return counted[program.entry.name]


def _takes_floats(instruction: Instruction) -> bool:
    return any(operand.type.floating for operand in instruction.operands)


def _bytes_moved(instruction: Instruction) -> int:
    if instruction.opcode == "store":
        return instruction.operands[0].type.size
    return instruction.type.size if instruction.opcode == "load" else 0


def _callee(instruction: Instruction, counted: Mapping[str, Counts]) -> Counts:
    callee = instruction.callee
    if callee is None:
        return _NO_CALL
    if callee.kind == "helper" and callee.name in counted:
        return counted[callee.name]
    if callee.kind == "builtin" and callee.name in _BARRIERS:
        return _BARRIER
    return _UNDEFINED_FLOATING if _takes_floats(instruction) else _UNDEFINED


def _count_block(instructions: tuple[Instruction, ...], counted: Mapping[str, Counts]) -> Counts:
    callees = [_callee(instruction, counted) for instruction in instructions]
    size, moved = len(instructions), sum(map(_bytes_moved, instructions))
    return Counts(
        (size + sum(c.longest[0] for c in callees), moved + sum(c.longest[1] for c in callees)),
        (moved + sum(c.heaviest[0] for c in callees), size + sum(c.heaviest[1] for c in callees)),
        sum(map(_takes_floats, instructions)) + sum(c.floating for c in callees),
        sum(c.barriers for c in callees),
        max(c.trips for c in callees),
        max(c.depth for c in callees),
    )


def _count_function(
    function: Function, counted: Mapping[str, Counts], default_trips: int
) -> Counts:
    nest = LoopNest([block.successors for block in function.blocks])
    trip_counts = TripCounts(function, nest)
    runs: dict[int, int] = {}
    for header, loop in nest.loops.items():
        around = runs[loop.parent.header] if loop.parent else 1
        runs[header] = around * (trip_counts.of(loop) or default_trips)

    blocks = [_NO_CALL] * len(function.blocks)
    for block in nest.search.preorder:
        inner = nest.innermost.get(block)
        times, depth = (runs[inner.header], inner.depth) if inner else (1, 0)
        once = _count_block(function.blocks[block].instructions, counted)
        blocks[block] = Counts(
            (times * once.longest[0], times * once.longest[1]),
            (times * once.heaviest[0], times * once.heaviest[1]),
            times * once.floating,
            times * once.barriers,
            times * once.trips,
            depth + once.depth,
        )

    paths = Paths(nest)
    return Counts(
        paths.longest([block.longest for block in blocks]),
        paths.longest([block.heaviest for block in blocks]),
        paths.longest([(block.floating, 0) for block in blocks])[0],
        paths.longest([(block.barriers, 0) for block in blocks])[0],
        max(block.trips for block in blocks),
        max(block.depth for block in blocks),
    )
