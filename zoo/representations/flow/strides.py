"""How each value of a function differs between neighbouring work-items.

Neighbours have ids that differ by one in dimension 0. They run in one warp or one SIMD register,
so this decides whether their accesses coalesce and their branches diverge. Only data flow is
followed, and integers are taken not to overflow.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from itertools import count

from zoo.frontend.program import Function, Instruction, Operand


class Unknown(Enum):
    WIDE = 1
    """By the same amount for all neighbours, which only the kernel's inputs tell."""
    IRREGULAR = 2


Stride = int | Unknown
"""For a pointer, in elements. 0 is a value that neighbours share."""

_IDS = ("get_global_id", "get_local_id")
_LINEAR_IDS = ("get_global_linear_id", "get_local_linear_id", "get_sub_group_local_id")
_COPIES = ("sext", "zext", "trunc", "freeze", "bitcast", "addrspacecast")
_PRODUCTS = {"mul24": 2, "mad24": 3}
"""With their numbers of arguments, since a user can overload the names."""
_LARGEST = 2**31


def join(*strides: Stride) -> Stride:
    """The stride of a value that may be any of these."""
    if Unknown.IRREGULAR in strides:
        return Unknown.IRREGULAR
    return strides[0] if len(set(strides)) == 1 else Unknown.WIDE


def total(*strides: Stride) -> Stride:
    """The stride of a sum."""
    known = [stride for stride in strides if isinstance(stride, int)]
    return sum(known) if len(known) == len(strides) else join(Unknown.WIDE, *strides)


def _times(stride: Stride, factor: int | None) -> Stride:
    """`factor` is None if neighbours share it, but it is no constant."""
    if stride == 0 or not isinstance(stride, int):
        return stride
    return Unknown.WIDE if factor is None or abs(stride * factor) > _LARGEST else stride * factor


def _product(operands: Sequence[Operand], strides: Sequence[Stride]) -> Stride:
    for own, other in ((0, 1), (1, 0)):
        if strides[other] == 0:
            factor = operands[other]
            return _times(strides[own], factor.value if factor.kind == "integer" else None)
    return Unknown.IRREGULAR


def _steps(address: Instruction) -> Iterator[int | None]:
    """How many elements each index of a `getelementptr` steps over; None within a struct."""
    indexed = address.text.partition("getelementptr")[2].partition(",")[0]
    sizes = [int(size) for size in re.findall(r"\[(\d+) x", indexed)]
    for level in count():
        yield None if re.search(r"[%{]", indexed) else math.prod(sizes[level:])


def reads_id(instruction: Instruction) -> bool:
    """Whether this is a call of a built-in that gives neighbours consecutive numbers."""
    callee, operands = instruction.callee, instruction.operands
    if callee is None or callee.kind != "builtin":
        return False
    others = any(each.kind == "integer" and each.value for each in operands)
    return callee.name in _LINEAR_IDS or (callee.name in _IDS and not others)


class Strides:
    """`arguments` are the strides of the function's own. `varying` names helpers that read ids."""

    def __init__(
        self, function: Function, arguments: Sequence[Stride], varying: Collection[str] = ()
    ) -> None:
        self._arguments, self._varying = arguments, varying
        self._strides: dict[int, Stride] = {}
        users: dict[int, list[Instruction]] = {}
        for instruction in function.instructions:
            for operand in instruction.operands:
                if operand.kind == "instruction":
                    users.setdefault(operand.value, []).append(instruction)
        # A value only rises, from a number to WIDE to IRREGULAR, so each is met a few times.
        pending: list[tuple[Instruction, Stride | None]]
        pending = [(instruction, None) for instruction in reversed(function.instructions)]
        while pending:
            instruction, risen = pending.pop()
            # A phi can have thousands of operands, so it takes in only the one that rose.
            is_enough = risen is not None and instruction.opcode == "phi"
            if (stride := risen if is_enough else self._derive(instruction)) is not None:
                before = self._strides.get(instruction.index)
                stride = stride if before is None else join(before, stride)
                if stride != before:
                    self._strides[instruction.index] = stride
                    pending += ((u, stride) for u in reversed(users.get(instruction.index, ())))

    def _known(self, operand: Operand) -> Stride | None:
        if operand.kind == "instruction":
            return self._strides.get(operand.value)
        return self._arguments[operand.value] if operand.kind == "argument" else 0

    def of(self, operand: Operand) -> Stride:
        return self._known(operand) or 0

    def _derive(self, instruction: Instruction) -> Stride | None:
        """None while an operand has no stride yet."""
        opcode, operands, callee = instruction.opcode, instruction.operands, instruction.callee
        strides = [stride for stride in map(self._known, operands) if stride is not None]
        if opcode == "phi":
            return join(*strides) if strides else None
        if len(strides) < len(operands):
            return None
        if reads_id(instruction):
            return 1
        # Each work-item has private memory of its own, and an atomic answers each differently.
        if opcode in ("alloca", "atomicrmw", "cmpxchg") or (
            callee and (callee.name in self._varying or is_atomic(instruction))
        ):
            return Unknown.IRREGULAR
        if all(stride == 0 for stride in strides):
            return 0
        if opcode in _COPIES:
            return strides[0]
        if opcode in ("add", "sub"):
            return total(strides[0], _times(strides[1], 1 if opcode == "add" else -1))
        if opcode == "getelementptr":
            return total(strides[0], *map(_times, strides[1:], _steps(instruction)))
        if opcode == "mul":
            return _product(operands, strides)
        if callee and callee.kind == "builtin" and _PRODUCTS.get(callee.name) == len(operands):
            return total(_product(operands, strides), *strides[2:])
        if opcode == "shl" and strides[1] == 0:
            constant = operands[1].kind == "integer" and 0 <= operands[1].value < 64
            return _times(strides[0], 1 << operands[1].value if constant else None)
        if opcode in ("srem", "urem") and strides[1] == 0:
            # An index that wraps around still steps evenly between most neighbours.
            return strides[0]
        if opcode == "select" and strides[0] == 0:
            return join(*strides[1:])
        return Unknown.IRREGULAR


def is_atomic(instruction: Instruction) -> bool:
    """Whether this is a call of an atomic built-in."""
    callee = instruction.callee
    return bool(callee and callee.kind == "builtin" and callee.name.startswith("atom"))
