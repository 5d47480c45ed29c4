"""The bytes that caches of several sizes fetch for a launch.

A stream's accesses form a nest of levels: unrolled offsets, work-items, loops and work-groups. A
device runs them in some order, innermost first, and a prefix is the first few levels of that order.
A level reuses what its previous step touched if all that the streams touched in that step, which is
the reuse distance, fits in the cache.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.kernel import MemoryReference
from zoo.analysis.symbolic.terms import GROUP, LOCAL
from zoo.analysis.work.features import CAPACITIES, DEVICE_CAPACITIES, GROUP_CAPACITIES, SECTORS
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
"""The first dimensions of a stream are the lattices of its offsets and lanes. Its levels follow."""

_Step = tuple[Hashable, dict[int, Numbers]]
"""The name of one step of an order, and the count of each dimension that the step adds."""


def miss_share(touched: Numbers, capacity: Numbers | float) -> Numbers:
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
    """The most bytes that the stream can span where its addresses are data, and else infinite."""
    random_levels: Collection[Hashable]
    """The levels in which it moves with data."""
    runs: Numbers
    """The executions of the reference that runs most."""
    size: Numbers
    """The bytes of its widest access."""
    offsets: list[Numbers] = field(default_factory=list)
    """Where each reference lies from the first; NaN in a launch where it moves apart."""
    sectors: Numbers | float = 0.0
    """The 32-byte sectors that its requests ask for."""


class _Traversal(NamedTuple):
    """A stream in one order. `held` and `fetched` are [granules, prefixes, launches]."""

    steps: Sequence[Hashable]
    """What each prefix adds to the one before. Streams in the same loop have the same steps."""
    held: Numbers
    """The bytes that one run of each prefix touches."""
    fetched: Numbers
    """The bytes that the launch fetches if only the levels of each prefix reuse any."""
    is_random: Mask
    """[prefixes]: whether each step leads to addresses from data, which seldom recur soon."""


class _OrderedStream:
    """A stream in the orders of a CPU's thread, of a GPU's work-group and of a whole GPU."""

    def __init__(self, stream: Stream, concurrent_groups: Numbers) -> None:
        self.stream, pattern, loops = stream, stream.pattern, stream.first.loops[::-1]
        # The probed work-group with the most active work-items stands for all.
        base = stream.active.sum(axis=-1).argmax(axis=1)[:, None, None]
        active = np.take_along_axis(stream.active, base, axis=1)[:, 0]
        addresses = np.take_along_axis(pattern.lanes, base, axis=1)[:, 0]
        offsets = lattice(np.array(stream.offsets).T)
        lanes = lattice(np.where(active, addresses, np.nan))
        self._strides = np.concatenate([offsets.strides, lanes.strides, pattern.strides])
        self._counts = np.concatenate([offsets.counts, lanes.counts, list(stream.extents.values())])
        self._spans = np.concatenate([(self._strides * self._counts)[: _LANES.stop], pattern.spans])
        sharing = active.sum(axis=1) / lanes.counts.prod(axis=0)
        position = {level: _LANES.stop + rank for rank, level in enumerate(stream.extents)}

        def step(name: Hashable, *dimensions: int) -> _Step:
            return name, {dimension: self._counts[dimension] for dimension in dimensions}

        def steps(levels: Sequence[Level]) -> list[_Step]:
            return [step(level, position[level]) for level in levels]

        # A GPU starts with a wave of as many work-groups as it holds at once.
        wave, left = step("wave", *_OFFSETS, *_LANES), concurrent_groups
        for level in GROUP:
            wave[1][position[level]] = np.clip(left, 1, stream.extents[level])
            left = left / stream.extents[level]
        unrolled = step((loops, "offsets"), *_OFFSETS)
        # A CPU takes turns between work-items only at barriers.
        in_turns = [loop for loop in loops if loop.has_barrier]
        at_once = [loop for loop in loops if not loop.has_barrier]
        serial: list[Level] = [*at_once, *LOCAL, *in_turns, *GROUP]
        self._serial = [*_OFFSETS, *(position[level] for level in serial)]
        outer = steps([*loops, *GROUP])
        self.thread = self._traverse([unrolled, *steps(serial)], 1)
        self.group = self._traverse([step((loops, "lanes"), *_LANES), unrolled, *outer], sharing)
        self.device = self._traverse([wave, *outer], sharing)

    def _traverse(self, order: Sequence[_Step], sharing: Numbers | float) -> _Traversal:
        """Returns the stream in one order, in which `sharing` work-items ask for each address."""
        stream, prefixes, counts = self.stream, [], np.ones_like(self._counts)
        for _, added in order:
            for dimension, count in added.items():
                counts[dimension] = count
            prefixes.append(counts.copy())
        counts = np.stack(prefixes, axis=1)
        spans = np.minimum(self._strides[:, None] * (counts - 1), self._spans[:, None])
        reach = stream.size + np.minimum(spans.sum(axis=0), stream.reach)
        held = footprints(stream.size, self._strides, counts, reach, np.array(_GRANULES, float))
        accesses = counts.prod(axis=0) * sharing
        executed = stream.runs * self._counts[_OFFSETS].prod(axis=0)
        # A guard is taken to thin out those accesses first that touch the same bytes again.
        guarded = np.maximum(accesses[-1] / np.maximum(executed, 1e-9), 1)
        repeats = np.maximum(accesses * stream.size / held[_BYTES], 1)
        fetched = held * np.minimum(repeats, guarded) * executed / accesses
        fetched = np.minimum.accumulate(np.nan_to_num(fetched), axis=1)
        names = [name for name, _ in order]
        is_random = np.array([name in stream.random_levels for name in names])
        return _Traversal(names, held * (stream.runs > 0), fetched, is_random)

    def crowded(self) -> tuple[Numbers, Mask]:
        """Returns the room that each prefix takes in a CPU's cache, and whether its steps are wide.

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


