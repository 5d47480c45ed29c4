"""Interval arithmetic (Moore, 1966): the bounds of terms while variables run over ranges."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.counting.linear import linear_test
from zoo.analysis.symbolic import functions
from zoo.analysis.symbolic.functions import EXACT, ON_NUMBERS, RISING, Numbers, Residues
from zoo.analysis.symbolic.priors import prior
from zoo.analysis.symbolic.terms import Term, as_comparison, variable

Bounds = tuple[Numbers, Numbers]
"""The least and the greatest value at each point. NaN stands for what is unknown."""

HUGE = 2.0**100
"""What stands for an infinite bound. It is finite, so that 0 times it is 0."""


class TermValues(Protocol):
    """Gives the values of terms that do not vary with the ranges, as a `PointSet` does."""

    def __len__(self) -> int: ...
    def __getitem__(self, term: Term) -> Numbers: ...
    def stated(self, line: int) -> Numbers: ...


def _hull(values: Iterable[Numbers]) -> Bounds:
    """Returns the least interval that holds all of `values`, at each point."""
    values = list(values)
    return reduce(np.minimum, values), reduce(np.maximum, values)


def _times(a: Bounds, b: Bounds) -> Bounds:
    if b[0] is b[1]:
        return _hull(x * b[0] for x in a)
    return _hull(x * y for x in a for y in b)


def _where(
    is_true: NDArray[np.bool_], chosen: tuple[Any, Any], otherwise: tuple[Any, Any]
) -> Bounds:
    low, high = (
        np.where(is_true, a, np.asarray(b)) for a, b in zip(chosen, otherwise, strict=True)
    )
    return low, high


def representable(width: int, signed: bool) -> tuple[float, float]:
    """Returns the least value of an integer type, and the first beyond its greatest."""
    return -(2.0 ** (width - 1)) * signed, 2.0 ** (width - signed)


def _wrapped(bounds: Bounds, width: int, signed: bool) -> Bounds:
    """Returns the bounds after a wrap. An interval that crosses the type's end fills the type."""
    least, beyond = representable(width, signed)
    low, high = (x - np.floor((x - least) / 2.0**width) * 2.0**width for x in bounds)
    is_exact = np.maximum(*map(np.abs, bounds)) < EXACT
    laps = (high < low) | (bounds[1] - bounds[0] >= 2.0**width) | ~is_exact
    # A negative number that is read as 64 unsigned bits is rounded, so it only keeps its size.
    low = np.where(low >= EXACT, EXACT, low)
    return _where(
        laps & ~np.isnan(low + high), (np.array(least), np.array(beyond - 1)), (low, high)
    )


def _remainder(a: Bounds, b: Bounds) -> Bounds:
    size = np.maximum(*map(np.abs, b))
    loose = np.clip(a[0], -size, 0), np.clip(a[1], 0, size)
    in_one_lap = (b[0] == b[1]) & (np.trunc(a[0] / b[0]) == np.trunc(a[1] / b[0]))
    in_one_lap &= (np.maximum(*map(np.abs, a)) < EXACT) & (size > 0)
    return _where(in_one_lap, (np.fmod(a[0], b[0]), np.fmod(a[1], b[0])), loose)


def _known_bits(bounds: Bounds) -> tuple[Residues, Residues]:
    """Returns the bits that are set in every value within `bounds`, and those that may be."""
    low, high = map(functions.residues_of, bounds)
    is_exact = np.maximum(*map(np.abs, bounds)) < EXACT
    free = np.where(is_exact, functions.smeared(low ^ high), ~np.uint64(0))
    return low & ~free, free


def _bitwise(op: str, a: Bounds, b: Bounds) -> Bounds:
    """Returns bounds from the leading bits that all values of an operand share."""
    (ones_a, free_a), (ones_b, free_b) = _known_bits(a), _known_bits(b)
    apply = functions.ON_RESIDUES[op]
    least, most = apply(ones_a, ones_b), apply(ones_a | free_a, ones_b | free_b)
    if op == "bit_xor":
        least, most = least & ~(free_a | free_b), least | free_a | free_b
    low, high = (x.view(np.int64).astype(np.float64) for x in (least, most))
    return _where((low < 0) == (high < 0), (low, high), representable(64, True))


