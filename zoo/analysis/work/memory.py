"""A launch's memory traffic: what it asks for, what warps fetch, and what caches cannot keep.

An address is evaluated at a few points, to find how far it moves with each id and each loop. Those
are the levels of one nest. A level reuses what its previous step touched if all that was touched
in that step fits in the cache.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from zoo.analysis.work import terms
from zoo.analysis.work.counting import ExecutionCounter
from zoo.analysis.work.features import CAPACITIES
from zoo.analysis.work.ledger import Ledger
from zoo.analysis.work.points import PointSet
from zoo.analysis.work.symbolic import CountedLoop, MemoryReference, SymbolicKernel
from zoo.analysis.work.terms import GLOBAL, GROUP, LOCAL, Numbers, Term
from zoo.analysis.work.values import WARP

Level = int | CountedLoop
"""The bit of a local id or a group id, or a loop."""

_LINE, _SECTOR, _WARP_LINE, _BANKS = 64, 32, 128, 32
_CROWDED, _PAGE = 512, 4096
_BASES = np.array([0.31, 0.56, 0.83])
"""Where in each level's range addresses are looked at."""
_STOPS = np.array([0, 0.382, 0.618, 1])
"""Where one level is then moved to."""
_ASSUMED_BYTES = 64
"""Of a copy whose length depends on data."""


def missed(touched: Numbers, capacity: Numbers | float) -> Numbers:
    """The share of reuse that a cache loses, when this many bytes are touched in between."""
    excess = np.square(touched / capacity)
    return np.asarray(excess / (1 + excess))


def _distinct(values: Numbers) -> Numbers:
    """Along the last axis."""
    return np.asarray(1.0 + np.count_nonzero(np.diff(np.sort(values)), axis=-1))


