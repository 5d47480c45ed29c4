"""A CPU gives each thread whole work-groups, and runs their work-items one after another."""

import numpy as np

from zoo.analysis.work.features import CAPACITIES
from zoo.analysis.work.machine.traffic import missed
from zoo.costmodel.cost import DRIVER, LAUNCHING, PEAK, Cost, Counts, Numbers, interpolated
from zoo.devices.profile import Profile

_LINE = 64
_THREAD_GBPS = 12
"""The memory bandwidth that one thread can draw."""


def _lanes(device: Profile) -> float:
    """How many work-items the driver runs in one vector, loops included.

    clpeak's scalar test is one chain, which gives a thread half an operation a cycle unless so.
    """
    if "loop_gops" in device.measured:
        chains = device.measured["loop_gops"] / 3
    else:
        chains = device.scalar_gflops * 2
    return float(np.clip(chains / (device.units * device.clock_mhz / 1e3), 1, 16))


def _busiest(whole: Counts, units: float) -> Numbers:
    """The share of all work that falls to the busiest thread, if work-groups are alike."""
    groups = np.where(whole["driver_groups"] > 0, whole["items"], whole["groups"])
    return np.asarray(np.maximum(1 / units + (1 - 1 / units) / groups / 2, 1 / groups).clip(0, 1))


def touched(work: Counts) -> Numbers:
    """Returns the bytes of the cache lines that are read, and of those that are written."""
    return work[f"touched_read_{_LINE}"] + work[f"touched_written_{_LINE}"]


def costs(work: Counts, whole: Counts, device: Profile) -> dict[str, Cost]:
    """Returns the terms of one launch. `work` is all of `whole`, or one line's part."""
    units, measured = device.units, device.measured
    lanes = np.minimum(_lanes(device), whole["group_size"])
    share = _busiest(whole, units)
    cycle = measured["chain_ns"] / 4e9 if "chain_ns" in measured else 1e-6 / device.clock_mhz

    def each(figure: str, cycles: Numbers | float) -> Numbers:
        """The seconds that one operation adds, by calibration or else by its usual cycles."""
        return share * (units / measured[figure] / 1e9 if figure in measured else cycles * cycle)

    plain = each("loop_gops", np.maximum(0.5 / lanes**0.75, 2e-9 * units / device.gflops / cycle))
    vector = np.minimum(plain, share * units * 6e-9 / device.gflops)
    cycles, wide = share * cycle, lanes**0.75
    maths = each("maths_gops", 30 / wide)
    computing = {
        "scalar": (work["instructions"] - work["simd_instructions"]) * plain,
        "vector": work["simd_instructions"] * np.sqrt(plain * vector),
        "index": work["index_instructions"] * plain / 2,
        "accesses": work["accesses"] * plain / 4,
        "gathers": (work["warp_sectors"] + work["warp_written_sectors"]) * cycles * (1 - 1 / lanes),
        "local": work["lane_local"] * plain / 2,
        "roots": work["roots"] * each("sqrt_gops", 5 / wide),
        "powers": work["powers"] * maths * 4,
        "in_turns": work["barrier_instructions"] * plain,
        "transcendentals": (work["transcendentals"] + work["fast_functions"] / 2) * maths,
        "barriers": work["barriers"] * each("barrier_gops", 2) / 2,
        "atomics": work["atomics"] * each("atomic_gops", 20),
        "local_atomics": work["local_atomics"] * each("atomic_gops", 20) / 2,
        "branches": work["data_branches"] * cycles * 3,
        "items": work["items"] * each("item_gops", 0.5),
        "groups": work["groups"] * cycles * 100,
    }
    found = {name: Cost(seconds, "compute", "core") for name, seconds in computing.items()}
    dividing = {
        "divisions": work["divisions"] * each("divide_gops", 4 / wide),
        "integer_divisions": work["integer_divisions"] * cycles * 6,
    }
    found |= {name: Cost(seconds, "compute", "divider") for name, seconds in dividing.items()}
    found["stalls"] = Cost(work["stall_cycles"] * cycles / lanes, "latency", "chain")
    heaviest = work["group_instructions"] * (whole["driver_groups"] == 0) * vector / share
    found["heaviest_group"] = Cost(heaviest, "latency", "group")
    contended = 1e-9 / measured.get("contended_atomic_gops", 0.03) * (1 - share)
    found["contention"] = Cost(work["contended_atomics"] * contended, "latency", "core")

    # A byte that comes from beyond the first cache, the second, and the last.
    distinct, footprint = touched(work), touched(whole)
    rate = device.memory_gbps * 1e9
    far = np.maximum(1 / rate, share / max(rate / units, min(rate, _THREAD_GBPS * 1e9)))
    near = each("cache_gbps", 1 / 12)
    outside, beyond = missed(footprint, device.cache_bytes), missed(footprint, 2**19)
    gather = each("gather_gops", 30) / _LINE
    moving = {
        "second_cache": (distinct + work["stream_32k"]) * cycles / 32,
        "last_cache": (distinct * beyond + work["stream_512k"]) * near,
        "writes": work[f"touched_written_{_LINE}"] * outside * far / 2.5,
        "streams": interpolated(work, "stream", CAPACITIES, device.cache_bytes) * far,
    }
    found |= {name: Cost(seconds, "memory", "memory") for name, seconds in moving.items()}
    found["distinct"] = Cost(distinct * outside * far * 0.95, "memory", "memory", PEAK)
    scattered = interpolated(work, "scatter", CAPACITIES, device.cache_bytes)
    waiting = {
        "second_cache_misses": work["scatter_32k"] * cycles * 2 / _LINE / lanes,
        "last_cache_misses": work["scatter_512k"] * cycles * 6 / _LINE / lanes,
        "memory_misses": scattered * gather / lanes,
    }
    found |= {name: Cost(seconds, "memory", "core") for name, seconds in waiting.items()}

    # A driver wakes more of its threads as there are more work-groups.
    waking = (
        device.launch_us * 1e-6 * (1 - 1 / units) / (2 if "launch_us" in device.defaults else 8)
    )
    groups = work["groups"]
    found["second_thread"] = Cost(np.where(groups > 1, waking, 0.0), "launch", LAUNCHING, DRIVER)
    found["all_threads"] = Cost(waking * groups / (groups + 32), "launch", LAUNCHING, DRIVER)
    return found