def _reuse_distances(traversals: Sequence[_Traversal], rooms: Sequence[Numbers]) -> list[Numbers]:
    """Returns [steps - 1, launches] for each stream: what all streams touch in one of its steps.

    `rooms` has the bytes of cache that each prefix of each stream takes.
    """
    between: dict[Hashable, Numbers] = {}
    for traversal, room in zip(traversals, rooms, strict=True):
        for name, touched in zip(traversal.steps[1:], room, strict=False):
            between[name] = between.get(name, 0) + touched
    return [
        np.maximum([between[name] for name in steps[1:]], room[-1] * is_random[1:, None])
        for (steps, _, _, is_random), room in zip(traversals, rooms, strict=True)
    ]


def _refetched(fetched: Numbers, distances: Numbers, capacities: Mapping[str, int]) -> Numbers:
    """Returns [capacities, launches]: the bytes that are fetched again because reuse is lost."""
    sizes = np.array(list(capacities.values()))[:, None, None]
    return np.asarray(((fetched[:-1] - fetched[1:]) * miss_share(distances, sizes)).sum(axis=1))


def _add(
    ledger: Ledger, prefix: str, capacities: Mapping[str, int], stream: Stream, amounts: Numbers
) -> None:
    """Adds a stream's `amounts`, which are [capacities, launches], to the features of `prefix`."""
    for label, amount in zip(capacities, amounts, strict=True):
        ledger.add(f"{prefix}_{label}", stream.first.instruction, amount)


def _count_cpu(streams: Sequence[_OrderedStream], ledger: Ledger) -> None:
    """Counts what a CPU's caches fetch again, where work-items run in turn or in lockstep."""
    crowded = [ordered.crowded() for ordered in streams]
    threads, groups = [s.thread for s in streams], [s.group for s in streams]
    serial = _reuse_distances(threads, [room for room, _ in crowded])
    lockstep = _reuse_distances(groups, [group.held[_CPU_LINE] for group in groups])
    for position, ordered in enumerate(streams):
        is_wide = crowded[position][1]
        again = _refetched(ordered.thread.fetched[_CPU_LINE], serial[position], CAPACITIES)
        _add(ledger, "stream", CAPACITIES, ordered.stream, again * ~is_wide)
        _add(ledger, "scatter", CAPACITIES, ordered.stream, again * is_wide)
        again = _refetched(ordered.group.fetched[_CPU_LINE], lockstep[position], CAPACITIES)
        _add(ledger, "lockstep", CAPACITIES, ordered.stream, again)


