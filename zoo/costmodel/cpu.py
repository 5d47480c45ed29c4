"""A CPU gives each thread whole work-groups, and runs their work-items one after another."""

import numpy as np

from zoo.analysis.work.features import CAPACITIES
from zoo.analysis.work.machine.traffic import miss_share
from zoo.costmodel.cost import DRIVER, LAUNCHING, PEAK, Cost, Counts, Numbers, interpolated
from zoo.devices.profile import Profile

_LINE = 64
_THREAD_GBPS = 12
"""The memory bandwidth that one thread can draw."""


def _lanes(device: Profile) -> float:
    """Returns how many work-items the driver runs in one vector, even where they have loops.

    clpeak's scalar test is one chain of dependent operations. Without such vectors, that gives a
    thread half an operation a cycle, so a higher rate shows their width.
    """
    if "loop_gops" in device.measured:
        chains = device.measured["loop_gops"] / 3
    else:
        chains = device.scalar_gflops * 2
    return float(np.clip(chains / (device.units * device.clock_mhz / 1e3), 1, 16))


def _busiest(whole: Counts, units: float) -> Numbers:
    """Returns the share of all work that falls to the busiest thread, if work-groups are alike."""
    groups = np.where(whole["driver_groups"] > 0, whole["items"], whole["groups"])
    return np.asarray(np.maximum(1 / units + (1 - 1 / units) / groups / 2, 1 / groups).clip(0, 1))


def touched(work: Counts) -> Numbers:
    """Returns the bytes of the cache lines that are read, and of those that are written."""
    return work[f"touched_read_{_LINE}"] + work[f"touched_written_{_LINE}"]


class _Cpu:
    """The figures that the terms of some launches on one CPU share."""

    def __init__(self, whole: Counts, device: Profile) -> None:
        self.whole, self.device, measured = whole, device, device.measured
        self.lanes = np.minimum(_lanes(device), whole["group_size"])
        self.share = _busiest(whole, device.units)
        self.cycle = (
            measured["chain_ns"] / 4e9 if "chain_ns" in measured else 1e-6 / device.clock_mhz
        )
        self.busiest = self.share * self.cycle
        """The seconds that one cycle of some thread's work adds."""

    def operation(self, figure: str, cycles: Numbers | float) -> Numbers:
        """Returns the seconds that one operation adds, by a calibrated rate or else by `cycles`."""
        if figure in self.device.measured:
            return self.share * (self.device.units / self.device.measured[figure] / 1e9)
        return self.share * (cycles * self.cycle)

    def computing(self, work: Counts) -> dict[str, Cost]:
        """Returns the terms of a core's instructions, and of the waits between them."""
        device, share, lanes, cycle = self.device, self.share, self.lanes, self.busiest
        gain = lanes**0.75  # What running work-items in a vector speeds them up by.
        at_peak = 2e-9 * device.units / device.gflops / self.cycle
        plain = self.operation("loop_gops", np.maximum(0.5 / gain, at_peak))
        vector = np.minimum(plain, share * device.units * 6e-9 / device.gflops)
        maths, atomic = self.operation("maths_gops", 30 / gain), self.operation("atomic_gops", 20)
        sectors = work["warp_sectors"] + work["warp_written_sectors"]
        core = {
            "scalar": (work["instructions"] - work["simd_instructions"]) * plain,
            "vector": work["simd_instructions"] * np.sqrt(plain * vector),
            "index": work["index_instructions"] * plain / 2,
            "accesses": work["accesses"] * plain / 4,
            "gathers": sectors * cycle * (1 - 1 / lanes),
            "local": work["lane_local"] * plain / 2,
            "roots": work["roots"] * self.operation("sqrt_gops", 5 / gain),
            "powers": work["powers"] * maths * 4,
            "in_turns": work["barrier_instructions"] * plain,
            "transcendentals": (work["transcendentals"] + work["fast_functions"] / 2) * maths,
            "barriers": work["barriers"] * self.operation("barrier_gops", 2) / 2,
            "atomics": work["atomics"] * atomic,
            "local_atomics": work["local_atomics"] * atomic / 2,
            "branches": work["data_branches"] * cycle * 3,
            "items": work["items"] * self.operation("item_gops", 0.5),
            "groups": work["groups"] * cycle * 100,
        }
        divisions = work["divisions"] * self.operation("divide_gops", 4 / gain)
        heaviest = work["group_instructions"] * (self.whole["driver_groups"] == 0) * vector / share
        contended = 1e-9 / device.measured.get("contended_atomic_gops", 0.03) * (1 - share)
        return {
            **{name: Cost(seconds, "compute", "core") for name, seconds in core.items()},
            "divisions": Cost(divisions, "compute", "divider"),
            "integer_divisions": Cost(work["integer_divisions"] * cycle * 6, "compute", "divider"),
            "stalls": Cost(work["stall_cycles"] * cycle / lanes, "latency", "chain"),
            "heaviest_group": Cost(heaviest, "latency", "group"),
            "contention": Cost(work["contended_atomics"] * contended, "latency", "core"),
        }

    def memory(self, work: Counts) -> dict[str, Cost]:
        """Returns the terms of the caches and of memory. Only scattered misses stall the core."""
        device, lanes, cycle = self.device, self.lanes, self.busiest
        distinct, footprint = touched(work), touched(self.whole)
        rate = device.memory_gbps * 1e9
        thread_rate = max(rate / device.units, min(rate, _THREAD_GBPS * 1e9))
        # The seconds that a byte adds from the last cache, and from memory.
        near = self.operation("cache_gbps", 1 / 12)
        far = np.maximum(1 / rate, self.share / thread_rate)
        beyond_second = miss_share(footprint, 2**19)
        beyond_last = miss_share(footprint, device.cache_bytes)
        moving = {
            "second_cache": (distinct + work["stream_32k"]) * cycle / 32,
            "last_cache": (distinct * beyond_second + work["stream_512k"]) * near,
            "writes": work[f"touched_written_{_LINE}"] * beyond_last * far / 2.5,
            "streams": interpolated(work, "stream", CAPACITIES, device.cache_bytes) * far,
        }
        scattered = interpolated(work, "scatter", CAPACITIES, device.cache_bytes)
        waiting = {
            "second_cache_misses": work["scatter_32k"] * cycle * 2 / _LINE / lanes,
            "last_cache_misses": work["scatter_512k"] * cycle * 6 / _LINE / lanes,
            "memory_misses": scattered * (self.operation("gather_gops", 30) / _LINE) / lanes,
        }
        return {
            **{name: Cost(seconds, "memory", "memory") for name, seconds in moving.items()},
            "distinct": Cost(distinct * beyond_last * far * 0.95, "memory", "memory", PEAK),
            **{name: Cost(seconds, "memory", "core") for name, seconds in waiting.items()},
        }


def _waking(groups: Numbers, device: Profile) -> dict[str, Cost]:
    """Returns the terms of waking a driver's threads, of which more work-groups need more."""
    parts = 2 if "launch_us" in device.defaults else 8
    seconds = device.launch_us * 1e-6 * (1 - 1 / device.units) / parts
    return {
        "second_thread": Cost(np.where(groups > 1, seconds, 0.0), "launch", LAUNCHING, DRIVER),
        "all_threads": Cost(seconds * groups / (groups + 32), "launch", LAUNCHING, DRIVER),
    }


def costs(work: Counts, whole: Counts, device: Profile) -> dict[str, Cost]:
    """Returns the terms of one launch. `work` is all of `whole`, or one line's part."""
    cpu = _Cpu(whole, device)
    return cpu.computing(work) | cpu.memory(work) | _waking(work["groups"], device)
