"""What is known of a function's integers without its inputs: exact values and linear forms."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from zoo.frontend.program import Instruction, Operand, Type

Symbol = tuple[str, int]
"""An argument or an instruction, as its operand kind and position."""
Form = Mapping[Symbol, int]
"""A sum of symbols times factors, none of which is 0. The factor of `ONE` is the constant."""
ONE: Symbol = ("integer", 1)

# A longer sum becomes a symbol of its own, which keeps the analysis linear in the code's size.
_MOST_TERMS = 8
_INTEGER = re.compile(r"i(\d+)")
_CASTS = ("sext", "zext", "trunc", "freeze")
_SIGNED = ("sext", "ashr", "sdiv", "srem")


def quotient(a: int, b: int) -> int:
    """Returns `a / b` rounded towards zero, as C divides."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_OPERATIONS: dict[str, Callable[..., int]] = {
    **dict.fromkeys(_CASTS, int),
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    **dict.fromkeys(("udiv", "sdiv"), quotient),
    **dict.fromkeys(("urem", "srem"), lambda a, b: a - b * quotient(a, b)),
    "shl": operator.lshift,
    **dict.fromkeys(("lshr", "ashr"), operator.rshift),
}


def width(type_: Type) -> int:
    """Returns the bits of an integer type, or 0 for any other."""
    match = _INTEGER.fullmatch(type_.text)
    return int(match[1]) if match else 0


def wrap(value: int, bits: int, signed: bool) -> int:
    """Returns the low `bits` bits of `value`, read as signed or unsigned."""
    half = 1 << (bits - 1) if signed else 0
    return (value + half) % (1 << bits) - half


def can_compute(instruction: Instruction) -> bool:
    """Whether `compute` knows this instruction."""
    return instruction.opcode in _OPERATIONS and width(instruction.type) > 0


def compute(instruction: Instruction, inputs: Sequence[int]) -> int | None:
    """Returns an instruction's exact result as signed, or None where LLVM leaves it undefined."""
    opcode, bits = instruction.opcode, width(instruction.operands[0].type)
    values = [wrap(value, bits, opcode in _SIGNED) for value in inputs]
    if opcode.endswith(("div", "rem")) and values[1] == 0:
        return None
    if opcode in ("shl", "lshr", "ashr") and not 0 <= values[1] < bits:
        return None
    return wrap(_OPERATIONS[opcode](*values), width(instruction.type), signed=True)


def combine(*terms: tuple[int, Form]) -> Form:
    """Returns the sum of forms times factors."""
    total: dict[Symbol, int] = {}
    for factor, form in terms:
        for symbol, coefficient in form.items():
            total[symbol] = total.get(symbol, 0) + factor * coefficient
    return {symbol: factor for symbol, factor in total.items() if factor}


def constant(form: Form | None) -> int | None:
    """Returns the value of a form that has no symbols, and None for any other."""
    return None if form is None or form.keys() - {ONE} else form.get(ONE, 0)


class Forms:
    """The linear form of each integer. Constants are exact; all else is taken not to overflow."""

    def __init__(self, instructions: Iterable[Instruction]) -> None:
        """`instructions` come in an order in which only a phi uses a later one."""
        self._forms: dict[int, Form] = {}
        for instruction in instructions:
            form = self._derive(instruction) if width(instruction.type) else None
            if form is None or len(form) > _MOST_TERMS:
                form = {("instruction", instruction.index): 1}
            bits = width(instruction.type) or 64
            self._forms[instruction.index] = {
                symbol: kept
                for symbol, factor in form.items()
                if (kept := wrap(factor, bits, True))
            }

    def of(self, operand: Operand) -> Form | None:
        """Returns an operand's form, or None if it is no number, such as `undef`."""
        if operand.kind == "integer":
            return combine((operand.value, {ONE: 1}))
        if operand.kind == "argument":
            return {(operand.kind, operand.value): 1}
        return self._forms.get(operand.value) if operand.kind == "instruction" else None

    def _derive(self, instruction: Instruction) -> Form | None:
        forms = [form for form in map(self.of, instruction.operands) if form is not None]
        if not forms or len(forms) < len(instruction.operands):
            return None
        opcode, values = instruction.opcode, [constant(form) for form in forms]
        if opcode == "phi":
            return forms[0] if all(form == forms[0] for form in forms) else None
        if None not in values and can_compute(instruction):
            result = compute(instruction, [value or 0 for value in values])
            return None if result is None else {ONE: result}
        if opcode in _CASTS:
            return forms[0]
        if opcode in ("add", "sub"):
            return combine((1, forms[0]), (1 if opcode == "add" else -1, forms[1]))
        if opcode == "mul" and values[0] is not None:
            return combine((values[0], forms[1]))
        if opcode == "mul" and values[1] is not None:
            return combine((values[1], forms[0]))
        if opcode == "shl" and values[1] is not None and 0 <= values[1] < width(instruction.type):
            return combine((1 << values[1], forms[0]))
        return None
