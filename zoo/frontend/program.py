"""LLVM IR as plain values. Within a function, instructions and blocks are known by position."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Space = Literal["private", "global", "constant", "local", "generic"]
SPACES: Mapping[int, Space] = {0: "private", 1: "global", 2: "constant", 3: "local", 4: "generic"}
"""By SPIR's numbers, which a kernel's metadata uses on every target."""

NAME = r'(?:"[^"\n]*"|[-\w$.]+)'
"""The pattern of what follows `@` or `%`."""
GLOBAL_NAME = re.compile(rf"@({NAME})")
STRUCT_NAME = re.compile(rf"%{NAME}")


@dataclass(frozen=True, slots=True)
class Type:
    text: str
    """As LLVM prints it: `i32`, `<4 x float>`, `ptr addrspace(1)`, `%struct.Point`, `void`."""
    size: int
    """Bytes in memory, padding included; 0 where there are none, as for `void`."""
    floating: bool
    """A floating-point number, or a vector of them."""

    @property
    def pointer(self) -> bool:
        return self.text.startswith("ptr")

    @property
    def space(self) -> Space:
        """On SPIR. `flow.spaces` also sees through generic pointers and targets."""
        if self.text.startswith('target("spirv.Image"'):
            return "global"
        number = self.text.removeprefix("ptr addrspace(").removesuffix(")")
        return SPACES.get(int(number), "private") if number.isdecimal() else "private"

    @property
    def lanes(self) -> int:
        """The elements of a vector, or 1."""
        first = self.text.partition(" x ")[0]
        return int(first[1:]) if first[0] == "<" and first[1:].isdecimal() else 1


@dataclass(frozen=True, slots=True)
class Operand:
    kind: Literal["instruction", "argument", "block", "integer", "global", "constant"]
    """`global` covers a constant address inside one; `constant` is any other, such as a float."""
    type: Type
    value: int = 0
    """The position of an instruction, argument or block, or an integer's signed value. With
    `load_ir`'s `lines`, also the offset in bytes of a constant address inside a global."""
    text: str = ""
    """A global's name, or a constant as LLVM prints it."""


@dataclass(frozen=True, slots=True)
class Callee:
    name: str
    """For a built-in, demangled and without types: `barrier`, `llvm.fmuladd`. For a helper, its key
    in `Program.functions`. Empty for a call through a pointer."""
    kind: Literal["builtin", "helper", "external"]
    """A `helper` has a body. Its name, like an `external`'s, must stay out of labels."""
    symbol: str = field(default="", compare=False)
    """A built-in's mangled name, which tells signed from unsigned and what a pointer points to."""


@dataclass(frozen=True, slots=True)
class Instruction:
    index: int
    """The position in `Function.instructions`."""
    block: int
    opcode: str
    type: Type
    """Of the result. What a store writes is its first operand; the second is the address."""
    operands: tuple[Operand, ...]
    """In the order of the text. A call has its arguments only, a switch no case values."""
    text: str
    """On one line, as LLVM prints it, without metadata."""
    callee: Callee | None = None
    predicate: str = ""
    """Of an `icmp` or `fcmp`: `slt`, `oeq`."""
    incoming: tuple[int, ...] = ()
    """For a `phi`, the block that each operand comes from."""
    cases: tuple[int, ...] = ()
    """For a `switch`, the signed value that leads to each target after the default."""
    steps: tuple[int, ...] = ()
    """For a `getelementptr`, the bytes that each index steps over; 0 for a struct member's. For an
    `alloca`, the bytes of one element."""
    offset: int = 0
    """For a `getelementptr`, the bytes before the struct members that it selects."""
    members: tuple[tuple[Type, int], ...] = ()
    """For a copy or a fill of a whole struct, its scalars and vectors, and how many of each."""
    file: str = ""
    line: int = 0
    """0 where it is unknown, and without `load_ir`'s `lines`, like the two below."""
    loop_line: int = 0
    """On the branch that closes a loop, the line where the loop's statement starts."""
    unroll: int = 0
    """There, the N of `#pragma unroll N`: -1 for a full unrolling, and 0 without a hint."""


@dataclass(frozen=True, slots=True)
class Block:
    index: int
    instructions: tuple[Instruction, ...]
    successors: tuple[int, ...]
    """In the order of the text: true before false, and a switch's default first. May repeat."""


@dataclass(frozen=True, slots=True)
class Member:
    """A number inside a struct."""

    path: str
    """What follows the struct's name in the source: `.steps`, `.size.x` or `.taps[2]`."""
    type: str
    """As OpenCL C spells it: `uint`, `float`."""
    offset: int
    size: int
    """In bytes, like `offset`."""


@dataclass(frozen=True, slots=True)
class Parameter:
    """An argument as the source declares it. Where metadata is missing, as IR has it."""

    name: str
    """Or the position, such as `0`, if it has none."""
    type: str
    """Without typedefs and qualifiers: `uint`, `float4*`, `image2d_t`, or a struct's name."""
    space: Space
    """Where a pointer or an image points to; `private` for a value."""
    members: tuple[Member, ...] = ()
    """The numbers in a struct that is passed by value. Only `load_ir`'s `lines` gives them."""


@dataclass(frozen=True, slots=True)
class Variable:
    """A variable of program scope, or a kernel's own in local or constant memory."""

    space: Space
    size: int
    """In bytes."""


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    arguments: tuple[Type, ...]
    blocks: tuple[Block, ...]
    """The first is the entry."""
    instructions: tuple[Instruction, ...]
    """Those of all blocks, in order."""
    restricted: int = 0
    """How many arguments are `restrict`."""
    parameters: tuple[Parameter, ...] = ()

    @property
    def helpers(self) -> list[str]:
        """The helper of each call to one, in order."""
        callees = (instruction.callee for instruction in self.instructions)
        return [callee.name for callee in callees if callee and callee.kind == "helper"]


@dataclass(frozen=True)
class Program:
    """A kernel's real body, and the helpers that it reaches."""

    functions: Mapping[str, Function]
    """By name: the kernel, then the helpers in the order in which calls first meet them."""
    structs: Mapping[str, str]
    """The module's named types, such as `%struct.Point` to `{ float, float }`."""
    attributes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The kernel's, with their arguments: `reqd_work_group_size`, and for FPGAs `task` and those in
    `tuning.NAMES`. A loop's unrolling is in `Instruction.unroll`."""
    variables: Mapping[str, Variable] = field(default_factory=dict)
    """Those that the functions use, by the `text` of a `global` operand."""

    @property
    def group_shape(self) -> tuple[int, ...] | None:
        return self.attributes.get("reqd_work_group_size")

    @property
    def single_task(self) -> bool:
        """Whether an attribute says that the kernel is launched as one work-item."""
        return "task" in self.attributes or self.attributes.get("max_global_work_dim") == (0,)

    @property
    def group_size(self) -> int:
        """The work-items in `group_shape`, or 0 if there is none."""
        return math.prod(self.group_shape) if self.group_shape else 0

    @property
    def entry(self) -> Function:
        return next(iter(self.functions.values()))


def users_among(instructions: Iterable[Instruction]) -> dict[int, list[Instruction]]:
    """By an instruction's index, those of `instructions` that use its result, once for each use."""
    users: dict[int, list[Instruction]] = {}
    for user in instructions:
        for operand in user.operands:
            if operand.kind == "instruction":
                users.setdefault(operand.value, []).append(user)
    return users
