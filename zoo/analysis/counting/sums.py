"""Sums a product of conditions over ids and iterations, at a cost that their ranges do not set.

The variables are summed one inside the other. For each, in this order:

1. A condition that is linear in it cuts its range.
2. If nothing else depends on it, its length is a factor. A short range is tried in full.
3. If the conditions repeat, as `i % n == 0` does, one period stands for all.
4. Interval arithmetic drops the stretches where a condition fails, and finds those where nothing
   changes. The others are split, and split again, which finds the few values that matter.
5. What is still open is sampled, and the sum comes with an estimate of its variance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.counting.linear import LinearTest, linear_test
from zoo.analysis.counting.periods import period
from zoo.analysis.counting.points import PointSet, Positions, batches
from zoo.analysis.counting.ranges import Ranges
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.functions import Numbers, hashed
from zoo.analysis.symbolic.priors import prior
from zoo.analysis.symbolic.terms import GLOBAL, GROUP, Term

_SPLIT = 8
"""The parts into which an open stretch is split."""
_JITTER = 16
"""The values around a stratum's middle among which its sample lies."""


class Sum(NamedTuple):
    """A sum over ids and iterations. Each field has a value for each point."""

    total: Numbers
    group: Numbers
    """The largest part of `total` that falls to one work-group."""
    item: Numbers
    """The largest part that falls to one work-item."""
    variance: Numbers
    """The variance of `total`, which is 0 where nothing was sampled."""


class _Stretches(NamedTuple):
    """Consecutive values of one variable. Each stretch belongs to the outer point `origin`."""

    origin: Positions
    low: Numbers
    length: Numbers
    copies: Numbers
    """How many periods the stretch stands for."""
    is_steady: NDArray[np.bool_]
    """Whether no condition changes within it, so that one value stands for all."""

    def chosen(self, which: NDArray[np.bool_] | Positions) -> "_Stretches":
        """Returns the stretches that a mask or some positions select."""
        return _Stretches(*(column[which] for column in self))  # type: ignore[arg-type]


class Samples(NamedTuple):
    """Values of one variable. Each belongs to the outer point `origin`."""

    origin: Positions
    value: Numbers
    weight: Numbers
    """How many values each stands for."""
    spread: Numbers
    """What the variance of those values adds to that of the sum, as a factor."""
    stretch: Positions
    """The stretch that each was taken from."""


@dataclass(frozen=True)
class SumLevel:
    """One variable of a sum, at each of the points that the outer variables have made."""

    bit: int
    points: PointSet
    extent: Numbers
    """The length of its range after the cuts."""
    share: Numbers
    """The chance of the cuts that cannot be decided."""
    samples: Samples | None = None
    """The values that were tried, or None if only the length of the range matters."""
    chance: Numbers | float = 1.0
    """The chance of its other conditions, at each sample."""


def as_cut(condition: Term, bit: int) -> LinearTest | None:
    """Returns `condition` as a test that holds in one interval of the variable `bit`, if it is."""
    test = linear_test(condition.operands[0] if condition.op == "entered" else condition, bit)
    return None if test is None or test.has_hole else test


def _totals(values: Numbers, origin: Positions, size: int = 0) -> Numbers:
    """Returns the sum of the values that belong to each of `size` points."""
    return np.bincount(origin, values, size).astype(np.float64)


