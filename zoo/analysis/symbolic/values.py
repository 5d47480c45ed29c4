"""The term that each instruction computes, from the terms of its operands."""

import re
import struct
from collections.abc import Mapping, Sequence

import numpy as np

from zoo.analysis.lanes import shuffle_mask
from zoo.analysis.symbolic import formulas, terms
from zoo.analysis.symbolic.arguments import names_of
from zoo.analysis.symbolic.formulas import element_bits
from zoo.analysis.symbolic.terms import ONE, ZERO, Term, call, data, negation, number, variable
from zoo.frontend.program import Function, Instruction, Operand, Type

Value = tuple[Term, ...]
"""A term for each lane."""

SUB_GROUP_SIZE = 32
"""The work-items that a sub-group is taken to have."""

_LOCAL_IDS, _GROUP_IDS, _GLOBAL_IDS = (
    [variable(bit) for bit in ids] for ids in (terms.LOCAL, terms.GROUP, terms.GLOBAL)
)


def _linear(ids: Sequence[Term], sizes: Sequence[Term]) -> Term:
    return ids[0] + sizes[0] * (ids[1] + sizes[1] * ids[2])


_LOCAL_ID = _linear(_LOCAL_IDS, terms.LOCAL_SIZE)
_BY_DIMENSION: Mapping[str, Sequence[Term]] = {
    "get_global_id": [*_GLOBAL_IDS, ZERO],
    "get_local_id": [*_LOCAL_IDS, ZERO],
    "get_group_id": [*_GROUP_IDS, ZERO],
    "get_global_size": [*terms.GLOBAL_SIZE, ONE],
    "get_local_size": [*terms.LOCAL_SIZE, ONE],
    "get_enqueued_local_size": [*terms.LOCAL_SIZE, ONE],
    "get_num_groups": [*terms.GROUPS, ONE],
    "get_global_offset": [ZERO] * 4,
}
"""What each query gives for dimensions 0, 1 and 2, and then for any other."""
_SUB_GROUPS = call("shifted", terms.GROUP_SIZE + (SUB_GROUP_SIZE - 1), SUB_GROUP_SIZE)
_QUERIES: Mapping[str, Term] = {
    "get_work_dim": terms.DIMENSIONS,
    "get_global_linear_id": _linear(_GLOBAL_IDS, terms.GLOBAL_SIZE),
    "get_local_linear_id": _LOCAL_ID,
    "get_sub_group_size": call("min", terms.GROUP_SIZE, SUB_GROUP_SIZE),
    "get_max_sub_group_size": call("min", terms.GROUP_SIZE, SUB_GROUP_SIZE),
    "get_num_sub_groups": _SUB_GROUPS,
    "get_enqueued_num_sub_groups": _SUB_GROUPS,
    "get_sub_group_id": call("shifted", _LOCAL_ID, SUB_GROUP_SIZE),
    "get_sub_group_local_id": call("remainder", _LOCAL_ID, SUB_GROUP_SIZE),
}
_ELEMENT = re.compile(r"(?:i\d+|float|double) ([^,>)]+)")


def _literal(text: str) -> Term:
    """Returns the term of a scalar constant, as LLVM prints it."""
    try:
        if text.startswith("0xH"):
            return number(float(np.uint16(int(text[3:], 16)).view(np.float16)))
        if text.startswith("0x"):
            return number(struct.unpack(">d", bytes.fromhex(text[2:]))[0])
        return number(int(text) if text.lstrip("-").isdecimal() else float(text))
    except (ValueError, struct.error):
        return ONE if text == "true" else ZERO  # Such as `null`, `zeroinitializer` and `poison`.


def _argument(name: str, type_name: str, bits: int) -> Term:
    """Returns the term of a number that the launch gives. `bits` is 0 for floating point."""
    value = terms.given(name)
    if bits == 1:
        return negation(terms.is_zero(value))
    is_signed = type_name.rstrip("0123456789") in ("char", "short", "int", "long")
    return terms.wrap(value, min(bits, 64), signed=True) if bits and not is_signed else value


