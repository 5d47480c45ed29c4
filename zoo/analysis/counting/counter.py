"""How often each part of a kernel runs in a launch, at a cost that does not grow with the launch.

A count is the sum of a path's conditions over the ids and iterations. Variables that share no
condition are summed apart, by `sums`. Conditions on data contribute their chances.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from zoo.analysis.counting import warps
from zoo.analysis.counting.overflow import Simplifier
from zoo.analysis.counting.points import PointSet, Positions
from zoo.analysis.counting.ranges import Ranges
from zoo.analysis.counting.sums import Sum, Summation
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.conditions import PathCondition
from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.kernel import CountedLoop
from zoo.analysis.symbolic.priors import without_data
from zoo.analysis.symbolic.terms import GLOBAL, GROUP, LOCAL, Substitution, Term, variable
from zoo.analysis.symbolic.values import WARP

_POINTS, _MORE_POINTS = 2**12, 2**18
"""The points for one sum of one launch: at first, and again if its error is above `_TOLERANCE`."""
_TOLERANCE = 0.001
_SECOND_TRIES = 6
"""How many sums of one launch get `_MORE_POINTS`, which bounds the time."""
_DEEPEST_RETRY = 4
"""More points would not help a sum that samples more variables than this."""

_RELATIONS = {"negative": ("<", ">="), "zero": ("==", "!=")}

Key = tuple[tuple[int, ...], tuple[Term, ...]]
"""The variables of a sum, outermost first, and its conditions."""


class ExecutionCount(NamedTuple):
    """How often some code runs, in each launch."""

    total: Numbers
    lanes: Numbers
    """The width of a warp, times how often a warp runs the code."""
    group: Numbers
    """The count of the work-group that runs the code most."""
    item: Numbers
    """The count of the work-item that runs the code most."""


@dataclass(frozen=True)
class _Path:
    """The conditions from the kernel's start to some code, simplified for the launches."""

    simplify: Simplifier
    chance: Numbers
    """That of the conditions that are left with no variable."""
    conditions: tuple[Term, ...] = ()
    on_data: tuple[Term, ...] = ()
    """The conditions on data that `chance` includes."""
    shared_loops: tuple[int, ...] = ()
    own_loops: tuple[int, ...] = ()
    """The loops whose trip counts differ between work-items."""

    @property
    def last(self) -> dict[int, Numbers]:
        """The greatest value of each variable."""
        return {bit: bounds[1] for bit, bounds in self.simplify.ranges.box.items()}


def _uses(conditions: Sequence[Term]) -> int:
    return reduce(int.__or__, (condition.uses for condition in conditions), 0)


@lru_cache(maxsize=4096)
def _comparison(condition: Term) -> tuple[Term, str, float]:
    """Returns a condition as `x + offset` in a relation to 0, or as itself with no relation."""
    is_negated = condition.op == "not"
    test = condition.operands[0] if is_negated else condition
    if test.op not in _RELATIONS:
        return condition, "", 0
    difference = test.operands[0]
    return difference - difference.offset, _RELATIONS[test.op][is_negated], difference.offset


def _implies(a: Term, b: Term) -> bool:
    """Whether `b` holds wherever `a` does, because they compare one value with two constants."""
    (x, first, p), (y, second, q) = _comparison(a), _comparison(b)
    if a is b or x is not y:
        return a is b
    implied = {("<", "<"): p >= q, (">=", ">="): p <= q, ("==", "!="): p != q}
    return implied.get((first, second), False)


