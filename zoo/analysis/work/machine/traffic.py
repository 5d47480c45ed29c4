"""The bytes that caches of several sizes fetch for a launch.

A stream's accesses form a nest of levels: unrolled offsets, work-items, loops and work-groups. A
device runs them in some order, and a cut takes the first few levels of that order. A level reuses
what its previous step touched if everything that was touched in that step fits in the cache.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zoo.analysis.symbolic.kernel import MemoryReference
from zoo.analysis.symbolic.terms import GROUP, LOCAL, Numbers
from zoo.analysis.work.features import (
    CAPACITIES,
    DEVICE_CAPACITIES,
    GROUP_CAPACITIES,
    SECTORS,
)
from zoo.analysis.work.ledger import Ledger
from zoo.analysis.work.machine.footprints import LATTICE_DIMENSIONS, footprints, lattice
from zoo.analysis.work.machine.probes import AddressPattern, Level, Mask

_GRANULES = (1, *SECTORS, 128)
_BYTES, _CPU_LINE, _GPU_LINE = 0, _GRANULES.index(64), _GRANULES.index(128)
"""Positions in `_GRANULES`."""
_CROWDED, _PAGE = 512, 4096
"""From the first stride to the second, lines share ever fewer sets of a CPU's cache."""
_LONG = 8
"""So many offsets in a row are taken for an unrolled loop."""
_OFFSETS = range(LATTICE_DIMENSIONS)
_LANES = range(LATTICE_DIMENSIONS, 2 * LATTICE_DIMENSIONS)
"""The first dimensions of a stream. Its levels follow."""


def missed(touched: Numbers, capacity: Numbers | float) -> Numbers:
    """Returns the share of reuse that a cache loses when this many bytes are touched in between."""
    excess = np.square(touched / capacity)
    return np.asarray(excess / (1 + excess))


@dataclass
class Stream:
    """References that move together, such as a stencil's neighbours or a struct's members."""

    first: MemoryReference
    buffer: Hashable
    pattern: AddressPattern
    active: Mask
    extents: Mapping[Level, Numbers]
    reach: Numbers
    """The most bytes that it can span where its addresses are data, and else infinite."""
    random_levels: Collection[Hashable]
    """The levels in which it moves with data."""
    runs: Numbers
    """The executions of the reference that runs most."""
    size: Numbers
    offsets: list[Numbers] = field(default_factory=list)
    """Where each reference lies from the first; NaN in a launch where it moves apart."""
    sectors: Numbers | float = 0.0
    """The 32-byte sectors that its requests ask for."""


class Nest(NamedTuple):
    """A stream in one order. Its arrays are [granules, cuts, launches]."""

    steps: Sequence[Hashable]
    """What each cut adds to the one before. Streams in the same loop have the same steps."""
    held: Numbers
    """The bytes that one instance of each cut touches."""
    fetched: Numbers
    """The bytes that the launch fetches if only the levels of each cut reuse any."""
    is_random: Mask
    """[cuts]: whether each step leads to addresses from data, which seldom recur soon."""


