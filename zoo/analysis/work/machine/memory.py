"""A launch's accesses to memory: each warp's requests, and the streams that they form."""

import math
import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.counting.points import PointSet
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.kernel import CountedLoop, MemoryReference
from zoo.analysis.symbolic.terms import GLOBAL, GROUP, LOCAL, Term, split_constant
from zoo.analysis.work.asked import bytes_of
from zoo.analysis.work.features import WARP
from zoo.analysis.work.ledger import Ledger
from zoo.analysis.work.machine.lowering import WIDEST_ACCESS, LoweredKernel
from zoo.analysis.work.machine.probes import AddressPattern, Level, Mask, Probes, lane_guards
from zoo.analysis.work.machine.requests import LINE, SECTOR, WORD, WarpRequests
from zoo.analysis.work.machine.traffic import Stream, count_traffic

_EXCHANGE = re.compile("xchg|exchange|_wrap")
_COMPARED = 4
"""A new address is compared with at most this many streams of its buffer."""
_ALIKE = 0.75
"""Two addresses move together if they keep their distance at this share of the probes."""


@dataclass(frozen=True)
class Address:
    """An address as a sum of three parts."""

    buffer: Hashable
    """The pointer that it starts from."""
    moving: Term
    """The part that varies within a launch."""
    offset: Term
    """The part that is the same for the whole launch."""

    @property
    def is_irregular(self) -> bool:
        """Whether it moves with loaded data."""
        return any(atom.variables != terms.DATA for atom in terms.subterms([self.moving], "data"))

    def random_levels(self, loops: Sequence[CountedLoop]) -> list[Level]:
        """Returns the ids, and those of `loops`, with which the data in it varies."""
        data = terms.subterms([self.moving], "data")
        levels: list[Level] = [loop for loop in loops if any(d.depends_on(loop) for d in data)]
        for local, group, whole in zip(LOCAL, GROUP, GLOBAL, strict=True):
            levels += [
                bit for bit in (local, group) if any(d.variables & (bit | whole) for d in data)
            ]
        return levels


@lru_cache(maxsize=2**10)
def _split(address: Term) -> Address:
    """Sorts the summands of `address` into its three parts."""
    buffer, moving, offset = [], [], []
    for monomial, factor in address.summands:
        if any(atom.variables & ~terms.DATA for atom in monomial):
            moving.append((monomial, factor))
        elif any(atom.variables or atom.op == "buffer" for atom in monomial):
            buffer.append(monomial)
        else:
            offset.append((monomial, factor))
    return Address(tuple(buffer), terms.sum_of(moving), terms.sum_of(offset))


@dataclass
class ReferenceFamily:
    """The references of one block and one kind whose addresses differ only by their offsets."""

    address: Address
    references: list[MemoryReference] = field(default_factory=list)
    offsets: list[tuple[Term, float]] = field(default_factory=list)
    """Each reference's offset, as a term and a constant that add up."""


class _StreamPart(NamedTuple):
    """What one family adds to a stream. The fields are those of `Stream`."""

    pattern: AddressPattern
    active: Mask
    runs: Numbers
    size: Numbers
    offsets: Numbers
    sectors: Numbers


def _serial_updates(atomic: MemoryReference, warps: WarpRequests) -> Numbers:
    """Returns how many of a warp's updates of one word follow each other.

    A compiler combines them into one where they are of integers, and all at one address.
    """
    words = warps.distinct(WORD)
    operands = atomic.instruction.operands
    can_combine = not operands[-1].type.floating and not _EXCHANGE.search(atomic.instruction.text)
    return np.where(can_combine & (words == 1), 1, warps.lanes / words)


def families(lowered: LoweredKernel) -> list[ReferenceFamily]:
    """Returns a kernel's references, gathered so that each pattern is looked at only once."""
    gathered: dict[Hashable, ReferenceFamily] = {}
    for references in lowered.references.values():
        for reference in references:
            base, constant = split_constant(reference.address)
            address, access, place = _split(base), reference.access, reference.instruction
            kind = reference.space, reference.size, access.writes, access.atomic
            key = address.buffer, address.moving, kind, place.block, place.file, place.line
            family = gathered.setdefault(key, ReferenceFamily(address))
            family.references.append(reference)
            family.offsets.append((address.offset, constant))
    return list(gathered.values())


