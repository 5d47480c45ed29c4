"""How often each scope runs in a launch, at a cost that does not grow with the launch.

A count is a sum over ids and iterations. Variables that share no condition are summed apart. A
condition that is linear in its last variable cuts that variable's range, which is exact. What is
left is evaluated at every point if there are few, and else at weighted samples.
"""

from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from zoo.analysis.work import terms
from zoo.analysis.work.conditions import PathCondition
from zoo.analysis.work.points import PointSet, Positions, interval, is_linear
from zoo.analysis.work.symbolic import CountedLoop
from zoo.analysis.work.terms import DATA, GLOBAL, GROUP, LOCAL, Numbers, Term, variable
from zoo.analysis.work.values import WARP

_POINTS = 2048
"""For one sum of one launch."""
_LOGIC = ("not", "and", "either")


class ExecutionCount(NamedTuple):
    """Of a scope, for each launch."""

    total: Numbers
    lanes: Numbers
    """With the idle lanes of each warp in which a work-item runs it."""
    group: Numbers
    """In the work-group that runs it most."""
    item: Numbers
    """In the work-item that runs it most."""


def without_data(condition: Term) -> Term:
    """With a chance in place of each part that depends on data."""
    if not condition.uses & DATA:
        return condition
    if condition.op in _LOGIC:
        return terms.call(condition.op, *map(without_data, condition.operands))
    return terms.number(terms.prior(condition))


def _samples(low: Numbers, extent: Numbers, most: Numbers) -> tuple[Positions, Numbers, Numbers]:
    """For each range, up to `most` values: the range that each is of, itself, and its weight.

    Strata narrow towards both ends, where edge cases lie. Their samples take each remainder by a
    power of two in turn, so that a condition such as `i % 4 == 0` gets its share.
    """
    counts = np.minimum(extent, most).astype(np.intp)
    origin = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(origin)) - (np.cumsum(counts) - counts)[origin]
    if (counts == extent).all():
        return origin, low[origin] + place, np.ones(len(origin))
    share = np.stack([place, place + 1]) / counts[origin]
    ease = share * share * share * (10 + share * (6 * share - 15))
    start, end = np.round((extent - counts)[origin] * ease) + (low[origin] + place)
    weight = end + 1 - start
    period = np.exp2(np.floor(np.log2(weight)))
    start += np.floor((weight - period) / 2)
    return origin, start + np.mod(place * 2654435761.0 - start, period), weight


def _largest(values: Numbers, origin: Positions, size: int) -> Numbers:
    largest = np.zeros(size)
    np.maximum.at(largest, origin, values)
    return largest


