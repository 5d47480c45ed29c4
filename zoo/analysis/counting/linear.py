"""Conditions that are linear in a variable, and so hold in one interval of its values."""

from typing import NamedTuple

import numpy as np

from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.terms import Term, as_comparison, as_linear, variable


class LinearTest(NamedTuple):
    """The condition `start + slope * x < 0`, or `== 0`, or the negation of either."""

    start: Term
    slope: Term
    is_equality: bool
    is_negated: bool

    def interval(self, start: Numbers, slope: Numbers) -> tuple[Numbers, Numbers]:
        """Returns the first x for which the test holds and the first beyond, or NaN if unknown.

        `start` and `slope` are the values of the test's two terms. For `!=`, the result is the
        interval in which the test fails.
        """
        root = -start / np.where(slope == 0, 1, slope)
        if self.is_equality:
            low, high, always = np.ceil(root), np.floor(root) + 1, start == 0
        else:
            edge = np.where(slope > 0, np.ceil(root), np.floor(root) + 1)
            is_upper = (slope > 0) != self.is_negated
            low, high = np.where(is_upper, -np.inf, edge), np.where(is_upper, edge, np.inf)
            always = (start < 0) != self.is_negated
        unknown = np.where(np.isnan(root), np.nan, 0)
        low = np.where(slope == 0, -np.inf, low)
        high = np.where(slope == 0, np.where(always, np.inf, -np.inf), high)
        return low + unknown, high + unknown

    @property
    def has_hole(self) -> bool:
        """Whether the test is `!=`, which holds on both sides of one value."""
        return self.is_equality and self.is_negated

    def first_failure(self, start: Numbers, slope: Numbers) -> Numbers:
        """Returns the least x from 0 up for which the test fails, which may be infinite."""
        low, high = self.interval(start, slope)
        if self.has_hole:
            first = np.maximum(low, 0)
            return np.where(first >= high, np.inf, first)
        return np.where(low > 0, 0, np.maximum(high, 0))


def linear_test(condition: Term, bit: int) -> LinearTest | None:
    """Returns `condition` as a test of the variable `bit`, if it is linear in that."""
    comparison = as_comparison(condition)
    if comparison and (line := as_linear(comparison.difference, variable(bit))):
        return LinearTest(*line, comparison.is_equality, comparison.is_negated)
    return None
