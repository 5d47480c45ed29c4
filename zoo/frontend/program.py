"""LLVM IR as plain values. Within a function, instructions and blocks are known by position."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Space = Literal["private", "global", "constant", "local", "generic"]
SPACES: Mapping[int, Space] = {0: "private", 1: "global", 2: "constant", 3: "local", 4: "generic"}
"""The address spaces by SPIR's numbers, which a kernel's metadata uses on every target."""

NAME = r'(?:"[^"\n]*"|[-\w$.]+)'
"""The pattern of what follows `@` or `%`."""
GLOBAL_NAME = re.compile(rf"@({NAME})")
STRUCT_NAME = re.compile(rf"%{NAME}")


def unquote(symbol: str) -> str:
    """Returns a name that IR prints, without its quotes and the escapes of unusual characters."""
    escaped = symbol.strip('"').encode()
    data = re.sub(rb"\\([0-9A-Fa-f]{2})", lambda match: bytes([int(match[1], 16)]), escaped)
    return data.decode(errors="replace")


@dataclass(frozen=True, slots=True)
class Type:
    text: str
    """The type as LLVM prints it: `i32`, `<4 x float>`, `ptr addrspace(1)` or `%struct.Point`."""
    size: int
    """The bytes that it takes in memory with its padding, which is 0 for a type like `void`."""
    floating: bool
    """Whether it is a floating-point number, or a vector of them."""

    @property
    def pointer(self) -> bool:
        return self.text.startswith("ptr")

    @property
    def space(self) -> Space:
        """The memory that a pointer points to on SPIR. `analysis.spaces` follows generic ones."""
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
    """A built-in's name without types, such as `barrier`, or a helper's key in `Program.functions`.
    It is empty for a call through a pointer.
    """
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
    """The type of the result. A store has none: its operands are the value and the address."""
    operands: tuple[Operand, ...]
    """The operands in the text's order. A call has only its arguments, and a switch no cases."""
    text: str
    """The instruction as LLVM prints it, on one line and without metadata."""
    callee: Callee | None = None
    predicate: str = ""
    """The comparison of an `icmp` or an `fcmp`, such as `slt` or `oeq`."""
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
    """The source's line, or 0. Like the next two fields, it needs `load_ir`'s `lines`."""
    loop_line: int = 0
    """On the branch that closes a loop, the line where the loop's statement starts."""
    unroll: int = 0
    """On that branch, the N of `#pragma unroll N`: -1 for a full unrolling, and 0 for no hint."""


@dataclass(frozen=True, slots=True)
class Block:
    index: int
    instructions: tuple[Instruction, ...]
    successors: tuple[int, ...]
    """The targets of its branch, which may repeat: true before false, and a default first."""


@dataclass(frozen=True, slots=True)
class Member:
    """A number inside a struct."""

    path: str
    """What follows the struct's name in the source: `.steps`, `.size.x` or `.taps[2]`."""
    type: str
    """The type as OpenCL C spells it, such as `uint` or `float`."""
    offset: int
    size: int
    """The size in bytes, which is also the unit of `offset`."""


@dataclass(frozen=True, slots=True)
class Parameter:
    """An argument as the source declares it, or as the IR has it where metadata is missing."""

    name: str
    """The name, or for an argument without one its position, such as `0`."""
    type: str
    """The type without typedefs and qualifiers, such as `uint`, `float4*` or a struct's name."""
    space: Space
    """Where a pointer or an image points to; `private` for a value."""
    members: tuple[Member, ...] = ()
    """The numbers in a struct that is passed by value. Only `load_ir`'s `lines` gives them."""


@dataclass(frozen=True, slots=True)
class Variable:
    """A variable of program scope, or a kernel's own in local or constant memory."""

    space: Space
    size: int
    """The size in bytes."""


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    arguments: tuple[Type, ...]
    blocks: tuple[Block, ...]
    """The basic blocks, of which the first is the entry."""
    instructions: tuple[Instruction, ...]
    """The instructions of all blocks, in order."""
    restricted: int = 0
    """How many arguments are `restrict`."""
    parameters: tuple[Parameter, ...] = ()

    @property
    def helpers(self) -> list[str]:
        """The names of the helpers that it calls, in order and once for each call."""
        callees = (instruction.callee for instruction in self.instructions)
        return [callee.name for callee in callees if callee and callee.kind == "helper"]


@dataclass(frozen=True)
class Program:
    """A kernel's real body, and the helpers that it reaches."""

    functions: Mapping[str, Function]
    """The functions by name: the kernel, then the helpers in the order of their first calls."""
    structs: Mapping[str, str]
    """The module's named types, such as `%struct.Point` to `{ float, float }`."""
    attributes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The kernel's attributes with their arguments: `reqd_work_group_size`, `task`, and those in
    `tuning.NAMES` and `tuning.LIMITS`.
    """
    variables: Mapping[str, Variable] = field(default_factory=dict)
    """The variables that the functions use, by the `text` of a `global` operand."""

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
    """Returns the users of each instruction's result by its index, with one entry for each use."""
    users: dict[int, list[Instruction]] = {}
    for user in instructions:
        for operand in user.operands:
            if operand.kind == "instruction":
                users.setdefault(operand.value, []).append(user)
    return users