class Ranges:
    """The bounds of terms at some points. `ranges[term]` computes them, and keeps them.

    At each point, the variables whose bits are the keys of `box` run between the bounds that it
    gives. All else has its value in `points`.
    """

    def __init__(self, points: TermValues, box: Mapping[int, Bounds]) -> None:
        self.points, self.box, self._mask = points, box, sum(box)
        self._bounds = {variable(bit): bounds for bit, bounds in box.items()}
        self._steady: dict[tuple[Term, int], NDArray[np.bool_]] = {}

    def __getitem__(self, term: Term) -> Bounds:
        if term not in self._bounds:
            if term.variables & self._mask:
                self._bounds[term] = self._computed(term)
            else:
                self._bounds[term] = (self.points[term],) * 2
        return self._bounds[term]

    def within(self, bit: int, last: Numbers) -> "Ranges":
        """Returns the ranges with one more variable, which runs from 0 to `last`."""
        return Ranges(self.points, {**self.box, bit: (np.zeros(len(last)), np.minimum(last, HUGE))})

    def ignores(self, terms: Iterable[Term], bit: int) -> NDArray[np.bool_]:
        """Returns where none of `terms` changes while the variable `bit` runs its range."""
        result = np.ones(len(self.points), bool)
        for term in terms:
            if term.variables & bit:
                if (term, bit) not in self._steady:
                    low, high = self[term]
                    is_steady = (low == high) & (np.abs(low) < EXACT)
                    if term.op not in ("variable", "first"):
                        is_steady |= self.ignores(term.operands, bit)
                    self._steady[term, bit] = is_steady
                result &= self._steady[term, bit]
        return result

    def _computed(self, term: Term) -> Bounds:
        op, zero = term.op, np.zeros(len(self.points))
        if op == "first":
            return self._first_failure(term.operands[0], term.value)
        if op == "sum":
            low = high = zero + float(term.offset)
            for monomial, factor in term.summands[bool(term.offset) :]:
                ends = reduce(_times, map(self.__getitem__, monomial))[:: 1 if factor > 0 else -1]
                low, high = low + float(factor) * ends[0], high + float(factor) * ends[1]
            return low, high
        operands = [self[operand] for operand in term.operands]
        lows, highs = [bounds[0] for bounds in operands], [bounds[1] for bounds in operands]
        anything = zero - HUGE, zero + HUGE
        match op:
            case "negative" | "zero":
                (low, high), is_less = operands[0], op == "negative"
                always = high < 0 if is_less else (low == 0) & (high == 0)
                never = low >= 0 if is_less else (low > 0) | (high < 0)
                return _where(~np.isnan(low), (zero + always, 1.0 - never), (prior(term),) * 2)
            case "avoids":
                (low, high), constants = operands[0], np.array(term.value)
                meets = constants.searchsorted(low) < constants.searchsorted(high, "right")
                known = 1.0 - meets, 1.0 - (meets & (low == high))
                return _where(~np.isnan(low), known, (prior(term),) * 2)
            case "not":
                return 1 - highs[0], 1 - lows[0]
            case "and" | "product":
                return _times(*operands)
            case "either":
                return lows[0] + lows[1], np.minimum(highs[0] + highs[1], 1)
            case "select":
                either = _hull([*operands[1], *operands[2]])
                either = _where(np.isnan(lows[1]) != np.isnan(lows[2]), anything, either)
                both = _where(highs[0] <= 0, operands[2], either)
                return _where(lows[0] >= 1, operands[1], both)
            case "wrap":
                return _wrapped(operands[0], *term.value)
            case "abs":
                size = np.maximum(highs[0], -lows[0])
                return np.maximum(np.maximum(lows[0], -highs[0]), 0), size
            case "remainder":
                return _remainder(*operands)
            case "divide" | "quotient" | "shifted" | "pow":
                corners = _hull(ON_NUMBERS[op](a, b) for a in operands[0] for b in operands[1])
                is_wild = lows[0] <= 0 if op == "pow" else (lows[1] <= 0) & (highs[1] >= 0)
                low, high = _where(is_wild, anything, corners)
                return np.clip(low, -HUGE, HUGE), np.clip(high, -HUGE, HUGE)
            case "bit_and" | "bit_or" | "bit_xor":
                return _where(
                    np.isnan(lows[0] + lows[1]), (zero + np.nan,) * 2, _bitwise(op, *operands)
                )
            case "popcount" | "bit_length":
                ones, free = _known_bits(operands[0])
                count = functions.ON_RESIDUES[op]
                return zero + count(ones), zero + count(ones | free)
            case "entered":
                stated = self.points.stated(term.value)
                guard = as_comparison(term.operands[0])
                assert guard
                passes = _where(~np.isnan(self[guard.difference][0]), operands[0], (1, 1))
                return _where(np.isnan(stated), passes, (stated > 0, stated > 0))
            case "trips" | "passes":
                runs = functions.trip_count if op == "trips" else functions.pass_count
                stated = self.points.stated(term.value[0])
                low, high = (runs(ends, stated, term.value[1]) for ends in (lows, highs))
                may_not_end = np.isinf(reduce(np.fmin, highs)) & np.isnan(stated)
                return _where(may_not_end, (zero, zero + HUGE), (low, high))
            case "guessed":
                is_known = np.isfinite(sum(highs))
                return zero, zero + (~is_known & np.isnan(self.points.stated(term.value)))
            case _ if op in RISING:
                low, high = (np.clip(RISING[op](*ends), -HUGE, HUGE) for ends in (lows, highs))
                # A range that begins outside the function's domain is not unknown as a whole.
                return np.where(np.isnan(low) & ~np.isnan(high), -HUGE, low), high
        return anything

    def _first_failure(self, condition: Term, bit: int) -> Bounds:
        """Returns the bounds of the first iteration that fails `condition`."""
        zero = np.zeros(len(self.points))
        test = linear_test(condition, bit)
        if test and (not test.is_equality or (test.has_hole and test.slope.constant in (1, -1))):
            # The failure moves one way with the start, and one way with the slope.
            starts, slopes = self[test.start], self[test.slope]
            low, high = _hull(map(test.first_failure, starts, slopes))
            return np.where(np.isinf(high), 0, low), high
        return zero, np.where(self.within(bit, zero)[condition][1] <= 0, 0, np.inf)
