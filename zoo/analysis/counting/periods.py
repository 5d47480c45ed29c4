"""Finds after how many values of a variable conditions such as `i % n == 0` repeat."""

from collections.abc import Iterable
from functools import cache, reduce

import numpy as np

from zoo.analysis.counting.ranges import Ranges
from zoo.analysis.symbolic.functions import DIVISIONS, EXACT, Numbers
from zoo.analysis.symbolic.terms import Term

Repeat = tuple[Numbers, Numbers]
"""A period, and how much a term grows in each period. Both are NaN where it has none."""


def _gcd(a: Numbers, b: Numbers) -> Numbers:
    is_whole = (np.abs(a) + np.abs(b) < EXACT) & (a % 1 == 0) & (b % 1 == 0)
    divisor = np.gcd(*(np.where(is_whole, x, 1).astype(np.int64) for x in (a, b)))
    return np.where(is_whole, divisor, np.nan)


def _lcm(a: Numbers, b: Numbers) -> Numbers:
    return a / _gcd(a, b) * b


def period(conditions: Iterable[Term], bit: int, ranges: Ranges) -> Numbers:
    """Returns a period that `conditions` share in the variable `bit`, or NaN if none is found."""
    points, one = ranges.points, np.ones(len(ranges.points))

    def together(terms: Iterable[Term]) -> Repeat:
        """Returns the period of any function of `terms`, which must repeat without growing."""
        periods = (np.where(growth == 0, length, np.nan) for length, growth in map(repeat, terms))
        return reduce(_lcm, periods, one), 0 * one

    def of_sum(term: Term) -> Repeat:
        """Returns the common period of a polynomial's summands, over which their growths add."""
        length, growth = one, 0 * one
        for monomial, factor in term.summands:
            if varying := [atom for atom in monomial if atom.variables & bit]:
                step, rise = repeat(varying[0]) if len(varying) == 1 else together(varying)
                fixed = (points[atom] for atom in monomial if not atom.variables & bit)
                rise = np.where(rise == 0, 0, reduce(np.multiply, fixed, rise * float(factor)))
                both = _lcm(length, step)
                length, growth = both, growth * (both / length) + rise * (both / step)
        return length, growth

    def of_division(term: Term) -> Repeat:
        """Returns the period of a division, a wrap or a mask.

        A dividend's digits below a modulus repeat once it has grown by a multiple of that modulus.
        """
        dividend, *others = term.operands
        if term.op.startswith("bit_") and not dividend.variables & bit:
            dividend, others = others[0], [dividend]
        modulus = points[others[0]] if others else 2.0 ** term.value[0] * one
        if term.op.startswith("bit_"):
            modulus = np.where(modulus >= 0, 2.0 ** np.frexp(modulus)[1], np.nan)
        elif term.op in ("quotient", "remainder"):  # These round the other way below zero.
            modulus = np.where(ranges[dividend][0] >= 0, modulus, np.nan)
        length, growth = repeat(dividend)
        laps = np.abs(modulus) / _gcd(growth, modulus)
        if term.op in ("remainder", "wrap", "bit_and"):
            return length * laps, 0 * laps
        return length * laps, growth * laps / (1 if term.op.startswith("bit_") else modulus)

    @cache
    def repeat(term: Term) -> Repeat:
        if not term.variables & bit or term.op == "variable":
            return one, one * bool(term.variables & bit)
        if term.op == "sum":
            return of_sum(term)
        length, growth = together(term.operands)
        if term.op in (*DIVISIONS, "wrap", "bit_and", "bit_or", "bit_xor"):
            divided = of_division(term)
            return np.fmin(length, divided[0]), np.where(np.isnan(length), divided[1], 0)
        return length, growth

    return together(conditions)[0]