def _count_first_cache(streams: Sequence[_OrderedStream], ledger: Ledger) -> None:
    """Counts what loads miss in a GPU's first cache. Work-groups share only a small table there."""
    loads = [ordered for ordered in streams if not ordered.stream.first.access.writes]
    rooms = [ordered.group.held[_GPU_LINE] for ordered in loads]
    distances = _reuse_distances([ordered.group for ordered in loads], rooms)
    capacities = np.array(list(GROUP_CAPACITIES.values()))[:, None]
    within_group = slice(-len(GROUP))
    for ordered, room, distance in zip(loads, rooms, distances, strict=True):
        for sector in SECTORS:
            fetched = ordered.group.fetched[_GRANULES.index(sector)]
            asked = np.maximum(ordered.stream.sectors * SECTORS[0], fetched[0])
            misses = fetched[within_group][-1] + (asked - fetched[0]) * miss_share(
                room[0], capacities
            )
            misses += _refetched(fetched[within_group], distance[within_group], GROUP_CAPACITIES)
            misses = fetched[-1] + (misses - fetched[-1]) * miss_share(room[-1], 4 * capacities)
            _add(ledger, f"missed_{sector}", GROUP_CAPACITIES, ordered.stream, misses)


def _count_last_cache(streams: Sequence[_OrderedStream], ledger: Ledger) -> None:
    """Counts what the cache that all of a GPU's multiprocessors share fetches again."""
    waves = [ordered.device for ordered in streams]
    rooms = [wave.held[_GPU_LINE] for wave in waves]
    capacities = np.array(list(DEVICE_CAPACITIES.values()))[:, None]
    for ordered, room, distance in zip(streams, rooms, _reuse_distances(waves, rooms), strict=True):
        is_random = ordered.device.is_random[-len(GROUP) :].any()
        for sector in SECTORS:
            granule = _GRANULES.index(sector)
            fetched = ordered.device.fetched[granule]
            again = _refetched(fetched, distance, DEVICE_CAPACITIES)
            # Work-groups that run together also lose what they share, if that is too much.
            shared = np.maximum(ordered.group.fetched[granule, 1] - fetched[0], 0)
            again += shared * miss_share(room[-1 if is_random else 0], capacities)
            _add(ledger, f"refetched_{sector}", DEVICE_CAPACITIES, ordered.stream, again)


def _count_distinct(streams: Sequence[_OrderedStream], ledger: Ledger) -> None:
    """Counts the bytes that are touched at all. Streams of one buffer are taken to overlap."""
    counted: dict[object, Numbers] = {}

    def add(name: str, stream: Stream, touched: Numbers) -> None:
        before = counted.get((name, stream.buffer), np.zeros(len(touched)))
        counted[name, stream.buffer] = np.maximum(before, touched)
        ledger.add(name, stream.first.instruction, counted[name, stream.buffer] - before)

    for ordered in streams:
        stream, touched = ordered.stream, ordered.group.fetched[:, -1]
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
            _count_contention(stream, touched, ledger)


def _count_contention(atomics: Stream, touched: Numbers, ledger: Ledger) -> None:
    """Counts the updates that fall on one line, given the bytes `touched` in each granule."""
    lines = np.maximum(touched[_CPU_LINE] / _GRANULES[_CPU_LINE], 1)
    busy = np.maximum(touched[_GPU_LINE] / _GRANULES[_GPU_LINE], 1)
    if atomics.random_levels:  # Updates at addresses from data crowd, as in a histogram.
        busy = np.sqrt(busy)
    instruction, references = atomics.first.instruction, np.isfinite(atomics.offsets).sum(axis=0)
    ledger.add("contended_atomics", instruction, atomics.runs * references / lines)
    ledger.add("contended_sectors", instruction, atomics.sectors / busy)


def count_traffic(streams: Sequence[Stream], concurrent_groups: Numbers, ledger: Ledger) -> None:
    """Adds the traffic of `streams` to `ledger`. A GPU runs `concurrent_groups` at once."""
    ordered = [_OrderedStream(stream, concurrent_groups) for stream in streams]
    for count in (_count_cpu, _count_first_cache, _count_last_cache, _count_distinct):
        count(ordered, ledger)
