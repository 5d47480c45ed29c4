"""How each value of a function differs between neighbouring work-items.

Neighbours have ids that differ by one in dimension 0. They run in one warp or one SIMD register,
so this decides whether their accesses coalesce and their branches diverge. Only data flow is
followed, and integers are taken not to overflow.
"""

from collections.abc import Collection, Sequence
from enum import Enum

from zoo.analysis.lanes import constants, copied_lanes
from zoo.frontend.program import Callee, Function, Instruction, Operand, users_among


class UnknownStride(Enum):
    """The strides that are no constant."""

    WIDE = 1
    """All neighbours differ by the same amount, which only the kernel's inputs tell."""
    IRREGULAR = 2


Stride = int | UnknownStride
"""How much a value differs between neighbours, in bytes for a pointer. 0 if they share it."""
_Lanes = tuple[Stride, ...]

_IDS = ("get_global_id", "get_local_id")
_LINEAR_IDS = ("get_global_linear_id", "get_local_linear_id", "get_sub_group_local_id")
_PRODUCTS = {"mul24": 2, "mad24": 3}
"""With their numbers of arguments, since a user can overload the names."""
_LARGEST = 2**31


def join(*strides: Stride) -> Stride:
    """Returns the stride of a value that may have any of `strides`."""
    if UnknownStride.IRREGULAR in strides:
        return UnknownStride.IRREGULAR
    return strides[0] if len(set(strides)) == 1 else UnknownStride.WIDE


def total(*strides: Stride) -> Stride:
    """Returns the stride of a sum."""
    known = [stride for stride in strides if isinstance(stride, int)]
    return sum(known) if len(known) == len(strides) else join(UnknownStride.WIDE, *strides)


def times(stride: Stride, factor: int | None) -> Stride:
    """Returns the stride of a product with a shared factor, which is None if it is no constant."""
    if stride == 0 or not isinstance(stride, int):
        return stride
    return (
        UnknownStride.WIDE if factor is None or abs(stride * factor) > _LARGEST else stride * factor
    )


def _product(factors: Sequence[int | None], strides: Sequence[Stride]) -> Stride:
    for varying, other in ((0, 1), (1, 0)):
        if strides[other] == 0:
            return times(strides[varying], factors[other])
    return UnknownStride.IRREGULAR


def _computed(
    instruction: Instruction, strides: Sequence[Stride], values: Sequence[int | None]
) -> Stride:
    """Returns the stride of one lane, from the operands' strides and constant values there."""
    opcode, callee = instruction.opcode, instruction.callee
    if all(stride == 0 for stride in strides):
        return 0
    if opcode in ("add", "sub"):
        return total(strides[0], times(strides[1], 1 if opcode == "add" else -1))
    if opcode == "getelementptr":
        return total(strides[0], *map(times, strides[1:], instruction.steps))
    if opcode == "mul":
        return _product(values, strides)
    if callee and callee.kind == "builtin" and _PRODUCTS.get(callee.name) == len(strides):
        return total(_product(values, strides), *strides[2:])
    if opcode == "shl" and strides[1] == 0:
        shift = values[1]
        return times(strides[0], 1 << shift if shift is not None and 0 <= shift < 64 else None)
    # An index that wraps around still steps evenly between most neighbours.
    if opcode in ("srem", "urem") and strides[1] == 0:
        return strides[0]
    if opcode == "and" and (mask := values[1]) and not mask & (mask + 1):
        return strides[0]
    if opcode == "select" and strides[0] == 0:
        return join(*strides[1:])
    return UnknownStride.IRREGULAR


def reads_id(instruction: Instruction) -> bool:
    """Whether this is a call of a built-in that gives neighbours consecutive numbers."""
    callee, operands = instruction.callee, instruction.operands
    if callee is None or callee.kind != "builtin":
        return False
    others = any(operand.kind == "integer" and operand.value for operand in operands)
    return callee.name in _LINEAR_IDS or (callee.name in _IDS and not others)


class Strides:
    """The stride of each value in a function.

    `arguments` are the strides of its arguments, and `varying` names the helpers that read ids.
    """

    def __init__(
        self, function: Function, arguments: Sequence[Stride], varying: Collection[str] = ()
    ) -> None:
        self._arguments, self._varying = arguments, varying
        self._strides: dict[int, _Lanes] = {}
        users = users_among(function.instructions)
        # A value only rises, from a number to WIDE to IRREGULAR, so each is met a few times.
        pending: list[tuple[Instruction, _Lanes | None]]
        pending = [(instruction, None) for instruction in reversed(function.instructions)]
        while pending:
            instruction, risen = pending.pop()
            # A phi can have thousands of operands, so it takes in only the one that rose.
            is_enough = risen is not None and instruction.opcode == "phi"
            if (stride := risen if is_enough else self._derive(instruction)) is not None:
                before = self._strides.get(instruction.index)
                stride = stride if before is None else tuple(map(join, before, stride))
                if stride != before:
                    self._strides[instruction.index] = stride
                    pending += ((u, stride) for u in reversed(users.get(instruction.index, ())))

    def _known(self, operand: Operand) -> _Lanes | None:
        if operand.kind == "instruction":
            return self._strides.get(operand.value)
        stride = self._arguments[operand.value] if operand.kind == "argument" else 0
        return (stride,) * operand.type.lanes

    def of(self, operand: Operand) -> Stride:
        """Returns an operand's stride. A vector's is one that covers all of its lanes."""
        return join(*self._known(operand) or [0])

    def _derive(self, instruction: Instruction) -> _Lanes | None:
        """Returns the stride of each lane of a result, or None while an operand has none yet."""
        opcode, operands, callee = instruction.opcode, instruction.operands, instruction.callee
        given = [known for known in map(self._known, operands) if known is not None]
        lanes = instruction.type.lanes
        if opcode == "phi":
            return tuple(map(join, *given)) if given else None
        if len(given) < len(operands):
            return None
        if reads_id(instruction):
            return (1,) * lanes
        # Each work-item has private memory of its own, and some calls answer each differently.
        if opcode in ("alloca", "atomicrmw", "cmpxchg") or (
            callee and (callee.name in self._varying or _is_individual(callee))
        ):
            return (UnknownStride.IRREGULAR,) * lanes
        if all(stride == 0 for known in given for stride in known):
            return (0,) * lanes
        if copied := copied_lanes(instruction):
            return tuple(given[position][lane] for position, lane in copied)
        # Loads and most calls mix their operands' lanes.
        if any(len(known) not in (1, lanes) for known in given) or (
            callee and callee.name not in _PRODUCTS
        ):
            return (UnknownStride.IRREGULAR,) * lanes
        values = list(map(constants, operands))
        return tuple(
            _computed(
                instruction,
                [known[lane % len(known)] for known in given],
                [known[lane % len(known)] for known in values],
            )
            for lane in range(lanes)
        )


def _is_individual(callee: Callee) -> bool:
    name = callee.name if callee.kind == "builtin" else ""
    return name.startswith("atom") or "_scan_" in name or "_block_read" in name