class _Nests:
    """A stream in the orders of a CPU's thread, of a GPU's work-group and of a whole GPU."""

    def __init__(self, stream: Stream, concurrent_groups: Numbers) -> None:
        self.stream, pattern, loops = stream, stream.pattern, stream.first.loops[::-1]
        base = stream.active.sum(axis=-1).argmax(axis=1)[:, None, None]
        active = np.take_along_axis(stream.active, base, axis=1)[:, 0]
        addresses = np.take_along_axis(pattern.lanes, base, axis=1)[:, 0]
        offsets = lattice(np.array(stream.offsets).T)
        lanes = lattice(np.where(active, addresses, np.nan))
        self._strides = np.concatenate([offsets.strides, lanes.strides, pattern.strides])
        self._counts = np.concatenate([offsets.counts, lanes.counts, list(stream.extents.values())])
        own = slice(2 * LATTICE_DIMENSIONS)
        self._spans = np.concatenate([(self._strides * self._counts)[own], pattern.spans])
        self._sharing = active.sum(axis=1) / lanes.counts.prod(axis=0)
        """How many of a work-group's work-items ask for each address."""
        position = {level: own.stop + rank for rank, level in enumerate(stream.extents)}

        def step(name: Hashable, *dimensions: int) -> tuple[Hashable, dict[int, Numbers]]:
            return name, {dimension: self._counts[dimension] for dimension in dimensions}

        def steps(levels: Sequence[Level]) -> list[tuple[Hashable, dict[int, Numbers]]]:
            return [step(level, position[level]) for level in levels]

        wave, left = step("wave", *_OFFSETS, *_LANES), concurrent_groups
        for level in GROUP:
            wave[1][position[level]] = np.clip(left, 1, stream.extents[level])
            left = left / stream.extents[level]
        unrolled = step((loops, "offsets"), *_OFFSETS)
        # A CPU takes turns between work-items only at barriers.
        in_turns = [loop for loop in loops if loop.has_barrier]
        at_once = [loop for loop in loops if not loop.has_barrier]
        serial: list[Level] = [*at_once, *LOCAL, *in_turns, *GROUP]
        orders = [
            [unrolled, *steps(serial)],
            [step((loops, "lanes"), *_LANES), unrolled, *steps([*loops, *GROUP])],
            [wave, *steps([*loops, *GROUP])],
        ]
        self.thread, self.group, self.device = self._nests(orders)
        self._serial = [*_OFFSETS, *(position[level] for level in serial)]

    def _nests(
        self, orders: Sequence[Sequence[tuple[Hashable, Mapping[int, Numbers]]]]
    ) -> Iterator[Nest]:
        stream, cuts = self.stream, []
        for order in orders:
            counts = np.ones_like(self._counts)
            for _, added in order:
                for dimension, count in added.items():
                    counts[dimension] = count
                cuts.append(counts.copy())
        counts = np.stack(cuts, axis=1)
        spans = np.minimum(self._strides[:, None] * (counts - 1), self._spans[:, None])
        reach = stream.size + np.minimum(spans.sum(axis=0), stream.reach)
        held = footprints(stream.size, self._strides, counts, reach, np.array(_GRANULES, float))
        offsets, start = self._counts[_OFFSETS].prod(axis=0), 0
        for order in orders:
            own = slice(start, start := start + len(order))
            accesses = counts[:, own].prod(axis=0) * (self._sharing if own.start else 1)
            executed = stream.runs * offsets
            # A guard is taken to thin out those accesses first that touch the same bytes again.
            guarded = np.maximum(accesses[-1] / np.maximum(executed, 1e-9), 1)
            repeats = np.maximum(accesses * stream.size / held[_BYTES, own], 1)
            fetched = held[:, own] * np.minimum(repeats, guarded) * executed / accesses
            fetched = np.minimum.accumulate(np.nan_to_num(fetched), axis=1)
            names = [name for name, _ in order]
            is_random = np.array([name in stream.random_levels for name in names])
            yield Nest(names, held[:, own] * (stream.runs > 0), fetched, is_random)

    def crowded(self) -> tuple[Numbers, Mask]:
        """Returns the room that each cut takes in a CPU's cache, and whether its steps are wide.

        Lines that lie far apart share few sets of a cache, and few entries of its page table.
        """
        strides, counts = self._strides[self._serial], self._counts[self._serial]
        moves = (strides > 0) & (counts > 1)
        moves[_OFFSETS] &= counts[_OFFSETS] >= _LONG
        is_wide = moves & (strides > _GRANULES[_CPU_LINE])
        apart = np.minimum.accumulate(np.where(is_wide, strides, np.inf))[_OFFSETS.stop - 1 :]
        crowding = np.where(np.isinf(apart), 1, apart / _CROWDED).clip(1, _PAGE / _CROWDED)
        held = self.thread.held[_CPU_LINE]
        reach = np.cumsum(self._spans[self._serial], axis=0)[_OFFSETS.stop - 1 :]
        first = moves.argmax(axis=0)[None]
        room = np.minimum(held * crowding, np.maximum(reach, held))
        return room, np.take_along_axis(is_wide, first, axis=0)[0]


def _distances(nests: Sequence[Nest], rooms: Sequence[Numbers]) -> list[Numbers]:
    """Returns for each nest [cuts - 1, launches]: what all streams touch in a step of each cut."""
    between: dict[Hashable, Numbers] = {}
    for nest, room in zip(nests, rooms, strict=True):
        for name, touched in zip(nest.steps[1:], room, strict=False):
            between[name] = between.get(name, 0) + touched
    return [
        np.maximum([between[name] for name in nest.steps[1:]], room[-1] * nest.is_random[1:, None])
        for nest, room in zip(nests, rooms, strict=True)
    ]


def _refetched(fetched: Numbers, distances: Numbers, capacities: Mapping[str, int]) -> Numbers:
    """Returns [capacities, launches]: the bytes that are fetched again because reuse is lost."""
    sizes = np.array(list(capacities.values()))[:, None, None]
    return np.asarray(((fetched[:-1] - fetched[1:]) * missed(distances, sizes)).sum(axis=1))


