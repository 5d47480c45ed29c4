"""What each opcode and built-in computes from one lane of its operands, as a term.

An integer's term is always its value as signed, as LLVM prints constants. An operation that reads
it as unsigned wraps it first, and a result that may not fit is wrapped back.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.terms import ONE, ZERO, Term, call, negation, wrap
from zoo.frontend.program import Instruction, Type

Formula = Callable[..., Term]

_ELEMENT_BITS = re.compile(r"(?:<\d+ x )?i(\d+)>?")
_UNSIGNED_ARGUMENT = re.compile(r"(?:Dv\d+_)?[htjmy]")
_CONVERSION = re.compile(r"convert_(u?)[a-z]+\d*(_sat)?(?:_(rt[enpz]))?")
_ROUNDINGS = {"rte": "rint", "rtn": "floor", "rtp": "ceil", "rtz": "trunc", None: "trunc"}
_UNSIGNED = (
    *("udiv", "urem", "lshr", "umin", "umax"),
    *("uadd.sat", "usub.sat", "ucmp", "uitofp", "zext"),
)
_ANALYTIC = ("sqrt", "cbrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos", "tan", "tanh")


def element_bits(type_: Type) -> int:
    """Returns the width of an integer or of a vector's integers, and 0 for any other type."""
    match = _ELEMENT_BITS.fullmatch(type_.text)
    return int(match[1]) if match else 0


@dataclass(frozen=True)
class _Integer:
    """The type in which an operation reads its integers. Its methods are formulas."""

    bits: int
    signed: bool

    def unsigned(self, x: Term) -> Term:
        return wrap(x, self.bits, signed=False)

    def saturated(self, x: Term) -> Term:
        least = -(1 << (self.bits - 1)) * self.signed
        return _clamped(x, least, least + (1 << self.bits) - 1)

    def high_half(self, a: Term, b: Term) -> Term:
        if self.bits < 64:
            return call("shifted", a * b, 1 << self.bits)
        # No term holds 128 bits exactly, so multiply by halves.
        (a1, a0), (b1, b0) = ((_shifted(x, 32), wrap(x, 32, False)) for x in (a, b))
        middle = a1 * b0 + _shifted(a0 * b0, 32)
        return a1 * b1 + _shifted(middle, 32) + _shifted(a0 * b1 + wrap(middle, 32, False), 32)

    def funnel(self, high: Term, low: Term, places: Term, is_left: bool = True) -> Term:
        """Returns a window of two joined integers, shifted from the high one or the low one."""
        places = call("remainder", self.unsigned(places), self.bits)
        up, down = (places, places * -1 + self.bits)[:: 1 if is_left else -1]
        return high * call("pow", 2, up) + _shifted(self.unsigned(low), down)

    def leading_zeros(self, x: Term, *_: Term) -> Term:
        return call("bit_length", self.unsigned(x)) * -1 + self.bits

    def trailing_zeros(self, x: Term, *_: Term) -> Term:
        return call("popcount", self.unsigned(call("bit_and", x - 1, x * -1 - 1)))

    def swapped(self, x: Term) -> Term:
        parts = (wrap(_shifted(x, place), 8, False) for place in range(0, self.bits, 8))
        return sum((part * (1 << (self.bits - 8 - 8 * i)) for i, part in enumerate(parts)), ZERO)


def _shifted(x: Term, places: Term | int) -> Term:
    return call("shifted", x, call("pow", 2, places))


def _clamped(x: Term, low: Term | int, high: Term | int) -> Term:
    return call("min", call("max", x, low), high)


def _flag(condition: Term, value: int = 1) -> Term:
    """Returns the integer that is `value` where `condition` holds, and 0 elsewhere."""
    return call("select", condition, value, 0)


def _masked(x: Term, mask: int) -> Term | None:
    """Returns `x & mask` in arithmetic, if the mask is one run of bits."""
    lowest = mask & -mask
    if not mask or (beyond := mask + lowest) & (beyond - 1):
        return None if mask else ZERO
    low_part = wrap(x, mask.bit_length(), signed=False) if mask > 0 else x
    return low_part if terms.is_multiple(x, lowest) else call("shifted", low_part, lowest) * lowest


