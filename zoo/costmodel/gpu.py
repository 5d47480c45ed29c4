"""A GPU runs warps on many multiprocessors, and hides each warp's waits behind the others."""

import re

import numpy as np

from zoo.analysis.work.values import WARP
from zoo.costmodel.cost import PEAK, Cost, Counts, Prior, refetched
from zoo.devices.profile import Profile

_SECTOR = 32
_MEMORY_SECONDS = 250e-9
"""Until a load from the second cache or from memory arrives."""
_RESIDENT_WARPS, _RESIDENT_GROUPS, _LOCAL_BYTES = 64, 32, 96 * 2**10
"""Of one multiprocessor."""
_LOADS_UNCACHED = re.compile(
    r"GTX? ?([679]|10)\d\d|GeForce ([679]\d\dM|MX)|Tesla [KMP]|Quadro [KMP]|TITAN(?! V| RTX)", re.I
)
"""From Kepler to Pascal, NVIDIA's first cache does not keep global loads."""


def costs(work: Counts, whole: Counts, device: Profile) -> dict[str, Cost]:
    """For one launch. `work` is all of `whole`, or one line's part."""
    measured, cycle = device.measured, 1e-6 / device.clock_mhz
    rate = (device.gflops * device.scalar_gflops) ** 0.5 * 1e9 / 2
    # Makers count compute units differently, but a multiprocessor has 64 to 192 lanes.
    engines = max(float(np.clip(device.units, rate * cycle / 192, rate * cycle / 64)), 1)
    crowding = np.maximum(engines / whole["groups"], 1)
    lane, port = crowding / rate, crowding * cycle / engines

    def each(figure: str, operations: float) -> np.ndarray:
        """The seconds that one operation adds, by calibration or else by its usual length."""
        return crowding / measured[figure] / 1e9 if figure in measured else operations * lane

    special = (
        work["divisions"] * each("divide_gops", 8)
        + work["roots"] * each("sqrt_gops", 6)
        + (work["transcendentals"] + 3 * work["powers"]) * each("maths_gops", 20)
        + (work["fast_functions"] * 3 + work["integer_divisions"] * 20) * lane
    )
    doubles = work["double_flops"] * crowding / device.double_gflops / 1e9
    found = {
        "operations": Cost(work["lane_operations"] * lane * 1.15, "compute", "lanes", PEAK),
        "index": Cost(work["lane_indexing"] * lane / 3, "compute", "lanes", Prior(0.3, 0.5)),
        "special": Cost(special, "compute", "lanes", Prior(0.3, 0.5)),
        "barriers": Cost(work["barriers"] * each("barrier_gops", 6), "compute", "lanes"),
        "doubles": Cost(doubles * 1.3, "compute", "doubles", PEAK),
        "groups": Cost(work["groups"] * cycle / engines * 40, "latency", "dispatch"),
        "lines": Cost(work["warp_lines"] * port, "memory", "ports", Prior(0.25, 0.6)),
        "local": Cost(work["lane_local"] * port / WARP, "memory", "ports", Prior(0.25, 0.5)),
        "local_atomics": Cost(work["local_atomics"] * port, "memory", "ports"),
    }

    far = 1e-9 / device.memory_gbps
    near = max(far / 2, 1e-9 / measured.get("cache_gbps", np.inf)) * np.sqrt(crowding)
    uncached = 1.0 if _LOADS_UNCACHED.search(device.description) else 0.05
    uncached = uncached if device.description else 0.5
    atomic = 1e-9 / measured.get("atomic_gops", device.memory_gbps / 16)
    contended = 1e-9 / measured.get("contended_atomic_gops", 0.5)
    distinct = work["distinct_read"] + work["distinct_written"]
    again = refetched(work, "lockstep", device.cache_bytes)
    found |= {
        "loads": Cost(work["warp_sectors"] * _SECTOR * uncached * near, "memory", "cache"),
        "misses": Cost(work["lockstep_32k"] * near / 2, "memory", "cache"),
        "stores": Cost(work["warp_written_sectors"] * _SECTOR * near, "memory", "cache"),
        "atomics": Cost(work["atomics"] * atomic, "memory", "cache"),
        "contention": Cost(work["contended_atomics"] * contended, "latency", "contention"),
        "distinct": Cost(distinct * far * 1.05, "memory", "memory", PEAK),
        "refetches": Cost(again * far / 2, "memory", "memory"),
    }

    # One work-item waits for its own chain. By Little's law, all wait as long as few are resident.
    size = np.ceil(whole["group_size"] / WARP)
    room = np.minimum(_RESIDENT_WARPS / size, _LOCAL_BYTES / np.maximum(whole["group_memory"], 1))
    resident = engines * size * np.clip(np.floor(room), 1, _RESIDENT_GROUPS)
    waits = work["warp_waits"] * _MEMORY_SECONDS + work["lane_operations"] / WARP * 3 * cycle
    chain = {
        "chain_operations": work["chain_operations"] * cycle * 3,
        "chain_cycles": work["chain_cycles"] * cycle,
        "chain_loads": work["chain_loads"] * _MEMORY_SECONDS,
        "chain_streamed_loads": work["chain_streamed_loads"] * _MEMORY_SECONDS / 4,
        "chain_barriers": work["chain_barriers"] * cycle * 40,
    }
    found |= {name: Cost(seconds, "latency", "chain") for name, seconds in chain.items()}
    found["occupancy"] = Cost(waits / resident, "latency", "occupancy")
    return found
