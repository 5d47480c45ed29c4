"""What may slow a launch down on a GPU, and how its counts would change without each cause.

The causes are those of the CUDA best practices guide. Each detector below yields a cause with the
changes to the counts that mending it would bring. `findings` prices those, and keeps the costly.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from zoo.analysis.work.account import Account
from zoo.analysis.work.features import (
    ARITHMETIC,
    BY_LINE,
    OTHER_WARPS,
    REGISTER_LIMITS,
    WARP,
    Granularity,
)
from zoo.analysis.work.ledger import Place
from zoo.analysis.work.machine.requests import SECTOR
from zoo.costmodel.cost import issued_slots
from zoo.costmodel.fitted import counts_of
from zoo.costmodel.occupancy import multiprocessors, occupancy
from zoo.devices.profile import Profile
from zoo.system.sizes import format_size

FeatureValues = Mapping[str, float]


@dataclass(frozen=True)
class PerformanceFault:
    """A kind of cause. Its texts may name `{item}`, `{group}` and `{group_memory}`."""

    kind: str
    remedy: str
    least: float = 0.1
    """The share of a launch's time that it must cost to be worth naming."""


@dataclass(frozen=True)
class Cause:
    """One fault on one line."""

    fault: PerformanceFault
    place: Place
    message: str
    changes: FeatureValues
    """What removing it adds to the launch's features."""


STRIDED = PerformanceFault(
    "uncoalesced",
    "Let neighbouring {item}s touch neighbouring addresses: swap the indices, keep a struct's "
    "members in arrays of their own, or pass a tile through {group_memory}.",
    0.01,
)
GATHERED = PerformanceFault(
    "uncoalesced", "Sort or group the indices, so that neighbouring {item}s get nearby addresses."
)
BANKS = PerformanceFault(
    "bank_conflict",
    "Pad each row of the array by one element, or let neighbouring {item}s use neighbouring words.",
    0.01,
)
DIVERGENCE = PerformanceFault(
    "divergence",
    "Give neighbouring {item}s the same path and equally long loops, so that whole warps skip.",
)
DOUBLES = PerformanceFault(
    "double_precision",
    "Use float where it is precise enough, and write its literals as 0.5f, since 0.5 is a double.",
)
GLOBAL_ATOMICS = PerformanceFault(
    "contention",
    "Combine the updates in registers or {group_memory}, and apply them once for each {group}. If "
    "they are, use fewer {group}s that do more.",
)
LOCAL_ATOMICS = PerformanceFault(
    "contention", "Combine the updates in registers first, or give each warp its own counters."
)
SPILLS = PerformanceFault(
    "spill",
    "Keep fewer values live, with a smaller tile or less unrolling, or let smaller {group}s or "
    "looser launch bounds allow more registers.",
    0.03,
)
PRIVATE_ARRAYS = PerformanceFault(
    "spill",
    "Index the array with constants, as a fully unrolled loop does, or move it to {group_memory}.",
)
FEW_REGISTERS = PerformanceFault(
    "occupancy", "Keep fewer values live, with a smaller tile or less unrolling."
)
GROUP_MEMORY = PerformanceFault("occupancy", "Use less {group_memory} for each {item}.")
SMALL_GROUPS = PerformanceFault("occupancy", "Launch {group}s of 128 or 256 {item}s.")
FEW_GROUPS = PerformanceFault(
    "occupancy", "Spread the work over more {group}s, each of which does less."
)

_WASTEFUL = 1.6
"""Accesses count as coalesced up to this multiple of the sectors that they need."""
_SLOW_DOUBLES = 4
"""Doubles as such are a fault only where floats are more than this many times as fast."""
_USUAL_GROUP = 256
_LANES = [name for name, executions in ARITHMETIC.items() if executions is Granularity.LANES]
_REQUESTS = ("warp_requests", "warp_words", "warp_passes", "warp_waits", "constant_requests")
_LOCAL_REQUESTS = ("local_requests", "local_words", "lane_local")


def _starting(*prefixes: str) -> list[str]:
    """Returns the names of the features that start with one of `prefixes`."""
    return [name for name in BY_LINE if name.startswith(prefixes)]


def _scaled(counts: FeatureValues, names: Iterable[str], factor: float) -> dict[str, float]:
    """Returns the changes that multiply some counts by `factor`."""
    return {name: counts[name] * (factor - 1) for name in names}


def _capped(counts: FeatureValues, names: Iterable[str], most: float) -> dict[str, float]:
    """Returns the changes that bring some counts down to `most`."""
    return {name: min(most - counts[name], 0) for name in names}


def _filled(whole: FeatureValues, warp: int) -> float:
    """Returns the share of a work-group's lanes that have a work-item."""
    return whole["group_size"] / (math.ceil(whole["group_size"] / warp) * warp)


