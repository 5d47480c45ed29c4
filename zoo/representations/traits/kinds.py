"""What `traits` counts, and how much of each kind one instruction is."""

import re
from collections import defaultdict
from collections.abc import Iterator

from zoo.analysis.accesses import Access, accesses
from zoo.analysis.lanes import constants
from zoo.analysis.operations import OperationClass, operations
from zoo.analysis.spaces import Spaces
from zoo.analysis.strides import Stride, Strides, UnknownStride, times, total
from zoo.frontend.program import Function, Instruction, Operand, Program

KINDS = (
    *("integer", "bitwise", "integer_division", "float", "float_division", "conversion"),
    *("comparison", "select", "address", "shuffle", "atomic", "barrier", "maths", "image"),
    *("global_id", "group_id", "other_call", "double", "vector"),
    *("uniform_branch", "divergent_branch"),
    *("global_load", "global_store", "constant_access", "local_access", "private_access"),
    *("shared", "coalesced", "strided", "wide", "irregular"),
)
"""An instruction can be of several kinds, or of none."""

_RENAMED: dict[OperationClass, str] = {
    "integer_mul": "integer",
    "integer_div": "integer_division",
    "float_add": "float",
    "float_mul": "float",
    "float_other": "float",
    "float_div": "float_division",
    "compare": "comparison",
    "sqrt": "maths",
    "transcendental": "maths",
    "fence": "other_call",
}
_ARITHMETIC = frozenset(("integer", "integer_division", "bitwise", "comparison", "select"))
_USUAL_GROUP = 64
"""The work-items that share an asynchronous copy, unless the kernel requires another number."""
_ALIGNMENT = re.compile(r"\balign (\d+)")

Figures = dict[str, float]


def _pattern(stride: Stride, size: float) -> str:
    if isinstance(stride, int):
        return "shared" if stride == 0 else "coalesced" if abs(stride) <= size else "strided"
    return "wide" if stride is UnknownStride.WIDE else "irregular"


def _is_copy(instruction: Instruction) -> bool:
    return instruction.callee is not None and instruction.callee.name.startswith("llvm.mem")


def _kind(kind: OperationClass, name: str) -> str:
    if kind == "query":
        return "global_id" if name in ("get_global_id", "get_global_linear_id") else "group_id"
    if kind == "collective":
        return "barrier" if name.startswith("work_group") else "shuffle"
    return _RENAMED.get(kind, kind)


class Classifier:
    """Sorts one function's instructions into `KINDS`.

    A copy of unknown length is taken to move `default_trips` bytes.
    """

    def __init__(
        self,
        program: Program,
        function: Function,
        strides: Strides,
        spaces: Spaces,
        default_trips: int,
    ) -> None:
        self._strides, self._spaces, self._default_trips = strides, spaces, default_trips
        self._group_size = program.group_size or _USUAL_GROUP
        slots = {i.index for i in function.instructions if i.opcode == "alloca"}
        self.arrays = slots & {
            operand.value
            for instruction in function.instructions
            for operand in instruction.operands
            if operand.kind == "instruction" and not _is_copy(instruction)
        }
        """The private variables that are not in registers."""
        # A struct that is only copied would be in registers if it were copied member by member.
        self._registers = slots - self.arrays

    def classify(self, instruction: Instruction) -> tuple[Figures, Figures]:
        """Returns what `instruction` adds to each count, and the sizes that it shows.

        The counts are those of `KINDS`, and `instructions` and `bytes`.
        """
        counts: Figures = defaultdict(float)
        sizes: Figures = {}
        opcode, operands, callee = instruction.opcode, instruction.operands, instruction.callee
        work = operations(instruction)
        # A constant offset is part of the access.
        if opcode != "getelementptr" or any(index.kind != "integer" for index in operands[1:]):
            for kind, number in work.counts.items():
                counts[_kind(kind, callee.name if callee else "")] += number
        if opcode in ("br", "switch") and operands[0].kind != "block":
            is_uniform = self._strides.of(operands[0]) == 0
            counts["uniform_branch" if is_uniform else "divergent_branch"] = 1
        counts["instructions"] = sum(counts.values())
        if work.precision == 64 and not counts.keys() & {"atomic", "other_call"}:
            counts["double"] = counts["instructions"]
        if "query" in work.counts and operands and operands[0].kind == "integer":
            sizes["dimensions"] = 1 + abs(operands[0].value)
        elif counts.keys() & _ARITHMETIC:
            values = (abs(value or 0) for operand in operands for value in constants(operand))
            sizes["largest_constant"] = max(values, default=0)
        for access in accesses(instruction):
            if not self._is_register(access.pointer):
                for size, lanes, count in self._pieces(instruction, access):
                    self._count_access(counts, access, size, count)
                    counts["vector"] += count * (lanes > 1)
                    sizes["widest_vector"] = max(sizes.get("widest_vector", 1), lanes)
        return counts, sizes

    def _is_register(self, pointer: Operand) -> bool:
        return pointer.kind == "instruction" and pointer.value in self._registers

    def _pieces(
        self, instruction: Instruction, access: Access
    ) -> Iterator[tuple[float, int, float]]:
        """Yields the bytes, lanes and number of the plain loads or stores that `access` equals."""
        if access.collective == "work_group":
            yield access.size / (1 if access.length else self._group_size), 1, 1
        elif instruction.members:
            yield from ((member.size, member.lanes, count) for member, count in instruction.members)
        elif _is_copy(instruction):
            size = self._default_trips if access.length else access.size
            alignments = map(int, _ALIGNMENT.findall(instruction.text))
            piece = max(1, min(size, min(alignments, default=1)))
            yield piece, 1, size / piece
        else:
            types = instruction.type, *(operand.type for operand in instruction.operands)
            yield access.size, 1 if access.image else max(type_.lanes for type_ in types), 1

    def _count_access(self, counts: Figures, access: Access, size: float, count: float) -> None:
        space = self._spaces.of(access.pointer)
        if access.image or space == "global":
            counts["bytes"] += count * size * (access.reads + access.writes)
        if access.image and not access.collective:
            return
        if not access.atomic:
            counts["instructions"] += count
        stride = self._strides.of(access.pointer)
        if access.index and access.index.kind != "integer":
            counts["address"] += 1
            counts["instructions"] += 1
            stride = total(stride, times(self._strides.of(access.index), access.step))
        if space != "global":
            counts[f"{space}_access"] += count
            return
        if not access.atomic:
            counts["global_load" if access.reads else "global_store"] += count
        counts["coalesced" if access.collective else _pattern(stride, size)] += count
