"""How many lanes the warps that run some code occupy, for each work-item that runs it.

A warp is a run of consecutive linear local ids. It runs code if any of its work-items does, and so
it goes round a loop as often as its slowest one.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.counting.points import PointSet
from zoo.analysis.counting.sums import Summation
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.terms import GLOBAL, GROUP, LOCAL, Term, variable

_SAMPLES = 1024
"""The work-items of one launch whose warps are looked at."""
_TOGETHER = 2**14
"""The lanes that are evaluated in one pass, so that their values stay in the processor's cache."""
_LARGEST_GROUP = 2**16


def _lanes(
    points: PointSet, ids: Sequence[Numbers], others: Mapping[int, Numbers], warp: int
) -> tuple[PointSet, NDArray[np.bool_]]:
    """Returns a point for each lane of some work-items' warps, and which lanes hold a work-item.

    Each of `points` is a launch, `ids` are the work-items' global ids, and `others` are iterations.
    """
    sides = [points[side][:, None] for side in terms.LOCAL_SIZE]
    groups = [np.floor(x[:, None] / side) for x, side in zip(ids, sides, strict=True)]
    x, y, z = (ids[axis][:, None] - groups[axis] * sides[axis] for axis in range(3))
    linear = np.floor((x + sides[0] * (y + sides[1] * z)) / warp) * warp + np.arange(warp)
    row = np.floor(linear / sides[0])
    plane = np.floor(row / sides[1])
    local = linear - row * sides[0], row - plane * sides[1], plane
    values = {bit: np.repeat(value, warp) for bit, value in others.items()}
    for axis in range(3):
        values[GROUP[axis]] = np.repeat(groups[axis], warp)
        values[LOCAL[axis]] = local[axis].ravel()
        values[GLOBAL[axis]] = (groups[axis] * sides[axis] + local[axis]).ravel()
    return points.fix(values, np.repeat(np.arange(len(points)), warp)), plane < sides[2]


