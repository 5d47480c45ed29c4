"""The features of `work`: what each one counts, and over which executions it is summed.

A slot is one instruction that a GPU issues. Where a feature depends on the device, such as on a
cache's size, it is counted for a few values, and the cost model interpolates between them.
"""

from collections.abc import Mapping
from enum import Enum

WARP = 32
"""The work-items of a warp for which features are counted. `OTHER_WARPS` have a correction."""
OTHER_WARPS = (16, 64)
SECTORS = (32, 64)
"""The sizes of the pieces in which memory moves, in bytes, for which traffic is given."""
CAPACITIES: Mapping[str, int] = {"32k": 2**15, "512k": 2**19, "8m": 2**23, "128m": 2**27}
"""The sizes of cache for which a CPU's traffic is given, in bytes."""
GROUP_CAPACITIES: Mapping[str, int] = {"2k": 2**11, "8k": 2**13, "32k": 2**15, "128k": 2**17}
"""The same for one work-group's share of a GPU's first cache."""
DEVICE_CAPACITIES: Mapping[str, int] = {"512k": 2**19, "4m": 2**22, "32m": 2**25, "256m": 2**28}
"""The same for a cache that all of a GPU's multiprocessors share."""
REGISTER_LIMITS = (32, 64, 128, 256)
"""The numbers of registers for which spills are given."""
_ORDERS = ("stream", "scatter", "lockstep")
"""The orders of access for which a CPU's traffic is given. The first two run work-item after
work-item, in small and in wide steps. The third runs a work-group's work-items together."""


class Granularity(Enum):
    """Which executions a feature counts. Each value names a field of `ExecutionCount`."""

    WORK_ITEMS = "total"
    LANES = "lanes"
    """The executions of all work-items, and those of each warp's idle lanes."""
    BUSIEST_GROUP = "group"
    BUSIEST_ITEM = "item"


SHAPE = (
    "items",
    "group_size",
    "groups",
    "driver_groups",  # 1 where the driver chooses the work-groups.
    "group_memory",  # The bytes of local memory that a work-group holds.
    "buffers",
    "read_buffers",
    "written_buffers",
    "transfer",
    "launches",
    "pipelines",  # On an FPGA: `num_simd_work_items` times `num_compute_units`.
    "assumed",  # The share of the instructions that lie in loops with assumed trip counts.
    "kernel_only",  # 1 where the time leaves out the host's round trip.
    "cold",  # 1 where a profiler empties the caches first.
    "registers",  # Of one work-item, if there were no limit.
    "sunk_registers",  # The same, where the compiler moves operations down to their users.
    "bounded_items",  # The work-items that the source tells a multiprocessor to hold, or 0.
    "native_api",  # 1 where the kernel is launched through its GPU maker's own API, not OpenCL.
    "register_limit",  # As a flag sets it, or 0.
    "private_bytes",  # Of one work-item's arrays that do not fit in registers.
    "bypasses_cache",  # 1 where a flag keeps global loads out of the first cache.
    "code_slots",  # The length of the machine code, in instructions.
)
"""The features of a launch as a whole. All others are sums over source lines."""

ARITHMETIC: Mapping[str, Granularity] = {
    **dict.fromkeys(
        (
            # With each lane of a vector counted.
            "divisions",
            "roots",
            "transcendentals",  # In sines: an exponential counts half, and a double twice.
            "powers",
            "fast_functions",  # `native_*`, `half_*`, and all of the above under fast maths.
            "integer_divisions",  # One of 64 bits counts three times.
            "barriers",
            # As a CPU runs them: a vector or a multiply-add is one instruction.
            "accesses",  # To global and constant memory.
            "instructions",
            "index_instructions",  # Further ones, for addresses and counters.
            "simd_instructions",  # The part of `instructions` that any compiler can vectorise.
            "barrier_instructions",  # In loops with barriers, where values live in memory.
            "active_slots",  # A GPU's instructions, without the idle lanes.
        ),
        Granularity.WORK_ITEMS,
    ),
    **dict.fromkeys(
        (
            # The instructions that a GPU issues, with functions expanded.
            "lane_operations",
            "lane_indexing",  # Further ones, for addresses, counters and branches.
            "lane_uniform",  # The part of both whose values a whole warp shares.
            # The part of both that each unit runs.
            "lane_floats",
            "lane_doubles",
            "lane_halves",
            "lane_integers",
            "lane_multiplies",  # Of integers.
            "lane_special",
            "lane_conversions",
            "lane_exchanges",  # Between the lanes of a warp.
            "lane_barriers",
            "lane_depth",  # The instructions on the critical paths of basic blocks.
        ),
        Granularity.LANES,
    ),
    "group_instructions": Granularity.BUSIEST_GROUP,
    **dict.fromkeys(
        ("chain_operations", "chain_depth", "chain_barriers"), Granularity.BUSIEST_ITEM
    ),
}
"""The features that are a fixed amount for each execution of an instruction."""

