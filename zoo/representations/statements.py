"""Normalised LLVM statements and their contextual flow graph (Ben-Nun et al., NeurIPS 2018).

A statement is rebuilt from an instruction's parts, which leaves out flags, alignment, attributes
and metadata: `%7 = fadd fast float %6, 1.0` becomes `float = fadd float <%ID>, float <FLOAT>`.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from zoo.frontend.ir import load_ir
from zoo.frontend.layout import element_type
from zoo.frontend.program import NAME, Function, Instruction, Operand, Program
from zoo.kernel import Kernel
from zoo.representations.base import Graph, SourceRepresentation

VERSION = 1
"""Of the statements' spelling. Vectors that were learned for another version do not fit."""

DATA, CONTROL = range(2)

_STRUCT = re.compile(rf"%(?!ID>){NAME}")
_ARRAY = re.compile(r"\[\d+ x (.*)\]")
_ARRAY_LENGTH = re.compile(r"\[\d+ x ")
_STRUCT_DEPTH = 3
"""Inlining can grow exponentially with the nesting of structs, so it stops here."""
_PLACEHOLDERS = {"instruction": "<%ID>", "argument": "<%ID>", "global": "<%ID>", "integer": "<INT>"}
_COMMUTATIVE = ("add", "mul", "and", "or", "xor", "fadd", "fmul", "@llvm.fmuladd")


def _spell_types(text: str, structs: Mapping[str, str]) -> str:
    """Inline structs, since their names are the author's, and treat array lengths as literals."""
    for _ in range(_STRUCT_DEPTH):
        text = _STRUCT.sub(lambda name: structs.get(name[0], "opaque"), text)
    return _ARRAY_LENGTH.sub("[<INT> x ", _STRUCT.sub("{ ... }", text))


def _operand(operand: Operand) -> str:
    if operand.kind == "block":
        return "label <%ID>"
    if operand.kind in _PLACEHOLDERS:
        value = _PLACEHOLDERS[operand.kind]
    elif operand.text in ("undef", "poison"):
        value = "undef"
    else:
        value = "<FLOAT>" if operand.type.floating else "<CONST>"
    return f"{operand.type.text} {value}"


def _address(instruction: Instruction) -> str:
    """Address arithmetic is alike in all memories, and for an array and a pointer to its elements.

    What remains is the element's type, and whether the offset is known when compiling.
    """
    element = element_type(instruction.text)
    while array := _ARRAY.fullmatch(element):
        element = array[1]
    fixed = all(index.kind == "integer" for index in instruction.operands[1:])
    return f"getelementptr {element}, {'<INT>' if fixed else '<%ID>'}"


def _operation(instruction: Instruction) -> str:
    operands = [_operand(operand) for operand in instruction.operands]
    callee = ""
    if instruction.callee:
        callee = f"@{instruction.callee.name}" if instruction.callee.kind == "builtin" else "<@ID>"
    if instruction.opcode in ("phi", "switch"):
        # The order and number of their arms say more of the blocks' layout than of the statement.
        operands = sorted(set(operands))
    elif (callee or instruction.opcode) in _COMMUTATIVE:
        operands[:2] = sorted(operands[:2])
    elif instruction.opcode == "alloca":
        operands = [element_type(instruction.text)]
    result = "" if instruction.type.text == "void" else f"{instruction.type.text} ="
    words = (result, instruction.opcode, instruction.predicate, callee, ", ".join(operands))
    return " ".join(filter(None, words))


def normalise(instruction: Instruction, structs: Mapping[str, str]) -> str:
    """The statement for an instruction. Only the name of a built-in survives."""
    spell = _address if instruction.opcode == "getelementptr" else _operation
    return _spell_types(spell(instruction), structs)


def statements(program: Program) -> tuple[str, ...]:
    """Those of the kernel, then those of each helper in the order in which calls reach them."""
    return tuple(
        normalise(instruction, program.structs)
        for function in program.functions.values()
        for instruction in function.instructions
    )


def _roots(function: Function, block: int) -> list[int]:
    """The statements of a block that wait for no other in it, and so only for control to arrive."""
    return [
        instruction.index
        for instruction in function.blocks[block].instructions
        if not any(
            operand.kind == "instruction" and function.instructions[operand.value].block == block
            for operand in instruction.operands
        )
    ]


def _dependences(program: Program) -> Iterator[tuple[int, int, int]]:
    sizes = [len(function.instructions) for function in program.functions.values()]
    starts = dict(zip(program.functions, accumulate([0, *sizes]), strict=False))
    roots = {
        name: [_roots(function, block.index) for block in function.blocks]
        for name, function in program.functions.items()
    }
    for name, function in program.functions.items():
        start = starts[name]
        for instruction in function.instructions:
            here = start + instruction.index
            for operand in instruction.operands:
                if operand.kind == "instruction":
                    yield start + operand.value, here, DATA
                elif operand.kind == "block":
                    for root in roots[name][operand.value]:
                        yield here, start + root, CONTROL
            if instruction.callee and instruction.callee.kind == "helper":
                helper = program.functions[instruction.callee.name]
                there = starts[instruction.callee.name]
                for root in roots[helper.name][0]:
                    yield here, there + root, CONTROL
                for block in helper.blocks:
                    if block.instructions[-1].opcode == "ret":
                        yield there + block.instructions[-1].index, here, DATA


@dataclass(frozen=True)
class ContextualFlow(SourceRepresentation):
    """A node for each statement, joined by data and control dependences. Pretraining reads it."""

    promote: bool = True
    """Whether variables are in registers, or on the stack as at -O0."""

    kind = "graph"
    version = VERSION

    def extract(self, kernel: Kernel) -> Graph:
        program = load_ir(kernel, self.promote)
        edges = np.array(sorted(set(_dependences(program))), dtype=np.int32).reshape(-1, 3)
        return Graph(statements(program), edges, ("data", "control"))