class _Probes:
    """Points at which to look at the addresses in one nest of loops."""

    def __init__(self, sizes: PointSet, extents: Mapping[Level, Numbers]) -> None:
        self.extents, self._sizes = extents, sizes
        last = np.array(list(extents.values()))[:, :, None, None] - 1
        levels = len(extents)
        # [levels, launches, bases, probes]: each level moved alone, and then one warp.
        shifts = (_BASES + 0.17 * np.arange(levels)[:, None]) % 1
        base = np.floor(last * shifts[:, None, :, None])
        at = np.repeat(base, levels * len(_STOPS) + WARP, axis=-1)
        for level in range(levels):
            at[level, ..., level * len(_STOPS) :][..., : len(_STOPS)] = np.floor(
                last[level] * _STOPS
            )
        sides = last[:3] + 1
        linear = base[0] + sides[0] * (base[1] + sides[1] * base[2])
        lanes = np.minimum(linear // WARP * WARP + np.arange(WARP), sides.prod(axis=0) - 1)
        at[:3, ..., -WARP:] = (
            lanes % sides[0],
            lanes // sides[0] % sides[1],
            lanes // (sides[0] * sides[1]),
        )
        values = {_bit(level): at[position].ravel() for position, level in enumerate(extents)}
        for side, whole in enumerate(GLOBAL):
            values[whole] = (at[3 + side] * sides[side] + at[side]).ravel()
        self._shape = at.shape[1:]
        self._points = sizes.fix(values, np.repeat(np.arange(len(sizes)), at[0, 0].size))

    def look(self, address: Term) -> tuple[dict[Level, Numbers], Numbers]:
        """The bytes that `address` spans in each level, and [launches, bases, WARP] of it."""
        found = np.nan_to_num(self._points[address], posinf=0, neginf=0).reshape(self._shape)
        moved = found[..., :-WARP].reshape(*self._shape[:2], -1, len(_STOPS))
        spans = np.ptp(moved, axis=-1).mean(axis=1).T
        return dict(zip(self.extents, spans, strict=True)), found[..., -WARP:]


def _bit(level: Level) -> int:
    return level if isinstance(level, int) else level.iteration


@dataclass
class _Stream:
    """References that move together, such as a stencil's neighbours or a struct's members."""

    first: MemoryReference
    runs: Numbers
    """Of the reference that runs most."""
    size: Numbers
    offsets: list[Numbers]
    spans: Mapping[Level, Numbers]
    extents: Mapping[Level, Numbers]

    def footprints(self, order: Sequence[Level]) -> tuple[Numbers, Numbers, NDArray[np.bool_]]:
        """[levels + 1, launches]: the bytes of cache held by the first 0, 1, ... levels of `order`,
        and those fetched in all if only these levels reuse any. Then whether its steps are wide.
        """
        offsets = np.array(self.offsets).T
        rows = _distinct(np.floor((offsets - offsets.min(axis=1, keepdims=True)) / _LINE))
        spans = np.array([np.zeros(len(rows)), *(self.spans[level] for level in order)])
        extents = np.array([np.ones(len(rows)), *(self.extents[level] for level in order)])
        is_wide = spans > _LINE * np.maximum(extents - 1, 1)
        run = np.maximum(self.size + np.cumsum(spans * ~is_wide, axis=0), _LINE)
        reach = np.maximum(self.size + np.ptp(offsets, axis=1) + np.cumsum(spans, axis=0), _LINE)
        touched = np.minimum(rows * run * np.cumprod(np.where(is_wide, extents, 1), axis=0), reach)
        # A guard is taken to thin out those levels first along which the address stays the same.
        guarded = np.maximum(extents.prod(axis=0) / np.maximum(self.runs, 1e-9), 1)
        spared = np.minimum(np.cumprod(np.where(spans > 0, 1, extents), axis=0), guarded)
        fetched = np.minimum.accumulate(touched * spared * self.runs / np.cumprod(extents, axis=0))
        # Lines that lie far apart share few sets of a cache, and few entries of its page table.
        steps = np.where(is_wide, spans / np.maximum(extents - 1, 1), np.inf)
        apart = np.nan_to_num(np.minimum.accumulate(steps), posinf=0) / _CROWDED
        held = np.minimum(touched * apart.clip(1, _PAGE / _CROWDED), np.maximum(reach, touched))
        first_step = np.argmax(spans > 0, axis=0)[None]
        return held, fetched, np.take_along_axis(is_wide, first_step, axis=0)[0]

    def order(self, lockstep: bool) -> list[Level]:
        """Innermost first. A CPU takes turns between work-items only at barriers."""
        loops = self.first.loops[::-1]
        inner = [loop for loop in loops if not lockstep and not loop.has_barrier]
        return [*inner, *LOCAL, *(loop for loop in loops if loop not in inner), *GROUP]


def _moving(address: Term) -> Term:
    """Without the offset that is the same for the whole launch."""
    parts = address.polynomial.items()
    return terms.total(p for p in parts if any(t.uses or t.op == "buffer" for t in p[0]))


class Memory:
    """`sizes` has a point for each launch, with a guess for each argument that it leaves out."""

    def __init__(
        self, symbolic: SymbolicKernel, counter: ExecutionCounter, sizes: PointSet, ledger: Ledger
    ) -> None:
        self._symbolic, self._counter, self._sizes, self._ledger = symbolic, counter, sizes, ledger
        self._probes = cache(self._make_probes)

    def _make_probes(self, loops: tuple[CountedLoop, ...]) -> _Probes:
        sizes = [self._sizes[size] for size in (*terms.LOCAL_SIZE, *terms.GROUPS)]
        extents: dict[Level, Numbers] = dict(zip((*LOCAL, *GROUP), sizes, strict=True))
        for loop in loops:
            extents[loop] = self._counter.mean_trips(loop)
        return _Probes(self._sizes, extents)

    def count(self) -> None:
        streams: dict[object, _Stream] = {}
        fetched = set()
        for reference in self._symbolic.references:
            if reference.space == "private":
                continue
            at, access = reference.instruction, reference.access
            runs = self._counter.of(self._symbolic.paths[at.block])
            size = self._sizes[reference.size] if not reference.size.uses else None
            size = (
                np.full(len(self._sizes), _ASSUMED_BYTES) if size is None else np.maximum(size, 0)
            )
            asked = {"local": ["local_bytes"], "constant": []}.get(
                reference.space, ["bytes_read"] * access.reads + ["bytes_written"] * access.writes
            )
            for name in asked:
                self._ledger.add(name, at, runs.total * size)
            if (same := (at.block, reference.address, access.writes)) in fetched:
                continue
            fetched.add(same)
            moving, probes = _moving(reference.address), self._probes(reference.loops)
            spans, warp = probes.look(moving)
            if reference.space == "local":
                words = np.maximum(size / 4, 1)
                conflicts = _distinct(warp) * words[:, None]
                conflicts /= np.minimum(_distinct(warp // 4 % _BANKS) * words[:, None], _BANKS)
                self._ledger.add("lane_local", at, runs.lanes * conflicts.mean(axis=1))
                self._ledger.add("local_atomics", at, runs.total * access.atomic)
                continue
            issued = self._counter.of(self._symbolic.issued(reference))
            self._count_warps(reference, warp, size, issued.lanes / WARP, issued.total)
            new = _Stream(reference, runs.total, size, [], spans, probes.extents)
            stream = streams.setdefault((moving, reference.loops, access.writes), new)
            stream.runs = np.maximum(stream.runs, runs.total)
            stream.offsets.append(np.nan_to_num(self._sizes[reference.address - moving]))
            if access.atomic:
                lines = np.maximum(stream.footprints(stream.order(True))[1][-1] / _LINE, 1)
                self._ledger.add("atomics", at, runs.total)
                self._ledger.add("contended_atomics", at, runs.total / lines)
        self._count_distinct(list(self._count_refetches(list(streams.values()))))

    def _count_warps(
        self,
        reference: MemoryReference,
        addresses: Numbers,
        size: Numbers,
        warps: Numbers,
        runs: Numbers,
    ) -> None:
        sectors = "warp_written_sectors" if reference.access.writes else "warp_sectors"
        for name, unit in (("warp_lines", _WARP_LINE), (sectors, _SECTOR)):
            whole = _distinct(addresses) * size[:, None] / unit
            each = np.maximum(_distinct(addresses // unit), whole).mean(axis=1)
            most = runs * np.ceil(size / unit)
            self._ledger.add(name, reference.instruction, np.minimum(warps * each, most))

    def _count_refetches(self, streams: Sequence[_Stream]) -> Iterator[tuple[_Stream, Numbers]]:
        """Also yields each stream with the distinct bytes that it touches."""
        for lockstep in (False, True):
            found = [(stream, *stream.footprints(stream.order(lockstep))) for stream in streams]
            between: dict[Level, Numbers] = {}
            for stream, touched, *_ in found:
                for level, step in zip(stream.order(lockstep), touched, strict=False):
                    between[level] = between.get(level, 0) + step * (stream.runs > 0)
            for stream, _, fetched, is_wide in found:
                steps = np.array([between[level] for level in stream.order(lockstep)])
                shares = {"lockstep": 1.0} if lockstep else {"stream": ~is_wide, "scatter": is_wide}
                for label, capacity in CAPACITIES.items():
                    again = (-np.diff(fetched, axis=0) * missed(steps, capacity)).sum(axis=0)
                    for order, share in shares.items():
                        self._ledger.add(
                            f"{order}_{label}", stream.first.instruction, again * share
                        )
                if lockstep:
                    yield stream, fetched[-1]

    def _count_distinct(self, streams: Sequence[tuple[_Stream, Numbers]]) -> None:
        """Streams of one buffer are taken to overlap."""
        counted: dict[object, Numbers] = {}
        for stream, touched in streams:
            first = stream.first
            touched = np.minimum(touched, stream.runs * stream.size * len(stream.offsets))
            key = (*terms.atoms([first.address], "buffer")[:1], first.access.writes)
            before = counted.get(key, np.zeros(len(touched)))
            counted[key] = np.maximum(before, touched)
            name = "distinct_written" if first.access.writes else "distinct_read"
            self._ledger.add(name, first.instruction, counted[key] - before)