_ASKED = (
    # As the source asks, before any optimisation but that of dead code.
    "flops",
    "double_flops",
    "bytes_read",
    "bytes_written",
    "local_bytes",
)
_WAITING = (
    "data_branches",  # Branches on data that differs between work-items or iterations.
    "stall_cycles",  # In which a CPU's loop only waits for its previous iteration.
    "warp_waits",  # A warp's round trips to global memory. Loads that overlap make one.
    # Of the busiest work-item.
    "chain_waits",  # Its part of `warp_waits`.
    "chain_cycles",  # Of its loops' recurrences.
    "chain_loads",  # Round trips, outside loops or in loops whose iterations cannot overlap.
    "chain_streamed_loads",  # Those in other loops.
    # As an FPGA runs them.
    "pipeline_slots",  # Work-items, and iterations of loops that are not unrolled.
    "pipeline_waits",  # Cycles in which a loop waits for its previous iteration.
)
_REQUESTS = (
    # A request is one warp's access to memory.
    "warp_requests",  # To global memory.
    "warp_words",  # The 32-bit words that each lane gets or gives in them.
    "warp_lines",  # The 128-byte lines, and the 32-byte sectors, that they touch.
    "warp_sectors",
    "warp_passes",  # Through the first cache, which serves a line or a row of banks in each.
    "read_only_sectors",  # The part of `warp_sectors` that a compiler knows is never written.
    "warp_written_sectors",
    "excess_lines",  # The passes beyond what the same bytes would take side by side.
    "excess_sectors",
    "excess_written_sectors",
    "irregular_sectors",  # Those at addresses from data.
    "constant_requests",  # One for each address, where it is not fixed.
    "local_requests",
    "local_words",
    "lane_local",  # The passes through local memory's banks, times the warp's width.
    "local_conflicts",  # The passes that conflicts between banks add.
    "private_lines",  # Of arrays that do not fit in registers.
    "atomics",
    "atomic_sectors",  # Once for each update of one word that a warp does not combine.
    "contended_atomics",  # `atomics` for each cache line that they touch.
    "contended_sectors",  # `atomic_sectors` for each 128-byte line that they touch.
    "local_atomics",
    "local_atomic_passes",
)
_TRAFFIC = (
    "distinct_read",
    "distinct_written",
    # Bytes that a CPU's cache of each size fetches again, because it could not keep them.
    *(f"{order}_{size}" for order in _ORDERS for size in CAPACITIES),
    # Bytes in whole sectors of each size: those that are touched at all, ...
    *(f"touched_{way}_{sector}" for way in ("read", "written") for sector in SECTORS),
    # ... those that loads miss in a GPU's first cache, and those that its last moves again.
    *(f"missed_{sector}_{size}" for sector in SECTORS for size in GROUP_CAPACITIES),
    *(f"refetched_{sector}_{size}" for sector in SECTORS for size in DEVICE_CAPACITIES),
)
BY_LINE = (
    *_ASKED,
    *ARITHMETIC,
    *(f"slots_{width}" for width in OTHER_WARPS),  # `lane_operations` and `lane_indexing`.
    *(f"{kind}spills_{limit}" for kind in ("", "sunk_") for limit in REGISTER_LIMITS),  # Requests.
    *_WAITING,
    *_REQUESTS,
    *_TRAFFIC,
)
FEATURES = (*SHAPE, *BY_LINE)


def of_choice(features: Mapping[str, float], choice: object) -> dict[str, float]:
    """Returns `features` with names such as `flops@4`, for a choice that runs its own code."""
    return {f"{name}@{choice}": count for name, count in features.items()}
