"""A GPU runs warps on many multiprocessors, and hides each warp's waits behind the others.

Each term is a count over the rate of one unit. docs/roofline.md explains them one by one.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from zoo.analysis.work.features import (
    DEVICE_CAPACITIES,
    GROUP_CAPACITIES,
    REGISTER_LIMITS,
    SECTORS,
    WARP,
)
from zoo.analysis.work.machine.requests import LINE, SECTOR, WORD
from zoo.analysis.work.machine.traffic import miss_share
from zoo.costmodel.cost import (
    PEAK,
    STALLING,
    Cost,
    Counts,
    Numbers,
    Prior,
    interpolated,
    issued_slots,
)
from zoo.costmodel.occupancy import compiles_with_llvm, multiprocessors, occupancy
from zoo.devices.profile import Profile

_KNOWN = Prior(0.25, 0.25)
"""The prior of a count over a rate that the architecture's manual gives."""
_ROUGH = Prior(0.5, 0.3)
"""The prior of a term whose count or rate is only a rule of thumb."""
_PORT_BYTES = 64
"""What one multiprocessor can take from the second cache in a cycle, while the others are idle."""
_BARRIER_CYCLES, _START_CYCLES = 30, 400
"""How long a warp takes to pass a barrier, and a finished work-group to be replaced."""
_CODE_SLOTS = 4096
"""About how many instructions a multiprocessor's instruction cache holds."""
_TINY = 1e-30


class LevelBytes(NamedTuple):
    """The bytes of some launches that reach each level of a GPU's memory."""

    second_loads: Numbers
    second_stores: Numbers
    third: Numbers
    """What the second cache misses."""
    touched: Numbers
    """What crosses the memory bus at least once."""
    refetched: Numbers
    """What crosses it again."""


