"""LLVM IR as plain values. Within a function, instructions and blocks are known by position."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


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


@dataclass(frozen=True, slots=True)
class Operand:
    kind: Literal["instruction", "argument", "block", "integer", "global", "constant"]
    """`global` covers a constant address inside one; `constant` is any other, such as a float."""
    type: Type
    value: int = 0
    """The position of an instruction, argument or block, or an integer's signed value."""
    text: str = ""
    """A global's name, or a constant as LLVM prints it."""


@dataclass(frozen=True, slots=True)
class Callee:
    name: str
    """For a built-in, demangled and without types: `barrier`, `llvm.fmuladd`. For a helper, its key
    in `Program.functions`. Empty for a call through a pointer."""
    kind: Literal["builtin", "helper", "external"]
    """A `helper` has a body. Its name, like an `external`'s, must stay out of labels."""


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


@dataclass(frozen=True, slots=True)
class Block:
    index: int
    instructions: tuple[Instruction, ...]
    successors: tuple[int, ...]
    """In the order of the text: true before false, and a switch's default first. May repeat."""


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


@dataclass(frozen=True)
class Program:
    """A kernel's real body, and the helpers that it reaches."""

    functions: Mapping[str, Function]
    """By name: the kernel, then the helpers in the order in which calls first meet them."""
    structs: Mapping[str, str]
    """The module's named types, such as `%struct.Point` to `{ float, float }`."""
    group_size: int = 0
    """The work-items in the kernel's `reqd_work_group_size`, or 0 if it has none."""

    @property
    def entry(self) -> Function:
        return next(iter(self.functions.values()))