def _join(stream: Stream, part: _StreamPart, launches: Mask, distance: Numbers | float = 0) -> None:
    """Adds `part` to `stream` in some `launches`, where it lies `distance` bytes further on."""
    stream.runs = np.maximum(stream.runs, part.runs * launches)
    stream.active = stream.active | part.active & launches[:, None, None]
    stream.size = np.maximum(stream.size, part.size * launches)
    stream.sectors = stream.sectors + part.sectors * launches
    stream.offsets += list(np.where(launches, part.offsets + distance, np.nan))


def _probes(inputs: PointSet, counter: ExecutionCounter, loops: tuple[CountedLoop, ...]) -> Probes:
    """Returns the points at which the addresses inside `loops` are looked at."""
    counts = [inputs[size] for size in (*terms.LOCAL_SIZE, *terms.GROUPS)]
    extents: dict[Level, Numbers] = dict(zip((*LOCAL, *GROUP), counts, strict=True))
    return Probes(inputs, extents | {loop: counter.mean_trips(loop) for loop in loops})


class MemoryCounter:
    """Counts the accesses of some launches into `ledger`.

    `inputs` has a point for each launch, with a guess for each argument that it leaves out. The
    loops in `chasing` load each address from the one before.
    """

    def __init__(
        self,
        lowered: LoweredKernel,
        chasing: Collection[CountedLoop],
        counter: ExecutionCounter,
        inputs: PointSet,
        ledger: Ledger,
    ) -> None:
        self._lowered, self._paths, self._chasing = lowered, lowered.symbolic.paths, chasing
        self._counter, self._inputs, self._ledger = counter, inputs, ledger
        stores = (store for store in lowered.symbolic.references if store.access.writes)
        self._written = {lowered.alias_class(store) for store in stores}
        self._streams: dict[Hashable, dict[Term, Stream]] = {}
        # These caches hold large arrays. With `self` they would form a cycle, and be freed late.
        probes = self._probes = cache(partial(_probes, inputs, counter))
        self._pattern = cache(lambda loops, moving: probes(loops).pattern(moving))
        self._active = cache(lambda loops, guards: probes(loops).active(guards))

    def count(self, gathered: Sequence[ReferenceFamily], concurrent_groups: Numbers) -> None:
        """Counts the references in `gathered`. A GPU runs `concurrent_groups` at once."""
        for family in gathered:
            first = family.references[0]
            if first.instruction.index in self._lowered.uniform:
                continue
            pattern = self._pattern(first.loops, family.address.moving)
            active = self._active(first.loops, lane_guards(self._paths[first.instruction.block]))
            if first.space == "global":
                self._count_global(family, pattern, active)
            else:
                self._count_on_chip(family, WarpRequests(pattern.lanes, active))
        streams = [stream for alike in self._streams.values() for stream in alike.values()]
        count_traffic(streams, concurrent_groups, self._ledger)

    def _add(self, family: ReferenceFamily, **amounts: Numbers) -> None:
        for name, amount in amounts.items():
            self._ledger.add(name, family.references[0].instruction, amount)

    def _count_on_chip(self, family: ReferenceFamily, warps: WarpRequests) -> None:
        """Counts requests to local, constant and private memory."""
        first = family.references[0]
        runs = self._counter.count(self._paths[first.instruction.block])
        size, width = bytes_of(first, self._inputs), min(max(first.access.size, 1), WIDEST_ACCESS)
        pieces = len(family.references) * np.ceil(size / WIDEST_ACCESS)
        requests = runs.lanes / WARP * pieces
        words = requests * math.ceil(width / WORD)
        if first.space == "private":
            self._add(family, private_lines=words * warps.distinct(WORD))
        elif first.space == "constant":
            self._add(family, constant_requests=requests * warps.distinct(1))
        elif first.access.atomic:
            passes = requests * warps.passes(width).total * _serial_updates(first, warps)
            self._add(family, local_atomics=runs.total * pieces, local_atomic_passes=passes)
        else:
            total, conflicts = warps.passes(width)
            self._add(
                family,
                local_requests=requests,
                local_words=words,
                lane_local=requests * total * WARP,
                local_conflicts=requests * conflicts,
            )

    def _count_global(self, family: ReferenceFamily, pattern: AddressPattern, active: Mask) -> None:
        """Counts requests to global memory, and adds the family to a stream for the caches."""
        first = family.references[0]
        runs = self._counter.count(self._paths[first.instruction.block])
        size, references = bytes_of(first, self._inputs), len(family.references)
        width = np.clip(size, 1, WIDEST_ACCESS)
        pieces = np.ceil(size / WIDEST_ACCESS)
        requests, most = runs.lanes / WARP * pieces, runs.total * pieces
        offsets = np.nan_to_num(
            [self._inputs[term] + constant for term, constant in family.offsets]
        )
        # Offsets that differ by whole sectors are taken to touch equally many.
        alignments, repeats = np.unique(offsets % SECTOR, axis=0, return_counts=True)
        lines = sectors = np.zeros(len(size))
        for alignment, count in zip(alignments, repeats, strict=True):
            warps = WarpRequests(pattern.lanes + alignment[:, None, None], active)
            lines = lines + count * np.minimum(requests * warps.distinct(LINE), most)
            sectors = sectors + count * np.minimum(requests * warps.distinct(SECTOR), most)
        addresses = references * np.minimum(requests * warps.distinct(1), most)
        requests, least = requests * references, addresses * width
        passes, conflicts = warps.passes(min(max(first.access.size, 1), WIDEST_ACCESS))
        ideal = np.maximum(requests * (passes - conflicts), least / LINE)
        passes = np.maximum(requests * passes, lines)
        excess = np.maximum(sectors - np.maximum(least / SECTOR, requests), 0)
        self._add(
            family,
            warp_requests=requests,
            warp_words=requests * np.ceil(width / WORD),
            warp_lines=lines,
            warp_passes=passes,
            excess_lines=np.maximum(passes - ideal, 0),
            excess_sectors=excess,
            irregular_sectors=sectors * family.address.is_irregular,
        )
        if first.access.atomic:
            sectors = sectors * _serial_updates(first, warps)
            self._add(family, atomics=runs.total * references, atomic_sectors=sectors)
        elif first.access.writes:
            self._add(family, warp_written_sectors=sectors, excess_written_sectors=excess)
        else:
            is_read_only = self._lowered.alias_class(first) not in self._written
            self._add(family, warp_sectors=sectors, read_only_sectors=sectors * is_read_only)
        self._join_stream(family, _StreamPart(pattern, active, runs.total, size, offsets, sectors))

    def _join_stream(self, family: ReferenceFamily, part: _StreamPart) -> None:
        """Adds `family` to a stream that it moves with, or in other launches to one of its own."""
        first, address, pattern = family.references[0], family.address, part.pattern
        key = address.buffer, first.loops, first.access.writes, first.access.atomic
        alike = self._streams.setdefault(key, {})
        is_left = np.ones(len(part.size), bool)
        if address.moving not in alike and not address.is_irregular:
            for stream in islice(alike.values(), _COMPARED):
                distances = np.sort(pattern.samples - stream.pattern.samples)
                usual = distances[:, distances.shape[1] // 2]
                joins = is_left & (stream.runs > 0)
                joins &= (distances == usual[:, None]).mean(axis=1) >= _ALIKE
                joins &= (pattern.strides == stream.pattern.strides).all(axis=0)
                _join(stream, part, joins, usual)
                is_left &= ~joins
        if is_left.any():
            if address.moving not in alike:
                alike[address.moving] = self._new_stream(family, pattern, part.active)
            _join(alike[address.moving], part, is_left)

    def _new_stream(self, family: ReferenceFamily, pattern: AddressPattern, active: Mask) -> Stream:
        """Returns a stream that moves as `family` does, and has no accesses yet."""
        first, nothing = family.references[0], np.zeros(len(active))
        extents, reach = self._probes(first.loops).extents, nothing + np.inf
        if family.address.is_irregular:
            reach = np.ptp(np.hstack([pattern.samples, *pattern.lanes.swapaxes(0, 1)]), axis=1)
            # A walk through a linked structure is taken to reach a new line in each step.
            chased = [
                loop in self._chasing and first.address.depends_on(loop) for loop in first.loops
            ]
            step = np.r_[np.zeros(len(extents) - len(chased)), chased][:, None] * LINE
            walked = step * np.array(list(extents.values()))
            strides, spans = np.maximum(pattern.strides, step), np.maximum(pattern.spans, walked)
            pattern = pattern._replace(strides=strides, spans=spans)
            reach = reach + walked.max(axis=0)
        buffer, levels = family.address.buffer, family.address.random_levels(first.loops)
        return Stream(first, buffer, pattern, active, extents, reach, levels, nothing, nothing)