def _bitwise(name: str, a: Term, b: Term) -> Term:
    a, b = (b, a) if a.constant is not None else (a, b)
    flags = [x.operands[0] for x in (a, b) if x.op == "select" and x.operands[1:] == (ONE, ZERO)]
    if len(flags) == 2:  # Conditions that are joined by `&` or `|`, and not by `&&` or `||`.
        return _flag(_LOGIC[name](*flags))
    if name == "and" and b.constant is not None and (masked := _masked(a, int(b.constant))):
        return masked
    if name == "xor" and b.constant == -1:
        return a * -1 - 1
    return a if b is ZERO else call(f"bit_{name}", a, b)


def _remainder(integer: _Integer, a: Term, b: Term) -> Term:
    if not integer.signed and isinstance(b.constant, int) and b.constant.bit_count() == 1:
        return _masked(a, b.constant - 1) or ZERO
    return call("remainder", a, b)


def _table(rows: Sequence[tuple[str, int, Formula]]) -> Mapping[tuple[str, int], Formula]:
    """Returns formulas by a name and the number of operands, since a user can overload a name."""
    return {(name, count): formula for names, count, formula in rows for name in names.split()}


_LOGIC: Mapping[str, Formula] = {
    "and": lambda a, b: terms.choice(a, b, ZERO),
    "or": lambda a, b: terms.choice(a, ONE, b),
    "xor": lambda a, b: terms.choice(b, negation(a), a),
    "select": terms.choice,
    "freeze": lambda a: a,
}
_OVERFLOWING = _table(
    [
        ("add", 2, lambda _, a, b: a + b),
        ("sub", 2, lambda _, a, b: a - b),
        ("mul mul24", 2, lambda _, a, b: a * b),
        ("mad24", 3, lambda _, a, b, c: a * b + c),
        ("shl", 2, lambda _, a, b: a * call("pow", 2, b)),
        ("trunc", 1, lambda _, a: a),
        ("abs", 1, lambda _, a: call("abs", a)),
        ("abs", 2, lambda _, a, __: call("abs", a)),
        ("abs_diff", 2, lambda _, a, b: call("abs", a - b)),
        ("mad_hi", 3, lambda t, a, b, c: t.high_half(a, b) + c),
        ("upsample", 2, lambda t, a, b: a * (1 << t.bits) + t.unsigned(b)),
        ("rotate", 2, lambda t, a, b: t.funnel(a, a, b)),
        ("fshl", 3, _Integer.funnel),
        ("fshr", 3, partial(_Integer.funnel, is_left=False)),
        ("bswap", 1, _Integer.swapped),
    ]
)
"""Formulas of an integer type and the operands, whose results may not fit the type."""
_FITTING = _table(
    [
        ("lshr ashr", 2, lambda _, a, b: _shifted(a, b)),
        ("sdiv", 2, lambda _, a, b: call("quotient", a, b)),
        ("udiv", 2, lambda _, a, b: call("shifted", a, b)),
        ("srem urem", 2, _remainder),
        *(
            (name, 2, lambda _, a, b, name=name: _bitwise(name, a, b))
            for name in ("and", "or", "xor")
        ),
        ("min smin umin", 2, lambda _, a, b: call("min", a, b)),
        ("max smax umax", 2, lambda _, a, b: call("max", a, b)),
        ("clamp", 3, lambda _, x, low, high: _clamped(x, low, high)),
        ("add_sat sadd.sat uadd.sat", 2, lambda t, a, b: t.saturated(a + b)),
        ("sub_sat ssub.sat usub.sat", 2, lambda t, a, b: t.saturated(a - b)),
        ("mad_sat", 3, lambda t, a, b, c: t.saturated(a * b + c)),
        ("hadd", 2, lambda _, a, b: _shifted(a, 1) + _shifted(b + wrap(a, 1, False), 1)),
        ("rhadd", 2, lambda _, a, b: a - _shifted(a, 1) + _shifted(b + wrap(a + 1, 1, False), 1)),
        ("mul_hi", 2, _Integer.high_half),
        ("clz", 1, _Integer.leading_zeros),
        ("ctlz", 2, _Integer.leading_zeros),
        ("ctz", 1, _Integer.trailing_zeros),
        ("cttz", 2, _Integer.trailing_zeros),
        ("popcount ctpop", 1, lambda t, a: call("popcount", t.unsigned(a))),
        ("bit_reverse bitreverse", 1, lambda t, a: _shifted(call("reversed", a), 64 - t.bits)),
        (
            "bitselect",
            3,
            lambda _, a, b, c: _bitwise("xor", a, _bitwise("and", _bitwise("xor", a, b), c)),
        ),
        (
            "scmp ucmp",
            2,
            lambda _, a, b: _flag(terms.is_negative(b - a)) - _flag(terms.is_negative(a - b)),
        ),
    ]
)
"""Formulas of an integer type and the operands, whose results always fit that type."""
_FLOATING = _table(
    [
        ("fadd", 2, lambda a, b: a + b),
        ("fsub", 2, lambda a, b: a - b),
        ("fmul", 2, lambda a, b: a * b),
        ("fmuladd fma mad", 3, lambda a, b, c: a * b + c),
        ("fneg", 1, lambda a: a * -1),
        ("fpext", 1, lambda a: a),
        ("fptrunc", 1, partial(call, "single")),
        ("fdiv divide", 2, partial(call, "divide")),
        ("recip", 1, partial(call, "divide", 1)),
        ("rsqrt", 1, lambda a: call("divide", 1, call("sqrt", a))),
        ("frem fmod", 2, partial(call, "remainder")),
        ("min fmin minnum", 2, partial(call, "min")),
        ("max fmax maxnum", 2, partial(call, "max")),
        ("clamp", 3, _clamped),
        ("fabs", 1, partial(call, "abs")),
        ("pow pown powr powi", 2, partial(call, "pow")),
        ("ldexp", 2, lambda a, b: a * call("exp2", b)),
        ("hypot", 2, partial(call, "hypot")),
        ("mix", 3, lambda a, b, share: a + (b - a) * share),
        ("step", 2, lambda edge, x: _flag(negation(terms.is_negative(x - edge)))),
        ("sign", 1, lambda x: _flag(terms.is_negative(x * -1)) - _flag(terms.is_negative(x))),
        *((name, 1, partial(call, name)) for name in _ANALYTIC),
    ]
)
_RELATIONS = {
    **{"isequal": "eq", "isnotequal": "ne", "isless": "lt", "islessequal": "le"},
    **{"isgreater": "gt", "isgreaterequal": "ge"},
}


