"""The instructions that a launch of an optimised kernel executes, and the waits between them."""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.kernel import CountedLoop
from zoo.analysis.symbolic.terms import Numbers
from zoo.analysis.work.features import (
    ARITHMETIC,
    OTHER_WARPS,
    REGISTER_LIMITS,
    WARP,
)
from zoo.analysis.work.ledger import Ledger
from zoo.analysis.work.machine import chains, registers
from zoo.analysis.work.machine.instructions import VECTOR_BYTES, name_of
from zoo.analysis.work.machine.lowering import LINEAR, WIDEST_ACCESS, LoweredKernel, split_constant
from zoo.frontend.program import Instruction

Amounts = defaultdict[str, float]

_CPU_ISSUE = 3
"""The instructions that a CPU starts in a cycle."""
_CPU_WINDOW = 200
"""The instructions that a CPU looks ahead, across which it overlaps work-items' short loops."""
_NOT_VECTORISED = ("transcendentals", "powers", "integer_divisions")


class Arithmetic:
    """What each source line of each block costs for one execution, whatever the launch."""

    def __init__(self, lowered: LoweredKernel) -> None:
        self._lowered, self._symbolic = lowered, lowered.symbolic
        self.recurrences = chains.recurrences(lowered.symbolic)
        self.pressures, self.sunk_pressures = registers.pressures(lowered)
        self._paths = {
            block: chains.critical_path(lowered, block) for block in self._symbolic.paths
        }
        self._lines: dict[tuple[int, str, int], tuple[Instruction, Amounts]] = {}
        """By block, file and line: one of its instructions, and the amounts of all of them."""
        self.code_slots = 0.0
        """The length of the machine code, in instructions."""
        for loop, body in lowered.bodies.items():
            self._add_body(loop, body)

    def _amounts(self, instruction: Instruction, block: int) -> Amounts:
        key = block, instruction.file, instruction.line
        if key not in self._lines:
            self._lines[key] = instruction, defaultdict(float)
        return self._lines[key][1]

    def _add_body(self, loop: CountedLoop | None, body: list[Instruction]) -> None:
        lowered = self._lowered
        in_turns = loop is not None and any(other.has_barrier for other in (*loop.outer, loop))
        vectorises = not in_turns and self._vectorises(loop)
        unrolling = lowered.unrolling[loop] if loop else 1
        for instruction in body:
            amounts = self._amounts(
                instruction, lowered.sunk.get(instruction.index, instruction.block)
            )
            computing, indexing = self._add_cpu(instruction, amounts)
            amounts["barrier_instructions"] += (computing + indexing) * in_turns
            amounts["simd_instructions"] += computing * vectorises
            self._add_gpu(instruction, amounts, unrolling)
        overlap = self._overlap(loop)
        blocks = dict.fromkeys(instruction.block for instruction in body)
        depths = {block: self._paths[block].depth / overlap for block in blocks}
        if loop:
            shortfall = self.recurrences[loop].depth - sum(depths.values())
            depths[loop.natural.header] += max(shortfall, 0)
        for block, depth in depths.items():
            amounts = self._amounts(self._paths[block].place, block)
            amounts["lane_depth"] += depth
            amounts["chain_depth"] += depth

    def _add_cpu(self, instruction: Instruction, amounts: Amounts) -> tuple[float, float]:
        """Adds a CPU's features, and return its instructions that compute and that index."""
        lowered, cost = self._lowered, self._lowered.costs[instruction.index]
        for name, amount in cost.functions.items():
            amounts[name] += amount
        computing = indexing = 0.0
        if instruction.index in lowered.indexing:
            indexing = cost.cpu_instructions * (instruction.index not in lowered.free)
        else:
            computing = cost.cpu_instructions
        for reference in lowered.references.get(instruction.index, ()):
            computing += math.ceil(reference.access.size / VECTOR_BYTES)
            amounts["accesses"] += reference.space in ("global", "constant")
        amounts["instructions"] += computing
        amounts["group_instructions"] += computing
        amounts["index_instructions"] += indexing
        return computing, indexing

    def _add_gpu(self, instruction: Instruction, amounts: Amounts, unrolling: int) -> None:
        lowered, index = self._lowered, instruction.index
        cost = lowered.costs[index]
        if index in lowered.free:
            return
        slots, share, is_index = cost.slots, 1.0, index in lowered.indexing
        if instruction.opcode in ("br", "switch") and len(instruction.operands) > 1:
            slots, is_index = 1, True
            share = 1 / unrolling if instruction.loop_line else 1
        elif is_index:
            # Indices take 32 bits, and in an unrolled loop they advance once for all its copies.
            value = self._symbolic.computed.get(index, ())
            advances = name_of(instruction) in LINEAR and not any(t.depends_on_data for t in value)
            share = (1 / unrolling if advances else 1) / max(slots, 1)
        for unit, amount in cost.units.items():
            amounts[unit] += amount * share
        for reference in lowered.references.get(index, ()):
            is_operand = index in lowered.uniform and not reference.address.uses
            slots += math.ceil(reference.access.size / WIDEST_ACCESS) * (not is_operand)
        self.code_slots += slots
        amounts["lane_indexing" if is_index else "lane_operations"] += slots * share
        amounts["lane_uniform"] += slots * share * (index in lowered.uniform)
        amounts["lane_barriers"] += cost.functions.get("barriers", 0)
        amounts["active_slots"] += slots * share
        amounts["chain_operations"] += slots * share

    def _vectorises(self, loop: CountedLoop | None) -> bool:
        """Returns whether any CPU's compiler can vectorise this loop, or the code outside loops."""
        lowered = self._lowered
        for instruction in lowered.bodies[loop]:
            functions = lowered.costs[instruction.index].functions
            if instruction.type.lanes > 1 or any(name in functions for name in _NOT_VECTORISED):
                return False
            for reference in lowered.references.get(instruction.index, ()):
                if reference.access.atomic or reference.address.uses & terms.DATA:
                    return False
        if any(inner.parent is loop and not inner.has_barrier for inner in self.recurrences):
            return False
        return loop is None or (
            self.recurrences[loop].cpu_cycles <= 2 and not terms.atoms([loop.trips], "undecided")
        )

    def _overlap(self, loop: CountedLoop | None) -> int:
        """Returns how many iterations of `loop` have their loads under way together on a GPU."""
        if loop is None or self.recurrences[loop].chases:
            return 1
        lowered = self._lowered
        body = lowered.bodies[loop]
        if any(lowered.costs[instruction.index].branches for instruction in body):
            return 1
        references = [r for i in body for r in lowered.references.get(i.index, ())]
        classes = [(lowered.alias_class(r), r) for r in references if r.space == "global"]
        stored = {alias for alias, reference in classes if reference.access.writes}
        # Accesses through one pointer are known to differ by a constant in the next iteration.
        bases = {(alias, split_constant(r.address)[0]) for alias, r in classes if alias in stored}
        if len(bases) > len(stored):
            return 1
        is_straight = body[0].block == body[-1].block
        return lowered.unrolling[loop] if is_straight else min(lowered.unrolling[loop], 2)

    def count(self, counters: Mapping[int, ExecutionCounter], ledger: Ledger) -> None:
        """Adds the counts of some launches to `ledger`. `counters` has one for each width."""
        counter, paths = counters[WARP], self._symbolic.paths
        instructions: dict[CountedLoop | None, Numbers | float] = defaultdict(float)
        for (block, *_), (place, amounts) in self._lines.items():
            runs = counter.of(paths[block])
            for name, amount in amounts.items():
                if amount:
                    ledger.add(name, place, amount * getattr(runs, ARITHMETIC[name].value))
            instructions[self._lowered.loop_of(block)] += (
                amounts.get("instructions", 0) * runs.total
            )
            for width in OTHER_WARPS if amounts.get("active_slots") else ():
                lanes = counters[width].of(paths[block]).lanes
                ledger.add(f"slots_{width}", place, amounts["active_slots"] * lanes)
        self._count_waits(counter, ledger)
        self._count_spills(counter, ledger)
        for loop in self.recurrences:
            self._count_recurrence(loop, instructions[loop], counter, ledger)
        for branch, way in self._symbolic.branches:
            if way.condition.uses & terms.DATA and way.condition.uses != terms.DATA:
                ledger.add("data_branches", branch, counter.total(paths[branch.block]))

    def _count_waits(self, counter: ExecutionCounter, ledger: Ledger) -> None:
        overlaps = {loop: self._overlap(loop) for loop in self._lowered.bodies}
        for block, path in self._paths.items():
            if not path.waits:
                continue
            runs, loop = counter.of(self._symbolic.paths[block]), self._lowered.loop_of(block)
            # The iterations that are left over by unrolling wait one by one.
            trips, overlap = counter.mean_trips(loop) if loop else 1, overlaps[loop]
            waits = path.waits * np.minimum(1 / overlap + np.log2(overlap) / 2 / trips, 1)
            name = "chain_streamed_loads" if overlap > 1 else "chain_loads"
            ledger.add(name, path.place, path.waits * runs.item)
            ledger.add("chain_waits", path.place, waits * runs.item)
            ledger.add("warp_waits", path.place, waits * runs.lanes / WARP)

    def _count_spills(self, counter: ExecutionCounter, ledger: Ledger) -> None:
        for kind, pressures in (("", self.pressures), ("sunk_", self.sunk_pressures)):
            for block, pressure in pressures.items():
                for limit in REGISTER_LIMITS:
                    if words := registers.spilled_words(pressure, limit):
                        warps = counter.of(self._symbolic.paths[block]).lanes / WARP
                        ledger.add(f"{kind}spills_{limit}", pressure.place, words * warps)

    def _count_recurrence(
        self,
        loop: CountedLoop,
        instructions: Numbers | float,
        counter: ExecutionCounter,
        ledger: Ledger,
    ) -> None:
        iterations, cycles = counter.iterations(loop), self.recurrences[loop].cpu_cycles
        slowest = max(self._lowered.bodies[loop], key=chains.cpu_cycles)
        ledger.add("chain_cycles", slowest, cycles * iterations[3])
        if not loop.has_barrier:  # Or else a CPU goes on with the next work-item.
            length = instructions / np.maximum(counter.total(loop.entry), 1)
            waiting = np.maximum(cycles * iterations[0] - instructions / _CPU_ISSUE, 0)
            ledger.add("stall_cycles", slowest, waiting * length / (length + _CPU_WINDOW))
