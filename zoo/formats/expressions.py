"""The arithmetic of a manifest. Its text is parsed and walked, never run."""

import ast
import functools
import itertools
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from zoo.errors import UserError, unknown
from zoo.formats.faults import brief
from zoo.system.sizes import read_size

LARGEST_EXPONENT = 64
LONGEST = 1000
"""The most characters of one expression."""

Setting = int | float | str
"""A value that a name may have. A word can only be compared."""

_PREFIXED = re.compile(r"(?<![\w.])[0-9]+(?:\.[0-9]+)? ?[KMGT]i?B?\b", re.I)
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda value, values: value in values,
    ast.NotIn: lambda value, values: value not in values,
}
# NumPy's own functions would take a third argument as the array to overwrite.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": lambda a, b: np.minimum(a, b),
    "max": lambda a, b: np.maximum(a, b),
    "sqrt": lambda a: np.sqrt(a),
    "log2": lambda a: np.log2(a),
    "roundup": lambda a, step: -(-a // step) * step,
}


def _spelled_out(match: re.Match[str]) -> str:
    return str(read_size(match[0])).removesuffix(".0")


def _refuse_wrapping(operation: Callable[..., Any], a: Any, b: Any, result: Any) -> None:
    """Refuses a result that NumPy wrapped around, by repeating it at the operands' extremes."""
    if isinstance(result, np.ndarray | np.integer) and result.dtype.kind in "iu":
        ends = [(int(np.min(side)), int(np.max(side))) for side in (a, b)]
        bounds = np.iinfo(result.dtype)
        if not all(bounds.min <= operation(*p) <= bounds.max for p in itertools.product(*ends)):
            raise OverflowError("a step does not fit in 64 bits")


def _arithmetic(node: ast.AST, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return value
        case ast.Name(id=name):
            values = {key: value for key, value in names.items() if not callable(value)}
            if name not in values:
                raise unknown("name", name, values)
            if isinstance(values[name], str):
                raise UserError(f"{name} is the word {values[name]}, where a number is needed.")
            return values[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_arithmetic(operand, names))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            a, b = _arithmetic(left, names), _arithmetic(right, names)
            if isinstance(op, ast.Pow | ast.LShift) and (
                np.max(b) > LARGEST_EXPONENT or np.max(np.abs(a)) > 2.0**LARGEST_EXPONENT
            ):
                raise OverflowError("the power is too large")
            result = _OPERATORS[type(op)](a, b)
            if isinstance(op, ast.Add | ast.Sub | ast.Mult | ast.Pow | ast.LShift):
                _refuse_wrapping(_OPERATORS[type(op)], a, b, result)
            return result
        case ast.Tuple():
            raise UserError("a comma is no part of a number. Write 16384 or 0.5, or a list in [].")
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            functions = _FUNCTIONS | {key: value for key, value in names.items() if callable(value)}
            if name not in functions:
                raise unknown("function", name, functions)
            return functions[name](*(_arithmetic(argument, names) for argument in arguments))
    raise UserError(
        f"'{ast.unparse(node)}' is not arithmetic. Use numbers, names, + - * / // % ** << >> "
        f"and {', '.join(_FUNCTIONS)}."
    )


def _compared(node: ast.AST, names: Mapping[str, Any]) -> Any:
    """Returns one side of a comparison, which may be a word or a list as well as a number."""
    match node:
        case ast.Constant(value=str() | bool() as value):
            return value
        case ast.Name(id=name) if isinstance(names.get(name), str):
            return names[name]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_compared(item, names) for item in items]
    return _arithmetic(node, names)


def _truth(node: ast.AST, names: Mapping[str, Any]) -> bool:
    match node:
        case ast.BoolOp(op=op, values=parts):
            return (all if isinstance(op, ast.And) else any)(_truth(part, names) for part in parts)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return not _truth(operand, names)
        case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
            sides = itertools.pairwise(_compared(s, names) for s in (node.left, *node.comparators))
            return all(_COMPARISONS[type(op)](*pair) for op, pair in zip(ops, sides, strict=True))
    return bool(_compared(node, names))


@functools.lru_cache(maxsize=1024)
def parse(text: str) -> ast.expr:
    """Returns an expression's syntax tree, with sizes such as `4K` spelled out."""
    if len(text) > LONGEST:
        raise UserError(f"'{brief(text)}' is too long: the limit is {LONGEST:,} characters.")
    try:
        return ast.parse(_PREFIXED.sub(_spelled_out, text.strip()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UserError(f"Cannot read the expression '{brief(text)}'.") from error


def evaluate(text: str, names: Mapping[str, Any], walk: Callable[..., Any] = _arithmetic) -> Any:
    """Returns a number, or an array if `names` has one. A callable among `names` is a function."""
    try:
        with np.errstate(all="raise", under="ignore"):
            value = walk(parse(text), names)
        if isinstance(value, int) and value.bit_length() > 4 * LARGEST_EXPONENT:
            raise OverflowError("it is too large")
        if np.iscomplexobj(value):
            raise ValueError("it has no real value")
    except (RecursionError, MemoryError) as error:
        raise UserError(f"Cannot read the expression '{brief(text)}'.") from error
    except (ArithmeticError, TypeError, ValueError) as error:
        reason = str(error).replace("<lambda>()", "a function")
        raise UserError(f"Cannot work out '{brief(text)}': {reason}.") from error
    return value


def holds(text: str, names: Mapping[str, Any]) -> bool:
    """Tells whether a condition is true. It compares, and joins with `and`, `or` and `not`."""
    return bool(evaluate(text.replace("&&", " and ").replace("||", " or "), names, _truth))


def count(text: str, names: Mapping[str, Any]) -> int:
    """Returns the value of `text`, which must be a whole number from 1 up."""
    value = evaluate(text, names)
    if not 1 <= value < 2**63 or value != math.floor(value):
        raise UserError(f"'{text}' gives {value}, where a whole number from 1 up is needed.")
    return int(value)
