"""Which memory a pointer is in, found by following it back to where it comes from.

A pointer's type does not always say: OpenCL 2.0 has generic pointers, and IR for a target other
than SPIR numbers its address spaces differently or has none.
"""

from collections.abc import Sequence

from zoo.frontend.program import Function, Instruction, Operand, Program, Space, users_among

# A pointer that may be in several memories counts for the slowest.
_SLOWEST_LAST: tuple[Space, ...] = ("private", "local", "constant", "global")


def slowest(*spaces: Space) -> Space:
    """Returns the memory that stands for a pointer which may be in any of `spaces`."""
    return max(spaces, key=_SLOWEST_LAST.index)


def _named(space: Space) -> Space:
    return "global" if space == "generic" else space


class Spaces:
    """The memory of each pointer in one call of a function.

    `arguments` are the memories of the call's arguments. A kernel's own come from its metadata.
    """

    def __init__(
        self, program: Program, function: Function, arguments: Sequence[Space] | None = None
    ) -> None:
        self._variables = program.variables
        declared = [_named(parameter.space) for parameter in function.parameters]
        self._arguments = [*(arguments or ()), *declared[len(arguments or ()) :]]
        self._spaces: dict[int, Space] = {}
        pending = [i for i in reversed(function.instructions) if i.type.pointer]
        users = users_among(pending)
        # A pointer only moves to a slower memory, so each is met a few times.
        for instruction in pending:
            self._spaces[instruction.index] = "private"
        rising = [(instruction, self._derive(instruction)) for instruction in pending]
        while rising:
            instruction, space = rising.pop()
            before = self._spaces[instruction.index]
            if slowest(before, space) != before:
                self._spaces[instruction.index] = space
                rising += (
                    (user, space) for user in users.get(instruction.index, ()) if _inherits(user)
                )

    def of(self, operand: Operand) -> Space:
        """Returns the memory of a pointer or an image, or `global` if it cannot be followed."""
        if operand.kind == "argument":
            return self._arguments[operand.value]
        if operand.kind == "instruction" and operand.value in self._spaces:
            return self._spaces[operand.value]
        if operand.kind == "global" and operand.text in self._variables:
            return _named(self._variables[operand.text].space)
        return _named(operand.type.space)

    def _derive(self, instruction: Instruction) -> Space:
        if _inherits(instruction):
            pointers = (operand for operand in instruction.operands if operand.type.pointer)
            return slowest("private", *map(self.of, pointers))
        return "private" if instruction.opcode == "alloca" else _named(instruction.type.space)


def _inherits(instruction: Instruction) -> bool:
    """Whether the result points into the memory of an operand, as a helper's is taken to."""
    if instruction.opcode == "call":
        takes_pointers = any(operand.type.pointer for operand in instruction.operands)
        return takes_pointers and instruction.type.space in ("generic", "private")
    return instruction.opcode in ("getelementptr", "addrspacecast", "phi", "select", "freeze")