def _copies(counts: Positions) -> tuple[Positions, Positions]:
    """Returns, for `counts[i]` copies of each i, that i and the number of the copy."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def _folded(stretches: _Stretches, length: Numbers) -> _Stretches:
    """Returns one period of each stretch, in two parts since the first may occur once more."""
    origin, low, whole, _, is_steady = stretches
    length = np.where(length < whole, length, whole)
    copies, rest = np.divmod(whole, length)
    parts = (origin, origin), (low, low + rest), (rest, length - rest), (copies + 1, copies)
    folded = _Stretches(*(np.stack(pair, 1).ravel() for pair in (*parts, (is_steady,) * 2)))
    return folded.chosen(folded.length > 0)


def _split(stretches: _Stretches) -> _Stretches:
    """Returns each stretch in `_SPLIT` parts of about equal length."""
    counts = np.minimum(stretches.length, _SPLIT).astype(np.intp)
    owner, place = _copies(counts)
    parts = stretches.chosen(owner)
    start, end = (np.floor(parts.length * (edge / counts[owner])) for edge in (place, place + 1))
    return parts._replace(low=parts.low + start, length=end - start)


def _merged(pieces: Sequence[_Stretches]) -> _Stretches:
    """Returns the stretches in order, with open ones that touch joined."""
    stretches = _Stretches(*map(np.concatenate, zip(*pieces, strict=True)))
    stretches = stretches.chosen(np.lexsort((stretches.low, stretches.origin)))
    origin, low, length, copies, is_steady = stretches
    starts = np.ones(len(origin), bool)
    starts[1:] = (np.diff(origin) != 0) | (np.diff(copies) != 0) | (np.diff(low) != length[:-1])
    starts[1:] |= is_steady[1:] | is_steady[:-1]
    return stretches.chosen(starts)._replace(length=_totals(length, np.cumsum(starts) - 1))


def _sampled(stretches: _Stretches, most: Numbers, launch: Positions, seed: int) -> Samples:
    """Returns each value of the open stretches if `most` allows it, and else stratified samples.

    `most` and `launch` give each outer point's number of samples and its launch. Strata narrow to
    single values at both ends, where edge cases lie.
    """
    origin, low, length, copies, is_steady = stretches
    wanted = np.bincount(origin, length * ~is_steady, len(most))[origin]
    allowed = np.maximum(np.floor(most[origin] / 2 * length / np.maximum(wanted, 1)), 1)
    counts = np.where(is_steady, 1, np.where(wanted <= most[origin], length, allowed))
    stretch, place = _copies(counts.astype(np.intp))
    origin, low, length, copies, is_steady = stretches.chosen(stretch)
    if (counts == stretches.length).all():
        return Samples(origin, low + place, copies, np.zeros(len(origin)), stretch)
    counts = counts[stretch]
    singles = np.minimum(counts // _SPLIT, _SPLIT)
    share = np.clip((np.stack([place, place + 1]) - singles) / (counts - 2 * singles), 0, 1)
    ease = share * share * share * (10 + share * (6 * share - 15))  # Perlin's smootherstep.
    start, end = np.round((length - counts) * ease) + place
    width = end + 1 - start
    # The number within the launch keeps a launch's samples the same in any company.
    number = np.arange(len(origin)) - np.searchsorted(launch[origin], launch[origin])
    window = np.where(counts < _SPLIT, width, np.minimum(width, _JITTER))
    offset = np.floor((width - window) / 2 + hashed(seed, [number + 0.0], len(number)) * window)
    spread = width * (width - 1) * copies**2 * ~is_steady
    return Samples(origin, low + start + offset, width * copies, spread, stretch)


def _largest(values: Numbers, origin: Positions, size: int) -> Numbers:
    """Returns the largest of the values that belong to each of `size` points."""
    largest = np.zeros(size)
    np.maximum.at(largest, origin, values)
    return largest


def _noise(values: Numbers, samples: Samples, is_tested: bool) -> Numbers:
    """Returns each sample's part of the variance, from its difference to its neighbours."""
    is_pair = np.diff(samples.stretch) == 0
    steps = np.pad(np.diff(values) ** 2 * is_pair, 1)
    sizes = np.bincount(samples.stretch)[samples.stretch]
    noise = np.where(sizes > 1, (steps[1:] + steps[:-1]) / 4, values**2)
    # A condition may hold at values that no sample hit, so allow for one more hit in each range.
    typical = np.maximum(_largest(values, samples.origin, samples.origin[-1] + 1), 1)
    is_empty = np.bincount(samples.origin, values)[samples.origin] == 0
    unseen = typical[samples.origin] ** 2 / np.bincount(samples.origin)[samples.origin]
    return np.asarray(samples.spread * (noise + unseen * (is_tested | is_empty)))


