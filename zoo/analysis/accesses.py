"""The memory that one instruction or call of a built-in reads and writes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from zoo.frontend.program import Instruction, Operand, Type


@dataclass(frozen=True, slots=True)
class Access:
    """An access moves `size` bytes, times any `length`, at `pointer` plus `index` times `step`."""

    pointer: Operand
    """The pointer or the image. `Spaces` tells which memory it is in."""
    size: int
    reads: bool = False
    writes: bool = False
    index: Operand | None = None
    """The offset of `vloadn` and its like, or an image's coordinates, which may be a vector."""
    step: int = 0
    length: Operand | None = None
    """The length of a `memcpy`, `memset` or asynchronous copy. A constant one is part of `size`."""
    atomic: bool = False
    image: bool = False
    collective: Literal["", "sub_group", "work_group"] = ""
    """A `work_group` moves the bytes once, for all of its work-items. In a `sub_group`, each
    work-item moves them, next to its neighbour's, although all give one address."""


_VECTOR_ACCESS = re.compile(r"v(load|store)(a?)(_half)?\d*(_rt[enpz])?")
_POINTEE = re.compile(r"P(?:U\d+(?:AS\d+|CL(?:global|local)))?K?(?:Dv(\d+)_)?(Dh|[a-z])")
_MANGLED_SIZES = {"c": 1, "a": 1, "h": 1, "s": 2, "t": 2, "Dh": 2, "l": 8, "m": 8, "d": 8}
_SECOND_RESULT = ("sincos", "fract", "modf", "frexp", "remquo", "lgamma_r")


def _bytes(type_: Type) -> int:
    """Returns a type's size without the padding of a vector of three."""
    return type_.size * 3 // 4 if type_.lanes == 3 else type_.size


def _pointee_size(symbol: str) -> int:
    """Returns the size of what a mangled name's first pointer points to, which IR does not say."""
    match = _POINTEE.search(symbol)
    lanes = int(match[1] or 1) if match else 1
    return (4 if lanes == 3 else lanes) * _MANGLED_SIZES.get(match[2] if match else "", 4)


def _block(
    target: Operand,
    origin: Operand,
    element: int,
    length: Operand,
    collective: Literal["", "work_group"] = "",
) -> list[Access]:
    """Returns the accesses of a copy, or of a fill if `origin` is no pointer."""
    size, rest = (element * length.value, None) if length.kind == "integer" else (element, length)
    return [
        Access(pointer, size, reads, not reads, length=rest, collective=collective)
        for pointer, reads in ((origin, True), (target, False))
        if pointer.type.pointer
    ]


def _atomic(name: str, result: Type, operands: Sequence[Operand]) -> Access:
    values = [value.type.size for value in operands[1:] if not value.type.pointer]
    stores = name.startswith(("atomic_store", "atomic_init", "atomic_flag_clear"))
    size = values[0] if values else result.size
    size = 4 if "flag" in name else size
    return Access(operands[0], size, not stores, not name.startswith("atomic_load"), atomic=True)


def _of_builtin(instruction: Instruction, name: str, symbol: str) -> list[Access]:
    operands, result = instruction.operands, instruction.type
    count = len(operands)  # A user can declare any of these names with other arguments.
    if (match := _VECTOR_ACCESS.fullmatch(name)) and count == (2 if match[1] == "load" else 3):
        reads = match[1] == "load"
        value = result if reads else operands[0].type
        size = 2 * value.lanes if match[3] else _bytes(value)
        step = 8 if match[2] and value.lanes == 3 else size
        return [Access(operands[-1], size, reads, not reads, operands[-2], step)]
    if name.startswith(("llvm.memcpy", "llvm.memmove", "llvm.memset")):
        return _block(operands[0], operands[1], 1, operands[2])
    if name.startswith("async_work_group") and count > 3:
        return _block(operands[0], operands[1], _pointee_size(symbol), operands[2], "work_group")
    if name.startswith("atom") and count and operands[0].type.pointer:
        return [_atomic(name, result, operands)]
    if name.startswith("read_image") and count > 1:
        sampled = "ocl_sampler" in symbol and count > 2
        where = operands[2 if sampled else 1]
        return [Access(operands[0], result.size, True, False, where, result.size, image=True)]
    if name.startswith("write_image") and count > 2:
        size = operands[-1].type.size
        return [Access(operands[0], size, False, True, operands[1], size, image=True)]
    if name.startswith("intel_sub_group_block") and count:
        reads = "read" in name
        size = (result if reads else operands[-1].type).size
        image = "ocl_image" in symbol
        return [Access(operands[0], size, reads, not reads, image=image, collective="sub_group")]
    if name in _SECOND_RESULT and count > 1 and operands[-1].type.pointer:
        size = _bytes(result) if name in _SECOND_RESULT[:3] else 4 * result.lanes
        return [Access(operands[-1], size, writes=True)]
    return []


def accesses(instruction: Instruction) -> list[Access]:
    """Returns an instruction's accesses, reads first. A helper's call has none: its body does."""
    opcode, operands, callee = instruction.opcode, instruction.operands, instruction.callee
    if opcode == "load":
        return [Access(operands[0], instruction.type.size, reads=True)]
    if opcode == "store":
        return [Access(operands[1], operands[0].type.size, writes=True)]
    if opcode in ("atomicrmw", "cmpxchg"):
        return [Access(operands[0], operands[1].type.size, True, True, atomic=True)]
    if callee and callee.kind == "builtin":
        return _of_builtin(instruction, callee.name, callee.symbol)
    return []
