"""The functions that a term can apply, as NumPy computes them for many points at once.

Numbers are doubles, in which NaN stands for what is unknown. A double holds integers exactly only
below 2**53, so larger ones are also computed as residues, which are their low 64 bits.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Residues = NDArray[np.uint64]

EXACT = 2.0**53
"""Every integer below this is a double."""
ASSUMED_TRIPS = 16
"""How often the body of a loop with an unknown bound is taken to run."""

RISING: Mapping[str, Callable[..., Any]] = {
    "min": np.minimum,
    "max": np.maximum,
    "single": lambda x: np.asarray(x, np.float32).astype(np.float64),
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    **{name: getattr(np, name) for name in ("ceil", "floor", "trunc", "rint", "sqrt", "cbrt")},
    **{name: getattr(np, name) for name in ("exp", "exp2", "log", "log2", "log10", "tanh")},
}
"""The functions that never fall when an operand rises."""
ON_NUMBERS: Mapping[str, Callable[..., Any]] = {
    **RISING,
    **{name: getattr(np, name) for name in ("abs", "sin", "cos", "tan", "hypot", "divide")},
    "product": np.multiply,
    "pow": np.power,
    "quotient": lambda a, b: np.trunc(a / b),
    "shifted": lambda a, b: np.floor(a / b),  # A right shift, as a division that rounds down.
    "remainder": np.fmod,
    "not": lambda p: 1 - p,
    "and": np.multiply,
    "either": np.add,  # Its two conditions exclude each other.
    "select": lambda p, a, b: np.where(p >= 1, a, np.where((p <= 0) | (a == b), b, np.nan)),
}
"""The functions of doubles, by their ops. Those of conditions work on chances."""
DIVISIONS = ("quotient", "shifted", "remainder")


def smeared(residues: Residues) -> Residues:
    """Returns the residues with every bit below the highest set bit set too."""
    return reduce(lambda x, shift: x | x >> np.uint64(shift), (1, 2, 4, 8, 16, 32), residues)


def _reversed(residues: Residues) -> Residues:
    bits = np.unpackbits(residues.byteswap().view(np.uint8), bitorder="little")
    return np.packbits(bits, bitorder="big").view(np.uint64)


def _geometric(factor: Residues, count: Residues) -> Residues:
    """Returns 1 + factor + ... + factor**(count - 1), by doubling the number of summands."""
    total, power = np.zeros_like(count), np.ones_like(count)
    for bit in reversed(range(int(count.max(initial=0)).bit_length())):
        total, power = total + total * power, power * power
        is_set = (count >> np.uint64(bit)) % 2 == 1
        total, power = total + power * is_set, np.where(is_set, power * factor, power)
    return total


ON_RESIDUES: Mapping[str, Callable[..., Any]] = {
    "bit_and": np.bitwise_and,
    "bit_or": np.bitwise_or,
    "bit_xor": np.bitwise_xor,
    "popcount": lambda x: np.bitwise_count(x).astype(np.uint64),
    "bit_length": lambda x: np.bitwise_count(smeared(x)).astype(np.uint64),
    "reversed": _reversed,
    "geometric": _geometric,
}
"""The functions of 64 bits, whose results are read as signed."""


def residues_of(numbers: Numbers) -> Residues:
    """Returns the low 64 bits of whole numbers, and 0 for what is not finite."""
    numbers = np.nan_to_num(numbers, posinf=0, neginf=0)
    sizes = np.abs(numbers)
    if sizes.max(initial=0) >= 2.0**64:
        sizes = np.fmod(sizes, 2.0**64)
    residues = sizes.astype(np.uint64)
    return np.where(numbers < 0, -residues, residues)


def divided(
    op: str, numbers: Sequence[Numbers], residues: Sequence[Residues]
) -> tuple[Residues, NDArray[np.bool_]]:
    """Divides 64-bit integers exactly. Returns the result's magnitude, and where it is negative.

    `op` is one of `DIVISIONS`. Its two operands come both as rounded `numbers` and as `residues`.
    """
    a, b = numbers
    dividend, divisor = (np.where(x < 0, -r, r) for x, r in zip(numbers, residues, strict=True))
    whole, rest = np.divmod(dividend, np.maximum(divisor, 1))
    is_beyond = (np.abs(b) > 2.0**64) | (divisor == 0)
    whole, rest = whole * ~is_beyond, np.where(is_beyond, dividend, rest)
    if op == "remainder":
        return rest, a < 0
    is_negative = (a < 0) != (b < 0)
    return whole + (is_negative & (rest > 0) & (op == "shifted")), is_negative


def trip_count(bounds: Sequence[Numbers], stated: Numbers, tested_last: bool) -> Numbers:
    """Returns how often a loop goes round, given the iteration in which each of its tests fails.

    A count that the user has `stated` comes first. A loop that an unknown test may end early runs
    the geometric mean of `ASSUMED_TRIPS` and its known bound.
    """
    known = reduce(np.fmin, bounds, np.full(len(stated), np.inf)) + tested_last
    early = np.minimum(known, np.ceil(np.sqrt(known * ASSUMED_TRIPS)))
    runs = np.where(np.isinf(known), ASSUMED_TRIPS, np.where(np.isnan(sum(bounds)), early, known))
    return np.asarray(np.maximum(np.where(np.isnan(stated), runs, stated) - tested_last, 0))


def pass_count(operands: Sequence[Numbers], stated: Numbers, tested_last: bool) -> Numbers:
    """Returns how often an early test of a loop is passed, given the trips and the test's bounds.

    A test that does not end its loop is passed in the last, unfinished iteration too. Where that is
    unknown, a loop that is tested last ends at its last test, and any other at its first.
    """
    trips, *bounds = operands
    bound = reduce(np.minimum, bounds)
    is_known = ~np.isnan(bound) & np.isnan(stated)
    return np.asarray(trips + np.where(is_known, bound > trips, tested_last))


def hashed(seed: int, sources: Sequence[Numbers], count: int) -> Numbers:
    """Returns `count` numbers from 0 to 1 that look random, and are equal where `sources` are."""
    mixed = np.full(count, seed % 2**63, np.uint64)
    for source in sources:
        mixed = (mixed ^ (source + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return np.asarray(((mixed * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(11)) / EXACT)