def _rounded(rounding: str, type_: Type, x: Term) -> Term:
    """Returns `x` rounded to a whole number. A float is first cut to single precision."""
    return call(rounding, call("single", x) if "float" in type_.text else x)


def _compared(relation: str, a: Term, b: Term, are_integers: bool) -> Term:
    """Returns the condition that `a` and `b` are in a relation such as `lt` or `ne`."""
    if relation in ("eq", "ne"):
        return terms.is_zero(a - b) if relation == "eq" else negation(terms.is_zero(a - b))
    if relation in ("lt", "ge"):
        less = terms.is_negative(a - b)
    else:  # Between integers, `a <= b` keeps `a` on the lower side, as `a < b + 1`.
        less = terms.is_negative(a - b - 1) if are_integers else negation(terms.is_negative(b - a))
    return less if relation in ("lt", "le") else negation(less)


def _comparison(instruction: Instruction, a: Term, b: Term) -> Term:
    """Returns the condition that an `icmp` or an `fcmp` tests."""
    predicate, type_ = instruction.predicate, instruction.operands[0].type
    relation, bits = predicate[-2:], element_bits(type_)
    if relation not in ("eq", "ne", "lt", "le", "gt", "ge"):
        return terms.number(predicate in ("ord", "true"))
    if bits == 1:
        a, b = (_flag(x, 1 if predicate[0] == "u" else -1) for x in (a, b))
    elif 1 < bits <= 64 and predicate[0] == "u" and " samesign " not in instruction.text:
        a, b = wrap(a, bits, signed=False), wrap(b, bits, signed=False)
    return _compared(relation, a, b, not type_.floating)


def _is_unsigned(instruction: Instruction, name: str) -> bool:
    """Whether the first operand is read as unsigned, which a built-in's mangled name tells."""
    if name in _UNSIGNED:
        return " nneg " not in instruction.text
    symbol = instruction.callee.symbol if instruction.callee else ""
    return symbol[:2] == "_Z" and bool(_UNSIGNED_ARGUMENT.match(symbol.partition(name)[2]))


