"""Terms evaluated at many points at once. A point is a launch and values of some variables."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.counting.linear import linear_test
from zoo.analysis.counting.ranges import Ranges
from zoo.analysis.symbolic import functions
from zoo.analysis.symbolic.functions import (
    DIVISIONS,
    EXACT,
    ON_NUMBERS,
    ON_RESIDUES,
    Numbers,
    Residues,
)
from zoo.analysis.symbolic.priors import prior
from zoo.analysis.symbolic.terms import ITEMS, Term, subterms, variable, variables_of
from zoo.analysis.symbolic.wrapping import CounterUnwrapper

Positions = NDArray[np.intp]

_FIRST_BUFFER, _BUFFER_BYTES, _BUFFERS = 2.0**46, 2.0**36, 2**14
"""Buffers get addresses that are far apart and above any index, and that leave offsets exact."""
_STEPS, _ROUNDS = 4, 128
"""The search for a loop's end tries so many iterations in a round, and gives up after so many."""
_ENDLESS = 2.0**50
_BATCH = 8


def batches(conditions: Sequence[Term]) -> Iterator[Sequence[Term]]:
    """Yields a few conditions at a time, so that memory need not hold the subterms of all."""
    return (conditions[start : start + _BATCH] for start in range(0, len(conditions), _BATCH))


