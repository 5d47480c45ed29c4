"""Takes out of conditions the wraps that cannot happen in the launches at hand.

Nearly every comparison of a kernel wraps, if only because `int i = get_global_id(0)` narrows an id.
Without those wraps most are linear, and are counted in closed form.
"""

import numpy as np

from zoo.analysis.counting.linear import linear_test
from zoo.analysis.counting.ranges import Ranges, representable
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.terms import Rewriter, Term
from zoo.analysis.symbolic.wrapping import WIDE, CounterUnwrapper


def _fits(term: Term, ranges: Ranges, width: int, signed: bool) -> bool:
    """Whether `term` stays within a type. What is unknown is taken to fit a wide one."""
    (low, high), (least, beyond) = ranges[term], representable(width, signed)
    is_unknown = np.isnan(low + high) & (width >= WIDE)
    return bool(((low >= least) & (high < beyond) | is_unknown).all())


class Simplifier(Rewriter):
    """Rewrites terms for the launches, ids and iterations that `ranges` covers."""

    def __init__(self, ranges: Ranges) -> None:
        super().__init__()
        self.ranges = ranges

    def concerns(self, term: Term) -> bool:
        return term.wraps

    def rebuilt(self, term: Term) -> Term:
        if term.op == "data":
            return term
        if term.op == "first":
            return self._first_failure(term)
        term = super().rebuilt(term)
        if term.depends_on_data:
            return term
        if term.op == "wrap" and _fits(term.operands[0], self.ranges, *term.value):
            return term.operands[0]
        return self._range_check(term) if term.op == "negative" else term

    def _first_failure(self, term: Term) -> Term:
        """Returns a `first` term without the wraps of its loop's counter, if they cannot happen.

        They cannot if the counter fits its type up to where the loop would end without them.
        """
        bit, condition = term.value, term.operands[0]
        unwrapped = CounterUnwrapper(bit)
        plain = _Outside(self, bit)(unwrapped(condition))
        if linear_test(plain, bit):
            first = terms.first_failure(plain, bit)
            inside = self.ranges.within(bit, self.ranges[first][1])
            if all(_fits(value, inside, *type_) for value, type_ in unwrapped.dropped):
                return first
        return terms.first_failure(_Outside(self, bit)(condition), bit)

    def _range_check(self, comparison: Term) -> Term:
        """Turns `(uint)(i - a) < b`, which compilers make of two comparisons, back into them."""
        for monomial, factor in comparison.operands[0].summands:
            wrap = monomial[0] if len(monomial) == 1 and factor == 1 else None
            if wrap and wrap.variables and wrap.op == "wrap" and not wrap.value[1]:
                value, rest = wrap.operands[0], comparison.operands[0] - wrap
                (low, high), lap = self.ranges[value], 2.0 ** wrap.value[0]
                # A negative value must wrap to one that fails the comparison.
                passes = low + lap + np.minimum(self.ranges[rest][0], 0) < 0
                if wrap.value[0] >= 8 and not (passes | (high >= lap)).any():
                    is_natural = terms.negation(terms.is_negative(value))
                    return terms.conjunction([is_natural, terms.is_negative(value + rest)])
        return comparison


class _Outside(Rewriter):
    """Simplifies the parts of a loop's test that do not vary with the loop's variable `bit`."""

    def __init__(self, simplifier: Simplifier, bit: int) -> None:
        super().__init__()
        self._simplifier, self._bit = simplifier, bit

    def concerns(self, term: Term) -> bool:
        return term.wraps

    def rebuilt(self, term: Term) -> Term:
        if term.op == "first" and term.variables & self._bit:
            return term
        if term.variables & self._bit or term.op in ("negative", "zero", "not"):
            return super().rebuilt(term)
        return self._simplifier(term)
