"""How often each part of a kernel runs in a launch, at a cost that does not grow with the launch.

A count is the sum of a path's conditions over the ids and iterations. Variables that share no
condition are summed apart, by `sums`. Conditions on data contribute their chances.
"""

from dataclasses import dataclass, replace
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
from zoo.analysis.symbolic.terms import (
    GLOBAL,
    GROUP,
    LOCAL,
    Substitution,
    Term,
    variable,
    variables_of,
)

_POINTS, _MORE_POINTS = 2**12, 2**18
"""The points for one sum of one launch: at first, and again if its error is above `_TOLERANCE`."""
_TOLERANCE = 0.001
_SECOND_TRIES = 6
"""How many sums of one launch get `_MORE_POINTS`, which bounds the time."""
_DEEPEST_RETRY = 4
"""More points would not help a sum that samples more variables than this."""

_RELATIONS = (("<", ">="), ("==", "!="))
"""A comparison's sign, by whether it is an equality and by whether it is negated."""


class _SumKey(NamedTuple):
    """What is summed. Paths that have the same key share the result."""

    order: tuple[int, ...]
    """The variables, outermost first."""
    conditions: tuple[Term, ...]

    def restricted(self, mask: int) -> "_SumKey":
        """Returns the sum over only the variables in `mask`, of the conditions on them."""
        order = tuple(bit for bit in self.order if bit & mask)
        return _SumKey(order, tuple(c for c in self.conditions if c.variables & mask))

    def independent_masks(self) -> list[int]:
        """Returns the sets of variables that no condition links, and that can be summed apart."""
        masks = list(self.order)
        for condition in self.conditions:
            if linked := sum(mask for mask in masks if mask & condition.variables):
                masks = [*(mask for mask in masks if not mask & linked), linked]
        return masks


class ExecutionCount(NamedTuple):
    """How often some code runs, in each launch."""

    total: Numbers
    """The count of all work-items together."""
    lanes: Numbers
    """The width of a warp, times how often a warp runs the code."""
    group: Numbers
    """The count of the work-group that runs the code most."""
    item: Numbers
    """The count of the work-item that runs the code most."""


@dataclass(frozen=True)
class _SimplifiedPath:
    """The conditions from the kernel's start to some code, simplified for the launches."""

    simplify: Simplifier
    """It knows the range of each id, and of each loop that the path has entered."""
    chance: Numbers
    """The chance of the conditions that are left with no variable."""
    conditions: tuple[Term, ...] = ()
    """The conditions that still vary."""
    on_data: tuple[Term, ...] = ()
    """The conditions on data that `chance` includes."""
    shared_loops: tuple[int, ...] = ()
    """The loops whose trip counts are the same in all work-items."""
    divergent_loops: tuple[int, ...] = ()
    """The loops whose trip counts differ between work-items."""

    @property
    def last(self) -> dict[int, Numbers]:
        """The greatest value of each variable."""
        return {bit: bounds[1] for bit, bounds in self.simplify.ranges.box.items()}


@lru_cache(maxsize=4096)
def _comparison(condition: Term) -> tuple[Term, str, float]:
    """Returns a condition as `x + offset` in a relation to 0, or as itself with no relation."""
    if not (comparison := terms.as_comparison(condition)):
        return condition, "", 0
    difference, is_equality, is_negated = comparison
    x, offset = terms.split_constant(difference)
    return x, _RELATIONS[is_equality][is_negated], offset


def _implies(a: Term, b: Term) -> bool:
    """Whether `b` holds wherever `a` does, because they compare one value with two constants."""
    (x, first, p), (y, second, q) = _comparison(a), _comparison(b)
    if a is b or x is not y:
        return a is b
    implied = {("<", "<"): p >= q, (">=", ">="): p <= q, ("==", "!="): p != q}
    return implied.get((first, second), False)


def _inside_loop(path: _SimplifiedPath, header: PathCondition) -> _SimplifiedPath:
    """Returns `path` with the variable of the loop whose header runs under `header`."""
    bit, ranges = header.iteration, path.simplify.ranges
    # The header's condition is `k - trips - 1 < 0`.
    trips = path.simplify(variable(bit) - 1 - header.condition.operands[0])
    inside = replace(
        path,
        simplify=Simplifier(ranges.within(bit, ranges[trips][1])),
        conditions=(*path.conditions, terms.is_negative(variable(bit) - trips - 1)),
    )
    if trips.variables & (terms.IDS | sum(path.divergent_loops)):
        return replace(inside, divergent_loops=(*path.divergent_loops, bit))
    return replace(inside, shared_loops=(*path.shared_loops, bit))


