"""The term that each instruction computes, from the terms of its operands."""

import math
import re
import struct
from collections.abc import Callable, Mapping, Sequence

from zoo.analysis.integers import width, wrap
from zoo.analysis.work import terms
from zoo.analysis.work.terms import ONE, ZERO, Term, call, data, negation, number, variable
from zoo.frontend.program import Function, Instruction, Operand, Type

Value = tuple[Term, ...]
"""A term for each lane."""

WARP = 32
"""The work-items of a sub-group, which a GPU runs as one."""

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
_QUERIES: Mapping[str, Term] = {
    "get_work_dim": terms.DIMENSIONS,
    "get_global_linear_id": _linear(_GLOBAL_IDS, terms.GLOBAL_SIZE),
    "get_local_linear_id": _LOCAL_ID,
    "get_sub_group_size": call("min", terms.GROUP_SIZE, WARP),
    "get_max_sub_group_size": call("min", terms.GROUP_SIZE, WARP),
    "get_num_sub_groups": call("shifted", terms.GROUP_SIZE + (WARP - 1), WARP),
    "get_sub_group_id": call("shifted", _LOCAL_ID, WARP),
    "get_sub_group_local_id": call("modulo", _LOCAL_ID, WARP),
}


def _function(op: str) -> Callable[..., Term]:
    return lambda *operands: call(op, *operands)


# By an opcode or a built-in's name, and the number of operands: a user can overload a name.
_NAMED_FORMULAS: Sequence[tuple[str, int, Callable[..., Term]]] = [
    ("sext freeze sitofp uitofp fpext fptrunc addrspacecast ptrtoint inttoptr", 1, lambda a: a),
    ("add fadd", 2, lambda a, b: a + b),
    ("sub fsub", 2, lambda a, b: a - b),
    ("mul fmul mul24", 2, lambda a, b: a * b),
    ("fmuladd fma mad mad24", 3, lambda a, b, c: a * b + c),
    ("fneg", 1, lambda a: a * -1),
    ("shl", 2, lambda a, b: a * call("pow", 2, b)),
    ("lshr ashr", 2, lambda a, b: call("shifted", a, call("pow", 2, b))),
    ("sdiv udiv", 2, _function("quotient")),
    ("srem urem frem fmod", 2, _function("remainder")),
    ("fdiv", 2, _function("divide")),
    ("fptosi fptoui trunc", 1, _function("trunc")),
    ("or", 2, _function("bit_or")),
    ("xor", 2, _function("bit_xor")),
    ("and", 2, _function("bit_and")),
    ("min fmin smin umin", 2, _function("min")),
    ("max fmax smax umax", 2, _function("max")),
    ("clamp", 3, lambda x, low, high: call("min", call("max", x, low), high)),
    ("abs fabs", 1, _function("abs")),
    ("pow pown", 2, _function("pow")),
    ("round rint", 1, lambda a: call("floor", a + 0.5)),
    *((name, 1, _function(name)) for name in ("ceil", "floor", "sqrt", "log2")),
    ("expect", 2, lambda a, _: a),
]
_FORMULAS = {
    (name, count): formula for names, count, formula in _NAMED_FORMULAS for name in names.split()
}
_LOGIC: Mapping[str, Callable[..., Term]] = {
    "and": lambda a, b: terms.choice(a, b, ZERO),
    "or": lambda a, b: terms.choice(a, ONE, b),
    "xor": lambda a, b: terms.choice(b, negation(a), a),
    "select": terms.choice,
    "trunc": lambda a: negation(terms.is_zero(a)),
}
_UNSIGNED = ("udiv", "urem", "lshr", "zext", "uitofp")
_HASHING = 2**24
"""A product with a larger constant is meant to overflow."""
_ELEMENT = re.compile(r"(?:i\d+|float|double) ([^,>)]+)")
_MASK = re.compile(r"i32 (\w+)")


def _literal(text: str) -> Term:
    try:
        if text.startswith("0x"):
            return number(struct.unpack(">d", bytes.fromhex(text[2:]))[0])
        return number({"true": 1, "false": 0}.get(text) or float(text))
    except (ValueError, struct.error):
        return ZERO  # Such as `null`, `zeroinitializer` and `poison`.


def _comparison(predicate: str, integers: bool, a: Term, b: Term) -> Term:
    relation = predicate[-2:]
    if relation in ("eq", "ne"):
        equal = terms.is_zero(a - b)
        return equal if relation == "eq" else negation(equal)
    if relation not in ("lt", "le", "gt", "ge"):
        return number(predicate in ("ord", "true"))
    a, b = (b, a) if relation in ("gt", "le") else (a, b)
    less = terms.below(a, b) if integers and predicate[0] == "u" else terms.negative(a - b)
    return less if relation in ("lt", "gt") else negation(less)