class ValueTable:
    """The symbolic value of each operand of a function whose helpers are inlined."""

    def __init__(self, function: Function) -> None:
        self.results: dict[int, Value] = {}
        """The value of each instruction, which `SymbolicKernel` sets as its walk reaches it."""
        self._members = {
            parameter.name: {member.offset: member for member in parameter.members}
            for parameter in function.parameters
        }
        self._arguments: list[Value] = []
        for type_, parameter in zip(function.arguments, function.parameters, strict=True):
            if type_.pointer or parameter.space != "private":
                self._arguments.append((terms.make("buffer", value=parameter.name),))
            else:
                names, bits = names_of(parameter.name, type_.lanes), element_bits(type_)
                self._arguments.append(tuple(_argument(n, parameter.type, bits) for n in names))

    def of(self, operand: Operand) -> Value:
        """Returns the value of an operand."""
        if operand.kind == "instruction":
            return self.results.get(operand.value) or opaque(operand.type, operand.value)
        if operand.kind == "integer":
            return (number(operand.value),)
        if operand.kind == "argument":
            return self._arguments[operand.value]
        if operand.kind == "global":
            return (terms.make("buffer", value=operand.text) + operand.value,)
        lanes = operand.type.lanes
        elements = _ELEMENT.findall(operand.text) if lanes > 1 else []
        literals = tuple(map(_literal, elements or [operand.text]))
        return literals if len(literals) == lanes else literals[:1] * lanes

    def member(self, parameter: str, offset: int, type_: Type) -> Value | None:
        """Returns what a load reads from a struct that is passed by value, if that is known."""
        if type_.pointer:
            return (terms.make("buffer", value=f"{parameter}+{offset}"),)
        known, bits = self._members[parameter], element_bits(type_)
        size = bits // 8 or type_.size // (4 if type_.lanes == 3 else type_.lanes)
        lanes = []
        for start in range(offset, offset + size * type_.lanes, max(size, 1)):
            # A copy of the struct may load several small members as one integer.
            parts = [known[byte] for byte in range(start, start + size) if byte in known]
            are_integers = [part.type not in ("half", "float", "double") for part in parts]
            if not parts or set(are_integers) != {bool(bits)} or parts[0].offset != start:
                return None
            values = [_argument(parameter + p.path, p.type, bits and 8 * p.size) for p in parts]
            if parts[0].size != size:
                if not bits or parts[0].size > size:
                    return None
                shifted = (
                    terms.wrap(value, 8 * part.size, False) * (1 << 8 * (part.offset - start))
                    for part, value in zip(parts, values, strict=True)
                )
                values = [terms.wrap(sum(shifted, ZERO), min(bits, 64), signed=True)]
            lanes.append(values[0])
        return tuple(lanes)

    def computed(self, instruction: Instruction) -> Value:
        """Returns the result of an instruction that is no phi and reads no memory."""
        opcode, type_, callee = instruction.opcode, instruction.type, instruction.callee
        inputs = [self.of(operand) for operand in instruction.operands]
        name = callee.name.removeprefix("llvm.") if callee and callee.kind == "builtin" else opcode
        if opcode == "getelementptr" and type_.lanes == 1:
            steps = (i[0] * step for i, step in zip(inputs[1:], instruction.steps, strict=False))
            return (sum(steps, inputs[0][0] + instruction.offset),)
        if name in _QUERIES:
            return (_QUERIES[name],)
        if name in _BY_DIMENSION and inputs:
            *sizes, result = _BY_DIMENSION[name]
            for dimension, size in enumerate(sizes):
                result = call("select", terms.is_zero(inputs[0][0] - dimension), size, result)
            return (result,)
        if opcode == "alloca":
            return (terms.make("buffer", value=instruction.index),)
        if name in ("any", "all") and len(inputs) == 1:
            signs = [terms.is_negative(term) for term in inputs[0]]
            holds = terms.conjunction(signs if name == "all" else map(negation, signs))
            return (call("select", holds, int(name == "all"), int(name == "any")),)
        if opcode.endswith(("element", "vector")):
            if (moved := _moved(instruction, inputs)) is not None:
                return moved
        elif not (type_.floating and any(term.depends_on_data for v in inputs for term in v)):
            # A scalar operand of a vector built-in stands for all lanes.
            lanes = ([value[lane % len(value)] for value in inputs] for lane in range(type_.lanes))
            results = [formulas.lane(instruction, name, operands) for operands in lanes]
            if None not in results:
                return tuple(filter(None, results))
        sources = (term for value in inputs for term in dict.fromkeys(value))
        return opaque(type_, (name, instruction.predicate), *sources)


def opaque(type_: Type, label: object, *sources: Term) -> Value:
    """Returns a value that only a run would tell."""
    size = max(type_.size // type_.lanes, 1)
    lanes = range(1 if type_.floating else type_.lanes)
    value = tuple(data(*sources, label=(label, lane), size=size) for lane in lanes)
    if type_.floating:
        return value * type_.lanes
    return tuple(map(terms.is_zero, value)) if element_bits(type_) == 1 else value


def _moved(instruction: Instruction, inputs: Sequence[Value]) -> Value | None:
    """Returns the result of an instruction that rearranges lanes, if it says where they go."""
    if instruction.opcode == "shufflevector":
        both = inputs[0] + inputs[1]
        return tuple(ZERO if pick is None else both[pick] for pick in shuffle_mask(instruction))
    vector, position = inputs[0], inputs[-1][0].constant
    if position is None or not 0 <= position < len(vector):
        return None
    lane = int(position)
    if len(inputs) == 2:
        return (vector[lane],)
    return *vector[:lane], inputs[1][0], *vector[lane + 1 :]
