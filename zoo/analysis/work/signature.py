"""What a kernel's code suggests about its launch: its dimensions, and the sizes of its buffers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.arguments import scalars
from zoo.analysis.symbolic.kernel import MemoryReference, SymbolicKernel
from zoo.analysis.symbolic.terms import Term
from zoo.frontend.program import Parameter, Program

_IDS = ("get_global_id", "get_local_id", "get_group_id")
_LAUNCH_SIDES = {*terms.GLOBAL_SIZE, *terms.GROUPS}
_BYTES = {"char": 1, "short": 2, "half": 2, "int": 4, "float": 4, "long": 8, "double": 8}
_POINTER = re.compile(rf"(?:u|unsigned )?({'|'.join(_BYTES)})(\d*)\*")


Role = Literal["in", "out", "inout", "local"]


@dataclass(frozen=True)
class Buffer:
    """How a kernel uses one of its pointers or images, where every size is some number n."""

    role: Role
    power: int
    """The power of n in its length. An index such as `row * width` needs n * n elements."""
    element_bytes: int


def dimensions(program: Program) -> int:
    """Returns how many dimensions of ids the kernel reads or requires, which is 0 for a task."""
    calls = [i for i in program.entry.instructions if i.callee and i.callee.name in _IDS]
    axes = [o.value if o.kind == "integer" else 0 for call in calls for o in call.operands]
    axes += [axis for axis, side in enumerate(program.group_shape or ()) if side > 1]
    return 1 + max((axis for axis in axes if 0 <= axis < 3), default=-1)


def _role(parameter: Parameter, references: list[MemoryReference]) -> Role:
    """Returns which ways a host must copy the buffer that `references` access."""
    if parameter.space == "local":
        return "local"
    if not any(reference.access.writes for reference in references):
        return "in"
    return "inout" if any(reference.access.reads for reference in references) else "out"


def _element_bytes(parameter: Parameter, references: list[MemoryReference]) -> int:
    """Returns the size of the type, or for a struct or an image the least step of an address."""
    if match := _POINTER.fullmatch(parameter.type):
        lanes = int(match[2] or 1)
        return _BYTES[match[1]] * (4 if lanes == 3 else lanes)
    steps = [
        abs(step)
        for reference in references
        for factors, step in reference.address.summands
        if any(factor.op != "buffer" for factor in factors)
    ]
    sizes = [reference.size.constant or 0 for reference in references]
    return round(max([min(steps, default=0), *sizes])) or 4


def _loops_over_arguments(symbolic: SymbolicKernel, arguments: set[Term]) -> set[Term]:
    """Returns the counters of the loops whose length only scalar arguments set.

    That leaves out a grid-stride loop, which gets shorter as the launch grows.
    """
    return {
        terms.variable(loop.iteration)
        for loop in symbolic.loops.values()
        if (sizes := terms.subterms([loop.trips], "given")) and arguments.issuperset(sizes)
    }


def buffers(symbolic: SymbolicKernel) -> dict[str, Buffer]:
    """Returns the use of each parameter that points to memory, by its name."""
    program, uses = symbolic.program, {}
    arguments = set(map(terms.given, scalars(program)))
    counters = _loops_over_arguments(symbolic, arguments)

    def row_lengths(factors: Sequence[Term]) -> int:
        """Returns how many of a product's factors are lengths, as `width` is in `row * width`."""
        lengths = arguments if counters.isdisjoint(factors) else arguments | _LAUNCH_SIDES
        return sum(factor in lengths for factor in factors)

    for parameter in (p for p in program.entry.parameters if p.space != "private"):
        references = [
            reference
            for reference in symbolic.references
            if any(start.value == parameter.name for start in reference.buffers)
        ]
        products = (m for r in references for m, _ in r.address.summands if len(m) > 1)
        rows = max(map(row_lengths, products), default=0)
        uses[parameter.name] = Buffer(
            _role(parameter, references),
            max(dimensions(program), 1 + min(rows, 2)),
            _element_bytes(parameter, references),
        )
    return uses