class ExecutionCounter:
    """For some launches. `sizes` has a point for each."""

    def __init__(self, sizes: PointSet, warp: int = WARP) -> None:
        self._at, self.warp = sizes, warp
        self.of = cache(self._of)
        self._sum = cache(self._summed)
        self._extents = {
            bit: size
            for ids, own in (
                (GROUP, terms.GROUPS),
                (LOCAL, terms.LOCAL_SIZE),
                (GLOBAL, terms.GLOBAL_SIZE),
            )
            for bit, size in zip(ids, own, strict=True)
        }
        group = sizes[terms.GROUP_SIZE]
        self._warp_fill = np.ceil(group / self.warp) * self.warp / group

    def with_warp(self, warp: int) -> "ExecutionCounter":
        """Returns a counter of the same launches for warps of another width."""
        return ExecutionCounter(self._at, warp)

    def iterations(self, loop: CountedLoop) -> Numbers:
        """[4, launches]: how often the loop's body runs, as the fields of `ExecutionCount`."""
        return np.array(self.of(loop.repeat)) + loop.tested_last * np.array(self.of(loop.entry))

    def mean_trips(self, loop: CountedLoop) -> Numbers:
        """How often the body runs each time that the loop is entered, and at least 1."""
        entries = np.maximum(self.of(loop.entry).total, 1e-9)
        return np.asarray(np.maximum(self.iterations(loop)[0] / entries, 1))

    def _of(self, path: PathCondition) -> ExecutionCount:
        chain = list(path.ancestors())[::-1]
        parts = [part for each in chain for part in terms.conjuncts(each.condition)]
        chance = np.ones((4, len(self._at)))
        chance[1] = self._warp_fill
        conditions = []
        for part in dict.fromkeys(parts):
            known = without_data(part)
            if known.uses:
                conditions.append(known)
            else:
                # If data sends neighbours different ways, their warp goes both.
                share = self._at[known]
                some = np.ceil(share) if part.uses & terms.NEIGHBOURS else share
                chance *= np.stack([share, some, share, some])

        uses = reduce(int.__or__, (each.uses for each in conditions), 0)
        ids = []
        for group, local, whole, size in zip(GROUP, LOCAL, GLOBAL, terms.LOCAL_SIZE, strict=True):
            ids += [group, local] if uses & (group | local) else [whole]
            if uses & (group | local):
                # Where the driver chooses the work-groups, the last is taken as partly filled.
                chance[:2] *= self._at[self._extents[whole]] / self._at[size * self._extents[group]]
                spell = terms.Substitution(
                    {variable(whole): variable(group) * size + variable(local)}
                )
                conditions = [spell(each) for each in conditions]

        # Loops that all work-items share come first, so that a guard inside one cuts an id's range.
        shared: list[int] = []
        own: list[int] = []
        for loop in (each for each in chain if each.iteration):
            (own if loop.condition.uses & (terms.IDS | sum(own)) else shared).append(loop.iteration)
        order = [*shared, *sorted(ids), *own]
        sums = list(order)
        for condition in conditions:
            linked = sum(mask for mask in sums if mask & condition.uses)
            sums = [mask for mask in sums if not mask & linked] + [linked]
        for mask in sums:
            variables = tuple(bit for bit in order if bit & mask)
            chance = chance * self._sum(variables, tuple(c for c in conditions if c.uses & mask))
        return ExecutionCount(*chance)

    def _summed(self, order: tuple[int, ...], conditions: tuple[Term, ...]) -> Numbers:
        """[4, launches]: the fields of `ExecutionCount`, over the variables in `order`."""
        cuts: dict[int, list[Term]] = {bit: [] for bit in order}
        tests: dict[int, list[Term]] = {bit: [] for bit in order}
        sampled = 0
        for condition in conditions:
            last = next(bit for bit in reversed(order) if bit & condition.uses)
            linear = is_linear(condition, last)
            (cuts if linear else tests)[last].append(condition)
            sampled |= condition.uses & ~(last * linear)

        def over(rest: Sequence[int], at: PointSet) -> Numbers:
            if not rest:
                return np.ones((4, len(at)))
            bit = rest[0]
            low, extent, share = self._range(bit, cuts[bit], at)
            if not bit & sampled:
                return share * self._whole(bit, extent, at) * over(rest[1:], at)
            room = _POINTS / np.bincount(at.launch)[at.launch]
            most = np.maximum(room ** (1 / sum(1 for each in rest if each & sampled)), 4)
            origin, values, weight = _samples(low, extent, np.floor(most + 1e-9))
            inside = at.fix({bit: values}, origin)
            runs = over(rest[1:], inside)
            for test in tests[bit]:
                runs = runs * np.nan_to_num(inside[test], nan=0.5)
            summed = np.stack([np.bincount(origin, row * weight, len(at)) for row in runs])
            if bit & terms.IDS:
                largest = np.stack([_largest(row, origin, len(at)) for row in runs])
                # Neighbours that a test sets apart still share their warps.
                scattered = bool(bit & terms.NEIGHBOURS) and bool(tests[bit])
                by_largest = np.array([False, scattered, bit not in LOCAL, True])[:, None]
                bound = largest * self._whole(bit, extent, at)
                bound[1] = np.minimum(bound[1], summed[1] * self.warp)
                summed = np.where(by_largest, bound, summed)
            return np.asarray(share * summed)

        return over(order, self._at)

    def _range(
        self, bit: int, cuts: Sequence[Term], at: PointSet
    ) -> tuple[Numbers, Numbers, Numbers]:
        """Its first value and its length, and the chance of the cuts that cannot be decided."""
        low, share = np.zeros(len(at)), np.ones(len(at))
        high = at[self._extents[bit]] if bit in self._extents else np.full(len(at), np.inf)
        for cut in cuts:
            start, end = interval(cut, bit, at)
            low, high = np.fmax(low, start), np.fmin(high, end)
            if (undecided := np.isnan(end)).any():
                share = np.where(undecided, share * terms.prior(cut), share)
        return low, np.maximum(high - low, 0), share

    def _whole(self, bit: int, extent: Numbers, at: PointSet) -> Numbers:
        """[4, points]: the fields of `ExecutionCount` for `extent` values of one variable."""
        if not bit & terms.IDS:
            return np.stack([extent] * 4)
        one, lanes = np.minimum(extent, 1), extent
        if bit & terms.NEIGHBOURS:
            lanes = np.minimum(np.ceil(extent / self.warp) * self.warp, at[self._extents[bit]])
        if bit in GLOBAL:
            group = np.minimum(extent, at[terms.LOCAL_SIZE[GLOBAL.index(bit)]])
        else:
            group = extent if bit in LOCAL else one
        return np.stack([extent, lanes, group, one])
