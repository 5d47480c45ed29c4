"""The instructions that a launch of an optimised kernel executes, and the waits between them."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.kernel import CountedLoop
from zoo.analysis.symbolic.terms import split_constant
from zoo.analysis.work.features import ARITHMETIC, OTHER_WARPS, REGISTER_LIMITS, WARP
from zoo.analysis.work.ledger import Ledger
from zoo.analysis.work.machine import chains, registers
from zoo.analysis.work.machine.instructions import VECTOR_BYTES, name_of
from zoo.analysis.work.machine.lowering import LINEAR, WIDEST_ACCESS, LoweredKernel
from zoo.frontend.program import Instruction

Amounts = defaultdict[str, float]
"""What one execution adds to each feature of `ARITHMETIC`."""

_CPU_ISSUE = 3
"""The instructions that a CPU starts in a cycle."""
_CPU_WINDOW = 200
"""The instructions that a CPU looks ahead, across which it overlaps work-items' short loops."""
_NOT_VECTORISED = ("transcendentals", "powers", "integer_divisions")


class Arithmetic:
    """Counts the instructions of an optimised kernel.

    Building it finds what one execution of each block costs, line by line, which holds for any
    launch. `count` then multiplies those amounts by the execution counts of some launches.
    """

    def __init__(self, lowered: LoweredKernel) -> None:
        self._lowered, self._symbolic = lowered, lowered.symbolic
        self.recurrences = chains.recurrences(lowered.symbolic)
        self._outer_loops = {loop.parent for loop in self.recurrences if not loop.has_barrier}
        """The loops around a loop without a barrier, and None if one stands outside all loops."""
        self.pressures, self.sunk_pressures = registers.pressures(lowered)
        self._critical_paths = {
            block: chains.critical_path(lowered, block) for block in self._symbolic.paths
        }
        self._lines: dict[tuple[int, str, int], tuple[Instruction, Amounts]] = {}
        """For each block, file and line, one of its instructions and the amounts of all of them."""
        self.code_slots = 0.0
        """The length of the machine code, in instructions."""
        for loop, body in self._symbolic.bodies.items():
            self._add_body(loop, body)

    def _amounts(self, instruction: Instruction, block: int) -> Amounts:
        """Returns the amounts to which `instruction` adds when it runs in `block`."""
        key = block, instruction.file, instruction.line
        if key not in self._lines:
            self._lines[key] = instruction, defaultdict(float)
        return self._lines[key][1]

    def _add_body(self, loop: CountedLoop | None, body: Sequence[Instruction]) -> None:
        """Adds the amounts of a loop's own instructions, or of those outside all loops."""
        lowered = self._lowered
        # A CPU runs a loop with a barrier by taking turns between the work-items.
        in_turns = loop is not None and any(other.has_barrier for other in (*loop.outer, loop))
        vectorises = not in_turns and self._vectorises(loop)
        unrolling = lowered.unrolling[loop] if loop else 1
        for instruction in body:
            block = lowered.sunk.get(instruction.index, instruction.block)
            amounts = self._amounts(instruction, block)
            computing, indexing = self._add_cpu(instruction, amounts)
            amounts["barrier_instructions"] += (computing + indexing) * in_turns
            amounts["simd_instructions"] += computing * vectorises
            self._add_gpu(instruction, amounts, unrolling)
        overlap = self._overlap(loop)
        blocks = dict.fromkeys(instruction.block for instruction in body)
        depths = {block: self._critical_paths[block].depth / overlap for block in blocks}
        if loop:  # However much they overlap, iterations wait for what the loop carries.
            shortfall = self.recurrences[loop].depth - sum(depths.values())
            depths[loop.natural.header] += max(shortfall, 0)
        for block, depth in depths.items():
            amounts = self._amounts(self._critical_paths[block].instruction, block)
            amounts["lane_depth"] += depth
            amounts["chain_depth"] += depth

    def _add_cpu(self, instruction: Instruction, amounts: Amounts) -> tuple[float, float]:
        """Adds a CPU's features, and returns its instructions that compute and that index."""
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
        """Adds a GPU's features, for an instruction in a loop that is unrolled by `unrolling`."""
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
            is_operand = index in lowered.uniform and not reference.address.variables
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
        for instruction in self._symbolic.bodies[loop]:
            functions = lowered.costs[instruction.index].functions
            if instruction.type.lanes > 1 or any(name in functions for name in _NOT_VECTORISED):
                return False
            for reference in lowered.references.get(instruction.index, ()):
                if reference.access.atomic or reference.address.depends_on_data:
                    return False
        if loop in self._outer_loops:
            return False
        return loop is None or (self.recurrences[loop].cpu_cycles <= 2 and not loop.ends_on_data)

    def _overlap(self, loop: CountedLoop | None) -> int:
        """Returns how many iterations of `loop` have their loads under way together on a GPU."""
        if loop is None or self.recurrences[loop].chases:
            return 1
        lowered, body = self._lowered, self._symbolic.bodies[loop]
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

    def count(self, counter: ExecutionCounter, ledger: Ledger) -> None:
        """Adds the counts of the launches of `counter` to `ledger`."""
        paths = self._symbolic.paths
        instructions: dict[CountedLoop | None, Numbers | float] = defaultdict(float)
        for (block, *_), (instruction, amounts) in self._lines.items():
            runs, loop = counter.count(paths[block]), self._symbolic.loop_of(block)
            for name, amount in amounts.items():
                if amount:
                    ledger.add(name, instruction, amount * getattr(runs, ARITHMETIC[name].value))
            instructions[loop] += amounts.get("instructions", 0) * runs.total
            for width in OTHER_WARPS if amounts.get("active_slots") else ():
                lanes = counter.count(paths[block], width).lanes
                ledger.add(f"slots_{width}", instruction, amounts["active_slots"] * lanes)
        self._count_waits(counter, ledger)
        self._count_spills(counter, ledger)
        for loop in self.recurrences:
            self._count_recurrence(loop, instructions[loop], counter, ledger)
        for branch, way in self._symbolic.branches:
            if way.condition.depends_on_data and way.condition.variables != terms.DATA:
                ledger.add("data_branches", branch, counter.total(paths[branch.block]))

    def _count_waits(self, counter: ExecutionCounter, ledger: Ledger) -> None:
        """Counts a GPU's round trips to global memory."""
        overlaps = {loop: self._overlap(loop) for loop in self._symbolic.bodies}
        for block, path in self._critical_paths.items():
            if not path.waits:
                continue
            runs, loop = counter.count(self._symbolic.paths[block]), self._symbolic.loop_of(block)
            # The iterations that are left over by unrolling wait one by one.
            trips, overlap = counter.mean_trips(loop) if loop else 1, overlaps[loop]
            waits = path.waits * np.minimum(1 / overlap + np.log2(overlap) / 2 / trips, 1)
            name = "chain_streamed_loads" if overlap > 1 else "chain_loads"
            ledger.add(name, path.instruction, path.waits * runs.item)
            ledger.add("chain_waits", path.instruction, waits * runs.item)
            ledger.add("warp_waits", path.instruction, waits * runs.lanes / WARP)

    def _count_spills(self, counter: ExecutionCounter, ledger: Ledger) -> None:
        """Counts a GPU's requests for spilled registers, under each compiler and each limit."""
        for kind, pressures in (("", self.pressures), ("sunk_", self.sunk_pressures)):
            for block, pressure in pressures.items():
                for limit in REGISTER_LIMITS:
                    if words := registers.spilled_words(pressure, limit):
                        warps = counter.count(self._symbolic.paths[block]).lanes / WARP
                        ledger.add(f"{kind}spills_{limit}", pressure.instruction, words * warps)

    def _count_recurrence(
        self,
        loop: CountedLoop,
        instructions: Numbers | float,
        counter: ExecutionCounter,
        ledger: Ledger,
    ) -> None:
        """Counts a CPU's waits for what `loop` carries. The loop runs `instructions` in all."""
        iterations, cycles = counter.count(loop.body), self.recurrences[loop].cpu_cycles
        slowest = max(self._symbolic.bodies[loop], key=chains.cpu_cycles)
        ledger.add("chain_cycles", slowest, cycles * iterations.item)
        if not loop.has_barrier:  # Or else a CPU goes on with the next work-item.
            length = instructions / np.maximum(counter.total(loop.entry), 1)
            waiting = np.maximum(cycles * iterations.total - instructions / _CPU_ISSUE, 0)
            ledger.add("stall_cycles", slowest, waiting * length / (length + _CPU_WINDOW))
