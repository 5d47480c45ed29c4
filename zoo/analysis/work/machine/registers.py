"""The registers that a work-item needs on a GPU, from the values that are live at once.

Liveness is the usual backward data flow on SSA. Values that a whole warp shares, conditions, and
addresses that differ only by a constant need no registers of their own.
"""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from zoo.analysis.symbolic.terms import bits, split_constant
from zoo.analysis.work.machine.lowering import LoweredKernel, producers
from zoo.frontend.program import Instruction, Operand

_RESERVED, _SLACK = 10, 1.1
"""Compilers take this many registers, and this factor, beyond the live values to overlap loads."""
_COMFORTABLE = 32
"""Below this many live words, a compiler has no reason to look for a better order."""


class BlockPressure(NamedTuple):
    """The demand for registers in one basic block."""

    registers: float
    """The most that it needs at once."""
    started: int
    """The words whose live ranges start in it, by a load or a phi, and which may spill."""
    instruction: Instruction
    """An instruction of the block, for its source line."""


def _words(instruction: Instruction, lowered: LoweredKernel) -> int:
    """Returns the 32-bit registers that the result of `instruction` takes."""
    type_ = instruction.type
    if instruction.index in lowered.uniform or instruction.opcode == "alloca" or type_.text == "i1":
        return 0
    if type_.pointer:
        pointer = Operand("instruction", type_, instruction.index)
        return 2 if lowered.symbolic.spaces.of(pointer) == "global" else 1
    return 1 if instruction.index in lowered.indexing else math.ceil(type_.size / 4)


class _Liveness:
    """The live values of a kernel whose instructions lie in the blocks that `code` gives."""

    def __init__(self, lowered: LoweredKernel, code: Mapping[int, Sequence[Instruction]]) -> None:
        self._lowered, self._code = lowered, code
        self._words = [_words(instruction, lowered) for instruction in lowered.instructions]
        self._reads = [self._registers_read(instruction) for instruction in lowered.instructions]
        self._live_out = self._solve()

    def _registers_read(self, instruction: Instruction) -> list[int]:
        """Returns the instructions whose registers hold the operands of `instruction`."""
        holders = (self._lowered.held_by.get(source, source) for source in producers(instruction))
        return [holder for holder in holders if self._words[holder]]

    def _solve(self) -> dict[int, int]:
        """Returns the values that are live after each block, as a set of bits."""
        blocks, held_by = self._lowered.symbolic.function.blocks, self._lowered.held_by
        used, defined = dict.fromkeys(self._code, 0), dict.fromkeys(self._code, 0)
        live_out = dict.fromkeys(self._code, 0)
        for block, instructions in self._code.items():
            written = {instruction.index for instruction in instructions}
            read = {
                source
                for instruction in instructions
                if instruction.opcode != "phi" and instruction.index not in held_by
                for source in self._reads[instruction.index]
            }
            used[block] = sum(1 << source for source in read - written)
            defined[block] = sum(1 << index for index in written)
            for phi in (instruction for instruction in instructions if instruction.opcode == "phi"):
                for origin, operand in zip(phi.incoming, phi.operands, strict=True):
                    if operand.kind == "instruction" and origin in live_out:
                        live_out[origin] |= 1 << held_by.get(operand.value, operand.value)
        changed = True
        while changed:
            changed = False
            for block in reversed(list(self._code)):
                live = live_out[block]
                for successor in blocks[block].successors:
                    live |= used[successor] | live_out[successor] & ~defined[successor]
                changed |= live != live_out[block]
                live_out[block] = live
        return live_out

    def _peak(self, block: int, order: Sequence[Instruction]) -> int:
        """Returns the most words that are live at once while `block` runs in this order."""
        live = {bit.bit_length() - 1 for bit in bits(self._live_out[block])}
        peak = words = sum(self._words[index] for index in live)
        for instruction in reversed(order):
            if instruction.opcode == "phi" or instruction.index in self._lowered.held_by:
                continue
            if instruction.index in live:
                live.remove(instruction.index)
                words -= self._words[instruction.index]
            for source in self._reads[instruction.index]:
                if source not in live:
                    live.add(source)
                    words += self._words[source]
            peak = max(peak, words)
        return peak

    def _by_address(self, instructions: Sequence[Instruction]) -> list[Instruction]:
        """Returns a list schedule that takes loads by address, each with the work that it allows.

        A stencil that loads each value once then holds a window of them, and not all.
        """
        references, held_by = self._lowered.references, self._lowered.held_by
        members = {i.index: i for i in instructions if i.index not in held_by}
        users: dict[int, list[int]] = {}
        waiting: dict[int, int] = {}
        ranks: dict[int, tuple[float, ...]] = {}
        ready: list[tuple[float, ...]] = []
        stores = 0
        for index, instruction in members.items():
            sources = [] if instruction.opcode == "phi" else self._reads[index]
            waiting[index] = sum(map(members.__contains__, sources))
            for source in sources:
                users.setdefault(source, []).append(index)
            if instruction.opcode == "load" and self._words[index] and index in references:
                ranks[index] = stores, 1, split_constant(references[index][0].address)[1], index
            else:
                stores += not instruction.type.size
                ranks[index] = stores, 0, 0, index
            if not waiting[index]:
                heapq.heappush(ready, ranks[index])
        order = []
        while ready:
            order.append(members[int(heapq.heappop(ready)[-1])])
            for user in users.get(order[-1].index, ()):
                waiting[user] -= 1
                if not waiting[user]:
                    heapq.heappush(ready, ranks[user])
        return order

    def pressure(self, block: int, reorders: bool) -> BlockPressure:
        """Returns a block's pressure, if the compiler `reorders` it to save registers or not."""
        instructions = self._code[block]
        if (peak := self._peak(block, instructions)) > _COMFORTABLE and reorders:
            peak = min(peak, self._peak(block, self._by_address(instructions)))
        holders = (i for i in instructions if i.index not in self._lowered.held_by)
        starts = [holder for holder in holders if holder.opcode in ("phi", "load")]
        started = sum(self._words[start.index] for start in starts)
        last = next((start for start in reversed(starts) if start.line), instructions[-1])
        return BlockPressure(_RESERVED + _SLACK * peak, started, last)