def _converted(instruction: Instruction, name: str, x: Term) -> Term:
    """Returns a number in the type of the result. An integer has been read as signed or not."""
    source, bits = instruction.operands[0].type, element_bits(instruction.type)
    conversion = _CONVERSION.fullmatch(name)
    if not bits:
        return x
    if source.floating:
        x = _rounded(_ROUNDINGS[conversion[3] if conversion else None], source, x)
    if conversion and conversion[2]:
        x = _Integer(bits, signed=not conversion[1]).saturated(x)
    is_widened = 0 < element_bits(source) < bits and not conversion
    return x if is_widened or name == "fptosi" else wrap(x, bits, signed=True)


def _of_integers(instruction: Instruction, name: str, operands: Sequence[Term]) -> Term | None:
    """Returns one lane of an operation on integers, or None if no formula is known for it."""
    text, bits = instruction.text, element_bits(instruction.type)
    signed = not _is_unsigned(instruction, name)
    integer = _Integer(min(element_bits(instruction.operands[0].type), 64), signed)
    if not signed and name not in ("mul24", "mad24", "bitselect", "rotate", "bit_reverse"):
        operands = [integer.unsigned(x) for x in operands]
    if name in ("sext", "zext", "sitofp", "uitofp") or name.startswith("convert_"):
        return _converted(instruction, name, operands[0])
    if name == "or" and " disjoint " in text:
        return operands[0] + operands[1]
    key = "udiv" if name == "sdiv" and " exact " in text else name, len(operands)
    if not (formula := _OVERFLOWING.get(key) or _FITTING.get(key)):
        return None
    result = formula(integer, *operands)
    if key in _OVERFLOWING:
        fits = " nsw " in text  # A signed overflow is undefined.
    else:
        divisor = operands[-1].constant or 0
        fits = signed or (name == "lshr" and divisor > 0) or (name == "udiv" and divisor > 1)
    return result if fits else wrap(result, min(bits, 64), signed=True)


def lane(instruction: Instruction, name: str, operands: Sequence[Term]) -> Term | None:
    """Returns one lane of an instruction's result, or None if no formula is known for it.

    `name` is the opcode, or the name of the built-in that it calls.
    """
    if not operands:
        return None
    source, result = instruction.operands[0].type, instruction.type
    bits, is_call = element_bits(result), instruction.callee is not None
    if instruction.predicate:
        return _comparison(instruction, *operands)
    if bits == 1 and not is_call and name in _LOGIC:
        return _LOGIC[name](*operands)
    if name in ("freeze", "expect", "addrspacecast", "inttoptr"):
        return operands[0]
    if name == "ptrtoint":
        return operands[0] if bits == 64 else wrap(operands[0], bits, signed=True)
    if name == "select" and len(operands) == 3:
        if not is_call:
            return call("select", *operands)
        otherwise, chosen, test = operands  # A vector's lane is chosen by its sign.
        is_set = terms.is_negative(test) if result.lanes > 1 else negation(terms.is_zero(test))
        return call("select", is_set, chosen, otherwise)
    if element_bits(source) == 1:
        values = {"zext": 1, "uitofp": 1, "sext": -1, "sitofp": -1}
        return _flag(operands[0], values[name]) if name in values else None
    if bits == 1:
        is_bit = name == "trunc"
        return negation(terms.is_zero(wrap(operands[0], 1, signed=False))) if is_bit else None
    if element_bits(source):
        return _of_integers(instruction, name, operands)
    if name in ("fptosi", "fptoui") or name.startswith("convert_"):
        return _converted(instruction, name, operands[0])
    if name in ("ceil", "floor", "trunc", "rint", "round"):
        return _rounded(name, source, operands[0])
    if name in _RELATIONS and len(operands) == 2:
        holds = _compared(_RELATIONS[name], operands[0], operands[1], are_integers=False)
        return _flag(holds, -1 if result.lanes > 1 else 1)
    formula = _FLOATING.get((name.removeprefix("native_").removeprefix("half_"), len(operands)))
    return formula(*operands) if formula and source.floating else None
