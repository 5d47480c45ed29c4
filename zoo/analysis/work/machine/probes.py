"""Addresses evaluated at chosen points: in whole work-groups, and along each id and each loop."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.counting.points import PointSet
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.conditions import PathCondition
from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.kernel import CountedLoop
from zoo.analysis.symbolic.terms import GLOBAL, Term
from zoo.analysis.work.features import WARP

Level = int | CountedLoop
"""What an address can move with: the bit of a local id or of a group id, or a loop."""
Mask = NDArray[np.bool_]

_BASES = np.array([0.12, 0.47, 0.81])
"""Where in each level's range the work-groups that are looked at lie."""
_STOPS = np.array([0, 0.382, 0.618, 1])
"""Where in its range one level is then moved to."""
_MOST_LANES = 1024
"""The work-items of one work-group that are looked at."""


class AddressPattern(NamedTuple):
    """How one address varies in some launches."""

    lanes: Numbers
    """[launches, bases, work-items]: the address in each work-item of a few work-groups."""
    strides: Numbers
    """[levels, launches]: the bytes by which it moves in one step of each level."""
    spans: Numbers
    """[levels, launches]: the bytes by which it moves over the whole range of each level."""
    samples: Numbers
    """[launches, points]: its values along the levels, to compare with another address's."""


def _bit(level: Level) -> int:
    return level if isinstance(level, int) else level.iteration


class Probes:
    """The points at which the addresses in one nest of loops are evaluated.

    A few work-groups, the bases, stand for the launch. In each, all work-items are evaluated. Each
    level is also moved alone: by one step for its stride, and over its range for its span.
    `extents` gives the range of the local ids, then of the group ids, and then of the loops.
    """

    def __init__(self, inputs: PointSet, extents: Mapping[Level, Numbers]) -> None:
        self.extents = extents
        levels = len(extents)
        self._last = last = np.floor(np.array(list(extents.values())))[:, :, None, None] - 1
        sides = last[:3] + 1
        self._lanes = int(-(-min(sides.prod(axis=0).max(), _MOST_LANES) // WARP) * WARP)
        # [levels, launches, bases, points]: each level moved alone, and then a whole work-group.
        shifts = (_BASES + 0.07 * (np.arange(levels)[:, None] % 3)) % 1
        base = np.floor((last + 1) * shifts[:, None, :, None])
        moves = len(_STOPS) + 2
        points = np.repeat(base, levels * moves + self._lanes, axis=-1)
        for level in range(levels):
            moved = points[level, ..., level * moves :][..., :moves]
            moved[..., 1:2] = np.where(base[level] < last[level], base[level] + 1, base[level] - 1)
            moved[..., 2:] = np.floor(last[level] * _STOPS)
        lane = np.arange(self._lanes)
        self._exists = np.broadcast_to(lane < sides.prod(axis=0), points[0, ..., : len(lane)].shape)
        points[:3, ..., -self._lanes :] = (
            lane % sides[0],
            lane // sides[0] % sides[1],
            lane // (sides[0] * sides[1]) % sides[2],
        )
        points = np.maximum(points, 0)
        values = {_bit(level): points[position].ravel() for position, level in enumerate(extents)}
        for axis, whole in enumerate(GLOBAL):
            values[whole] = (points[3 + axis] * sides[axis] + points[axis]).ravel()
        self._shape = points.shape[1:]
        self._points = inputs.fix(values, np.repeat(np.arange(len(inputs)), points[0, 0].size))

    def _values(self, term: Term) -> Numbers:
        values = self._points[term].reshape(self._shape)
        return np.where(np.isfinite(values), values, 0)

    def pattern(self, address: Term) -> AddressPattern:
        """Returns how `address` varies."""
        values = self._values(address)
        samples = values[..., : -self._lanes]
        moved = samples.reshape(*self._shape[:2], len(self.extents), -1)
        spans = np.ptp(moved, axis=-1).max(axis=1).T
        steps = np.sort(np.abs(moved[..., 1] - moved[..., 0]), axis=1)[:, len(_BASES) // 2].T
        strides = np.maximum(steps, spans / np.maximum(self._last[..., 0, 0], 1))
        return AddressPattern(
            values[..., -self._lanes :], strides, spans, samples.reshape(len(samples), -1)
        )

    def active(self, guards: tuple[Term, ...]) -> Mask:
        """Returns [launches, bases, work-items]: which pass `guards`, or all where none does."""
        active = self._exists
        for guard in guards:
            active = active & (self._values(guard)[..., -self._lanes :] > 0)
        return np.where(active.any(axis=(1, 2), keepdims=True), active, self._exists)


def lane_guards(path: PathCondition) -> tuple[Term, ...]:
    """Returns the conditions on the way to `path` that set a work-group's work-items apart."""
    parts = (part for step in path.ancestors() for part in terms.conjuncts(step.condition))
    return tuple(
        part for part in parts if part.variables & terms.ITEM_IDS and not part.depends_on_data
    )