def _placed(lowered: LoweredKernel, sunk: Mapping[int, int]) -> dict[int, list[Instruction]]:
    """Returns each block's instructions, with those of `sunk` moved to the blocks that it names."""
    code: dict[int, list[Instruction]] = {block: [] for block in lowered.symbolic.paths}
    for block in code:
        for instruction in lowered.symbolic.code_of(block):
            code[sunk.get(instruction.index, block)].append(instruction)
    return code


def most(pressures: Iterable[BlockPressure]) -> float:
    """Returns the registers of a kernel whose blocks have these pressures."""
    return max(pressure.registers for pressure in pressures)


def pressures(lowered: LoweredKernel) -> tuple[dict[int, BlockPressure], dict[int, BlockPressure]]:
    """Returns each block's pressure under two compilers.

    The first orders the code to save registers, as NVIDIA's does. The second keeps the order but
    moves each operation down to the block that uses it, as LLVM does for AMD's GPUs, which can keep
    many loaded values alive.
    """
    blocks, in_place = lowered.symbolic.paths, _Liveness(lowered, _placed(lowered, {}))
    sunk = _Liveness(lowered, _placed(lowered, lowered.sunk)) if lowered.sunk else in_place
    reordered = {block: in_place.pressure(block, reorders=True) for block in blocks}
    plain = {block: sunk.pressure(block, reorders=False) for block in blocks}
    return min(reordered, plain, key=lambda by_block: most(by_block.values())), plain


def spilled_words(pressure: BlockPressure, limit: int) -> float:
    """Returns the words that one run of a block stores and loads again with `limit` registers."""
    excess = max(pressure.registers - limit, 0)
    return 2 * pressure.started * excess / pressure.registers
