"""The instructions into which a GPU's compiler expands a division or a mathematical function.

The figures are the lengths of the usual paths through CUDA 13's maths library for sm_80, rounded.
Other makers' libraries use the same methods: a first guess from the special function unit, refined
by multiply-adds, or a polynomial after reducing the range.
"""

import re
from typing import NamedTuple


class Expansion(NamedTuple):
    """What one call issues, for one lane of a vector."""

    slots: float
    """All of its instructions."""
    special: float = 0
    """Those among them that the special function unit runs."""
    doubles: float = 0
    """Those among them that the double-precision units run."""


# Each function has three expansions: under fast maths, in single and in double precision.
_FUNCTIONS = {
    re.compile(names): (Expansion(*fast), Expansion(*single), Expansion(*double))
    for names, fast, single, double in [
        ("div", (2, 1), (9, 1), (16, 1, 8)),
        ("sqrt", (1, 1), (8, 1), (16, 1, 8)),
        ("rsqrt", (1, 1), (4, 1), (10, 1, 5)),
        ("exp2", (1, 1), (4, 1), (26, 0, 16)),
        ("exp(10)?", (2, 1), (8, 1), (24, 0, 15)),
        ("log(2|10)?", (2, 1), (24, 0), (45, 1, 28)),
        ("(sin|cos)(pi)?", (2, 1), (22, 1), (32, 1, 14)),
        ("sincos", (2, 1), (15, 1), (23, 1, 10)),  # For each of its two results.
        ("tan(pi)?", (5, 3), (26, 2), (45, 2, 28)),
        ("pow[rn]?|rootn", (3, 2), (60, 2), (150, 1, 90)),
        ("tanh|cbrt", (6, 2), (16, 2), (40, 2, 20)),
        ("erfc|[lt]gamma(_r)?", (45, 3), (50, 3), (90, 2, 55)),
    ]
}
_OTHER = Expansion(22, 1), Expansion(25, 1), Expansion(48, 1, 30)

INTEGER_DIVISION = Expansion(20, 3)
"""A division by what is no constant, which goes through a reciprocal in floating point."""
LONG_DIVISION = Expansion(32, 3)
"""The same for 64 bits, on the short path for operands that fit in 32."""


def expansion(name: str, bits: int, fast: bool) -> Expansion:
    """Returns what the function `name`, or a division for `div`, issues with `bits` bits."""
    matches = (function for names, function in _FUNCTIONS.items() if names.fullmatch(name))
    approximate, single, double = next(matches, _OTHER)
    return double if bits == 64 else approximate if fast else single