def _uncoalesced(place: Place, line: FeatureValues) -> Iterator[Cause]:
    """Detects accesses that move more sectors than their bytes would fill side by side."""
    stores, loads = line["warp_written_sectors"], line["warp_sectors"] + line["atomic_sectors"]
    needed_stores = stores - line["excess_written_sectors"]
    needed_loads = loads - line["excess_sectors"] + line["excess_written_sectors"]
    ways = {"loads": (loads, needed_loads), "stores": (stores, needed_stores)}
    # Misalignment alone adds at most one sector to a request.
    waste = {
        way: asked / need
        for way, (asked, need) in ways.items()
        if 0 < need * _WASTEFUL < asked and asked - need > min(line["warp_requests"], need)
    }
    if not waste:
        return
    changes = dict.fromkeys(("warp_lines", "warp_passes", "excess_lines"), -line["excess_lines"])
    changes |= _scaled(line, ["irregular_sectors"], 0)
    if "loads" in waste:
        sectors = ("warp_sectors", "read_only_sectors", "atomic_sectors")
        changes |= _scaled(line, sectors, 1 / waste["loads"])
        changes |= _capped(line, _starting("missed_"), needed_loads * SECTOR)
    if "stores" in waste:
        changes |= _capped(line, ["warp_written_sectors"], needed_stores)
    read = line["distinct_read"] + line["distinct_written"] * (line["atomics"] > 0)
    changes |= _capped(line, _starting("touched_read_"), read)
    changes |= _capped(line, _starting("touched_written_"), line["distinct_written"])
    again = (needed_loads + needed_stores) * SECTOR - read - line["distinct_written"]
    changes |= _capped(line, _starting("refetched_"), max(again, 0))
    is_gather = line["irregular_sectors"] > line["excess_sectors"] / 2
    accesses = "atomics" if line["atomic_sectors"] > line["warp_sectors"] else "loads"
    named = " and ".join(accesses if way == "loads" else way for way in waste)
    message = (
        f"The {named} are not coalesced: a warp touches on average {max(waste.values()):.2g} "
        "times the sectors of global memory that its data would fill"
    )
    if is_gather:
        message += ", if the addresses from data are random"
    yield Cause(GATHERED if is_gather else STRIDED, place, message + ".", changes)


def _bank_conflicts(place: Place, line: FeatureValues) -> Iterator[Cause]:
    """Detects requests to local memory that take more passes than their width needs."""
    if conflicts := line["local_conflicts"]:
        passes, requests = line["lane_local"] / WARP, line["local_requests"]
        message = (
            f"A warp's {{item}}s conflict in the banks of {{group_memory}}: an access takes "
            f"{passes / requests:.2g} passes on average, where "
            f"{(passes - conflicts) / requests:.2g} would do."
        )
        changes = {"local_conflicts": -conflicts, "lane_local": -conflicts * WARP}
        yield Cause(BANKS, place, message, changes)


def _divergence(
    place: Place, line: FeatureValues, whole: FeatureValues, warp: int
) -> Iterator[Cause]:
    """Detects code that leaves more lanes idle than the work-group's size alone would."""

    def busy(width: int) -> float:
        return min(line["active_slots"] / _filled(whole, width) / issued_slots(line, width), 1)

    if issued_slots(line) and line["active_slots"] and busy(warp) < 0.8:
        names = [name for name in _LANES if name != "lane_barriers"]
        changes = _scaled(line, names, busy(WARP))
        for width in OTHER_WARPS:
            changes |= _scaled(line, [f"slots_{width}"], busy(width))
        message = f"The warps diverge: only {busy(warp):.0%} of a warp's {{item}}s run this code."
        yield Cause(DIVERGENCE, place, message, changes)


def _doubles(place: Place, line: FeatureValues, device: Profile) -> Iterator[Cause]:
    """Detects doubles that are slow or converted. Floats would take their place."""
    doubles = line["lane_doubles"]
    conversions = min(line["lane_conversions"], doubles)
    slowness = device.gflops / device.double_gflops if doubles else 0
    if conversions or slowness > _SLOW_DOUBLES:
        changes = {"lane_doubles": -doubles, "lane_floats": doubles - conversions}
        changes |= dict.fromkeys(
            ("lane_conversions", "lane_operations", *_starting("slots_")), -conversions
        )
        message = "It computes in double precision"
        if round(slowness) > 1:
            message += f", at 1/{slowness:.0f} of the rate of floats"
        if conversions:
            message += ", and converts to or from doubles"
        yield Cause(DOUBLES, place, message + ".", changes)


def _contention(place: Place, line: FeatureValues) -> Iterator[Cause]:
    """Detects atomics that queue for one sector of global memory, or one word of local memory."""
    if (queue := line["contended_sectors"]) >= WARP:
        changes = _scaled(line, ("atomics", "atomic_sectors"), 1 / queue)
        changes |= _scaled(line, _starting("contended_"), 0)
        message = (
            "Atomics contend for global memory: the same sector gets about "
            f"{float(f'{queue:.2g}'):,.0f} updates, which take turns."
        )
        yield Cause(GLOBAL_ATOMICS, place, message, changes)
    # Random addresses meet in a bank about three and a half at a time, which no code can help.
    if (passes := line["local_atomic_passes"]) > line["local_atomics"] / 4:
        changes = _capped(line, ["local_atomic_passes"], passes / WARP)
        message = "Atomics contend for {group_memory}: a warp's {item}s update the same words."
        yield Cause(LOCAL_ATOMICS, place, message, changes)