@lru_cache(maxsize=4096)
def _warps_in_box(shape: tuple[int, ...], box: tuple[tuple[int, int], ...], warp: int) -> int:
    """Returns how many warps of a work-group have a work-item in a box of local ids."""
    ids = np.arange(math.prod(shape)).reshape(shape[::-1])
    return len(np.unique(ids[tuple(slice(*ends) for ends in reversed(box))] // warp))


def _crossings(low: int, high: int, side: int) -> list[tuple[int, tuple[int, int]]]:
    """Returns the ranges of local ids that a range of ids covers, and in how many work-groups."""
    first, last = low // side, (high - 1) // side
    if first >= last:
        return [(1, (low - first * side, high - first * side))]
    return [
        (1, (low - first * side, side)),
        (last - first - 1, (0, side)),
        (1, (0, high - last * side)),
    ]


def _of_box(summation: Summation, inputs: PointSet, warp: int) -> Numbers:
    """Returns `lanes_per_item` exactly, where the conditions only cut each id's range."""
    sides = np.array([inputs[side] for side in terms.LOCAL_SIZE])
    lows, lengths = np.zeros_like(sides), sides.copy()
    for bit in summation.order:
        axis = (LOCAL + GLOBAL).index(bit) % 3
        lows[axis], lengths[axis], _ = summation.cut(bit, inputs)
    ratios = np.ones(len(inputs))
    for launch in np.flatnonzero(lengths.all(axis=0)):
        shape = tuple(map(int, sides[:, launch]))
        ends = (map(int, row[:, launch]) for row in (lows, lows + lengths))
        warps = 0
        for crossing in itertools.product(*map(_crossings, *ends, shape)):
            groups, box = zip(*crossing, strict=True)
            warps += math.prod(groups) * _warps_in_box(shape, box, warp)
        ratios[launch] = warps * warp / lengths[:, launch].prod()
    return ratios


def _is_tiled(inputs: PointSet, warp: int) -> NDArray[np.bool_]:
    """Returns whether a launch's warps are all boxes of one shape."""
    spans = np.cumprod([inputs[side] for side in terms.LOCAL_SIZE], axis=0)
    is_even = ((spans % warp == 0) | (warp % spans == 0)).all(axis=0)
    return np.asarray(is_even | (spans[2] <= warp))


class _Sample:
    """Some work-items that meet a sum's conditions, each in some iteration of its loops."""

    def __init__(self, summation: Summation, inputs: PointSet, is_tiled: NDArray[np.bool_]) -> None:
        self._inputs, order, last = inputs, summation.order, dict(summation.last)
        # In work-groups such as 10x10, an id that no condition reads still says where warps begin.
        unread = [b for b, whole in zip(LOCAL, GLOBAL, strict=True) if not (b | whole) & sum(order)]
        last |= {bit: last[bit] * ~is_tiled for bit in unread}
        self._summation = summation = Summation([*unread, *order], summation.conditions, last)
        self._cut_loop = 0 if order[-1] & (terms.IDS | summation.tried) else order[-1]
        """An innermost loop that is only cut. It needs no samples: warps run its ranges' union."""
        levels, points = summation.levels(inputs, _SAMPLES, sum(summation.order) - self._cut_loop)
        weight = np.ones(len(inputs))
        for level in levels:
            weight = weight * level.share
            if level.samples:
                weight = weight[level.samples.origin] * level.samples.weight * level.chance
            else:
                weight = weight * level.extent
        running = np.flatnonzero(weight > 0)
        self._launch, self._weight = points.launch[running], weight[running]
        self._ids = []
        for axis, side in enumerate(terms.LOCAL_SIZE):
            bits = GROUP[axis], LOCAL[axis], GLOBAL[axis]
            group, local, whole = (np.nan_to_num(points[variable(bit)]) for bit in bits)
            self._ids.append((group * points[side] + local + whole)[running])
        loops = (bit for bit in order if not bit & terms.IDS and bit != self._cut_loop)
        self._iterations = {bit: points[variable(bit)][running] for bit in loops}

    def _ratios(self, chosen: slice, warp: int) -> Numbers:
        """Returns the lanes for each running work-item, in the warp of each chosen sample."""
        summation, cut_loop = self._summation, self._cut_loop
        iterations = {bit: values[chosen] for bit, values in self._iterations.items()}
        launches = self._inputs.fix({}, self._launch[chosen])
        lanes, exists = _lanes(launches, [ids[chosen] for ids in self._ids], iterations, warp)
        tests = [test for test in summation.conditions if not test.variables & cut_loop]
        chance = lanes.chance(tests) * exists.ravel()
        low, length, share = summation.cut(cut_loop, lanes) if cut_loop else (0 * chance, 1, 1)
        low, runs = (np.reshape(x, (-1, warp)) for x in (low, chance * share * length))
        start = np.where(runs > 0, low, np.inf).min(axis=1)
        together = np.where(runs > 0, low + runs, 0).max(axis=1) - start
        return np.asarray(warp * np.clip(together / runs.sum(axis=1), 1 / warp, 1))

    def lanes_per_item(self, warp: int) -> Numbers:
        """Returns each launch's mean ratio over the warps of the sampled work-items."""
        launch, weight, step = self._launch, self._weight, _TOGETHER // warp
        ratios = np.empty(len(launch))
        for start in range(0, len(launch), step):
            ratios[start : start + step] = self._ratios(slice(start, start + step), warp)
        lanes = np.bincount(launch, weight * np.nan_to_num(ratios, nan=warp), len(self._inputs))
        items = np.bincount(launch, weight, len(self._inputs))
        # Work-items that are too rare for any sample to hit have a warp each.
        return np.where(items > 0, lanes / items, warp)


class Divergence:
    """How the work-items that meet a sum's conditions fill warps, of any width."""

    def __init__(self, summation: Summation, inputs: PointSet) -> None:
        self._summation, self._inputs = summation, inputs
        self._samples: dict[bytes, _Sample] = {}
        """Widths that tile the same launches share a sample."""

    def lanes_per_item(self, warp: int) -> Numbers:
        """Returns the lanes that are occupied for each of those work-items, in each launch.

        The ratio is 1 where warps are full, and `warp` where work-items run alone.
        """
        summation, inputs = self._summation, self._inputs
        group = inputs[terms.GROUP_SIZE]
        if not summation.order:
            return np.asarray(np.ceil(group / warp) * warp / group)
        is_box = not summation.tried and not sum(summation.order) & ~terms.ITEM_IDS
        if is_box and group.max() <= _LARGEST_GROUP:
            return _of_box(summation, inputs, warp)
        is_tiled = _is_tiled(inputs, warp)
        if (key := is_tiled.tobytes()) not in self._samples:
            self._samples[key] = _Sample(summation, inputs, is_tiled)
        return self._samples[key].lanes_per_item(warp)


def distinct_in_warp(condition: Term, inputs: PointSet, warp: int) -> Numbers:
    """Returns how many different data the lanes of one warp test in `condition`."""
    if not condition.variables & terms.ITEM_IDS:
        return np.ones(len(inputs))
    sources, pending, seen = [], [condition], {condition}
    while pending:
        term = pending.pop()
        if not term.depends_on_data:
            sources.append(term)
            continue
        new = [
            part for part in term.operands if part.variables & terms.ITEM_IDS and part not in seen
        ]
        seen.update(new)
        pending += new
    middle = [np.floor(inputs[size] / 2) for size in terms.GLOBAL_SIZE]
    iterations = terms.bits(condition.variables & ~terms.IDS & ~terms.DATA)
    lanes, _ = _lanes(inputs, middle, {bit: np.ones(len(inputs)) for bit in iterations}, warp)
    values = np.sort(np.reshape([lanes[source] for source in sources], (-1, len(inputs), warp)))
    return np.asarray(1.0 + (np.diff(values) != 0).sum(axis=-1).max(axis=0, initial=0))
