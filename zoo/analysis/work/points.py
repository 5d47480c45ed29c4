"""Terms evaluated at many points at once. A point is a launch and values of some variables."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.work.terms import (
    FUNCTIONS,
    ITEMS,
    Numbers,
    Term,
    atoms,
    line_in,
    prior,
    variable,
)

Positions = NDArray[np.intp]

ASSUMED_TRIPS = 16
"""Of a loop whose bound depends on data."""
_BUFFER = 2.0**46
"""Every buffer's address. It is above any index, and leaves offsets exact."""
_STEPPED = 64
"""Iterations that a search tries one by one: enough for a counter that doubles or halves."""
_ENDLESS = 2.0**50


def _line(condition: Term, bit: int) -> tuple[Term, Term] | None:
    negated = condition.op == "not"
    test = condition.operands[0] if negated else condition
    if test.op != "negative" and (negated or test.op != "zero"):
        return None
    return line_in(test.operands[0], variable(bit))


def is_linear(condition: Term, bit: int) -> bool:
    """Whether `condition` holds in one range of the variable `bit`, which `interval` finds."""
    return _line(condition, bit) is not None


def interval(condition: Term, bit: int, at: "PointSet") -> tuple[Numbers, Numbers]:
    """The first value for which `condition` holds, and the first beyond. NaN where unknown."""
    line, negated = _line(condition, bit), condition.op == "not"
    assert line
    start, slope = at[line[0]], at[line[1]]
    root = -start / np.where(slope == 0, 1, slope)
    if condition.op == "zero":
        low, high, always = np.ceil(root), np.floor(root) + 1, start == 0
    else:
        edge = np.where(slope > 0, np.ceil(root), np.floor(root) + 1)
        is_upper = (slope > 0) != negated
        low, high = np.where(is_upper, -np.inf, edge), np.where(is_upper, edge, np.inf)
        always = (start < 0) != negated
    low = np.where(slope == 0, -np.inf, low) + 0 * root
    return low, np.where(slope == 0, np.where(always, np.inf, -np.inf), high) + 0 * root


class PointSet:
    """Made by `of_launches`, and then by fixing variables. NaN stands for what is unknown."""

    def __init__(
        self, parent: "PointSet | None", origin: Positions, values: Mapping[Term, Numbers]
    ) -> None:
        self._parent, self._origin, self._values = parent, origin, dict(values)
        self._fixed = reduce(int.__or__, (term.uses for term in values), 0)
        self.launch: Positions = parent.launch[origin] if parent else origin
        """The position of each point's launch."""
        self._stated: Sequence[Mapping[int, float]] = parent._stated if parent else ()

    @classmethod
    def of_launches(
        cls, values: Mapping[Term, Numbers], trips: Sequence[Mapping[int, float]]
    ) -> "PointSet":
        """A point for each launch. `values` has its arguments and sizes."""
        points = cls(None, np.arange(len(trips)), values)
        points._stated = trips if any(trips) else ()
        return points

    def __len__(self) -> int:
        return len(self.launch)

    def fix(self, values: Mapping[int, Numbers], origin: Positions | None = None) -> "PointSet":
        """With these variables set. New point i is a copy of point `origin[i]`, or of point i."""
        origin = np.arange(len(self)) if origin is None else origin
        return PointSet(self, origin, {variable(bit): each for bit, each in values.items()})

    def __getitem__(self, term: Term) -> Numbers:
        if term not in self._values:
            if self._parent is not None and not term.uses & self._fixed:
                self._values[term] = self._parent[term][self._origin]
            else:
                self._values[term] = self._computed(term)
        return self._values[term]

    def _computed(self, term: Term) -> Numbers:
        op = term.op
        if op == "sum":
            products = (reduce(np.multiply, map(self.__getitem__, m), c) for m, c in term.value)
            return sum(products, np.zeros(len(self)))
        if op == "first":
            return self._first_failure(term.operands[0], term.value)
        operands = [self[operand] for operand in term.operands]
        if op in FUNCTIONS:
            return np.asarray(FUNCTIONS[op](*operands), np.float64)
        if op in ("negative", "zero"):
            holds = operands[0] < 0 if op == "negative" else operands[0] == 0
            undecided, chance = np.isnan(operands[0]), holds.astype(np.float64)
            return np.where(undecided, prior(term), chance) if undecided.any() else chance
        if op == "trips":
            return self._trips(operands, *term.value)
        if op == "passes":
            # A test that does not end its loop is passed in the last, unfinished iteration too.
            trips, *own = operands
            goes_on = reduce(np.minimum, own) > trips
            return trips + (goes_on & np.isnan(self.stated(term.value)))
        if op == "data":
            return self._scattered(term, operands)
        return np.full(len(self), _BUFFER if op == "buffer" else np.nan)

    def stated(self, line: int) -> Numbers:
        """The trip count that each point's launch gives for the loop on `line`, or NaN."""
        if not self._stated:
            return np.full(len(self), np.nan)
        return np.array([trips.get(line, np.nan) for trips in self._stated])[self.launch]

    def _trips(self, bounds: Sequence[Numbers], line: int, tested_last: bool) -> Numbers:
        """How often a loop goes round. If data may end it early, between a few and its bound."""
        known = reduce(np.fmin, bounds, np.full(len(self), np.inf))
        is_open = reduce(np.logical_or, map(np.isnan, bounds), np.zeros(len(self), bool))
        early = np.minimum(known, np.ceil(np.sqrt(known * ASSUMED_TRIPS)))
        assumed = ASSUMED_TRIPS - tested_last
        trips = np.where(np.isinf(known), assumed, np.where(is_open, early, known))
        stated = self.stated(line)
        return np.where(np.isnan(stated), trips, np.maximum(stated - tested_last, 0))

    def _first_failure(self, condition: Term, bit: int) -> Numbers:
        if is_linear(condition, bit):
            low, high = interval(condition, bit, self)
            return np.where(low > 0, 0, np.maximum(high, 0))
        if condition.op == "not" and is_linear(condition.operands[0], bit):
            # `i != n` fails at one value alone, which a search would step over.
            low, high = interval(condition.operands[0], bit, self)
            first = np.maximum(low, 0)
            return np.where(first >= high, np.inf, first)
        inner = (each for each in atoms([condition], "first") if each.uses & bit)
        if any(not is_linear(each.operands[0], each.value) for each in inner):
            return np.full(len(self), np.nan)  # Searches within searches take exponential time.
        # Step, then double, then bisect. `low` holds and `high` fails.
        low, high = np.full(len(self), -1.0), np.full(len(self), np.inf)
        while (is_open := (high - low > 1) & (low < _ENDLESS)).any():
            ahead = np.where(low < _STEPPED, low + 1, 2 * low)
            trial = np.where(np.isinf(high), ahead, np.floor((low + high) / 2))
            holds = self.fix({bit: trial})[condition]
            low = np.where(is_open & (holds >= 1), trial, low)
            high = np.where(is_open & (holds < 1), np.where(holds > 0, np.nan, trial), high)
        return high

    def _scattered(self, term: Term, sources: Sequence[Numbers]) -> Numbers:
        """A stand-in for data in an address: an index below the number of work-items."""
        mixed = np.full(len(self), term.key % 2**63, np.uint64)
        for source in sources:
            mixed = (mixed ^ (source + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        mixed = (mixed * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(11)
        limit = np.minimum(self[ITEMS], 256.0 ** term.value[1])
        return np.asarray(np.floor(mixed / 2.0**53 * limit))
