"""A launch for a user who gives none, worked out from the bytes copied and the kernel's buffers.

As in the draft of a manifest, each side of the launch and each integer argument is one number n.
It is the n at which the buffers add up to the transfer.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.arguments import scalars
from zoo.analysis.symbolic.kernel import SymbolicKernel
from zoo.analysis.work import signature
from zoo.frontend.ir import load_ir
from zoo.kernel import Kernel, Launch
from zoo.system.sizes import format_shape

USUAL_TRANSFERS = (2**16, 2**22, 2**28)
"""The sizes that are answered for where no transfer is given either."""
_USUAL_GROUP = 256
_COPIES = {"in": 1, "out": 1, "inout": 2, "local": 0}
_SIZE_TYPES = ("int", "uint", "unsigned int", "long", "ulong", "unsigned long", "i32", "i64")
_LARGEST_SIDE = 2**30
"""The largest n, so that it fits an `int`."""
_LARGEST_FACTOR = 8
"""A large launch is a multiple of this many work-groups, so that it can be coarsened."""


def _spread(items: int, dimensions: int) -> tuple[int, ...]:
    """Returns a work-group of `items` whose sides are about equal, the longest first."""
    sides = [items] + [1] * (dimensions - 1)
    while sides[0] % 2 == 0 and dimensions > 1 and 4 * min(sides[1:]) <= sides[0]:
        sides[sides.index(min(sides[1:]), 1)] *= 2
        sides[0] //= 2
    return tuple(sides)


@dataclass(frozen=True)
class LaunchOutline:
    """What a kernel's code tells about the launches that suit it."""

    dimensions: int
    """The dimensions of ids that the kernel reads, or 0 for a single work-item."""
    required_group: tuple[int, ...] | None
    buffers: Mapping[str, signature.Buffer]
    arguments: Mapping[str, bool]
    """Whether each scalar argument that the work depends on is taken as a size. Others are 1."""

    @classmethod
    def of(cls, kernel: Kernel) -> Self:
        program = load_ir(kernel, promote=True, lines=True, inline=True)
        symbolic = SymbolicKernel(program)
        decisive = [loop.trips for loop in symbolic.loops.values()]
        decisive += [way.condition for _, way in symbolic.branches]
        decisive += [reference.address for reference in symbolic.references]
        used = {atom.value for atom in terms.subterms(decisive, "given")}
        arguments = {
            name: parameter.type in _SIZE_TYPES
            for name, parameter in scalars(program).items()
            if name in used and parameter.space != "local"
        }
        dimensions = 0 if program.single_task else signature.dimensions(program)
        return cls(dimensions, program.group_shape, signature.buffers(symbolic), arguments)

    def _copied(self, side: int) -> int:
        """Returns the bytes that are copied where n is `side`."""
        sizes = (_COPIES[b.role] * b.element_bytes * side**b.power for b in self.buffers.values())
        return int(sum(sizes) or 4 * side ** max(self.dimensions, 1))

    def _group(self, given: Launch, needs_group: bool) -> tuple[int, ...] | None:
        """Returns the work-group: the user's, the required one, a usual one or the driver's."""
        dimensions = max(self.dimensions, 1)
        if given.local_size and len(given.local_size) > 1:
            return (*given.local_size, 1)[: max(dimensions, len(given.local_size))]
        required = self.required_group
        if required and math.prod(given.local_size or required) == math.prod(required):
            return required[:dimensions]
        if not self.dimensions:
            return given.local_size or (1,)
        if given.local_size or needs_group or "local" in (b.role for b in self.buffers.values()):
            return _spread(math.prod(given.local_size or [_USUAL_GROUP]), dimensions)
        return None

    def launch(self, given: Launch, needs_group: bool) -> Launch:
        """Completes `given`, which has a transfer. `needs_group` where no driver chooses one."""
        side = max(bisect_left(range(_LARGEST_SIDE), given.transfer, key=self._copied), 1)
        group = self._group(given, needs_group)
        unit = math.lcm(*group or [1])
        unit *= _LARGEST_FACTOR if side >= unit * _LARGEST_FACTOR**2 else 1
        side = max(round(side / unit), 1) * unit
        sides = [side] * self.dimensions + list((group or ())[self.dimensions :])
        args = {name: side if is_size else 1 for name, is_size in self.arguments.items()}
        for name, buffer in self.buffers.items():
            if buffer.role == "local":
                args[name] = buffer.element_bytes * math.prod(group or [1])
        return replace(
            given, global_size=tuple(sides), local_size=group, args=args | dict(given.args)
        )


def format_grid(global_size: Sequence[int], block: Sequence[int]) -> str:
    """Returns the number of blocks along each side of a launch, such as `40x2`."""
    return format_shape(side // length for side, length in zip(global_size, block, strict=True))


def size_options(launch: Launch, in_blocks: bool) -> str:
    """Returns the options that give a launch's sizes, which are --grid and --block `in_blocks`."""
    sides, group = launch.global_size, launch.local_size
    if group and in_blocks:
        return f"--grid {format_grid(sides, group)} --block {format_shape(group)}"
    return f"--global {format_shape(sides)}" + (f" --wgsize {format_shape(group)}" if group else "")


def as_options(launch: Launch, in_blocks: bool) -> str:
    """Returns the options of `zoo predict` that give `launch`."""
    words = [size_options(launch, in_blocks)]
    words += [f"--arg {name}={value}" for name, value in launch.args.items()]
    return " ".join([*words, f"--transfer {_exactly(launch.transfer)}"])


def _exactly(size: int) -> str:
    """Returns a size exactly, with the largest prefix that divides it, such as `192M`."""
    power = max(step for step in range(4) if size % 1024**step == 0)
    return f"{size // 1024**power}{('', 'K', 'M', 'G')[power]}"