class ExecutionCounter:
    """Counts for the launches of `sizes`, on a device whose warps have `warp` lanes."""

    def __init__(self, sizes: PointSet, warp: int = WARP) -> None:
        self._sizes, self.warp = sizes, warp
        one = np.ones(len(sizes))
        box = {bit: (0 * one, sizes[extent] - 1) for bit, extent in terms.EXTENTS.items()}
        self._paths: dict[PathCondition | None, _Path] = {
            None: _Path(Simplifier(Ranges(sizes, box)), one)
        }
        self._totals: dict[PathCondition, tuple[Sum, Key]] = {}
        self._sums: dict[Key, Sum] = {}
        self._second_tries = np.zeros(len(sizes))
        self._counts: dict[tuple[PathCondition, int], ExecutionCount] = {}
        self._ratios: dict[tuple[Key | Term, int], Numbers] = {}
        self._respellings = []
        for group, local, whole, side in zip(GROUP, LOCAL, GLOBAL, terms.LOCAL_SIZE, strict=True):
            start = variable(group) * side
            joined = Substitution({variable(local): variable(whole) - start})
            self._respellings.append(
                (joined, Substitution({variable(whole): start + variable(local)}))
            )

    def with_warp(self, warp: int) -> "ExecutionCounter":
        """Returns a counter for warps of another width, which shares this one's sums."""
        counter = copy.copy(self)
        counter.warp = warp
        return counter

    def total(self, path: PathCondition) -> Numbers:
        """Returns `of(path).total`, without the work of looking at warps."""
        return self._total(path)[0].total

    def sampling_error(self, path: PathCondition) -> Numbers:
        """Returns the standard error of `total(path)`, which is 0 for an exact count."""
        return np.sqrt(self._total(path)[0].variance)

    def of(self, path: PathCondition) -> ExecutionCount:
        """Returns how often the code with this path condition runs."""
        if (path, self.warp) not in self._counts:
            (total, group, item, _), key = self._total(path)
            lanes, busiest = self._divergence(self._path(path), key)
            count = ExecutionCount(total, total * lanes, group, item * busiest)
            self._counts[path, self.warp] = count
        return self._counts[path, self.warp]

    def iterations(self, loop: CountedLoop) -> Numbers:
        """Returns how often the loop's body runs: a row for each field of `ExecutionCount`."""
        return np.array(self.of(loop.body if loop.tested_last else loop.repeat))

    def mean_trips(self, loop: CountedLoop) -> Numbers:
        """Returns how often the body runs each time that the loop is entered, and at least 1."""
        runs = self.total(loop.body if loop.tested_last else loop.repeat)
        return np.asarray(np.maximum(runs / np.maximum(self.total(loop.entry), 1e-9), 1))

    def _path(self, path: PathCondition) -> _Path:
        new = []
        for step in path.ancestors():
            if step in self._paths:
                break
            new.append(step)
        for step in reversed(new):
            self._paths[step] = self._extended(self._paths[step.parent], step)
        return self._paths[path]

    def _extended(self, path: _Path, step: PathCondition) -> _Path:
        simplify, chance, on_data = path.simplify, path.chance, path.on_data
        shared, own, conditions = path.shared_loops, path.own_loops, path.conditions
        if bit := step.iteration:
            trips = simplify(variable(bit) - 1 - step.condition.operands[0])
            simplify = Simplifier(simplify.ranges.within(bit, simplify.ranges[trips][1]))
            if trips.uses & (terms.IDS | sum(own)):
                own += (bit,)
            else:
                shared += (bit,)
            conditions += (terms.negative(variable(bit) - trips - 1),)
        for part in terms.conjuncts(step.condition) if not bit else ():
            if part in on_data:
                continue
            for known in terms.conjuncts(simplify(without_data(part))):
                low, high = simplify.ranges[known]
                if (low == high).all():
                    chance = chance * low
                    on_data += (part,) * (part.depends_on_data and known.constant is not None)
                elif not any(_implies(old, known) for old in conditions):
                    # An unrolled loop repeats its test hundreds of times, and the last says it all.
                    weaker = {old for old in conditions if _implies(known, old)}
                    conditions = (*(old for old in conditions if old not in weaker), known)
        return _Path(simplify, chance, conditions, on_data, shared, own)

    def _total(self, path: PathCondition) -> tuple[Sum, Key]:
        """Returns a path's sum, and the part of it in which a warp's work-items differ."""
        if path in self._totals:
            return self._totals[path]
        known, sizes = self._path(path), self._sizes
        conditions, ids, filled = known.conditions, [], np.ones(len(sizes))
        for axis, (joined, apart) in enumerate(self._respellings):
            group, local, whole = GROUP[axis], LOCAL[axis], GLOBAL[axis]
            if _uses(conditions) & group and _uses(conditions) & local:
                # CUDA spells a global id as its group's start plus its local id.
                respelled = tuple(map(joined, conditions))
                conditions = conditions if _uses(respelled) & group else respelled
            if _uses(conditions) & (group | local):
                ids += [group, local]
                conditions = tuple(map(apart, conditions))
                # Where the driver chooses the work-groups, the last is taken as partly filled.
                covered = sizes[terms.LOCAL_SIZE[axis] * terms.GROUPS[axis]]
                filled *= sizes[terms.GLOBAL_SIZE[axis]] / covered
            else:
                ids.append(whole)
        chance = reduce(np.multiply, (sizes[c] for c in conditions if not c.uses), known.chance)
        # Loops that all work-items share come first, so that a guard inside one cuts an id's range.
        order = [*known.shared_loops, *sorted(ids), *known.own_loops]
        masks = list(order)
        for condition in conditions:
            linked = sum(mask for mask in masks if mask & condition.uses)
            masks = [mask for mask in masks if not mask & linked] + [linked] * bool(linked)

        def key(mask: int) -> Key:
            return tuple(b for b in order if b & mask), tuple(
                c for c in conditions if c.uses & mask
            )

        result = Sum(chance * filled, chance, chance, 0 * chance)
        for mask in masks if chance.any() else ():
            part = self._sum(key(mask), known)
            result = Sum(
                result.total * part.total,
                result.group * part.group,
                result.item * part.item,
                result.variance * part.total**2 + part.variance * result.total**2,
            )
        diverging = sum(mask for mask in masks if mask & _uses(conditions) & terms.ITEM_IDS)
        self._totals[path] = result, key(diverging * bool(result.total.any()))
        return self._totals[path]

    def _sum(self, key: Key, path: _Path) -> Sum:
        """Returns one sum, which is tried again for each launch in which it came out rough."""
        if key not in self._sums:
            summation = Summation(*key, path.last)
            result = self._sums[key] = summation.total(self._sizes, _POINTS)

            def rough() -> Positions:
                return np.flatnonzero(np.sqrt(result.variance) > _TOLERANCE * result.total)

            def again(launches: Positions, budget: int) -> None:
                better = summation.total(self._sizes.fix({}, launches), budget)
                for row, values in zip(result, better, strict=True):
                    row[launches] = values

            if summation.tried.bit_count() > 2 and len(rough()):
                again(rough(), _POINTS)  # It now knows which of the ranges are short.
            for launch in rough():
                depth = summation.depth(launch)
                if depth <= _DEEPEST_RETRY and self._second_tries[launch] < _SECOND_TRIES:
                    self._second_tries[launch] += 1
                    again(np.array([launch]), _MORE_POINTS // depth)
        return self._sums[key]

    def _divergence(self, path: _Path, key: Key) -> tuple[Numbers, Numbers]:
        """Returns a warp's lanes for each work-item that runs, and its runs for each of theirs.

        If data sends its work-items different ways, a warp runs code that any of them runs.
        """
        sizes, warp = self._sizes, self.warp
        if (key, warp) not in self._ratios:
            summation = Summation(*key, path.last)
            self._ratios[key, warp] = warps.lanes_per_item(summation, path.last, sizes, warp)
        ratio = self._ratios[key, warp]
        chance, draws = np.ones((2, len(sizes)))
        for condition in path.on_data:
            if (condition, warp) not in self._ratios:
                self._ratios[condition, warp] = warps.distinct_in_warp(condition, sizes, warp)
            distinct = self._ratios[condition, warp]
            chance = chance * np.where(distinct > 1, sizes[without_data(condition)], 1)
            draws = np.maximum(draws, distinct)
        draws = np.minimum(draws, warp / ratio)
        more = np.where(chance > 1e-9, (1 - (1 - chance) ** draws) / chance, draws)
        return ratio * more, more