class Summation:
    """The sum of the product of `conditions` over the variables of `order`, outermost first.

    Each variable runs from 0 to its `last` value in each launch, at most.
    """

    def __init__(
        self, order: Sequence[int], conditions: Sequence[Term], last: Mapping[int, Numbers]
    ) -> None:
        self.order, self.last = order, last
        self.conditions = terms.with_merged_inequalities(conditions)
        self.cuts: dict[int, list[Term]] = {bit: [] for bit in order}
        """For each variable, the linear conditions in which it is the innermost."""
        self.tests: dict[int, list[Term]] = {bit: [] for bit in order}
        """For each variable, the other conditions in which it is the innermost."""
        self._longest = {bit: last[bit] + 1 for bit in order}
        """The length of each variable's range, by which the points are shared out."""
        self.tried = 0
        """The mask of the variables whose values have to be tried one by one."""
        for condition in self.conditions:
            bit = next(bit for bit in reversed(order) if bit & condition.variables)
            is_cut = as_cut(condition, bit) is not None
            (self.cuts if is_cut else self.tests)[bit].append(condition)
            self.tried |= condition.variables & ~(bit * is_cut)

    def cut(self, bit: int, points: PointSet) -> tuple[Numbers, Numbers, Numbers]:
        """Returns a variable's first value, its number of values, and undecided cuts' chance."""
        low, share = np.zeros(len(points)), np.ones(len(points))
        high = self.last[bit][points.launch] + 1
        for cut in self.cuts[bit]:
            test = as_cut(cut, bit)
            assert test
            start, end = test.interval(points[test.start], points[test.slope])
            if cut.op == "entered":
                stated = points.stated(cut.value)
                start, end = (np.where(np.isnan(stated), edge, np.nan) for edge in (start, end))
                share = share * (stated != 0)
            low, high = np.fmax(low, start), np.fmin(high, end)
            if (undecided := np.isnan(end)).any():
                share = np.where(undecided, share * prior(cut), share)
        extent = np.maximum(high - low, 0)
        return np.where(extent > 0, low, 0), extent, share

    def levels(
        self, inputs: PointSet, budget: int, spread: int = 0
    ) -> tuple[list[SumLevel], PointSet]:
        """Returns the levels of the sum and its innermost points, about `budget` for each launch.

        The variables in `spread` are sampled all over their ranges, even where nothing changes.
        """
        levels, points, alive = [], inputs, np.ones(len(inputs), bool)
        tried = self.tried | spread
        for depth, bit in enumerate(self.order):
            low, extent, share = self.cut(bit, points)
            extent = np.where(alive & (share > 0), extent, 0)
            alive = extent > 0
            if not bit & tried:
                levels.append(SumLevel(bit, points, extent, share))
                continue
            inner = [other for other in self.order[depth + 1 :] if other & tried]
            most = self._allowance(points.launch, alive, inner, budget)
            origin = np.flatnonzero(alive)
            copies, is_steady = np.ones(len(origin)), np.zeros(len(origin), bool)
            stretches = _Stretches(origin, low[origin], extent[origin], copies, is_steady)
            if (extent > most).any():
                stretches = self._narrowed(depth, points, stretches, most, bool(spread))
            samples = _sampled(stretches, most, points.launch, bit)
            inside = points.fix({bit: samples.value}, samples.origin)
            chance = inside.chance(self.tests[bit])
            levels.append(SumLevel(bit, points, extent, share, samples, chance))
            points, alive = inside, chance > 0
        return levels, points

    def _allowance(
        self, launch: Positions, alive: NDArray[np.bool_], inner: Sequence[int], budget: int
    ) -> Numbers:
        """Returns how many values of one variable each point may try.

        A launch's `budget` is shared among its points that are `alive`, and each point's part then
        between this variable and the `inner` ones. What a short range leaves goes to this variable.
        """
        lengths = [self._longest[bit][launch] for bit in inner]
        room = budget / np.maximum(np.bincount(launch, alive)[launch], 1)
        fair = room ** (1 / sum((length > 2 for length in lengths), 1))
        most = reduce(np.divide, (np.minimum(length, fair) for length in lengths), room)
        return np.asarray(np.floor(np.maximum(np.minimum(room, _SPLIT), most) + 1e-9).clip(1))

    def _narrowed(
        self, depth: int, points: PointSet, stretches: _Stretches, most: Numbers, spread: bool
    ) -> _Stretches:
        """Returns the parts of the stretches in which the conditions can hold.

        These are steps 3 and 4. Splitting stops once a point's open values are few enough to try,
        or its parts would be more than `most`.
        """
        bit, inner = self.order[depth], self.order[depth + 1 :]
        conditions = [c for c in self.conditions if c.variables & bit and c not in self.cuts[bit]]

        def ranges(of: _Stretches) -> Ranges:
            outer = points.fix({}, of.origin)
            box = {b: (np.zeros(len(outer)), self.last[b][outer.launch]) for b in inner}
            return Ranges(outer, box | {bit: (of.low, of.low + of.length - 1)})

        is_long = stretches.length > most[stretches.origin]
        settled, pending = [stretches.chosen(~is_long)], stretches.chosen(is_long)
        if not spread and len(pending.origin):
            pending = _folded(pending, period(conditions, bit, ranges(pending)))
        kept = np.zeros(len(points))
        whole = np.bincount(pending.origin, pending.length, len(points))
        while len(pending.origin):
            may_hold, is_steady, bounds = pending.length > 0, pending.length > 0, ranges(pending)
            for batch in batches(conditions):
                bounds = Ranges(bounds.points, bounds.box)
                for condition in batch:
                    may_hold &= ~(bounds[condition][1] <= 0)
                if is_steady.any():
                    is_steady &= bounds.ignores(batch, bit)
            is_steady &= may_hold
            settled.append(pending._replace(is_steady=is_steady & (not spread)).chosen(is_steady))
            kept += np.bincount(pending.origin, is_steady, len(points))
            pending = pending.chosen(may_hold & ~is_steady)
            parts = np.bincount(pending.origin, minlength=len(points)) * _SPLIT
            values = np.bincount(pending.origin, pending.length, len(points))
            goes_on = ((kept + values > most) & (kept + parts <= most))[pending.origin]
            goes_on &= pending.length > 1
            if not self.tests[bit]:  # An inner loop's length that changes everywhere has no steps.
                goes_on &= ((parts == _SPLIT) | (values < whole))[pending.origin]
            settled.append(pending.chosen(~goes_on))
            pending = _split(pending.chosen(goes_on))
        return _merged(settled)

    def depth(self, launch: int) -> int:
        """Returns how many variables with long ranges have to be tried in a launch, at least 1."""
        return max(sum(self._longest[bit][launch] > 2 for bit in terms.bits(self.tried)), 1)

    def total(self, inputs: PointSet, budget: int) -> Sum:
        """Returns the sum for each point of `inputs`."""
        levels, points = self.levels(inputs, budget)
        for level in levels:  # A second try knows how long the ranges really are.
            longest = _largest(level.extent, level.points.launch, len(self._longest[level.bit]))
            self._longest[level.bit][inputs.launch] = np.maximum(longest[inputs.launch], 1)
        one = np.ones(len(points))
        inner = Sum(one, one, one, 0 * one)
        for level in reversed(levels):
            inner = self._over(level, inner)
        return inner

    def _over(self, level: SumLevel, inner: Sum) -> Sum:
        """Returns the sum over one variable, given that over the variables inside it."""
        bit, samples, extent, size = level.bit, level.samples, level.extent, len(level.points)
        if samples is None or not len(samples.origin):
            inner = Sum(*np.zeros((4, size))) if samples else inner
            total, group, item = (row * extent for row in inner[:3])
            variance, passed = inner.variance * extent**2, np.ones(size)
            largest = [row * (extent > 0) for row in inner[1:3]]
        else:
            origin, weight = samples.origin, samples.weight
            rows = [row * level.chance for row in inner[:3]]
            total, group, item = (_totals(row * weight, origin, size) for row in rows)
            noise = inner.variance * (weight * level.chance) ** 2
            if samples.spread.any():
                noise = noise + _noise(rows[0], samples, bool(self.tests[bit]))
            variance = _totals(noise, origin, size)
            passed = np.bincount(origin, weight * (rows[0] > 0), size) / np.maximum(extent, 1)
            largest = [_largest(row, origin, size) for row in rows[1:]]
        if bit & terms.IDS:
            item = largest[1]
        if bit in GROUP:
            group = largest[0]
        elif bit in GLOBAL:
            side = np.minimum(extent, level.points[terms.LOCAL_SIZE[GLOBAL.index(bit)]])
            group = np.minimum(group, largest[0] * np.maximum(side * passed, 1))
        share = level.share
        return Sum(total * share, group * share, item * share, variance * share**2)
