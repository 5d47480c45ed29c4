"""The numbers that a launch can give a kernel: scalars, lanes of vectors and members of structs."""

import math
from collections.abc import Iterable

from zoo.analysis.accesses import Access
from zoo.frontend.members import lane_names
from zoo.frontend.program import Function, Operand, Parameter, Program


def names_of(name: str, lanes: int) -> list[str]:
    """Returns the name of a scalar, or that of each lane of a vector."""
    return [name] if lanes == 1 else [name + lane for lane in lane_names(lanes)]


def scalars(program: Program) -> dict[str, Parameter]:
    """Returns everything that a launch can give a number for, as a parameter of its own."""
    numbers = {}
    for parameter, type_ in zip(program.entry.parameters, program.entry.arguments, strict=True):
        if parameter.space == "local":
            numbers[parameter.name] = parameter
        elif parameter.space == "private" and not type_.pointer:
            element = parameter.type.removesuffix(str(type_.lanes)) if type_.lanes > 1 else None
            for name in names_of(parameter.name, type_.lanes):
                numbers[name] = Parameter(name, element or parameter.type, "private")
        for member in parameter.members:
            name = parameter.name + member.path
            numbers[name] = Parameter(name, member.type, "private")
    return numbers


class StructArguments:
    """Tells which loads read a struct argument as the launch passed it.

    `private_writes` are all of the function's writes to private memory, where such structs lie.
    """

    def __init__(self, function: Function, private_writes: Iterable[Access]) -> None:
        self._function = function
        self._overwritten: list[tuple[int, float, float]] = []
        """An argument's position and a range of its bytes, for each write into a struct."""
        for write in private_writes:
            if target := self._target(write.pointer):
                argument, start = target
                is_plain = start is not None and not write.length and not write.index
                end = (start or 0) + write.size if is_plain else math.inf
                self._overwritten.append((argument, start or 0, end))

    def _target(self, pointer: Operand) -> tuple[int, int | None] | None:
        """Returns the argument that `pointer` points into, and its offset if that is constant."""
        offset: int | None = 0
        while pointer.kind == "instruction":
            step = self._function.instructions[pointer.value]
            if step.opcode not in ("getelementptr", "addrspacecast"):
                return None
            pointer, *indices = step.operands
            if offset is not None and all(index.kind == "integer" for index in indices):
                pairs = zip(indices, step.steps, strict=False)
                offset += step.offset + sum(index.value * size for index, size in pairs)
            else:
                offset = None
        return (pointer.value, offset) if pointer.kind == "argument" else None

    def unchanged_member(self, read: Access, size: int) -> tuple[str, int] | None:
        """Returns the struct's name and the offset, if `read` gets bytes that nothing writes."""
        argument, start = self._target(read.pointer) or (0, None)
        if start is None or read.index:
            return None
        for written, low, high in self._overwritten:
            if written == argument and low < start + size and start < high:
                return None
        return self._function.parameters[argument].name, start