def _under_condition(path: _SimplifiedPath, step: PathCondition) -> _SimplifiedPath:
    """Returns `path` with the condition of `step`. Parts that cannot vary become a chance."""
    chance, conditions, on_data = path.chance, path.conditions, path.on_data
    for part in terms.conjuncts(step.condition):
        if part in on_data:
            continue
        for new in terms.conjuncts(path.simplify(without_data(part))):
            low, high = path.simplify.ranges[new]
            if (low == high).all():
                chance = chance * low
                if part.depends_on_data and new.constant is not None:
                    on_data += (part,)
            elif not any(_implies(old, new) for old in conditions):
                # An unrolled loop repeats its test hundreds of times, and the last says it all.
                conditions = (*(old for old in conditions if not _implies(new, old)), new)
    return replace(path, chance=chance, conditions=conditions, on_data=on_data)


class _IdSpelling:
    """Rewrites conditions on the ids of one dimension, so that they use independent variables.

    A global id is its group's start plus its local id, so a sum runs either over the global id or
    over the other two.
    """

    def __init__(self, axis: int) -> None:
        self._group, self._local, self._global = GROUP[axis], LOCAL[axis], GLOBAL[axis]
        local, whole = variable(self._local), variable(self._global)
        start = variable(self._group) * terms.LOCAL_SIZE[axis]
        self._by_global = Substitution({local: whole - start})
        self._by_group = Substitution({whole: start + local})

    def __call__(self, conditions: tuple[Term, ...]) -> tuple[tuple[Term, ...], list[int]]:
        """Returns the rewritten conditions, and the ids to sum over."""
        used = variables_of(conditions)
        if used & self._group and used & self._local:
            # CUDA spells a global id as its group's start plus its local id.
            rewritten = tuple(map(self._by_global, conditions))
            if not variables_of(rewritten) & self._group:
                conditions, used = rewritten, variables_of(rewritten)
        if used & (self._group | self._local):
            return tuple(map(self._by_group, conditions)), [self._group, self._local]
        return conditions, [self._global]


