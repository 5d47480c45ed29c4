"""A launch's operations, and the chains of them that one work-item must wait for."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from zoo.analysis.operations import Operations, operations
from zoo.analysis.work import terms
from zoo.analysis.work.conditions import PathCondition
from zoo.analysis.work.counting import ExecutionCounter
from zoo.analysis.work.ledger import Ledger
from zoo.analysis.work.points import PointSet
from zoo.analysis.work.symbolic import CountedLoop, MemoryReference, SymbolicKernel
from zoo.analysis.work.terms import Numbers
from zoo.analysis.work.values import WARP, Value
from zoo.frontend.program import Function, Instruction, users_among

_LATENCIES: Mapping[str, float] = {
    **dict.fromkeys(("float_add", "float_mul", "float_other", "conversion"), 4),
    **dict.fromkeys(("integer", "bitwise", "compare", "select"), 1),
    "integer_mul": 3,
    "float_div": 12,
    "sqrt": 15,
    "integer_div": 20,
    "transcendental": 60,
}
"""Cycles until a result is ready, as on most CPUs and GPUs."""
_LOAD_LATENCY = 5
_ISSUED = 3
"""Instructions that a CPU starts in a cycle."""
_WINDOW = 200
"""Instructions that a CPU looks ahead, across which it overlaps work-items' short loops."""
_REGISTER = 32
"""Bytes of a CPU's vector."""
_UNROLLED = 8
"""Compilers unroll a loop with at most this constant trip count."""
_COSTLY: Mapping[str, str] = {
    "float_div": "divisions",
    "sqrt": "roots",
    "transcendental": "transcendentals",
    "integer_div": "integer_divisions",
}
_SQUARES = ("2", "2.000000e+00")
"""Exponents for which compilers multiply."""
_FREE = ("shuffle", "query", "fence", "barrier", "atomic", "image")
_INDEXING = (
    *("add", "sub", "mul", "shl", "mul24", "mad24"),
    *("sext", "zext", "trunc", "icmp", "getelementptr", "phi"),
)
_COLLECTIVE = 10
"""Operations that a reduction across a sub-group or a work-group takes."""


def _indexing(function: Function) -> set[int]:
    """The integer instructions that only make addresses and steer loops.

    Compilers hoist most of them, or turn them into one addition.
    """
    found = {
        each.index
        for each in function.instructions
        if (each.callee.name if each.callee else each.opcode) in _INDEXING
        and not each.type.floating
    }
    # What is computed from loaded data, or goes into a result, is the kernel's own work.
    pending = [each for each in function.instructions if each.index not in found]
    while pending:
        user = pending.pop()
        for operand in user.operands if user.opcode != "br" else ():
            if (
                operand.kind == "instruction"
                and operand.value in found
                and not operand.type.pointer
            ):
                found.remove(operand.value)
                pending.append(function.instructions[operand.value])
    return found


def _executed(instruction: Instruction, done: Operations) -> Mapping[str, float]:
    """The operations that hardware does, with each lane counted."""
    counts: dict[str, float] = {k: n for k, n in done.counts.items() if k not in _FREE}
    if done.fused:
        counts["float_div" if "sqrt" in counts and "float_add" not in counts else "float_add"] -= (
            done.fused
        )
    if "integer_div" in counts and instruction.operands[1].kind in ("integer", "constant"):
        # A product with the reciprocal and a shift, and for a remainder the way back.
        lanes, is_signed = counts.pop("integer_div"), instruction.opcode[0] == "s"
        products = 1 + instruction.opcode.endswith("rem")
        divisor = instruction.operands[1].text
        is_shift = divisor.isdecimal() and int(divisor).bit_count() == 1
        counts["integer_mul"] = lanes * products * (not is_shift)
        counts["integer"] = lanes * ((1 if is_shift else products) + 2 * is_signed)
    if instruction.callee and instruction.callee.name in ("rotate", "bitselect"):
        counts["bitwise"] = done.lanes
    if "collective" in counts:
        counts["collective"] *= _COLLECTIVE
    return counts


def _costly(instruction: Instruction, kind: str, done: Operations) -> tuple[str, float]:
    """The feature for one of `_COSTLY`, and what one such operation counts in it."""
    name = instruction.callee.name.removeprefix("llvm.") if instruction.callee else ""
    if done.native:
        return "fast_functions", 1
    if kind == "integer_div":
        return _COSTLY[kind], 3 if instruction.type.size == 8 * done.lanes else 1
    weight = 2 if done.precision == 64 else 1
    if name.startswith(("pow", "rootn")):
        return "powers", weight * (instruction.operands[-1].text not in _SQUARES)
    return _COSTLY[kind], weight / 2 if name.startswith("exp") else weight


