"""The dependences that one work-item must wait for: in a basic block, and around a loop."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from zoo.analysis.symbolic.kernel import CountedLoop, MemoryReference, SymbolicKernel
from zoo.analysis.symbolic.terms import Term, split_constant
from zoo.analysis.work.machine.instructions import InstructionCost, cost_of
from zoo.analysis.work.machine.lowering import LoweredKernel, producers
from zoo.frontend.program import Instruction, users_among

_LOAD_CYCLES = 5
"""A CPU's latency of a load from its first cache."""
_LOCAL_DEPTH = 6
"""A load from local memory, or an exchange in a warp, takes a GPU as long as so many additions."""
_GUARDED_WAIT = 0.25
"""A load under a guard is waited for only where its value is used, together with its neighbours."""
_WORDS_IN_FLIGHT = 48
"""How many loaded words one work-item of a GPU can wait for together."""


class CarriedChain(NamedTuple):
    """The longest path from a value of a loop to that value in the next iteration."""

    cpu_cycles: float
    depth: float
    """How many of a GPU's instructions lie on the path."""
    chases: bool
    """Whether such a path leads through a load from global memory, as in a linked list."""


class CriticalPath(NamedTuple):
    """The longest paths through one basic block on a GPU."""

    depth: float
    """The instructions that depend on each other."""
    waits: float
    """The round trips to global memory that follow each other."""
    instruction: Instruction
    """The last load that is waited for, or else the block's end."""


def cpu_cycles(instruction: Instruction) -> float:
    """Returns the cycles until a CPU has the result of `instruction`."""
    return _LOAD_CYCLES if instruction.opcode == "load" else cost_of(instruction).cpu_cycles


def _depth(instruction: Instruction, cost: InstructionCost) -> float:
    """Returns a GPU's latency for `instruction`, as a number of dependent additions."""
    is_slow = instruction.opcode == "load" or "lane_exchanges" in cost.units
    return max(cost.depth, 1) * _LOCAL_DEPTH if is_slow else cost.depth


def _arrival(user: Instruction, ready: Mapping[int, float]) -> float:
    """Returns when the last operand of `user` is ready."""
    return max([ready.get(source, 0) for source in producers(user)], default=0)


def _recurrence(
    loop: CountedLoop, body: Sequence[Instruction], references: Sequence[MemoryReference]
) -> CarriedChain:
    """Returns the longest chain that `loop` carries, through a register or through memory.

    A chain runs from a phi back to that phi, or from a load to a store at the same fixed address.
    """
    users = users_among(body)
    rank = {instruction.index: position for position, instruction in enumerate(body)}
    ends = {i.index: i for i in body if i.opcode == "phi" and i.block == loop.natural.header}
    fixed = [reference for reference in references if not reference.address.depends_on(loop)]
    stores = {store.address: store.instruction for store in fixed if store.access.writes}
    for load in fixed:
        if not load.access.writes and load.address in stores:
            ends[load.instruction.index] = stores[load.address]
    far = {r.instruction.index for r in references if r.space == "global" and r.access.reads}
    longest = CarriedChain(0, 0, False)
    for start, end in ends.items():
        reached, pending = {start: end}, [start]
        while pending:
            source = pending.pop()
            later = [user for user in users.get(source, ()) if rank[user.index] > rank[source]]
            pending += [user.index for user in later if user.index not in reached]
            reached |= {user.index: user for user in later}
        cycles, depths, loads = {start: 0.0}, {start: 0.0}, {start: 0.0}
        for index in sorted(reached.keys() - {start}, key=rank.__getitem__):
            step = reached[index]
            cycles[index] = _arrival(step, cycles) + cpu_cycles(step)
            depths[index] = _arrival(step, depths) + _depth(step, cost_of(step))
            loads[index] = _arrival(step, loads) + (index in far)
        longest = CarriedChain(
            max(longest.cpu_cycles, _arrival(end, cycles)),
            max(longest.depth, _arrival(end, depths)),
            longest.chases or _arrival(end, loads) > 0,
        )
    return longest


def recurrences(symbolic: SymbolicKernel) -> dict[CountedLoop, CarriedChain]:
    """Returns the recurrence of each loop of a kernel, without its inner loops."""
    loops = symbolic.loops.values()
    references: dict[CountedLoop, list[MemoryReference]] = {loop: [] for loop in loops}
    for reference in symbolic.references:
        if reference.loops:
            references[reference.loops[-1]].append(reference)
    return {loop: _recurrence(loop, symbolic.bodies[loop], references[loop]) for loop in loops}


def critical_path(lowered: LoweredKernel, block: int) -> CriticalPath:
    """Returns the longest paths through `block`, where each load starts as early as it may.

    No load passes a barrier, nor a store to global memory that may alias it.
    """
    instructions = lowered.symbolic.code_of(block)
    is_loop = block in lowered.symbolic.function.blocks[block].successors
    depths: dict[int, float] = {}
    waits: dict[int, float] = {}
    depth = most_waits = depth_floor = wait_floor = words = 0.0
    stored: dict[Hashable, set[Term]] = {}
    after_stores, last_load = 0.0, instructions[-1]
    for instruction in instructions:
        if instruction.opcode == "phi":
            continue
        index, cost = instruction.index, lowered.costs[instruction.index]
        is_hidden = index in lowered.free or index in lowered.uniform
        latency = 0 if is_hidden else _depth(instruction, cost)
        depths[index] = max(_arrival(instruction, depths), depth_floor) + latency
        waits[index] = max(_arrival(instruction, waits), wait_floor)
        for reference in lowered.references.get(index, ()):
            if reference.space != "global":
                continue
            base = split_constant(reference.address)[0]
            bases = stored.setdefault(lowered.alias_class(reference), set())
            if reference.access.reads and index in lowered.users:
                if len(bases) > (base in bases):  # A store through another pointer may alias it.
                    waits[index] = max(waits[index], after_stores)
                is_merged = all(user.opcode == "phi" for user in lowered.users[index])
                waits[index] += _GUARDED_WAIT if is_merged and not is_loop else 1
                words, last_load = words + math.ceil(reference.access.size / 4), instruction
            if reference.access.writes:
                bases.add(base)
                after_stores = max(after_stores, waits[index])
        depth, most_waits = max(depth, depths[index]), max(most_waits, waits[index])
        if "barriers" in cost.functions:
            depth_floor, wait_floor = depth, most_waits
        elif cost.branches:
            depth_floor = depths[index]
    return CriticalPath(depth, max(most_waits, words / _WORDS_IN_FLIGHT), last_load)