class PointSet:
    """Values of terms at some points, where NaN stands for what is unknown.

    `points[term]` computes a term, and keeps it. The first set comes from `of_launches`, and each
    other from a parent by `fix`. A set asks its parent for the terms that it leaves unchanged.
    """

    def __init__(
        self, parent: "PointSet | None", origin: Positions, values: Mapping[Term, Numbers]
    ) -> None:
        self._parent, self._origin, self._values = parent, origin, dict(values)
        self._residues: dict[Term, Residues] = {}
        self._large: dict[Term, bool] = {}
        self._fixed = variables_of(values)
        self.launch: Positions = parent.launch[origin] if parent is not None else origin
        """The position of each point's launch."""
        self._stated: Sequence[Mapping[int, float]] = parent._stated if parent is not None else ()

    @classmethod
    def of_launches(
        cls, values: Mapping[Term, Numbers], trips: Sequence[Mapping[int, float]]
    ) -> "PointSet":
        """Returns a point for each launch, whose arguments and sizes are in `values`."""
        points = cls(None, np.arange(len(trips)), values)
        points._stated = trips if any(trips) else ()
        return points

    def __len__(self) -> int:
        return len(self.launch)

    def fix(self, values: Mapping[int, Numbers], origin: Positions | None = None) -> "PointSet":
        """Returns points with these variables set. Point i is a copy of `origin[i]`, or of i."""
        origin = np.arange(len(self)) if origin is None else origin
        return PointSet(self, origin, {variable(bit): value for bit, value in values.items()})

    def stated(self, line: int) -> Numbers:
        """Returns the trip count that each point's launch gives for the loop on `line`, or NaN."""
        if not self._stated:
            return np.full(len(self), np.nan)
        return np.array([trips.get(line, np.nan) for trips in self._stated], float)[self.launch]

    def __getitem__(self, term: Term) -> Numbers:
        if term not in self._values:
            if self._parent is not None and not term.variables & self._fixed:
                self._values[term] = self._parent[term][self._origin]
            else:
                self._values[term] = self._computed(term)
        return self._values[term]

    def chance(self, conditions: Sequence[Term]) -> Numbers:
        """Returns the chance that all of `conditions` hold. Only the last few are kept."""
        chance, known = np.ones(len(self)), (self._values, self._residues)
        for batch in batches(conditions):
            self._values, self._residues = dict(known[0]), dict(known[1])
            for condition in batch:
                chance *= np.where(np.isnan(self[condition]), 0.5, self[condition])
        return chance

    def _computed(self, term: Term) -> Numbers:
        op = term.op
        if op == "sum":
            return self._summed(term)
        if op == "first":
            return self._first_failure(term.operands[0], term.value)
        operands = [self[operand] for operand in term.operands]
        if op in ON_RESIDUES or (op == "wrap" and self._is_large(term.operands[0])):
            signed = op != "wrap" or term.value[1]
            residues = self._low_bits(term).view(np.int64 if signed else np.uint64)
            return np.where(self._is_unknown(term.operands), np.nan, residues)
        if op in ON_NUMBERS:
            result = np.asarray(ON_NUMBERS[op](*operands), np.float64)
            if op in DIVISIONS and self._is_large(term.operands[0]):
                size, is_negative = self._divided(term)
                fits = (np.abs(operands[0]) <= 2.0**64) & np.isfinite(result)
                return np.where(fits, size * np.where(is_negative, -1.0, 1.0), result)
            return result
        match op:
            case "wrap":
                laps = np.floor(operands[0] / 2.0 ** term.value[0] + term.value[1] / 2)
                return np.asarray(operands[0] - laps * 2.0 ** term.value[0])
            case "negative" | "zero":
                holds = operands[0] < 0 if op == "negative" else operands[0] == 0
                undecided, chance = np.isnan(operands[0]), holds.astype(np.float64)
                return np.where(undecided, prior(term), chance) if undecided.any() else chance
            case "avoids":
                constants = np.array(term.value)
                nearest = constants.take(constants.searchsorted(operands[0]), mode="clip")
                return np.where(np.isnan(operands[0]), prior(term), operands[0] != nearest)
            case "trips" | "passes":
                count = functions.trip_count if op == "trips" else functions.pass_count
                return count(operands, self.stated(term.value[0]), term.value[1])
            case "guessed":
                bound = reduce(np.minimum, operands, np.full(len(self), np.inf))
                return np.asarray(~np.isfinite(bound) & np.isnan(self.stated(term.value)), float)
            case "entered":
                stated = self.stated(term.value)
                passes = (
                    np.where(self._is_unknown(term.operands), 1, operands[0]) if operands else 1
                )
                return np.where(np.isnan(stated), passes, stated > 0).astype(np.float64)
            case "in_bounds":
                return np.ones(len(self))
            case "data":
                return self._scattered(term, operands)
            case "buffer":
                return np.full(len(self), _FIRST_BUFFER + term.key % _BUFFERS * _BUFFER_BYTES)
        return np.full(len(self), np.nan)

    def _summed(self, term: Term) -> Numbers:
        """Returns the values of a polynomial, which are exact wherever a double can hold them."""
        result = np.full(len(self), float(term.offset))
        for monomial, factor in term.summands[bool(term.offset) :]:
            product = reduce(np.multiply, map(self.__getitem__, monomial))
            result += product if factor == 1 else product * float(factor)
        large = [self[atom] for atom in term.operands if self._is_large(atom)]
        if large and all(isinstance(factor, int) for _, factor in term.summands):
            # The difference of two large integers may be small, and lost in their rounding.
            is_rounded = reduce(np.maximum, map(np.abs, large)) >= EXACT
            is_rounded &= np.abs(result) < 2.0**62
            return np.where(is_rounded, self._low_bits(term).view(np.int64), result)
        return result

    def _is_large(self, term: Term) -> bool:
        """Whether `term` or a part of its sum is anywhere too large for a double to hold."""
        if term not in self._large:
            parts = term.operands if term.op in ("sum", "product") else ()
            is_large = bool((np.abs(self[term]) >= EXACT).any())
            self._large[term] = is_large or any(map(self._is_large, parts))
        return self._large[term]

    def _is_unknown(self, terms: Sequence[Term]) -> NDArray[np.bool_]:
        """Returns where any of `terms` is unknown, rather than too large for a double."""
        unknown = np.zeros(len(self), bool)
        for term in terms:
            looks_inside = term.op in ("sum", "not", "negative", "zero")
            unknown |= self._is_unknown(term.operands) if looks_inside else np.isnan(self[term])
        return unknown

    def _low_bits(self, term: Term) -> Residues:
        """Returns the low 64 bits of an integer term, which are exact however large it is."""
        if term not in self._residues:
            if self._parent is not None and not term.variables & self._fixed:
                self._residues[term] = self._parent._low_bits(term)[self._origin]
            else:
                self._residues[term] = self._computed_bits(term)
        return self._residues[term]

    def _computed_bits(self, term: Term) -> Residues:
        op, parts = term.op, map(self._low_bits, term.operands)
        if op == "sum":
            result = np.zeros(len(self), np.uint64)
            for monomial, factor in term.summands:
                scale = np.full(len(self), int(factor) % 2**64, np.uint64)
                result += reduce(np.multiply, map(self._low_bits, monomial), scale)
            return result
        if op in ON_RESIDUES:
            return np.asarray(ON_RESIDUES[op](*parts))
        if op == "wrap":
            spare, signed = 64 - term.value[0], term.value[1]
            raised = (next(parts) << spare).view(np.int64 if signed else np.uint64)
            return np.asarray(raised >> spare).view(np.uint64)
        if op in DIVISIONS and self._is_large(term.operands[0]):
            size, is_negative = self._divided(term)
            return np.where(is_negative, -size, size)
        if not self._is_large(term):
            return functions.residues_of(self[term])
        match op:
            case "product" | "pow":
                return np.asarray(ON_NUMBERS[op](*parts))
            case "select":
                return np.where(self[term.operands[0]] >= 1, *list(parts)[1:])
            case "min" | "max":
                a, b = term.operands
                return np.where((self[a - b] < 0) == (op == "min"), *parts)
            case "abs":
                residues = next(parts)
                return np.where(self[term.operands[0]] < 0, -residues, residues)
        return functions.residues_of(self[term])

    def _divided(self, term: Term) -> tuple[Residues, NDArray[np.bool_]]:
        numbers = [self[operand] for operand in term.operands]
        return functions.divided(term.op, numbers, [*map(self._low_bits, term.operands)])

    def _first_failure(self, condition: Term, bit: int) -> Numbers:
        """Returns the first iteration that fails `condition`, or NaN if the search gives up.

        Each round skips a stretch of iterations if their bounds show that all pass, and then tries
        the next few. The stretches grow while that works, and shrink when it does not.
        """
        if test := linear_test(condition, bit):
            return test.first_failure(self[test.start], self[test.slope])
        first = np.full(len(self), np.nan)
        for inner in subterms([condition], "first"):
            if inner.variables & bit and not linear_test(
                CounterUnwrapper(inner.value)(inner.operands[0]), inner.value
            ):
                return first  # Searches within searches take exponential time.
        stretch = np.full(len(self), float(_STEPS))
        if test := linear_test(
            CounterUnwrapper(bit)(condition), bit
        ):  # Most counters do not overflow.
            likely = test.first_failure(self[test.start], self[test.slope])
            stretch = np.where(np.isfinite(likely), np.maximum(likely, 1), stretch)
        position, searched = np.zeros(len(self)), np.arange(len(self))
        for _ in range(_ROUNDS):
            box = {bit: (position, position + stretch - 1)}
            passes = Ranges(self.fix({}, searched), box)[condition][0] >= 1
            position = position + stretch * passes
            stretch = np.where(passes, 4 * stretch, np.ceil(stretch / 4))
            trials = (position[:, None] + np.arange(_STEPS)).ravel()
            tried = self.fix({bit: trials}, np.repeat(searched, _STEPS))
            is_unknown = tried._is_unknown([condition]).reshape(-1, _STEPS)
            holds = np.where(is_unknown, 0.5, tried[condition].reshape(-1, _STEPS))
            step = np.argmax(holds < 1, axis=1)
            chance = holds[np.arange(len(step)), step]
            first[searched] = np.where(chance <= 0, position + step, np.nan)
            first[searched[position >= _ENDLESS]] = np.inf
            if not (is_open := (chance >= 1) & (position < _ENDLESS)).any():
                break
            position, stretch = position[is_open] + _STEPS, stretch[is_open]
            searched = searched[is_open]
        return first

    def _scattered(self, term: Term, sources: Sequence[Numbers]) -> Numbers:
        """Returns a stand-in for data in an address: an index below the number of work-items."""
        limit = np.minimum(self[ITEMS], 256.0 ** term.value[1])
        return np.asarray(np.floor(functions.hashed(term.key, sources, len(self)) * limit))