def _latency(instruction: Instruction) -> float:
    done = operations(instruction)
    counts = _executed(instruction, done)
    cycles = sum(_LATENCIES.get(kind, 0) * math.ceil(n / done.lanes) for kind, n in counts.items())
    return _LOAD_LATENCY if instruction.opcode == "load" else cycles


class Arithmetic:
    """What each block of a kernel computes, whatever the launch."""

    def __init__(self, symbolic: SymbolicKernel) -> None:
        self._symbolic, self._indexing = symbolic, _indexing(symbolic.function)
        self._references: dict[int, list[MemoryReference]] = {}
        for reference in symbolic.references:
            self._references.setdefault(reference.instruction.index, []).append(reference)
        self._is_simple = cache(self._vectorises)
        self._bodies: dict[CountedLoop | None, list[Instruction]] = {}
        """Each loop's instructions, without those of its inner loops."""
        self._costs: dict[int, dict[str, float]] = {}
        for block in symbolic.paths:
            natural = symbolic.nest.innermost.get(block)
            own = symbolic.function.blocks[block].instructions
            self._bodies.setdefault(symbolic.loops[natural] if natural else None, []).extend(own)
            known: set[Value] = set()
            loaded: set[terms.Term] = set()
            self._costs |= {each.index: self._cost(each, known, loaded) for each in own}
        stores = (each for each in symbolic.references if each.access.writes)
        self._storing = {loop for each in stores for loop in each.loops}
        rolled = (c for c in symbolic.loops.values() if not c.has_barrier and not _is_unrolled(c))
        self._around_loops = {loop.parent for loop in rolled}
        self.recurrences = {loop: self._recurrence(loop) for loop in symbolic.loops.values()}
        """The cycles from one iteration of each loop to the next."""

    def _cost(
        self, instruction: Instruction, known: set[Value], loaded: set[terms.Term]
    ) -> dict[str, float]:
        """Features of one run. Compilers do not repeat what its block has computed or loaded."""
        done, cost = operations(instruction), dict[str, float]()
        counts = _executed(instruction, done)
        if value := self._symbolic.computed.get(instruction.index):
            counts = {} if value in known and instruction.index not in self._references else counts
            known.add(value)
        plain = sum(counts.values())
        cost["flops"] = flops = done.flops
        cost["double_flops"] = flops * (done.precision == 64)
        for kind in counts.keys() & _COSTLY.keys():
            name, weight = _costly(instruction, kind, done)
            cost[name] = counts[kind] * weight
        cost["barriers"] = cost["chain_barriers"] = done.counts.get("barrier", 0)
        registers = math.ceil(max(instruction.type.size, 1) / _REGISTER)
        if instruction.index in self._indexing:
            cost["index_instructions"] = cost["lane_indexing"] = plain
        else:
            cost["instructions"] = math.ceil(plain / done.lanes) * registers
            cost["lane_operations"] = cost["chain_operations"] = plain
        for reference in self._references.get(instruction.index, ()):
            is_repeated = reference.address in loaded and not reference.access.writes
            if reference.access.writes:
                loaded.clear()
            loaded.add(reference.address)
            if not is_repeated:
                cost["instructions"] += math.ceil(reference.access.size / _REGISTER)
                cost["chain_operations"] += 1
                cost["accesses"] = reference.space in ("global", "constant")
                cost["lane_operations"] += 1
        cost["group_instructions"] = cost.get("instructions", 0)
        return {name: amount for name, amount in cost.items() if amount}

    def _recurrence(self, loop: CountedLoop) -> float:
        """The longest path from a value to its next iteration, in a register or in memory."""
        body = self._bodies[loop]
        users = users_among(body)
        rank = {each.index: position for position, each in enumerate(body)}
        ends = {
            each.index: each
            for each in body
            if each.opcode == "phi" and each.block == loop.natural.header
        }
        fixed = [r for r in self._references_in(body) if not r.address.depends_on(loop)]
        stores = {r.address: r.instruction for r in fixed if r.access.writes}
        for read in fixed:
            if not read.access.writes and read.address in stores:
                ends[read.instruction.index] = stores[read.address]
        longest = 0.0
        for start, end in ends.items():
            reached, pending = {start: end}, [start]
            while pending:
                at = pending.pop()
                new = [u for u in users.get(at, ()) if rank[u.index] > rank[at]]
                pending += [user.index for user in new if user.index not in reached]
                reached |= {user.index: user for user in new}
            ready = {start: 0.0}
            for index in sorted(reached.keys() - {start}, key=rank.__getitem__):
                ready[index] = _arrival(reached[index], ready) + _latency(reached[index])
            longest = max(longest, _arrival(end, ready))
        return longest

    def _references_in(self, body: Iterable[Instruction]) -> list[MemoryReference]:
        return [own for each in body for own in self._references.get(each.index, ())]

    def _vectorises(self, loop: CountedLoop | None) -> bool:
        """Whether a compiler can vectorise this loop's body, or the code outside loops."""
        body = self._bodies[loop]
        blockers = ("transcendentals", "powers", "integer_divisions")
        if any(name in self._costs[each.index] for each in body for name in blockers):
            return False
        references = self._references_in(body)
        if any(each.access.atomic or each.address.depends_on_data for each in references):
            return False
        if any(each.type.lanes > 1 for each in body):
            return False
        if loop in self._around_loops:
            return False
        if loop is None or loop.has_barrier:
            return True
        if _is_unrolled(loop):
            return self._is_simple(loop.parent)
        return self.recurrences[loop] <= 2 and not terms.atoms([loop.trips], "undecided")

    def _hoisted(self, instruction: Instruction, loop: CountedLoop | None) -> PathCondition:
        """Where a compiler runs it: before the loops in which its value stays the same."""
        path = self._symbolic.paths[instruction.block]
        value = self._symbolic.computed.get(instruction.index)
        if references := self._references.get(instruction.index):
            return self._symbolic.issued(references[-1])
        if value is None:
            return path
        while loop and not any(term.depends_on(loop) for term in value):
            if loop in self._storing and any(term.depends_on_data for term in value):
                break
            path, loop = loop.entry, loop.parent
        return path

    def count(self, counter: ExecutionCounter, ledger: Ledger) -> None:
        for loop, body in self._bodies.items():
            is_simple = self._is_simple(loop)
            instructions: Numbers | float = 0.0
            in_turns = loop is not None and any(c.has_barrier for c in (*loop.outer, loop))
            streams = loop is not None and not loop.has_barrier
            references = self._references_in(body)
            streams &= not any(r.access.writes and r.space == "global" for r in references)
            paths = self._symbolic.paths
            waits = _waits(
                [r for r in references if self._symbolic.issued(r) is paths[r.instruction.block]]
            )
            for each in body:
                if not (cost := self._costs[each.index]):
                    continue
                runs = counter.of(self._hoisted(each, loop))
                asked = counter.of(self._symbolic.paths[each.block]).total
                by_prefix = {"lane": runs.lanes, "group": runs.group, "chain": runs.item}
                by_prefix |= {"flops": asked, "double": asked}
                for name, amount in cost.items():
                    ledger.add(name, each, amount * by_prefix.get(name.split("_")[0], runs.total))
                own = cost.get("instructions", 0) * runs.total
                instructions = instructions + own
                if in_turns:
                    steps = cost.get("index_instructions", 0) * runs.total
                    ledger.add("barrier_instructions", each, own + steps)
                elif is_simple:
                    ledger.add("simd_instructions", each, own)
                if each.index in waits:
                    ledger.add(
                        "chain_streamed_loads" if streams else "chain_loads", each, runs.item
                    )
                    ledger.add("warp_waits", each, runs.lanes / WARP / (4 if streams else 1))
            if loop is not None:
                self._count_recurrence(loop, instructions, counter, ledger)
        for branch, way in self._symbolic.branches:
            uses = way.condition.uses
            if uses & terms.DATA and uses != terms.DATA:
                ledger.add(
                    "data_branches", branch, counter.of(self._symbolic.paths[branch.block]).total
                )

    def _count_recurrence(
        self,
        loop: CountedLoop,
        instructions: Numbers | float,
        counter: ExecutionCounter,
        ledger: Ledger,
    ) -> None:
        runs, cycles = counter.iterations(loop), self.recurrences[loop]
        slowest = max(self._bodies[loop], key=_latency)
        ledger.add("chain_cycles", slowest, cycles * runs[3])
        if not loop.has_barrier:  # Or else a CPU goes on with the next work-item.
            length = instructions / np.maximum(counter.of(loop.entry).total, 1)
            waiting = np.maximum(cycles * runs[0] - instructions / _ISSUED, 0)
            ledger.add("stall_cycles", slowest, waiting * length / (length + _WINDOW))


def _arrival(user: Instruction, ready: Mapping[int, float]) -> float:
    times = (ready.get(each.value, 0) for each in user.operands if each.kind == "instruction")
    return max(times, default=0)


def _is_unrolled(loop: CountedLoop) -> bool:
    if not loop.is_fixed:
        return False
    return loop.place.unroll == -1 or PointSet.of_launches({}, [{}])[loop.trips][0] <= _UNROLLED


def _waits(references: Sequence[MemoryReference]) -> set[int]:
    """The loads after which a work-item waits: each block's first, and its first indirect one."""
    first: dict[tuple[int, bool], int] = {}
    for each in references:
        if each.space == "global" and each.access.reads:
            key = each.instruction.block, bool(each.address.depends_on_data)
            first.setdefault(key, each.instruction.index)
    return set(first.values())