class ExecutionCounter:
    """Counts how often code runs in the launches of `inputs`, whose warps have `warp` lanes."""

    def __init__(self, inputs: PointSet, warp: int) -> None:
        self._inputs, self._warp = inputs, warp
        one = np.ones(len(inputs))
        box = {bit: (0 * one, inputs[extent] - 1) for bit, extent in terms.EXTENTS.items()}
        self._paths: dict[PathCondition | None, _SimplifiedPath] = {
            None: _SimplifiedPath(Simplifier(Ranges(inputs, box)), one)
        }
        self._spellings = [_IdSpelling(axis) for axis in range(3)]
        self._second_tries = np.zeros(len(inputs))
        # Each result is kept, since many blocks share a path, and many paths share a sum.
        self._totals: dict[PathCondition, tuple[Sum, _SumKey]] = {}
        self._sums: dict[_SumKey, Sum] = {}
        self._counts: dict[tuple[PathCondition, int], ExecutionCount] = {}
        self._lanes_per_item: dict[tuple[_SumKey, int], Numbers] = {}
        self._distinct_data: dict[tuple[Term, int], Numbers] = {}
        self._latest: dict[_SumKey, warps.Divergence] = {}
        """Only one sum's samples are kept. They are large, and its widths are asked for in turn."""

    def total(self, path: PathCondition) -> Numbers:
        """Returns `count(path).total`, without the work of looking at warps."""
        return self._total(path)[0].total

    def sampling_error(self, path: PathCondition) -> Numbers:
        """Returns the standard error of `total(path)`, which is 0 for an exact count."""
        return np.sqrt(self._total(path)[0].variance)

    def count(self, path: PathCondition, warp: int | None = None) -> ExecutionCount:
        """Returns how often the code under `path` runs. `warp` asks for another width of warp."""
        warp = warp or self._warp
        if (path, warp) not in self._counts:
            (total, group, item, _), key = self._total(path)
            lanes, busiest = self._divergence(self._simplified(path), key, warp)
            self._counts[path, warp] = ExecutionCount(total, total * lanes, group, item * busiest)
        return self._counts[path, warp]

    def mean_trips(self, loop: CountedLoop) -> Numbers:
        """Returns how often the body runs each time that the loop is entered, and at least 1."""
        runs = self.total(loop.body)
        return np.asarray(np.maximum(runs / np.maximum(self.total(loop.entry), 1e-9), 1))

    def _simplified(self, path: PathCondition) -> _SimplifiedPath:
        """Returns the conditions of `path`, by extending those of its nearest known ancestor."""
        new = []
        for step in path.ancestors():
            if step in self._paths:
                break
            new.append(step)
        for step in reversed(new):
            extend = _inside_loop if step.iteration else _under_condition
            self._paths[step] = extend(self._paths[step.parent], step)
        return self._paths[path]

    def _total(self, path: PathCondition) -> tuple[Sum, _SumKey]:
        """Returns a path's sum, and the part of it in which a warp's work-items differ."""
        if path in self._totals:
            return self._totals[path]
        simplified, inputs = self._simplified(path), self._inputs
        conditions, ids, filled = simplified.conditions, [], np.ones(len(inputs))
        for axis, respell in enumerate(self._spellings):
            conditions, summed = respell(conditions)
            ids += summed
            if GROUP[axis] in summed:
                # Where the driver chooses the work-groups, the last is taken as partly filled.
                covered = inputs[terms.LOCAL_SIZE[axis] * terms.GROUPS[axis]]
                filled *= inputs[terms.GLOBAL_SIZE[axis]] / covered
        chance = reduce(
            np.multiply, (inputs[c] for c in conditions if not c.variables), simplified.chance
        )
        # Loops that all work-items share come first, so that a guard inside one cuts an id's range.
        order = *simplified.shared_loops, *sorted(ids), *simplified.divergent_loops
        key = _SumKey(order, conditions)
        masks = key.independent_masks()
        result = Sum(chance * filled, chance, chance, 0 * chance)
        for mask in masks if chance.any() else ():
            part = self._sum(key.restricted(mask), simplified)
            result = Sum(
                result.total * part.total,
                result.group * part.group,
                result.item * part.item,
                result.variance * part.total**2 + part.variance * result.total**2,
            )
        tested_ids = variables_of(conditions) & terms.ITEM_IDS if result.total.any() else 0
        self._totals[path] = result, key.restricted(sum(m for m in masks if m & tested_ids))
        return self._totals[path]

    def _sum(self, key: _SumKey, path: _SimplifiedPath) -> Sum:
        """Returns one sum, which is tried again for each launch in which it came out rough."""
        if key not in self._sums:
            summation = Summation(*key, path.last)
            result = self._sums[key] = summation.total(self._inputs, _POINTS)

            def rough() -> Positions:
                return np.flatnonzero(np.sqrt(result.variance) > _TOLERANCE * result.total)

            def again(launches: Positions, budget: int) -> None:
                better = summation.total(self._inputs.fix({}, launches), budget)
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

    def _divergence(
        self, path: _SimplifiedPath, key: _SumKey, warp: int
    ) -> tuple[Numbers, Numbers]:
        """Returns two factors on a count: that for idle lanes, and that for branches on data.

        The first includes the second. Where data sends a warp's work-items different ways, the warp
        runs the code if any of its independent draws passes, which is more often than one would.
        """
        inputs = self._inputs
        if (key, warp) not in self._lanes_per_item:
            if key not in self._latest:
                self._latest = {key: warps.Divergence(Summation(*key, path.last), inputs)}
            self._lanes_per_item[key, warp] = self._latest[key].lanes_per_item(warp)
        ratio = self._lanes_per_item[key, warp]
        chance, draws = np.ones((2, len(inputs)))
        for condition in path.on_data:
            if (condition, warp) not in self._distinct_data:
                distinct = warps.distinct_in_warp(condition, inputs, warp)
                self._distinct_data[condition, warp] = distinct
            distinct = self._distinct_data[condition, warp]
            chance = chance * np.where(distinct > 1, inputs[without_data(condition)], 1)
            draws = np.maximum(draws, distinct)
        draws = np.minimum(draws, warp / ratio)
        more = np.where(chance > 1e-9, (1 - (1 - chance) ** draws) / chance, draws)
        return ratio * more, more