class Traffic:
    """The traffic of all streams of some launches. A GPU runs `concurrent_groups` at once."""

    def __init__(
        self, streams: Sequence[Stream], concurrent_groups: Numbers, ledger: Ledger
    ) -> None:
        self._all = [_Nests(stream, concurrent_groups) for stream in streams]
        self._ledger = ledger

    def count(self) -> None:
        self._count_cpu()
        self._count_first_cache()
        self._count_last_cache()
        self._count_distinct()

    def _add(self, prefix: str, sizes: Mapping[str, int], nests: _Nests, amounts: Numbers) -> None:
        for label, amount in zip(sizes, amounts, strict=True):
            self._ledger.add(f"{prefix}_{label}", nests.stream.first.instruction, amount)

    def _count_cpu(self) -> None:
        crowded = [nests.crowded() for nests in self._all]
        serial = _distances([nests.thread for nests in self._all], [room for room, _ in crowded])
        groups = [nests.group for nests in self._all]
        lockstep = _distances(groups, [nest.held[_CPU_LINE] for nest in groups])
        for position, nests in enumerate(self._all):
            is_wide = crowded[position][1]
            again = _refetched(nests.thread.fetched[_CPU_LINE], serial[position], CAPACITIES)
            self._add("stream", CAPACITIES, nests, again * ~is_wide)
            self._add("scatter", CAPACITIES, nests, again * is_wide)
            again = _refetched(nests.group.fetched[_CPU_LINE], lockstep[position], CAPACITIES)
            self._add("lockstep", CAPACITIES, nests, again)

    def _count_first_cache(self) -> None:
        """Counts what loads miss. Work-groups share a first cache only for a small table."""
        loads = [nests for nests in self._all if not nests.stream.first.access.writes]
        rooms = [nests.group.held[_GPU_LINE] for nests in loads]
        distances = _distances([nests.group for nests in loads], rooms)
        capacities = np.array(list(GROUP_CAPACITIES.values()))[:, None]
        within = slice(-len(GROUP))
        for nests, room, distance in zip(loads, rooms, distances, strict=True):
            for sector in SECTORS:
                fetched = nests.group.fetched[_GRANULES.index(sector)]
                asked = np.maximum(nests.stream.sectors * SECTORS[0], fetched[0])
                misses = fetched[within][-1] + (asked - fetched[0]) * missed(room[0], capacities)
                misses += _refetched(fetched[within], distance[within], GROUP_CAPACITIES)
                misses = fetched[-1] + (misses - fetched[-1]) * missed(room[-1], 4 * capacities)
                self._add(f"missed_{sector}", GROUP_CAPACITIES, nests, misses)

    def _count_last_cache(self) -> None:
        waves = [nests.device for nests in self._all]
        rooms = [wave.held[_GPU_LINE] for wave in waves]
        capacities = np.array(list(DEVICE_CAPACITIES.values()))[:, None]
        for nests, room, distance in zip(self._all, rooms, _distances(waves, rooms), strict=True):
            for sector in SECTORS:
                granule = _GRANULES.index(sector)
                fetched = nests.device.fetched[granule]
                again = _refetched(fetched, distance, DEVICE_CAPACITIES)
                # Work-groups that run together also lose what they share, if that is too much.
                apart = np.maximum(nests.group.fetched[granule, 1] - fetched[0], 0)
                again += apart * missed(
                    room[-1 if nests.device.is_random[-len(GROUP) :].any() else 0], capacities
                )
                self._add(f"refetched_{sector}", DEVICE_CAPACITIES, nests, again)

    def _count_distinct(self) -> None:
        """Counts the bytes that are touched at all. Streams of one buffer are taken to overlap."""
        counted: dict[object, Numbers] = {}

        def add(name: str, stream: Stream, touched: Numbers) -> None:
            before = counted.get((name, stream.buffer), np.zeros(len(touched)))
            counted[name, stream.buffer] = np.maximum(before, touched)
            amount = counted[name, stream.buffer] - before
            self._ledger.add(name, stream.first.instruction, amount)

        for nests in self._all:
            stream, touched = nests.stream, nests.group.fetched[:, -1]
            access = stream.first.access
            way = "written" if access.writes else "read"
            add(f"distinct_{way}", stream, touched[_BYTES])
            for sector in SECTORS:
                whole = touched[_GRANULES.index(sector)]
                add(f"touched_{way}_{sector}", stream, whole)
                if access.writes:  # A sector that is updated, or written in part, is read first.
                    unwritten = np.minimum(2 * (whole - touched[_BYTES]), whole)
                    add(f"touched_read_{sector}", stream, whole if access.reads else unwritten)
            if access.atomic:
                lines = np.maximum(touched[_CPU_LINE] / _GRANULES[_CPU_LINE], 1)
                busy = np.maximum(touched[_GPU_LINE] / _GRANULES[_GPU_LINE], 1)
                # Updates at addresses from data crowd, as in a histogram.
                if stream.random_levels:
                    busy = np.sqrt(busy)
                updates = stream.runs * len(stream.offsets)
                self._ledger.add("contended_atomics", stream.first.instruction, updates / lines)
                self._ledger.add(
                    "contended_sectors", stream.first.instruction, stream.sectors / busy
                )