class _Gpu:
    """The figures that the terms of some launches on one GPU share."""

    def __init__(self, whole: Counts, device: Profile) -> None:
        self.whole, self.device, self.chip = whole, device, device.architecture
        self.count, self.cycle = multiprocessors(device), 1e-6 / device.clock_mhz
        self.resident = occupancy(whole, device)
        self.parts = 4 if self.chip.warp > WARP else self.chip.schedulers
        """A warp stays with one of these parts of a multiprocessor. A part without warps idles."""
        self.share = np.ceil(whole["groups"] / self.count) / np.maximum(whole["groups"], 1)
        """The part of all work that falls to the busiest multiprocessor."""
        self.busiest = self.share * self.cycle
        """The seconds that one cycle of some multiprocessor's work adds."""
        self.sector = min(SECTORS, key=lambda size: abs(size - self.chip.sector_bytes))
        self.idling = issued_slots(whole, self.chip.warp) / (issued_slots(whole) + _TINY)
        """The lanes that run at this GPU's width, for each that would run in warps of 32."""
        local = self.resident.groups * whole["group_memory"] * self.chip.first_cache_shares_local
        self.first_cache = np.maximum(self.chip.first_cache_bytes - local, 2**14)
        """The bytes of the first cache that local memory leaves."""

    def lanes(self, gigaops: float) -> float:
        """Returns one multiprocessor's multiply-adds a cycle, at a rate that counts each as two."""
        return gigaops * 1e9 / 2 * self.cycle / self.count

    def spills(self, work: Counts) -> Numbers:
        """Returns the requests that store and reload spilled registers."""
        prefix = "sunk_spills" if compiles_with_llvm(self.device) else "spills"
        wanted, allowed = self.resident.wanted, self.resident.allowed
        # Spills grow in step with the excess, so the next lower limit in the table gives the slope.
        limits = np.array(REGISTER_LIMITS)
        below = np.maximum(np.searchsorted(limits, allowed + 1, side="right") - 1, 0)
        tabled = np.choose(below, [work[f"{prefix}_{limit}"] for limit in REGISTER_LIMITS])
        excess = np.maximum(wanted - allowed, 0) / np.maximum(wanted - limits[below], 1)
        return np.asarray(tabled * excess)

    def traffic(self, work: Counts) -> LevelBytes:
        """Returns the bytes that reach each level behind the first cache."""
        whole, device, sector = self.whole, self.device, self.sector
        capacity = self.first_cache / np.maximum(self.resident.groups, 1)
        misses = interpolated(work, f"missed_{sector}", GROUP_CAPACITIES, capacity)
        asked = work["warp_sectors"] * SECTOR
        # A first cache that keeps no other loads still keeps those of read-only buffers.
        read_only = whole["read_only_sectors"] / (whole["warp_sectors"] + _TINY)
        cached = np.maximum(read_only, self.chip.first_cache_keeps_loads)
        cached = cached * (1 - whole["bypasses_cache"])
        loads = misses + np.maximum(asked - misses, 0) * (1 - cached)
        stores = work["warp_written_sectors"] * SECTOR
        read, written = work[f"touched_read_{sector}"], work[f"touched_written_{sector}"]
        all_written = whole[f"touched_written_{sector}"]
        footprint = whole[f"touched_read_{sector}"] + all_written
        # An emptied cache still holds the last writes when the kernel ends. Data that fits in the
        # cache is there already in a repeated launch.
        kept = whole["cold"] * np.minimum(device.cache_bytes / 2 / (all_written + _TINY), 1)
        is_warm = whole["kernel_only"] > whole["cold"]
        crossing = np.where(footprint < device.cache_bytes / 2, ~is_warm / whole["launches"], 1)
        third, again = (
            interpolated(work, f"refetched_{sector}", DEVICE_CAPACITIES, size)
            for size in (device.second_cache_bytes, device.cache_bytes)
        )
        touched = (read + written * (1 - kept)) * crossing
        return LevelBytes(loads, stores, read + written + third, touched, again)

    def arithmetic(self, work: Counts) -> Numbers:
        """Returns the cycles of the busiest among the schedulers, float lanes and integer lanes."""
        chip, device = self.chip, self.device
        float_lanes = self.lanes(device.scalar_gflops)
        scale = float_lanes / chip.float_lanes

        def candidates(counts: Counts) -> list[Numbers]:
            uniform = counts["lane_uniform"] * chip.scalar_unit
            slots = issued_slots(counts) - uniform
            integers = np.maximum(counts["lane_integers"] - uniform, 0)
            multiplies = counts["lane_multiplies"] / self.lanes(device.integer_gops)
            on_float_lanes = counts["lane_floats"] + integers * (not chip.separate_integer_pipe)
            floats = on_float_lanes / float_lanes
            floats = floats + counts["lane_halves"] / self.lanes(device.half_gflops) + multiplies
            # With a scalar unit, accesses to memory are issued beside arithmetic too.
            issue = slots / (chip.schedulers * chip.warp * scale) * (not chip.scalar_unit)
            return [issue, floats, integers / (chip.integer_lanes * scale)]

        busiest = np.argmax(candidates(self.whole), axis=0)
        return np.asarray(np.choose(busiest, candidates(work)))

    def computing(self, work: Counts) -> dict[str, Cost]:
        """Returns the terms of the units that execute instructions."""
        chip = self.chip
        seconds = self.busiest * self.idling * np.maximum(self.parts / self.resident.warps, 1)
        special = work["lane_special"] / chip.special_lanes
        special = special + work["lane_conversions"] / chip.conversion_lanes
        doubles = work["lane_doubles"] / self.lanes(self.device.double_gflops)
        # Code that outgrows the instruction cache is fetched again by each warp.
        uncached = miss_share(self.whole["code_slots"], _CODE_SLOTS)
        fetching = work["lane_operations"] / chip.warp / 2 * uncached
        overhead = work["lane_indexing"] / self.lanes(self.device.scalar_gflops) / 4
        return {
            "operations": Cost(self.arithmetic(work) * seconds * 1.1, "compute", "lanes", PEAK),
            "index": Cost(overhead * seconds, "compute", "lanes", _ROUGH),
            "fetching": Cost(fetching * seconds, "compute", "lanes", _ROUGH),
            "special": Cost(special * seconds, "compute", "special", _KNOWN),
            "doubles": Cost(doubles * seconds * 1.1, "compute", "doubles", PEAK),
        }

    def first_level(self, work: Counts) -> dict[str, Cost]:
        """Returns the terms of the path from the lanes to local memory and to the first cache."""
        chip = self.chip
        bank_cycles = LINE / chip.local_bytes_per_cycle
        cache_cycles = LINE / chip.first_cache_bytes_per_cycle
        if chip.scalar_unit:  # AMD's local memory returns a broadcast word to each lane by itself.
            passes = work["local_words"] + work["local_conflicts"]
        else:
            passes = work["lane_local"] / WARP
        exchanges = work["lane_exchanges"] / WARP
        local = (passes + exchanges) * bank_cycles
        if chip.first_cache_shares_local and chip.first_cache_keeps_loads:
            port = "ports"  # One unit serves both, and takes a request no faster than the cache.
            local = np.maximum(local, (work["local_requests"] + exchanges) * cache_cycles)
        else:
            port = "banks"
        requests, words = work["warp_requests"], work["warp_words"]
        cycles = {
            "local": (local, port, _KNOWN),
            "local_atomics": (work["local_atomic_passes"] * bank_cycles * 2, port, _ROUGH),
            "barriers": (work["lane_barriers"] / WARP * 2, port, _ROUGH),
            "requests": (requests * cache_cycles, "ports", _KNOWN),
            "words": ((words - requests) * cache_cycles / 2, "ports", _ROUGH),
            "lines": (np.maximum(work["warp_passes"] - words, 0), "ports", _KNOWN),
            "constants": (work["constant_requests"] * 2, "constants", _ROUGH),
        }
        return {
            name: Cost(amount * self.busiest, "memory", pipe, prior, is_erratic="atomics" in name)
            for name, (amount, pipe, prior) in cycles.items()
        }

    def second_byte(self) -> Numbers:
        """Returns the seconds that one byte to or from the second cache adds."""
        rate = self.count * self.chip.second_cache_bytes_per_cycle / self.cycle
        measured = self.device.measured.get("cache_gbps", 0) * 1e9
        rate = max(measured or rate, self.device.memory_gbps * 1e9)
        return np.maximum(1 / rate, self.busiest / _PORT_BYTES)

    def third_byte(self) -> float:
        """Returns the seconds that one byte from a third cache adds, or 0 if there is none."""
        has_third = self.device.second_cache_bytes < self.device.cache_bytes
        return has_third * self.cycle / (self.count * self.chip.third_cache_bytes_per_cycle)

    def deeper_levels(self, work: Counts) -> dict[str, Cost]:
        """Returns the terms of the shared caches and of memory."""
        device, traffic = self.device, self.traffic(work)
        near, far = self.second_byte(), 1e-9 / device.memory_gbps
        atomics = work["atomic_sectors"] * SECTOR * 2 * near
        combined = work["contended_sectors"] * 3 * self.cycle
        if "atomic_gops" in device.measured:
            atomics = work["atomics"] / device.measured["atomic_gops"] / 1e9
        return {
            "loads": Cost(traffic.second_loads * near, "memory", "cache", _KNOWN),
            "stores": Cost(traffic.second_stores * near, "memory", "cache", _KNOWN),
            "atomics": Cost(atomics, "memory", "cache", _ROUGH, is_erratic=True),
            "contention": Cost(combined, "latency", "contention", _ROUGH, is_erratic=True),
            "third_cache": Cost(traffic.third * self.third_byte(), "memory", "third", _ROUGH),
            "distinct": Cost(traffic.touched * far * 1.03, "memory", "memory", PEAK),
            "refetches": Cost(traffic.refetched * far, "memory", "memory", _ROUGH),
        }

    def private_memory(self, work: Counts) -> dict[str, Cost]:
        """Returns the terms of spilled registers and of private arrays, which lie in memory."""
        spills, resident = self.spills(work), self.resident
        excess = np.maximum(resident.wanted - resident.allowed, 0) * WORD
        held = (self.whole["private_bytes"] + excess) * resident.warps * self.chip.warp
        # Lanes that index an array differently each touch a line of their own.
        moved = spills * LINE + work["private_lines"] * LINE / 2
        beyond_first = moved * miss_share(held, self.first_cache)
        beyond_second, beyond_last = (
            beyond_first * miss_share(held * self.count, capacity)
            for capacity in (self.device.second_cache_bytes, self.device.cache_bytes)
        )
        far = np.maximum(
            beyond_second * self.third_byte(), beyond_last * 1e-9 / self.device.memory_gbps
        )
        passes = (spills + work["private_lines"]) * LINE / self.chip.first_cache_bytes_per_cycle
        seconds = {
            "private": (passes * self.busiest, "ports"),
            "private_misses": (beyond_first * self.second_byte(), "cache"),
            "private_traffic": (far, "memory"),
        }
        return {
            name: Cost(amount, "memory", pipe, _ROUGH, is_erratic=True)
            for name, (amount, pipe) in seconds.items()
        }

    def load_cycles(self) -> Numbers:
        """Returns how long a warp waits for the slowest of the loads that it has under way."""
        whole, chip, traffic = self.whole, self.chip, self.traffic(self.whole)
        # One miss among a request's sectors is enough.
        request_bytes = np.clip(whole["group_size"] * WORD, SECTOR, LINE)
        least = whole["warp_waits"] * request_bytes + _TINY
        beyond_first = np.minimum(traffic.second_loads / least, 1)
        beyond_last = np.minimum((traffic.touched + traffic.refetched) / least, beyond_first)
        cycles = chip.first_cache_cycles * (1 - beyond_first)
        cycles = cycles + chip.second_cache_cycles * (beyond_first - beyond_last)
        replays = 2 * whole["excess_lines"] / (whole["warp_waits"] + _TINY)
        return np.asarray(cycles + chip.memory_cycles * beyond_last + replays)

    def waiting(self, work: Counts) -> dict[str, Cost]:
        """Returns the terms of latency. By Little's law, resident warps share out their waits."""
        whole, chip, resident = self.whole, self.chip, self.resident
        load = self.load_cycles()
        waves = np.ceil(self.share * whole["groups"] / resident.groups - 1e-9)
        warps = whole["groups"] * np.ceil(whole["group_size"] / WARP)

        def chains(counts: Counts) -> list[Mapping[str, Numbers]]:
            """Returns the cycles of average warps one after another, and of the busiest one."""
            average = (
                counts["lane_depth"] / WARP,
                counts["warp_waits"],
                counts["lane_barriers"] / WARP,
            )
            busiest = counts["chain_depth"], counts["chain_waits"], counts["chain_barriers"]
            return [
                {
                    "dependence": depth * chip.arithmetic_cycles * repeats,
                    "load_waits": loads * load * repeats,
                    "barrier_waits": barriers * _BARRIER_CYCLES * repeats,
                }
                for (depth, loads, barriers), repeats in ((average, waves / warps), (busiest, 1))
            ]

        longer = np.array([sum(cycles.values()) for cycles in chains(whole)]).argmax(axis=0)
        average, busiest = chains(work)
        cycles = {name: np.where(longer, busiest[name], average[name]) for name in average}
        cycles["starts"] = waves * _START_CYCLES * work["groups"] / np.maximum(whole["groups"], 1)
        costs = {
            name: Cost(amount * self.cycle, "latency", "chain", _ROUGH)
            for name, amount in cycles.items()
        }
        code = whole["code_slots"] * whole["cold"] * work["groups"] / np.maximum(whole["groups"], 1)
        costs["first_fetch"] = Cost(code * 4 * self.cycle, "latency", STALLING, _ROUGH)
        costs["groups"] = Cost(work["groups"] * self.cycle, "latency", "dispatch", _ROUGH)
        return costs

    def terms(self, work: Counts) -> dict[str, Cost]:
        """Returns all terms but that of the waiting which other warps fail to hide."""
        parts = self.computing, self.first_level, self.deeper_levels, self.private_memory
        return {name: cost for part in (*parts, self.waiting) for name, cost in part(work).items()}

    def unhidden(self, terms: Mapping[str, Cost]) -> Numbers:
        """Returns the share of the waiting in `terms` during which the busiest unit idles too.

        With one warp, waiting and working add up. With n, about 1 / n of the shorter one is left.
        At a barrier, a work-group's warps all wait together and count as one.
        """
        pipes: dict[str, Numbers] = {}
        for cost in terms.values():
            pipes[cost.pipe] = pipes.get(cost.pipe, 0) + cost.seconds
        waiting = pipes.pop("chain") + _TINY
        warps = np.maximum(self.resident.warps / self.parts, 1)
        turns = np.where(self.whole["barriers"] > 0, np.clip(self.resident.groups, 1, warps), warps)
        return np.asarray(np.minimum(np.max(list(pipes.values()), axis=0) / waiting, 1) / turns)


def traffic(whole: Counts, device: Profile) -> LevelBytes:
    """Returns the bytes of one launch that reach each level of the GPU's memory."""
    return _Gpu(whole, device).traffic(whole)


def costs(work: Counts, whole: Counts, device: Profile) -> dict[str, Cost]:
    """Returns the terms of one launch. `work` is all of `whole`, or one line's part."""
    gpu = _Gpu(whole, device)
    terms = gpu.terms(work)
    waiting = sum(cost.seconds for cost in terms.values() if cost.pipe == "chain")
    unhidden = waiting * gpu.unhidden(terms if work is whole else gpu.terms(whole))
    return terms | {"unhidden": Cost(unhidden * 0.7, "latency", STALLING, _ROUGH)}