def _spills(account: Account, device: Profile) -> Iterator[Cause]:
    """Detects values and arrays in memory. They would stay in registers, at the same occupancy."""
    whole = account.features
    resident = occupancy(counts_of([whole]), device)
    wanted, allowed = resident.wanted[0], resident.allowed[0]
    if wanted > allowed:
        message = (
            f"Registers spill to memory: a {{item}} needs about {wanted:.0f}, and may have "
            f"{allowed:.0f}."
        )
        changes = _scaled(whole, _starting("spills_", "sunk_spills_"), 0)
        yield Cause(SPILLS, _tightest(account), message, changes)
    if whole["private_lines"]:
        message = (
            f"A {{item}}'s own arrays of {format_size(whole['private_bytes'])} lie in memory, "
            "because their indices are not constant."
        )
        changes = _scaled(whole, ("private_lines", "private_bytes"), 0)
        yield Cause(PRIVATE_ARRAYS, _most(account, "private_lines"), message, changes)


def _most(account: Account, *names: str) -> Place:
    """Returns the line with the most of the first feature, or where none has any, of the next."""
    return max(
        account.lines,
        key=lambda place: (place.line > 0, *(account.lines[place][name] for name in names)),
    )


def _tightest(account: Account) -> Place:
    """Returns the line that a lack of registers costs most."""
    return _most(account, *(f"spills_{limit}" for limit in REGISTER_LIMITS[::-1]), "active_slots")


def _resources(account: Account, device: Profile) -> Iterator[Cause]:
    """Detects a low occupancy from local memory or registers, of which half would be used."""
    whole, chip = account.features, device.architecture
    resident = occupancy(counts_of([whole]), device)
    groups, share = resident.groups[0], resident.warps[0] / chip.max_warps
    only = f"Occupancy is only {share:.0%}"
    if share <= 0.5 and resident.room["local memory"][0] <= groups:
        size = format_size(whole["group_memory"])
        message = f"{only}: a {{group}} holds {size} of {{group_memory}}."
        changes = _scaled(whole, ["group_memory"], 0.5)
        yield Cause(GROUP_MEMORY, _most(account, "local_bytes", "active_slots"), message, changes)
    registers, spills = resident.registers[0], resident.wanted[0] > resident.allowed[0]
    if share <= 0.25 and resident.room["registers"][0] <= groups and not spills:
        message = f"{only}: a {{item}} takes about {registers:.0f} registers."
        changes = _capped(whole, ("registers", "sunk_registers"), registers / 2)
        yield Cause(FEW_REGISTERS, _tightest(account), message, changes)


def _launch(account: Account, device: Profile) -> Iterator[Cause]:
    """Detects work-groups that are too small, or too few to fill the GPU."""
    whole, chip, place = account.features, device.architecture, _most(account, "active_slots")
    size, groups = whole["group_size"], whole["groups"]
    filled = _filled(whole, chip.warp)
    if size < _USUAL_GROUP <= whole["items"] and (filled < 0.8 or size <= chip.warp):
        larger = _USUAL_GROUP / size
        changes = _scaled(whole, (*_LANES, *_REQUESTS, *_LOCAL_REQUESTS), _filled(whole, WARP))
        for width in OTHER_WARPS:
            changes |= _scaled(whole, [f"slots_{width}"], _filled(whole, width))
        changes |= _scaled(whole, ("group_size", "group_memory", "group_instructions"), larger)
        changes |= _scaled(whole, ["groups"], 1 / larger)
        effect = (
            f"leave {1 - filled:.0%} of the lanes idle" if filled < 0.8 else "are one warp each"
        )
        yield Cause(SMALL_GROUPS, place, f"The {{group}}s of {size:.0f} {effect}.", changes)
    count = multiprocessors(device)
    capacity = count * chip.max_warps * chip.warp
    # The work could be spread until the GPU is full, or each work-item has 32 instructions left.
    spread = math.floor(min(capacity / whole["items"], whole["chain_operations"] / 32))
    if whole["items"] <= capacity / 8 and spread >= 2:
        changes = _scaled(whole, ("items", "groups"), spread)
        changes |= _scaled(whole, _starting("chain_", "group_instructions"), 1 / spread)
        message = (
            f"The launch cannot fill the GPU: it has {whole['items']:,.0f} {{item}}s in "
            f"{groups:,.0f} {{group}}{'s' * (groups > 1)}, for {count:.0f} multiprocessors."
        )
        yield Cause(FEW_GROUPS, place, message, changes)


def causes(account: Account, device: Profile) -> Iterator[Cause]:
    """Yields every cause that a launch has on a GPU, however little it costs."""
    for place, line in account.lines.items():
        yield from _uncoalesced(place, line)
        yield from _bank_conflicts(place, line)
        yield from _divergence(place, line, account.features, device.architecture.warp)
        yield from _doubles(place, line, device)
        yield from _contention(place, line)
    if account.lines:
        for detect in (_spills, _resources, _launch):
            yield from detect(account, device)
