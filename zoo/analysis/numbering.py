"""The instructions that cost nothing, as they only copy a value or compute a known one again.

This is value numbering over the dominator tree (Briggs, Cooper and Simpson, 1997). Memory is not
followed, so every access that the source asks for stays.
"""

from collections.abc import Hashable

from zoo.analysis.accesses import accesses
from zoo.analysis.dominators import Dominators
from zoo.analysis.lanes import copied_lanes
from zoo.analysis.operations import operations
from zoo.frontend.program import Function, Instruction, Operand

_EFFECTS = frozenset(("barrier", "fence", "atomic", "collective", "image", "other_call"))


class Numbering:
    """The value numbers of one function."""

    def __init__(self, function: Function, dominators: Dominators) -> None:
        self.free: set[int] = set()
        """The positions of the instructions that cost nothing."""
        self._dominators = dominators
        self._numbers: dict[Hashable, int] = {}
        self._lanes: dict[int, tuple[Hashable, ...]] = {}
        self._blocks: dict[int, int] = {}
        self._truths: set[Hashable] = set()
        for block in dominators.preorder:
            for instruction in function.blocks[block].instructions:
                self._number(instruction)

    def _of(self, operand: Operand) -> tuple[Hashable, ...]:
        if operand.kind == "instruction" and operand.value in self._lanes:
            return self._lanes[operand.value]
        whole = operand.kind, operand.value, operand.text
        return tuple((whole, lane) for lane in range(operand.type.lanes))

    def _retests(self, instruction: Instruction) -> bool:
        """Whether this compares with 0 what a comparison gave, as C does after an `int` held it."""
        if instruction.opcode != "icmp" or instruction.predicate != "ne":
            return False
        value, other = instruction.operands
        return other.text == "0" and self._of(value)[0] in self._truths

    def _number(self, instruction: Instruction) -> None:
        operands, callee = instruction.operands, instruction.callee
        if copied := [(0, 0)] if self._retests(instruction) else copied_lanes(instruction):
            given = list(map(self._of, operands))
            self._lanes[instruction.index] = tuple(
                given[position][lane] for position, lane in copied
            )
            self.free.add(instruction.index)
            return
        kinds = operations(instruction).counts.keys()
        if not kinds or kinds & _EFFECTS or accesses(instruction):
            return
        what = callee.symbol if callee else instruction.opcode, instruction.predicate
        where = instruction.type, instruction.steps, instruction.offset
        key = what, where, *map(self._of, operands)
        number = self._numbers.setdefault(key, len(self._numbers))
        self._lanes[instruction.index] = tuple(
            (number, lane) for lane in range(instruction.type.lanes)
        )
        if instruction.opcode in ("icmp", "fcmp") or (
            callee and callee.name.startswith(("is", "any", "all", "signbit"))
        ):
            self._truths.add((number, 0))
        earlier = self._blocks.get(number)
        if earlier is not None and self._dominators.dominates(earlier, instruction.block):
            self.free.add(instruction.index)
        else:
            # In this order, a block that does not dominate this one dominates no later one.
            self._blocks[number] = instruction.block