class Values:
    """Of one function without helpers. An instruction's value is set as the walk meets it."""

    def __init__(self, function: Function) -> None:
        self.results: dict[int, Value] = {}
        self._arguments: list[Value] = []
        for type_, parameter in zip(function.arguments, function.parameters, strict=True):
            if type_.pointer or parameter.space != "private":
                self._arguments.append((terms.make("buffer", value=parameter.name),))
            elif type_.lanes == 1:
                self._arguments.append((terms.given(parameter.name),))
            else:
                self._arguments.append(opaque(type_, parameter.name))

    def of(self, operand: Operand) -> Value:
        if operand.kind == "instruction":
            return self.results.get(operand.value) or opaque(operand.type, operand.value)
        if operand.kind == "argument":
            return self._arguments[operand.value]
        if operand.kind == "global":
            return (terms.make("buffer", value=operand.text),)
        lanes = operand.type.lanes
        elements = _ELEMENT.findall(operand.text) if lanes > 1 else []
        found = tuple(map(_literal, elements or [operand.text]))
        return found if len(found) == lanes else found[:1] * lanes

    def computed(self, instruction: Instruction) -> Value:
        """Of an instruction that is no phi and reads no memory."""
        opcode, type_, callee = instruction.opcode, instruction.type, instruction.callee
        inputs = [self.of(operand) for operand in instruction.operands]
        name = callee.name.removeprefix("llvm.") if callee and callee.kind == "builtin" else opcode
        if name in _QUERIES:
            return (_QUERIES[name],)
        if name in _BY_DIMENSION and inputs:
            *sizes, result = _BY_DIMENSION[name]
            for dimension, size in enumerate(sizes):
                result = call("select", terms.is_zero(inputs[0][0] - dimension), size, result)
            return (result,)
        if opcode == "alloca":
            return (terms.make("buffer", value=instruction.index),)
        if opcode == "getelementptr" and type_.lanes == 1:
            steps = (
                index[0] * step for index, step in zip(inputs[1:], instruction.steps, strict=False)
            )
            return (sum(steps, inputs[0][0] + instruction.offset),)
        if opcode.endswith(("element", "vector")):
            if (moved := _moved(instruction, inputs)) is not None:
                return moved
        elif not (type_.floating and any(term.depends_on_data for v in inputs for term in v)):
            # A scalar operand of a vector built-in stands for all lanes.
            lanes = ([value[lane % len(value)] for value in inputs] for lane in range(type_.lanes))
            results = [_lane(instruction, name, operands) for operands in lanes]
            if None not in results:
                return tuple(filter(None, results))
        sources = (term for value in inputs for term in dict.fromkeys(value))
        return opaque(type_, (name, instruction.predicate), *sources)


def opaque(type_: Type, label: object, *sources: Term) -> Value:
    """A value that only a run would tell."""
    size = max(type_.size // type_.lanes, 1)
    lanes = range(1 if type_.floating else type_.lanes)
    value = tuple(data(*sources, label=(label, lane), size=size) for lane in lanes)
    if type_.floating:
        return value * type_.lanes
    return tuple(map(terms.is_zero, value)) if width(type_) == 1 else value


def _moved(instruction: Instruction, inputs: Sequence[Value]) -> Value | None:
    """Of an instruction that rearranges lanes, where their positions are constant."""
    if instruction.opcode == "shufflevector":
        both = inputs[0] + inputs[1]
        mask = _MASK.findall(instruction.text.rpartition(" x i32> ")[2])
        picks = mask if len(mask) == instruction.type.lanes else ["0"] * instruction.type.lanes
        return tuple(both[int(pick)] if pick.isdecimal() else ZERO for pick in picks)
    vector, position = inputs[0], inputs[-1][0].constant
    if position is None or not 0 <= position < len(vector):
        return None
    at = int(position)
    return (vector[at],) if len(inputs) == 2 else (*vector[:at], inputs[1][0], *vector[at + 1 :])


def _lane(instruction: Instruction, name: str, operands: list[Term]) -> Term | None:
    if not operands:
        return None
    first, bits = instruction.operands[0].type, width(instruction.type)
    if width(first) > 1 and (name in _UNSIGNED or instruction.predicate.startswith("u")):
        operands = [
            each if each.constant is None else number(wrap(int(each.constant), width(first), False))
            for each in operands
        ]
    if instruction.predicate:
        return _comparison(instruction.predicate, not first.floating, *operands)
    if bits == 1 and instruction.callee is None and name in _LOGIC:
        return _LOGIC[name](*operands)
    if name in ("zext", "sext", "uitofp") and first.text.endswith(("i1", "i1>")):
        return call("select", operands[0], -1 if name == "sext" else 1, 0)
    if instruction.opcode == "select":
        return call("select", *operands)
    if name.startswith("convert_"):
        name = "trunc" if first.floating and not instruction.type.floating else "sext"
    elif name == "zext" or (instruction.opcode == "trunc" and not operands[0].depends_on_data):
        name = "sext"
    elif instruction.opcode == "trunc":
        return call("modulo", operands[0], 2**bits) if 0 < bits < 32 else operands[0]
    elif name == "and" and (mask := operands[1].constant or 0) > 0 and math.log2(mask + 1) % 1 == 0:
        return call("modulo", operands[0], mask + 1)
    formula = _FORMULAS.get((name, len(operands)))
    result = formula(*operands) if formula else None
    hashes = any(abs(each.constant or 0) > _HASHING for each in operands)
    if result and name == "mul" and bits and hashes and " nsw " not in instruction.text:
        return call("modulo", result, 2**bits)
    return result
